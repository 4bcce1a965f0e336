import { isEntityId, type RuntimeStatus } from "../../history/events.js";
import type { InstanceState } from "../../history/projection.js";
import type { TaskHub } from "../../hub/hub.js";
import { keyOf } from "../../hub/names.js";
import type { Condition } from "../../storage/ports.js";
import { dateCell, equals } from "../../storage/rows.js";
import { rootCauseOf } from "../failures/root-cause.js";
import { orAddress } from "../status/reply-values.js";

/** All fields must hold, and an empty list matches nothing. It is plain JSON, so that a scan can carry it. */
export interface InstanceFilter {
  readonly instanceIds?: readonly string[];
  readonly instanceIdPrefix?: string;
  /** In any letter case, as function names are. */
  readonly name?: string;
  readonly runtimeStatus?: readonly RuntimeStatus[];
  /** ISO 8601 text. Both ends of a range are inclusive. */
  readonly createdTimeFrom?: string;
  readonly createdTimeTo?: string;
  readonly completedTimeFrom?: string;
  readonly completedTimeTo?: string;
  /** Text in the output of a Failed instance, in any letter case. */
  readonly errorContains?: string;
  /** Of a group of a triage. */
  readonly signature?: string;
}

/** What the partition key of every match starts with. */
export function keyPrefixOf(filter: InstanceFilter): string {
  return keyOf(filter.instanceIdPrefix ?? "");
}

function timeRange(column: string, from: string | undefined, to: string | undefined): Condition[] {
  const conditions: Condition[] = [];
  if (from !== undefined) conditions.push({ column, is: "ge", value: dateCell(new Date(from)) });
  // Stored times have seven digits. The matcher sees three, so the whole last millisecond counts.
  if (to !== undefined) conditions.push({ column, is: "lt", value: dateCell(new Date(Date.parse(to) + 1)) });
  return conditions;
}

/**
 * The part of the filter that storage can apply, in at most 12 comparisons and none on a key. It only
 * narrows the rows: `selects` decides.
 */
export function conditionsOf(filter: InstanceFilter): Condition[] {
  const byFailure = filter.errorContains !== undefined || filter.signature !== undefined;
  const statuses = byFailure ? ["Failed"] : [...new Set(filter.runtimeStatus)];
  return [
    ...(statuses.length > 0 ? [{ anyOf: statuses.map((status) => equals("RuntimeStatus", status)) }] : []),
    ...timeRange("CreatedTime", filter.createdTimeFrom, filter.createdTimeTo),
    ...timeRange("CompletedTime", filter.completedTimeFrom, filter.completedTimeTo),
  ];
}

/** All that `selects` needs of a row. Inputs and outputs are most of one. */
export function columnsFor({ errorContains, signature }: InstanceFilter): string[] {
  const status = ["RuntimeStatus", "Name", "ExecutionId", "CreatedTime", "CompletedTime"];
  return (errorContains ?? signature) === undefined ? status : [...status, "Output"];
}

function within(time: string | undefined, from: string | undefined, to: string | undefined): boolean {
  const at = Date.parse(time ?? "");
  return (from === undefined || at >= Date.parse(from)) && (to === undefined || at <= Date.parse(to));
}

/** It leaves to `selects` the signature, and an output that is still in its blob. Entities never match. */
export function matches(filter: InstanceFilter, row: InstanceState): boolean {
  const { instanceIds, instanceIdPrefix = "", name, runtimeStatus, errorContains } = filter;
  const error = row.runtimeStatus === "Failed" && typeof row.output === "string" ? row.output : undefined;
  return (
    !isEntityId(row.instanceId) &&
    row.instanceId.startsWith(instanceIdPrefix) &&
    (name === undefined || row.name.toLowerCase() === name.toLowerCase()) &&
    (runtimeStatus?.includes(row.runtimeStatus) ?? true) &&
    within(row.createdTime, filter.createdTimeFrom, filter.createdTimeTo) &&
    within(row.completedTime, filter.completedTimeFrom, filter.completedTimeTo) &&
    (errorContains === undefined || (error?.toLowerCase().includes(errorContains.toLowerCase()) ?? false)) &&
    (instanceIds?.includes(row.instanceId) ?? true)
  );
}

/** `matches`, with a large error read from its blob, and the history read, where that decides. */
export async function selects(hub: TaskHub, filter: InstanceFilter, row: InstanceState): Promise<boolean> {
  const decides =
    filter.errorContains !== undefined &&
    row.runtimeStatus === "Failed" &&
    typeof row.output === "object" &&
    matches({ ...filter, errorContains: undefined }, row);
  const loaded = decides ? { ...row, output: await orAddress(hub, hub.payloads.read(row.output)) } : row;
  if (!matches(filter, loaded)) return false;
  if (filter.signature === undefined) return true;
  return row.runtimeStatus === "Failed" && (await rootCauseOf(hub, row)).signature === filter.signature;
}
