import type { TaskHub } from "../../hub/hub.js";
import type { InstanceRow } from "../../hub/tables/instances.js";
import { isHeldByPurge, type Sentinel } from "../../hub/tables/sentinel.js";

/**
 * A purge holds the history first and closes the row second, and keeps the start that it chose as its hold's
 * `edition`. If another start claimed the row in between, that start has won, and the purge may be dead by now.
 * So the hold goes, and the old rows are leftovers, as after any new start. Throws `WriteConflictError`.
 */
export async function dropOvertakenHold(
  hub: TaskHub,
  sentinel: Sentinel | undefined,
  row: InstanceRow | undefined,
): Promise<boolean> {
  if (hub.kind !== "own" || !sentinel || !isHeldByPurge(sentinel)) return false;
  if (row?.runtimeStatus !== "Pending" || row.startId === sentinel.edition) return false;
  await hub.histories.removeSentinel(row.instanceId, sentinel);
  return true;
}
