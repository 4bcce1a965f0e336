import type { UndoRequest } from "../../api/rewind-options.js";
import { forAll } from "../../util/concurrency.js";
import { isEnding, isResult, isSignal } from "../../history/events.js";
import type {
  ChildCreated,
  ExecutionStarted,
  HistoryEvent,
  ParentInstance,
  TaskEvent,
} from "../../history/events.js";
import { Progress } from "../../history/progress.js";
import type { TaskHub } from "../../hub/hub.js";
import { blankToReissue, rerunOf } from "../planning/blank-rows.js";
import { movedTo, restarted, type FamilyChange } from "../planning/change.js";
import { ChangeBuilder } from "../planning/change-builder.js";
import { entityCallsOf } from "../../hub/entity-calls.js";
import { isAwaitedCall } from "../planning/entities.js";
import { childOf, instancesAtOnce, type Instance, type ParentTasks } from "../planning/family.js";
import { isAwaitedChild, isChild, isIn, openChildren, tasksOf } from "../../history/tasks.js";
import type { HistoryTask, Tasks } from "../../history/tasks.js";
import { listed, summarize } from "../planning/summaries.js";
import * as refuse from "../refusals.js";
import type { FamilyRestores, Restore } from "./histories-to-restore.js";
import { isExplicit } from "../planning/child-backups.js";

function startIn({ events }: Restore): ExecutionStarted | undefined {
  return events.find((event) => event.type === "ExecutionStarted");
}

/** The rows that pass the test, and that the restored history does not have. */
function lostRows(
  { instance, events }: Restore,
  test: (event: HistoryEvent, index: number) => boolean,
): number[] {
  const comesBack = ({ type, timestamp }: HistoryEvent, index: number): boolean =>
    events[index]?.type === type && events[index].timestamp === timestamp;
  return instance.history.events.flatMap((event, index) =>
    test(event, index) && !comesBack(event, index) ? index : [],
  );
}

/** What the instance has received by itself since the operation. */
function newRows(restore: Restore): number[] {
  return lostRows(restore, (event, index) => index >= restore.since && (isResult(event) || isSignal(event)));
}

/** Those, with any ending and what the operation itself supplied. */
function discardedRows(restore: Restore): number[] {
  return lostRows(restore, (event) => isResult(event) || isSignal(event) || isEnding(event));
}

/** Puts the journalled rows back under fresh execution ids, and resumes whatever was live. */
class FamilyUndo {
  private readonly builder: ChangeBuilder;
  private readonly restores: ReadonlyMap<string, Restore>;
  private readonly tasks = new Map<Restore, Tasks>();

  constructor(
    private readonly hub: TaskHub,
    restores: readonly Restore[],
    private readonly request: UndoRequest,
  ) {
    this.builder = new ChangeBuilder(hub);
    this.restores = new Map(restores.map((restore) => [restore.instance.id, restore]));
    for (const id of this.restores.keys()) this.builder.claim(id);
  }

  async plan(firstId: string, withoutCaller: readonly string[]): Promise<FamilyChange> {
    const [top, ...descendants] = this.restores.values();
    if (top) this.warnOfParent(top);
    for (const id of withoutCaller) {
      const message = `Instance "${id}" keeps the history that it has now. Its earlier run was open, and no parent waits for that any more.`;
      this.builder.warn(id, "child-replaced", message);
    }
    for (const restore of this.restores.values()) {
      if (!this.request.force) this.warnOfNewResults(restore);
      await this.restore(restore);
    }
    for (const { instance } of descendants.filter(({ startedAnew }) => startedAnew)) {
      await this.builder.stopAncestors(instance);
      await this.builder.checkStartIsGone(instance);
    }
    if (descendants.some(({ instance }) => isExplicit(instance.id))) this.builder.checkNoChildMayStart();
    return this.builder.finish(firstId, this.request);
  }

  private warnOfNewResults(restore: Restore): void {
    const { id, history, tasks } = restore.instance;
    const rows = summarize(history.events, tasks, newRows(restore));
    const names = listed(rows.map(({ type, name }) => (name === undefined ? type : `${type} of ${name}`)));
    if (restore.since === 0 && !restore.startedAnew) {
      this.builder.warn(
        id,
        "needs-force",
        `Instance "${id}" has since been rewound, undone or continued as new.`,
      );
    } else if (rows.length > 0) {
      this.builder.warn(id, "needs-force", `Instance "${id}" has since recorded: ${names}.`);
    }
  }

  private warnOfReplacedChildren({ id, tasks }: Instance, restored: readonly HistoryEvent[]): void {
    const earlier = new Set(
      restored.map((event) => event.type === "SubOrchestrationInstanceCreated" && event.instanceId),
    );
    const replaced = [...tasks.values()]
      .filter(isAwaitedChild)
      .filter((task) => !isIn(restored, task) && earlier.has(task.event.instanceId))
      .map(({ event }) => event.instanceId)
      .filter((childId) => !this.restores.has(childId));
    if (replaced.length === 0) return;
    const message = `The journal has no earlier history for these children, which keep the ones that they have now: ${listed(replaced)}.`;
    this.builder.warn(id, "child-replaced", message);
  }

  private warnOfParent(top: Restore): void {
    const parentId = startIn(top)?.parent?.OrchestrationInstance.InstanceId;
    if (parentId === undefined || top.instance.progress.isLive) return;
    const message = `Its parent "${parentId}" was not part of the operation, and keeps whatever it has heard since.`;
    this.builder.warn(top.instance.id, "parent-not-undone", message);
  }

