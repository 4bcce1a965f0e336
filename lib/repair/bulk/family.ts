/** A family is rewound once, through one member. These find the family, and that member. */
import { truthOf } from "../../engine/heal.js";
import { selects } from "../../engine/listing-filter.js";
import type { InstanceFilter } from "../../engine/listing-filter.js";
import { hasEnded } from "../../history/events.js";
import type { ExecutionStarted, HistoryEvent } from "../../history/events.js";
import { awaitsStart } from "../../history/projection.js";
import { eventOf } from "../../hub/event-rows.js";
import { versionOf } from "../../hub/histories.js";
import type { TaskHub } from "../../hub/hub.js";
import { keyOf } from "../../hub/names.js";
import { eachRow, equals } from "../../storage/rows.js";

/** Instances read in search of the member to rewind, before the one at hand is taken. */
const searchBudget = 200;

export interface Lineage {
  /** The instance, then each ancestor that still runs the execution that created its child. */
  readonly linked: readonly string[];
  /** Those above. A rewind breaks such links, so this scan may have been there. */
  readonly former: readonly string[];
}

async function startOf(hub: TaskHub, instanceId: string): Promise<ExecutionStarted | undefined> {
  const where = [equals("PartitionKey", keyOf(instanceId)), equals("EventType", "ExecutionStarted")];
  for await (const row of eachRow(hub.histories.table, { where, top: 1 }))
    return eventOf(row) as ExecutionStarted;
  return undefined;
}

export async function lineageOf(hub: TaskHub, instanceId: string): Promise<Lineage> {
  const linked = [instanceId];
  const former: string[] = [];
  let start = await startOf(hub, instanceId);
  while (start?.parent) {
    const { InstanceId, ExecutionId } = start.parent.OrchestrationInstance;
    // Ids can be used again, even in a circle.
    if (linked.includes(InstanceId) || former.includes(InstanceId)) break;
    start = await startOf(hub, InstanceId);
    (former.length === 0 && start?.instance.ExecutionId === ExecutionId ? linked : former).push(InstanceId);
  }
  return { linked, former };
}

/** In the order that the parent heard of their failures. */
export function failedChildren(events: readonly HistoryEvent[]): string[] {
  const created = new Map<number, string>();
  const failed = new Set<string>();
  for (const event of events) {
    if (event.type === "SubOrchestrationInstanceCreated") created.set(event.taskId, event.instanceId);
    const child = event.type === "SubOrchestrationInstanceFailed" ? created.get(event.taskId) : undefined;
    if (child !== undefined) failed.add(child);
  }
  return [...failed];
}

export interface Lead {
  readonly instanceId: string;
  /** At which it matched. Left out for a live instance, which may move on and still be meant. */
  readonly version?: string;
}

interface Member {
  readonly lead?: Lead;
  readonly failedChildren: readonly string[];
}

/** History decides, since the row that the scan saw may be stale, or from before someone else's rewind. */
async function readMember(hub: TaskHub, instanceId: string, filter: InstanceFilter): Promise<Member> {
  const row = await hub.instances.get(instanceId);
  const history = await hub.histories.read(instanceId);
  const truth = history && truthOf(hub, history, row);
  const state = row && (!truth || awaitsStart(row, truth)) ? row : truth;
  const version =
    history && state === truth && truth && hasEnded(truth.runtimeStatus) ? versionOf(history) : undefined;
  // The official runtime stamps the row with times of its own, and those are what the caller has seen.
  const times = row?.runtimeStatus === state?.runtimeStatus &&
    row && { createdTime: row.createdTime, completedTime: row.completedTime };
  const matches = state !== undefined && (await selects(hub, filter, { ...state, ...times }));
  return {
    lead: matches ? { instanceId, version } : undefined,
    failedChildren: failedChildren(history?.events ?? []),
  };
}

/**
 * The highest member that matches, and of siblings the first to fail: its rewind takes the others along,
 * where theirs would leave its failure in place.
 */
export async function chooseLead(
  hub: TaskHub,
  { linked }: Lineage,
  filter: InstanceFilter,
): Promise<Lead | undefined> {
  const seen = new Set<string>();
  async function search(instanceId: string): Promise<Lead | undefined> {
    if (seen.has(instanceId) || (seen.size >= searchBudget && !linked.includes(instanceId))) return undefined;
    seen.add(instanceId);
    const member = await readMember(hub, instanceId, filter);
    let lead = member.lead;
    for (const child of member.failedChildren) lead ??= await search(child);
    return lead;
  }

  let lead: Lead | undefined;
  for (const instanceId of linked.toReversed()) lead ??= await search(instanceId);
  return lead;
}
