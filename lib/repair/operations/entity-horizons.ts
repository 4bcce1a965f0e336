/**
 * An official entity holds a request back until it has seen the one that its sender made before. It forgets those
 * when the sender's execution id changes, so the first request after a rewind would wait for good. But it waits for
 * nothing that is older than its horizon, and so the horizon is moved past the kept requests.
 */
import { forAll } from "../../util/concurrency.js";
import { conflict, type RespoolError } from "../../util/errors.js";
import { ticksOf } from "../../history/entities/ticks.js";
import type { TaskHub } from "../../hub/hub.js";
import { readEntity } from "../../instances/entities/read.js";
import { sendToEntities } from "../../instances/entities/unsent.js";
import { unlessLost } from "../../storage/errors.js";
import type { Cells } from "../../storage/ports.js";

/** By default an idle official worker polls every 30 seconds. */
const patienceMilliseconds = 35_000;
const pollMilliseconds = 250;

type Standing = "moved" | "unconfirmed" | "behind" | "missing";

/** The official runtime makes the entity if there is none, and runs an empty batch. */
function askForBatch(hub: TaskHub, entityId: string): Promise<void> {
  return sendToEntities(hub, [{ instanceId: entityId, name: "continue" }]);
}

/**
 * The sentinel is left alone, since a worker that lost its commit would run its batch and send its signals twice.
 * A batch that is under way can therefore overwrite the edit. Any batch replaces the row, and with it the mark.
 */
async function moveHorizon(hub: TaskHub, entityId: string, horizon: string): Promise<Standing> {
  const { history, state } = (await readEntity(hub, entityId)) ?? {};
  const index = history?.events.findIndex(({ type }) => type === "ExecutionStarted") ?? -1;
  const [start, row] = [history?.events[index], history?.rows[index]];
  if (start?.type !== "ExecutionStarted" || !row) return "missing";
  if (ticksOf(state?.sorter?.ReceiveHorizon) >= ticksOf(horizon))
    return row.cells.RespoolHorizonMoved ? "unconfirmed" : "moved";

  const stored = (JSON.parse(start.input || "null") ?? {}) as { sorter?: object };
  const input = JSON.stringify({ ...stored, sorter: { ...stored.sorter, ReceiveHorizon: horizon } });
  const blob = (await hub.payloads.moveOut(entityId, index, { ...start, input, blobs: undefined })).blobs as
    Record<string, string> | undefined;
  const kept = Object.entries(row.cells).filter(([name]) => name !== "InputBlobName");
  const value: Cells =
    blob?.Input === undefined ? { Input: input } : { Input: "", InputBlobName: blob.Input };
  const cells = { ...Object.fromEntries(kept), ...value, RespoolHorizonMoved: true };
  if (
    !(await unlessLost(
      hub.histories.table.write({ kind: "replace", row: { ...row, cells }, etag: row.etag }),
    ))
  )
    return "behind";
  // That shows whether the edit has held.
  await askForBatch(hub, entityId);
  return "behind";
}

function notMoved(entityId: string, standing: Standing | undefined): RespoolError {
  const change = "the change that lets it accept the new execution's requests";
  return conflict(
    "entity-busy",
    standing === "missing"
      ? `No worker has made the entity "${entityId}", which needs ${change}.`
      : `The entity "${entityId}" kept overwriting ${change}.`,
    "Check that a worker is running, and wait: the operation is tried again every minute.",
  );
}

/** If no batch comes in all that time, no worker is running, and the edit stands. */
export async function moveHorizons(hub: TaskHub, horizons: Readonly<Record<string, string>>): Promise<void> {
  const { runtime } = hub;
  const open = new Map(Object.entries(horizons));
  /** An edit after the first pass has not had all that time. */
  const doubted = new Map<string, Standing>();
  for (let deadline: number | undefined; ;) {
    await forAll(open, async ([entityId, horizon]) => {
      const standing = await moveHorizon(hub, entityId, horizon);
      if (standing === "moved") open.delete(entityId);
      else if (deadline !== undefined && standing !== "unconfirmed") doubted.set(entityId, standing);
      // An entity that has been purged, or has yet to get its first request, would wait just the same.
      else if (standing === "missing") await askForBatch(hub, entityId);
    });
    if (open.size === 0) return;
    deadline ??= runtime.now().getTime() + patienceMilliseconds;
    if (runtime.now().getTime() >= deadline) break;
    await runtime.sleep(pollMilliseconds);
  }
  const entityId = [...open.keys()].find((each) => doubted.has(each));
  if (entityId !== undefined) throw notMoved(entityId, doubted.get(entityId));
}
