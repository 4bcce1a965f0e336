/** Picks, from one page of a table or of the blobs, the instances that are worth reading in full. */
import { columnsFor, conditionsOf, type InstanceFilter } from "../../instances/list/filter.js";
import { entityStatusIn } from "../../history/entities/state.js";
import { hasEnded, isEntityId } from "../../history/events.js";
import type { TaskHub } from "../../hub/hub.js";
import type { InstanceRow } from "../../hub/tables/instances.js";
import { sentinelKey } from "../../hub/names.js";
import type { TableSource } from "../../scan/drivers/driver.js";
import type { BlobEntry, StoredRow } from "../../storage/ports.js";
import { isPastGrace } from "../diagnosis/evidence/evidence.js";
import { ownerOfBlob } from "../diagnosis/findings/orphans.js";

/** Enough for a filter and for `isCandidate`. */
export const statusColumns = [...columnsFor({}), "ScheduledStartTime"];

export function instancesSource(
  { instances }: TaskHub,
  filter: InstanceFilter,
  more: readonly string[] = [],
): TableSource {
  // An entity's custom status says whether it is locked.
  const select = [...new Set([...statusColumns, "CustomStatus", ...columnsFor(filter), ...more])];
  return { table: instances.table, where: conditionsOf(filter), select };
}

export const historyColumns = ["ExecutionId", "OrchestrationStatus", "RespoolHeldBy"];

/**
 * Whether the pass over Instances reads this row's history. An instance that has ended is not stuck. One that is
 * busy may still have lost a task, as soon as it is older than the grace.
 */
export function isCandidate(row: InstanceRow, filter: InstanceFilter, cutoff: number): boolean {
  if (isEntityId(row.instanceId)) return entityStatusIn(row.customStatus).lockedBy !== undefined;
  const quiet = isPastGrace({ cutoff }, row.writtenAt);
  if (hasEnded(row.runtimeStatus)) return quiet && filter.runtimeStatus !== undefined;
  if (row.runtimeStatus === "Pending") return quiet && isPastGrace({ cutoff }, row.scheduledStartTime);
  return quiet || isPastGrace({ cutoff }, row.createdTime);
}

/** What one page of History shows of one instance. */
export interface HistoryFragment {
  readonly sentinel?: StoredRow;
  /** Of the sentinel's execution. */
  readonly endedAs?: unknown;
}

/** By partition key. The last may go on in the next page. */
export function fragmentsOf(rows: readonly StoredRow[]): Map<string, HistoryFragment> {
  const fragments = new Map<string, HistoryFragment>();
  let endings: StoredRow[] = [];
  for (const row of rows) {
    if (!fragments.has(row.partitionKey)) endings = [];
    if (row.cells.OrchestrationStatus !== undefined) endings.push(row);
    const ending = endings.find(({ cells }) => cells.ExecutionId === row.cells.ExecutionId);
    const fragment = { sentinel: row, endedAs: ending?.cells.OrchestrationStatus };
    fragments.set(row.partitionKey, row.rowKey === sentinelKey ? fragment : {});
  }
  return fragments;
}

/** A row that has not ended is left to the pass over Instances. */
export function contradicts({ sentinel, endedAs }: HistoryFragment, row: InstanceRow | undefined): boolean {
  if (!row) return true;
  if (!hasEnded(row.runtimeStatus)) return false;
  const agreed = sentinel?.cells.ExecutionId === row.executionId && endedAs === row.runtimeStatus;
  return !agreed || sentinel.cells.RespoolHeldBy !== undefined;
}

/** In the order of their first blobs. */
export function ownersOf(blobs: readonly BlobEntry[]): string[] {
  const owners = blobs.map(({ name }) => ownerOfBlob(name));
  return [...new Set(owners)].filter((id): id is string => id !== undefined && !isEntityId(id));
}
