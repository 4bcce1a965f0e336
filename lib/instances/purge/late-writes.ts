/** Removes what a stalled insert wrote after its instance was purged. Only our own hub can tell: see `PurgeMarks`. */
import { startIdOf } from "../../history/events.js";
import { nextRevision } from "../../history/projection.js";
import type { TaskHub } from "../../hub/hub.js";
import type { InstanceRow } from "../../hub/tables/instances.js";
import { blobsIn, blobsOf } from "../../hub/payloads.js";
import { isHeld, isHeldByPurge, type Sentinel } from "../../hub/tables/sentinel.js";
import { WriteConflictError } from "../../storage/errors.js";

const emptiedEdition = "emptied";

/** A history that runs nothing and blocks nothing. A late one is made so first, and a crash can leave it so. */
export function isEmptied(sentinel: Sentinel | undefined): boolean {
  return sentinel?.edition === emptiedEdition && sentinel.checkpoint?.length === 0;
}

async function removeLateRow(hub: TaskHub, row: InstanceRow): Promise<boolean> {
  if (!(await hub.purgeMarks.has(row.instanceId, row.startId))) return false;
  await hub.payloads.remove(blobsIn(row.input));
  await hub.instances.remove(row);
  return true;
}

async function removeLateHistory(
  hub: TaskHub,
  instanceId: string,
  sentinel: Sentinel,
  hasRow: boolean,
): Promise<boolean> {
  const { histories, payloads, runtime } = hub;
  if (isHeld(sentinel)) {
    // A purge's hold is an insert too, where there was no history. With nothing under it, it guards nothing.
    if (hasRow && isHeldByPurge(sentinel)) return false;
    await histories.erase(instanceId, sentinel);
    return true;
  }
  let emptied = sentinel;
  if (!isEmptied(sentinel)) {
    const start = await histories.start(instanceId);
    if (!start || !(await hub.purgeMarks.has(instanceId, startIdOf(start)))) return false;
    const history = await histories.readFrom(instanceId, sentinel, 0);
    emptied = await histories.commit(instanceId, [], sentinel, {
      executionId: runtime.newId(),
      revision: nextRevision(runtime.now(), sentinel.revision),
      edition: emptiedEdition,
      takeovers: 0,
      checkpoint: { length: 0 },
    });
    await payloads.remove([...blobsOf(history?.events ?? []), ...blobsIn(sentinel.checkpoint?.customStatus)]);
  }
  await histories.erase(instanceId, emptied);
  return true;
}

/** An import's hold is an insert as well, under the id of the start that it brings. */
async function isNeeded(hub: TaskHub, instanceId: string, hold: Sentinel): Promise<boolean> {
  // A purge that has rows left to delete must keep its Instances row, by which a repeat finds it.
  if (isHeldByPurge(hold)) return hub.histories.hasEventRows(instanceId);
  return !(await hub.purgeMarks.has(instanceId, hold.executionId));
}

/** Tells whether what the caller has read may have changed. A new instance under the id is left alone. */
export async function removeLateWrites(hub: TaskHub, instanceId: string): Promise<boolean> {
  if (hub.kind !== "own") return false;
  const row = await hub.instances.get(instanceId);
  const sentinel = await hub.histories.sentinel(instanceId);
  if (sentinel && isHeld(sentinel) && (await isNeeded(hub, instanceId, sentinel))) return false;
  try {
    const rowWasLate = row !== undefined && (await removeLateRow(hub, row));
    const hasRow = row !== undefined && !rowWasLate;
    return (
      (sentinel !== undefined && (await removeLateHistory(hub, instanceId, sentinel, hasRow))) || rowWasLate
    );
  } catch (error) {
    if (error instanceof WriteConflictError) return true;
    throw error;
  }
}
