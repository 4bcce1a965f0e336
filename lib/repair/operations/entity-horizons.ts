/**
 * An official entity holds a request back until it has seen the one that its sender made before. It forgets those
 * when the sender's execution id changes, so the first request after a rewind would wait for good. But it waits for
 * nothing that is older than its horizon, and so the horizon is moved past the kept requests.
 */
import { forAll } from "../../util/concurrency.js";
import { conflict } from "../../util/errors.js";
import { ticksOf } from "../../history/entities/ticks.js";
import type { TaskHub } from "../../hub/hub.js";
import { readEntity } from "../../instances/entities/read.js";
import { sendToEntities } from "../../instances/entities/unsent.js";
import { unlessLost } from "../../storage/errors.js";
import type { Cells } from "../../storage/ports.js";

/** By default an idle official worker polls every 30 seconds. */
const patienceMilliseconds = 35_000;
const pollMilliseconds = 250;

type Standing = "moved" | "unconfirmed" | "behind";

/**
 * The sentinel is left alone, since a worker that lost its commit would run its batch and send its signals twice.
 * A batch that is under way can therefore overwrite the edit. Any batch replaces the row, and with it the mark.
 */
async function moveHorizon(hub: TaskHub, entityId: string, horizon: string): Promise<Standing> {
  const { history, state } = (await readEntity(hub, entityId)) ?? {};
  const index = history?.events.findIndex(({ type }) => type === "ExecutionStarted") ?? -1;
  const [start, row] = [history?.events[index], history?.rows[index]];
  if (start?.type !== "ExecutionStarted" || !row) return "moved";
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
  // An empty batch then shows whether the edit has held.
  await sendToEntities(hub, [{ instanceId: entityId, name: "continue" }]);
  return "behind";
}

/** If no batch comes in time, no worker is running, and the edit stands. */
export async function moveHorizons(hub: TaskHub, horizons: Readonly<Record<string, string>>): Promise<void> {
  const { runtime } = hub;
  let open = Object.entries(horizons);
  for (let deadline: number | undefined; open.length > 0;) {
    const standings = await forAll(open, ([entityId, horizon]) => moveHorizon(hub, entityId, horizon));
    const [behind] = open[standings.indexOf("behind")] ?? [];
    open = open.filter((_, n) => standings[n] !== "moved");
    deadline ??= runtime.now().getTime() + patienceMilliseconds;
    if (runtime.now().getTime() >= deadline) {
      if (behind === undefined) return;
      throw conflict(
        "entity-busy",
        `The entity "${behind}" kept overwriting the change that lets it accept the new execution's requests.`,
        "Wait: the operation is tried again every minute.",
      );
    }
    if (open.length > 0) await runtime.sleep(pollMilliseconds);
  }
}
