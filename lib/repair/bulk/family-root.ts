/** A family is rewound once, through one member. These find the family, and that member. */
import { projectionOf } from "../../instances/status/publish.js";
import { selects, type InstanceFilter } from "../../instances/list/filter.js";
import { hasEnded, type ExecutionStarted, type HistoryEvent } from "../../history/events.js";
import { awaitsStart } from "../../history/projection.js";
import { eventOf } from "../../hub/tables/event-rows.js";
import { versionOf, type History } from "../../hub/tables/histories.js";
import type { TaskHub } from "../../hub/hub.js";
import type { InstanceRow } from "../../hub/tables/instances.js";
import { keyOf } from "../../hub/names.js";
import { eachRow, equals } from "../../storage/rows.js";

/** Instances read in search of the member to rewind, before the one at hand is taken. */
const searchBudget = 200;

async function startOf(hub: TaskHub, instanceId: string): Promise<ExecutionStarted | undefined> {
  const where = [equals("PartitionKey", keyOf(instanceId)), equals("EventType", "ExecutionStarted")];
  for await (const row of eachRow(hub.histories.table, { where, top: 1 }))
    return eventOf(row) as ExecutionStarted;
  return undefined;
}

/**
 * A rewind changes a parent's execution id and keeps its start time, so every member finds the same top
 * before and after one. Continue-as-new or a new start ends the line.
 */
export async function topOfFamily(hub: TaskHub, instanceId: string): Promise<string> {
  const ancestry = [instanceId];
  let start = await startOf(hub, instanceId);
  while (start?.parent) {
    const { InstanceId, ExecutionId } = start.parent.OrchestrationInstance;
    // Ids can be used again, even in a circle.
    const parent = ancestry.includes(InstanceId) ? undefined : await startOf(hub, InstanceId);
    const older = parent && Date.parse(parent.timestamp) <= Date.parse(start.timestamp);
    if (!older && parent?.instance.ExecutionId !== ExecutionId) break;
    ancestry.push(InstanceId);
    start = parent;
  }
  return ancestry.at(-1) ?? instanceId;
}

/** Those that failed come first, in the order that the parent heard of it. */
function childrenIn(events: readonly HistoryEvent[]): string[] {
  const created = new Map<number, string>();
  const failed: string[] = [];
  for (const event of events) {
    if (event.type === "SubOrchestrationInstanceCreated") created.set(event.taskId, event.instanceId);
    const child = event.type === "SubOrchestrationInstanceFailed" ? created.get(event.taskId) : undefined;
    if (child !== undefined) failed.push(child);
  }
  return [...new Set([...failed, ...created.values()])];
}

export interface ChosenMember {
  readonly instanceId: string;
  /** The history version that matched. Left out for a live instance, which may move on and still be meant. */
  readonly version?: string;
}

/** History decides, since the row that the scan saw may be stale, or from before someone else's rewind. */
async function matchingMember(
  hub: TaskHub,
  filter: InstanceFilter,
  row?: InstanceRow,
  history?: History,
): Promise<ChosenMember | undefined> {
  const projected = history && projectionOf(history, row);
  if (!history || !projected || (row && awaitsStart(row, projected))) {
    // The rewind itself will say why it cannot be done.
    return row && (await selects(hub, filter, row)) ? { instanceId: row.instanceId } : undefined;
  }
  // The official runtime stamps the row with times of its own, and those are what the caller has seen.
  const { createdTime, completedTime } = row?.runtimeStatus === projected.runtimeStatus ? row : projected;
  if (!(await selects(hub, filter, { ...projected, createdTime, completedTime }))) return undefined;
  return {
    instanceId: projected.instanceId,
    version: hasEnded(projected.runtimeStatus) ? versionOf(history) : undefined,
  };
}

/**
 * The highest match at or below `top`, and of siblings the first to fail: its rewind takes the others along,
 * where theirs would leave its failure in place.
 */
export function chooseMember(
  hub: TaskHub,
  top: string,
  filter: InstanceFilter,
): Promise<ChosenMember | undefined> {
  const seen = new Set<string>();
  async function search(instanceId: string, parentId?: string): Promise<ChosenMember | undefined> {
    if (seen.has(instanceId) || seen.size >= searchBudget) return undefined;
    seen.add(instanceId);
    const row = await hub.instances.get(instanceId);
    const history = await hub.histories.read(instanceId);
    const events = history?.events ?? [];
    const { parent } = events.find((event) => event.type === "ExecutionStarted") ?? {};
    if (parentId !== undefined && parent?.OrchestrationInstance.InstanceId !== parentId) return undefined;
    let member = await matchingMember(hub, filter, row, history);
    for (const child of childrenIn(events)) member ??= await search(child, instanceId);
    return member;
  }
  return search(top);
}
