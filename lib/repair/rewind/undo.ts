import { forAll } from "../../basics/concurrency.js";
import { isResult, isSignal, startIdOf } from "../../history/events.js";
import type { ChildCreated, HistoryEvent, ParentInstance, TaskEvent } from "../../history/events.js";
import { Progress } from "../../history/progress.js";
import type { StoredText } from "../../history/projection.js";
import { eventOf } from "../../hub/event-rows.js";
import { versionOf } from "../../hub/histories.js";
import type { TaskHub } from "../../hub/hub.js";
import { keyOf, rowKeyOf } from "../../hub/names.js";
import type { Cells } from "../../storage/ports.js";
import { blankToReissue, rerunOf } from "./blanks.js";
import { movedTo, restarted, switchOf } from "./change.js";
import type { Child, FamilyChange, Switch } from "./change.js";
import { listed, summarize } from "./describe.js";
import { Draft, instancesAtOnce, openChildren } from "./draft.js";
import { childOf, isBeingReplaced, readInstance } from "./kin.js";
import type { Caller, Instance } from "./kin.js";
import * as refuse from "./refusals.js";
import { isAwaitedChild, tasksOf } from "./tasks.js";
import type { Task } from "./tasks.js";

/** What an earlier operation did. */
export interface Done {
  readonly instanceId: string;
  readonly switches: readonly Switch[];
  readonly stops: readonly Child[];
  /** The signal id on the terminations that it wrote. */
  readonly stopId: string;
}

interface Restore {
  readonly instance: Instance;
  readonly rows: readonly Cells[];
  readonly events: readonly HistoryEvent[];
  readonly customStatus?: StoredText;
  readonly executionId: string;
  /** The first row that the instance has written by itself since. */
  readonly since: number;
}

async function restoreOf(hub: TaskHub, { instanceId, before, sentinel, rows }: Switch): Promise<Restore> {
  const instance = await readInstance(hub, instanceId);
  const events = before.rows.map((cells, index) =>
    eventOf({ partitionKey: keyOf(instanceId), rowKey: rowKeyOf(index), cells }),
  );
  const start = events.find((event) => event.type === "ExecutionStarted");
  if (!instance || !start || startIdOf(start) !== startIdOf(instance.start) || isBeingReplaced(instance)) {
    throw refuse.replacedSince(instanceId);
  }
  const since = instance.history.sentinel.executionId === sentinel.executionId ? rows.length : 0;
  const { customStatus } = before;
  return { instance, rows: before.rows, events, customStatus, executionId: hub.runtime.newId(), since };
}

/** A terminated child only gained an episode, so its own rows are the original. */
async function reopeningOf(hub: TaskHub, instanceId: string, stopId: string): Promise<Restore[]> {
  const instance = await readInstance(hub, instanceId);
  const termination = instance?.progress.termination;
  if (termination?.signalId !== stopId || !instance || isBeingReplaced(instance)) return [];
  const { events, rows, sentinel } = instance.history;
  const length = events.indexOf(termination) - 1;
  const restore = {
    instance,
    rows: rows.slice(0, length).map(({ cells }) => cells),
    events: events.slice(0, length),
    customStatus: sentinel.checkpoint?.customStatus ?? instance.row?.customStatus,
    executionId: hub.runtime.newId(),
    since: events.length,
  };
  // It may have started some of these after the plan was made.
  const below = await forAll(
    openChildren(instance),
    ({ event }) => reopeningOf(hub, event.instanceId, stopId),
    instancesAtOnce,
  );
  return [restore, ...below.flat()];
}

function newRows({ instance, since }: Restore): number[] {
  const isNew = (event: HistoryEvent, index: number): boolean =>
    index >= since && (isResult(event) || isSignal(event));
  return instance.history.events.flatMap((event, index) => (isNew(event, index) ? index : []));
}

/** Whether the other history has this very row, and not a later call in its place. */
function isIn(events: readonly HistoryEvent[], { index, event }: Task<ChildCreated>): boolean {
  const other = events[index];
  return (
    other?.type === event.type && other.instanceId === event.instanceId && other.timestamp === event.timestamp
  );
}

/** Puts the journalled rows back under fresh execution ids, and sets going whatever was live. */
class FamilyUndo {
  private readonly draft: Draft;
  private readonly restores: ReadonlyMap<string, Restore>;

  constructor(
    private readonly hub: TaskHub,
    restores: readonly Restore[],
  ) {
    this.draft = new Draft(hub);
    this.restores = new Map(restores.map((restore) => [restore.instance.id, restore]));
    for (const id of this.restores.keys()) this.draft.claim(id);
  }

  async plan(firstId: string, force: boolean): Promise<FamilyChange> {
    for (const restore of this.restores.values()) {
      if (!force) this.warnOfNewResults(restore);
      await this.restore(restore);
    }
    return this.draft.finish(firstId);
  }

