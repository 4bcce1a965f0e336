import { isEntity, unknownInstance } from "../../instances/unknown-instance.js";
import { isEntityId } from "../../history/events.js";
import type { ChildCreated, ExecutionStarted, ParentInstance } from "../../history/events.js";
import { Progress } from "../../history/progress.js";
import { awaitsStart, project } from "../../history/projection.js";
import type { History } from "../../hub/tables/histories.js";
import type { TaskHub } from "../../hub/hub.js";
import type { InstanceRow } from "../../hub/tables/instances.js";
import { purgeHold, type Sentinel } from "../../hub/tables/sentinel.js";
import { entityCallsOf } from "../../hub/entity-calls.js";
import * as refuse from "../refusals.js";
import {
  isAwaitedChild,
  tasksOf,
  type EntityCall,
  type HistoryTask,
  type Tasks,
} from "../../history/tasks.js";

/** An instance that has started, as it was read. */
export interface Instance {
  readonly id: string;
  readonly history: History;
  readonly row?: InstanceRow;
  readonly start: ExecutionStarted;
  readonly progress: Progress;
  readonly tasks: Tasks;
  readonly entityCalls: readonly EntityCall[];
}

export type ParentTasks = Pick<Instance, "id" | "start" | "tasks">;

export const instancesAtOnce = 8;

/** An official checkpoint that has stood half written for longer than this was abandoned. */
const checkpointMilliseconds = 60_000;

/** Refuses while someone else is between two transactions on this history. */
export function checkNotBeingWritten(instanceId: string, sentinel: Sentinel, now: Date): void {
  const { checkpoint, complete, writtenAt } = sentinel;
  if (checkpoint?.heldBy !== undefined) throw refuse.busy(instanceId, checkpoint.heldBy);
  const writing = !complete && now.getTime() - Date.parse(writtenAt) < checkpointMilliseconds;
  if (writing || checkpoint?.backlog !== undefined) throw refuse.midCheckpoint(instanceId);
}

/** Nothing if it has no history, or is being purged. */
export async function loadInstance(hub: TaskHub, id: string): Promise<Instance | undefined> {
  const [row, history] = await Promise.all([hub.instances.get(id), hub.histories.read(id)]);
  if (!history || history.sentinel.checkpoint?.heldBy === purgeHold) return undefined;
  checkNotBeingWritten(id, history.sentinel, hub.runtime.now());
  const progress = Progress.of(history.events);
  const linked = hub.kind === "own" || history.events.some((event) => "retryOf" in event);
  const tasks = tasksOf(history.events, linked ? "linked" : "guessed");
  const entityCalls = await entityCallsOf(hub.payloads, history.events);
  return progress.start && { id, history, row, start: progress.start, progress, tasks, entityCalls };
}

/** A new start under its id is on its way, and will replace this history. */
export function isBeingReplaced({ row, progress, history }: Instance): boolean {
  return row !== undefined && awaitsStart(row, project(progress, history.sentinel));
}

export async function requireInstance(hub: TaskHub, id: string): Promise<Instance> {
  if (isEntityId(id)) throw isEntity(id, "It has no history to go back in. Signal it to change its state.");
  const instance = await loadInstance(hub, id);
  if (instance && !isBeingReplaced(instance)) return instance;
  const row = instance?.row ?? (await hub.instances.get(id));
  if (!row) throw unknownInstance(hub, id);
  throw row.runtimeStatus === "Pending" ? refuse.notStarted(id) : refuse.noHistory(id, row.runtimeStatus);
}

/**
 * The task of `parent` that `child` answers, if any: either id may have been used again since. An open child
 * names its parent's execution. One whose result outlived a rewind does not, so then the times decide.
 */
function taskFor(parent: ParentTasks, child: Instance): HistoryTask<ChildCreated> | undefined {
  const pointer = child.start.parent;
  const task = pointer && parent.tasks.get(pointer.TaskScheduleId);
  if (!task || !isAwaitedChild(task) || task.event.instanceId !== child.id) return undefined;
  const { InstanceId, ExecutionId } = pointer.OrchestrationInstance;
  if (InstanceId !== parent.id || task.event.name.toLowerCase() !== child.start.name.toLowerCase())
    return undefined;
  if (ExecutionId === parent.start.instance.ExecutionId) return task;
  const started = Date.parse(child.start.timestamp);
  const answered = task.result && Date.parse(task.result.event.timestamp);
  return answered && Date.parse(task.event.timestamp) <= started && started <= answered ? task : undefined;
}

export interface FoundChild extends Instance {
  readonly pointer: ParentInstance;
}

/** The instance that answers `task`, or a later attempt at the same call under the same id. */
export async function childOf(
  hub: TaskHub,
  parent: ParentTasks,
  task: HistoryTask<ChildCreated>,
): Promise<FoundChild | undefined> {
  const child = await loadInstance(hub, task.event.instanceId);
  const pointer = child?.start.parent;
  return pointer && taskFor(parent, child)?.callId === task.callId ? { ...child, pointer } : undefined;
}

export interface Ancestry {
  /** From the parent upwards, each with its task for the one below. */
  readonly ancestors: readonly {
    readonly instance: Instance;
    readonly task: HistoryTask<ChildCreated>;
  }[];
  /** The parent of the topmost, if it has one that no longer waits for it. */
  readonly broken?: { readonly parentId: string; readonly purged: boolean };
}

export async function ancestryOf(hub: TaskHub, instance: Instance): Promise<Ancestry> {
  const ancestors: Ancestry["ancestors"][number][] = [];
  const seen = new Set([instance.id]);
  for (let child = instance; child.start.parent;) {
    const parentId = child.start.parent.OrchestrationInstance.InstanceId;
    const parent = await loadInstance(hub, parentId);
    const task =
      parent && !seen.has(parentId) && !isBeingReplaced(parent) ? taskFor(parent, child) : undefined;
    if (!parent || !task) return { ancestors, broken: { parentId, purged: !parent } };
    ancestors.push({ instance: parent, task });
    seen.add(parentId);
    child = parent;
  }
  return { ancestors };
}
