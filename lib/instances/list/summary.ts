/** Storage keeps instances by id alone. So to count them, or to find the newest, it takes a pass over them all. */
import { comparing } from "../../api/list-order.js";
import type { BriefInstance, ListOrder, Summary } from "../../api/replies/summary.js";
import { errorSummary } from "../../history/error-summary.js";
import type { RuntimeStatus } from "../../history/events.js";
import type { TaskHub } from "../../hub/hub.js";
import type { InstanceRow } from "../../hub/tables/instances.js";
import { encodeContinuation } from "../../storage/continuation.js";
import { forAll } from "../../util/concurrency.js";
import { cursorOf, orAddress } from "../status/reply-values.js";
import { columnsFor, type InstanceFilter } from "./filter.js";
import { cursorSchema, nextMatches, type Cursor, type RowPage } from "./list.js";

const stretchMilliseconds = 2000;
const stretchRows = 10_000;
const longestError = 300;

export interface SummaryRequest {
  readonly filter: InstanceFilter;
  readonly order?: ListOrder;
  /** How many instances to name. By default, none. */
  readonly top?: number;
  readonly continuationToken?: string;
}

/** Outputs are most of a table, so the pass leaves them out, and only the errors that are shown are read. */
async function inBrief(hub: TaskHub, row: InstanceRow): Promise<BriefInstance> {
  const { instanceId, name, runtimeStatus, createdTime, completedTime } = row;
  const failed = runtimeStatus === "Failed" ? await hub.instances.get(instanceId) : undefined;
  const text =
    failed?.runtimeStatus === "Failed" ? await orAddress(hub, hub.payloads.read(failed.output)) : undefined;
  return {
    instanceId,
    name,
    runtimeStatus,
    createdTime,
    completedTime,
    error: text && errorSummary(text).slice(0, longestError),
  };
}

export async function summarize(hub: TaskHub, request: SummaryRequest): Promise<Summary> {
  const { filter, order = "newest", top = 0, continuationToken } = request;
  const deadline = hub.runtime.now().getTime() + stretchMilliseconds;
  const matches: InstanceRow[] = [];
  let cursor: Cursor | undefined = continuationToken ? cursorOf(continuationToken, cursorSchema) : {};
  do {
    const { rows, next }: RowPage = await nextMatches(hub, filter, cursor, undefined, columnsFor(filter));
    matches.push(...rows);
    cursor = next;
  } while (cursor && matches.length < stretchRows && hub.runtime.now().getTime() < deadline);

  const statuses: Partial<Record<RuntimeStatus, number>> = {};
  const failures: Record<string, number> = {};
  for (const { runtimeStatus, createdTime, completedTime = createdTime } of matches) {
    statuses[runtimeStatus] = (statuses[runtimeStatus] ?? 0) + 1;
    const minute = `${completedTime.slice(0, 16)}Z`;
    if (runtimeStatus === "Failed") failures[minute] = (failures[minute] ?? 0) + 1;
  }
  const first = matches.toSorted(comparing(order)).slice(0, top);
  return {
    statuses,
    failures,
    instances: await forAll(first, (row) => inBrief(hub, row)),
    lastId: matches.at(-1)?.instanceId,
    continuationToken: cursor && encodeContinuation(cursor),
  };
}