  private warnOfNewResults(restore: Restore): void {
    const { id, history, tasks } = restore.instance;
    const news = summarize(history.events, tasks, newRows(restore));
    const names = listed(news.map(({ type, name }) => (name === undefined ? type : `${type} of ${name}`)));
    if (restore.since === 0) {
      this.draft.warn(id, [
        "needs-force",
        `Instance "${id}" has since been rewound, undone or continued as new.`,
      ]);
    } else if (news.length > 0) {
      this.draft.warn(id, ["needs-force", `Instance "${id}" has since recorded: ${names}.`]);
    }
  }

  private warnOfReplacedChildren({ id, tasks }: Instance, restored: readonly HistoryEvent[]): void {
    const earlier = new Set(
      restored.map((event) => event.type === "SubOrchestrationInstanceCreated" && event.instanceId),
    );
    const replaced = [...tasks.values()]
      .filter(isAwaitedChild)
      .filter((task) => !isIn(restored, task) && earlier.has(task.event.instanceId))
      .map(({ event }) => event.instanceId);
    if (replaced.length === 0) return;
    const message = `These children have since been started anew under their ids, and keep their new histories: ${listed(replaced)}.`;
    this.draft.warn(id, ["child-replaced", message]);
  }

  private parentOf({ instance, events }: Restore): ParentInstance | undefined {
    const original = events.find((event) => event.type === "ExecutionStarted")?.parent;
    const parent = original && this.restores.get(original.OrchestrationInstance.InstanceId);
    if (parent) return movedTo(original, parent.executionId, original.TaskScheduleId);
    if (original && !instance.progress.isLive) {
      const message = `Its parent "${original.OrchestrationInstance.InstanceId}" was not part of the operation, and keeps whatever it has heard since.`;
      this.draft.warn(instance.id, ["parent-not-undone", message]);
    }
    return instance.start.parent;
  }

  private async restore(restore: Restore): Promise<void> {
    const { hub, draft } = this;
    const { instance, executionId, customStatus } = restore;
    const { id, history } = instance;
    const { start: original = instance.start, isLive } = Progress.of(restore.events);
    await draft.checkEntities(instance, isLive ? restore.events : []);
    const start = restarted(original, executionId, this.parentOf(restore));
    const events = restore.events.map((event) => (event === original ? start : event));

    await draft.stop(
      instance,
      openChildren(instance).filter((task) => !isIn(events, task)),
    );
    const tasks = tasksOf(restore.events, "linked");
    this.warnOfReplacedChildren(instance, events);
    const lost = await this.retie(restore, { id, start: original, tasks });
    const owed = [...tasks.values()].filter(
      (task) =>
        isLive && (lost.has(task) || (!task.result && task.event.type !== "SubOrchestrationInstanceCreated")),
    );
    // The new execution id drops whatever was in flight. Only our own rows hold the input of an activity.
    const resent: TaskEvent[] = [];
    for (const { event, index } of owed) {
      const hasInput = event.type === "TaskScheduled" && hub.kind === "own" && Boolean(event.input);
      if (hasInput || event.type === "TimerCreated") resent.push(event);
      else events[index] = blankToReissue(event);
    }
    draft.add(
      {
        instanceId: id,
        name: start.name,
        runtimeStatus: instance.progress.status,
        version: versionOf(history),
        point: {
          index: events.length,
          description: `The ${events.length} rows that it had before the operation`,
        },
        discarded: summarize(history.events, instance.tasks, newRows(restore)),
        kept: [],
        rerun: owed.map(({ event }) => rerunOf(event)),
        replayed: false,
      },
      switchOf({
        instance,
        base: restore,
        events,
        executionId,
        customStatus,
        letters: isLive ? draft.letters(start, resent) : [],
        now: draft.now,
      }),
    );
  }

  /** Points the children that were open at the new execution. Gives those that are no longer there. */
  private async retie({ instance, executionId }: Restore, original: Caller): Promise<Set<Task>> {
    const lost = new Set<Task>();
    const retie = async (task: Task<ChildCreated>): Promise<void> => {
      const { instanceId, taskId } = task.event;
      const current = isIn(instance.history.events, task) ? instance.tasks.get(taskId) : undefined;
      const child =
        this.restores.get(instanceId)?.instance ??
        (await (current && isAwaitedChild(current)
          ? childOf(this.hub, instance, current)
          : childOf(this.hub, original, task)));
      const parent = child?.start.parent;
      if (parent) this.draft.tie({ instanceId, parent, to: movedTo(parent, executionId, taskId) });
      else lost.add(task);
      if (!parent && current && !current.result) this.draft.forestall(instance, task.event);
    };
    await forAll(openChildren(original), retie, instancesAtOnce);
    return lost;
  }
}

/** Without `force`, each instance that has moved on gets a `needs-force` warning. It writes nothing. */
export async function planFamilyUndo(hub: TaskHub, done: Done, force: boolean): Promise<FamilyChange> {
  const restores = await forAll(done.switches, (change) => restoreOf(hub, change), instancesAtOnce);
  const reopened = await forAll(
    done.stops,
    (child) => reopeningOf(hub, child.instanceId, done.stopId),
    instancesAtOnce,
  );
  return new FamilyUndo(hub, [...restores, ...reopened.flat()]).plan(done.instanceId, force);
}