  /**
   * Where a restored child reports if its parent is restored with the call that it answers. One that answers
   * none must not name the new execution: it would pass for the child that is started with its old task id.
   */
  private newParentOf(child: Restore): ParentInstance | undefined {
    const caller = startIn(child)?.parent;
    const parent = caller && this.restores.get(caller.OrchestrationInstance.InstanceId);
    const task = parent && this.tasksIn(parent).get(caller.TaskScheduleId);
    if (!task || !isChild(task) || task.event.instanceId !== child.instance.id) return undefined;
    const { ExecutionId } = caller.OrchestrationInstance;
    const { history, tasks } = parent.instance;
    const stillAnswers =
      !child.startedAnew &&
      isIn(history.events, task) &&
      (ExecutionId === history.sentinel.executionId ||
        tasks.get(caller.TaskScheduleId)?.result !== undefined);
    const answers =
      task.result !== undefined || ExecutionId === startIn(parent)?.instance.ExecutionId || stillAnswers;
    return answers ? movedTo(caller, parent.executionId, caller.TaskScheduleId) : undefined;
  }

  private tasksIn(restore: Restore): Tasks {
    const tasks = this.tasks.get(restore) ?? tasksOf(restore.events, "linked");
    this.tasks.set(restore, tasks);
    return tasks;
  }

  private async restore(restore: Restore): Promise<void> {
    const { hub, builder } = this;
    const { instance, executionId, customStatus } = restore;
    const { id, history } = instance;
    const { start: original = instance.start, isLive, entities } = Progress.of(restore.events);
    const [lock] = isLive ? entities.locks.values() : [];
    if (lock) throw refuse.lockIsGone(id, lock.event.instanceId);
    const caller = this.newParentOf(restore) ?? (restore.startedAnew ? original : instance.start).parent;
    const start = restarted(original, executionId, caller);
    const events = restore.events.map((event) => (event === original ? start : event));

    const discardedChildren = openChildren(instance).filter((task) => !isIn(events, task));
    await builder.stop(instance, discardedChildren);
    const tasks = this.tasksIn(restore);
    this.warnOfReplacedChildren(instance, events);
    const lost = await this.relinkChildren(restore, { id, start: original, tasks });
    const toReissue = [...tasks.values()].filter(
      (task) =>
        isLive &&
        !restore.lostTaskIds?.has(task.event.taskId) &&
        (lost.has(task) || (!task.result && task.event.type !== "SubOrchestrationInstanceCreated")),
    );
    // The new execution id drops whatever was in flight. Only our own rows hold the input of an activity.
    const resent: TaskEvent[] = [];
    for (const { event, index } of toReissue) {
      const hasInput = event.type === "TaskScheduled" && hub.kind === "own" && Boolean(event.input);
      if (hasInput || event.type === "TimerCreated") resent.push(event);
      else events[index] = blankToReissue(event);
    }
    const calls = isLive ? await entityCallsOf(hub.payloads, restore.events) : [];
    const unanswered = calls.filter((call) => isAwaitedCall(call) && !call.response);
    for (const { event, index } of unanswered) events[index] = blankToReissue(event);
    const messages = isLive ? builder.resumeMessages(start, resent) : [];
    const description = `The ${events.length} rows that it had before the operation`;
    builder.add(
      { instance, base: restore, events, executionId, customStatus, messages },
      {
        name: start.name,
        point: { index: events.length, description },
        discarded: summarize(history.events, instance.tasks, discardedRows(restore)),
        rerun: [...toReissue, ...unanswered].map(({ event }) => rerunOf(event)),
      },
    );
  }

  /** Points the children that were open at the new execution. Gives those that are no longer there. */
  private async relinkChildren(
    { instance, executionId, lostTaskIds }: Restore,
    original: ParentTasks,
  ): Promise<Set<HistoryTask>> {
    const lost = new Set<HistoryTask>();
    const relink = async (task: HistoryTask<ChildCreated>): Promise<void> => {
      const { instanceId, taskId } = task.event;
      const current = isIn(instance.history.events, task) ? instance.tasks.get(taskId) : undefined;
      const restored = this.restores.get(instanceId);
      const child =
        restored?.instance ??
        (await (current && isAwaitedChild(current)
          ? childOf(this.hub, instance, current)
          : childOf(this.hub, original, task)));
      const parent = child?.start.parent;
      const caller = restored ? this.newParentOf(restored) : parent;
      // The history that comes back may be of an earlier attempt under the same id.
      if (
        parent &&
        caller &&
        (!restored ||
          (caller.TaskScheduleId === taskId && caller.OrchestrationInstance.ExecutionId === executionId))
      ) {
        this.builder.relink({ instanceId, parent, to: movedTo(caller, executionId, taskId) });
        return;
      }
      lost.add(task);
      if (!child && current && !current.result) this.builder.preventStart(instance, task.event);
    };
    const open = openChildren(original).filter(({ event }) => !lostTaskIds?.has(event.taskId));
    await forAll(open, relink, instancesAtOnce);
    return lost;
  }
}

/** Without `force`, each instance that has moved on gets a `needs-force` warning. It writes nothing. */
export function planRestores(
  hub: TaskHub,
  firstId: string,
  { restores, withoutCaller = [] }: FamilyRestores,
  request: UndoRequest,
): Promise<FamilyChange> {
  return new FamilyUndo(hub, restores, request).plan(firstId, withoutCaller);
}
