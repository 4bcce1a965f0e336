import { forAll } from "../../basics/concurrency.js";
import { isFailure } from "../../history/events.js";
import type { ChildCreated, HistoryEvent } from "../../history/events.js";
import type { TaskHub } from "../../hub/hub.js";
import { originalOf } from "./change.js";
import type { Copy } from "./change.js";
import { instancesAtOnce, readInstance } from "./kin.js";
import type { Instance } from "./kin.js";
import { childrenOf, isIn } from "./tasks.js";
import type { Task } from "./tasks.js";

/** A retry or a loop can use the id of a child that stays, too. A wide fan-out must not be read for that. */
const mostKeptChildren = 100;

/** An instance that is switched, and the history that it gets. */
export interface Switched {
  readonly instance: Instance;
  readonly events: readonly HistoryEvent[];
}

export interface Copied {
  readonly instance: Instance;
  readonly copy: Copy;
}

interface Candidate {
  readonly parentId: string;
  readonly task: Task<ChildCreated>;
  readonly discarded: boolean;
}

/** A default id holds its parent's execution id, and so never comes again. */
function isExplicit(instanceId: string): boolean {
  return !/^[0-9a-f]{32}:\d+$/.test(instanceId);
}

/** The likeliest to be started again come first: those that failed, then the latest. */
function candidatesOf(parent: Instance, isDiscarded: (task: Task<ChildCreated>) => boolean): Candidate[] {
  const failed = ({ result }: Task): number => Number(result !== undefined && isFailure(result.event));
  const latest = new Map(childrenOf(parent).map((task) => [task.event.instanceId, task]));
  return [...latest.values()]
    .sort((a, b) => failed(b) - failed(a) || b.index - a.index)
    .map((task) => ({ parentId: parent.id, task, discarded: isDiscarded(task) }));
}

/** The descendants that the code may overwrite by starting a child under their id, parents first. */
export async function* copiesBelow(hub: TaskHub, switched: readonly Switched[]): AsyncGenerator<Copied> {
  const seen = new Set(switched.map(({ instance }) => instance.id));
  let kept = 0;
  const isWanted = ({ task: { event }, discarded }: Candidate): boolean => {
    if (seen.has(event.instanceId) || (!discarded && ++kept > mostKeptChildren)) return false;
    seen.add(event.instanceId);
    return true;
  };
  const visit = async ({
    parentId,
    task,
    discarded,
  }: Candidate): Promise<{ copied?: Copied; below: Candidate[] }> => {
    const child = await readInstance(hub, task.event.instanceId);
    if (!child) return { below: [] };
    const isOurs = child.start.parent?.OrchestrationInstance.InstanceId === parentId;
    const below = isOurs ? candidatesOf(child, () => discarded) : [];
    if (!isExplicit(child.id)) return { below };
    const answered = task.result !== undefined;
    const copy = { instanceId: child.id, discarded, answered, before: originalOf(child) };
    return { copied: { instance: child, copy }, below };
  };

  let level = switched.flatMap(({ instance, events }) =>
    candidatesOf(instance, (task) => !isIn(events, task)),
  );
  while (level.length > 0) {
    const visited = await forAll(level.filter(isWanted), visit, instancesAtOnce);
    yield* visited.flatMap(({ copied }) => copied ?? []);
    level = visited.flatMap(({ below }) => below);
  }
}
