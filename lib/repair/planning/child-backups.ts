import { forAll } from "../../util/concurrency.js";
import { isFailure, type ChildCreated } from "../../history/events.js";
import type { TaskHub } from "../../hub/hub.js";
import { originalOf, type ChildBackup, type Rewrite } from "./change.js";
import { instancesAtOnce, loadInstance, type Instance } from "./family.js";
import { defaultChildId, isChild, isIn, type HistoryTask } from "../../history/tasks.js";

/** A retry or a loop can also reuse the id of a child that is kept. This limit spares reading a wide fan-out. */
const mostKeptChildren = 100;

export interface BackedUpChild {
  readonly instance: Instance;
  readonly backup: ChildBackup;
}

interface Candidate {
  readonly parentId: string;
  readonly childId: string;
  /** None if only the child index still knows the child. */
  readonly task?: HistoryTask<ChildCreated>;
  readonly discarded: boolean;
}

/** A default id holds its parent's execution id, and so never comes again. */
export function isExplicit(instanceId: string): boolean {
  return !defaultChildId.test(instanceId);
}

/** The likeliest to be started again come first: those that failed, then the latest, then those with no row. */
async function candidatesOf(
  hub: TaskHub,
  parent: Instance,
  isDiscarded: (task?: HistoryTask<ChildCreated>) => boolean,
): Promise<Candidate[]> {
  const failed = ({ result }: HistoryTask): number => Number(result !== undefined && isFailure(result.event));
  const latest = new Map(
    [...parent.tasks.values()].filter(isChild).map((task) => [task.event.instanceId, task]),
  );
  const named = [...latest.values()].sort((a, b) => failed(b) - failed(a) || b.index - a.index);
  const indexed = hub.kind === "own" ? await hub.children.childrenOf(parent.id) : [];
  return Array.from(new Set([...named.map(({ event }) => event.instanceId), ...indexed]), (childId) => {
    const task = latest.get(childId);
    return { parentId: parent.id, childId, task, discarded: isDiscarded(task) };
  });
}

async function visit(
  hub: TaskHub,
  candidate: Candidate,
): Promise<{ backedUp?: BackedUpChild; below: Candidate[] }> {
  const { parentId, childId, task, discarded } = candidate;
  const child = await loadInstance(hub, childId);
  const isOurs = child?.start.parent?.OrchestrationInstance.InstanceId === parentId;
  if (!child || (!isOurs && !task)) return { below: [] };
  const below = isOurs ? await candidatesOf(hub, child, () => discarded) : [];
  if (!isExplicit(childId)) return { below };
  const answered = isOurs && (!task || task.result !== undefined);
  const backup = { instanceId: childId, discarded, answered, before: originalOf(child) };
  return { backedUp: { instance: child, backup }, below };
}

/** The descendants that the code may overwrite by starting a child under their id, parents first. */
export async function* backupsBelow(
  hub: TaskHub,
  switched: readonly Rewrite[],
): AsyncGenerator<BackedUpChild> {
  // Each instance is reached only from its one parent, so any cycle of ids must pass through one of these.
  const switchedIds = new Set(switched.map(({ instance }) => instance.id));
  const backedUpIds = new Set<string>();
  let kept = 0;
  const isWanted = ({ childId, discarded }: Candidate): boolean =>
    !switchedIds.has(childId) && (discarded || ++kept <= mostKeptChildren);

  let level = await forAll(
    switched,
    ({ instance, events }) =>
      candidatesOf(hub, instance, (task) => task !== undefined && !isIn(events, task)),
    instancesAtOnce,
  );
  while (level.length > 0) {
    const visited = await forAll(level.flat().filter(isWanted), (each) => visit(hub, each), instancesAtOnce);
    for (const { backedUp } of visited) {
      if (!backedUp || backedUpIds.has(backedUp.instance.id)) continue;
      backedUpIds.add(backedUp.instance.id);
      yield backedUp;
    }
    level = visited.map(({ below }) => below);
  }
}
