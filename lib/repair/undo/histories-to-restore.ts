import { forAll } from "../../util/concurrency.js";
import { hasEnded, startIdOf, type ExecutionStarted, type HistoryEvent } from "../../history/events.js";
import { Progress } from "../../history/progress.js";
import type { StoredText } from "../../history/projection.js";
import { blobSuffix, eventOf } from "../../hub/tables/event-rows.js";
import type { TaskHub } from "../../hub/hub.js";
import { keyOf, rowKeyOf } from "../../hub/names.js";
import type { Cells } from "../../storage/ports.js";
import { originalOf } from "../planning/change.js";
import type { ChildBackup, ChildLink, HistorySwitch, OriginalHistory } from "../planning/change.js";
import { instancesAtOnce, isBeingReplaced, loadInstance, type Instance } from "../planning/family.js";
import * as refuse from "../refusals.js";
import { isAwaitedChild, isIn, openChildren, tasksOf } from "../../history/tasks.js";

/** What an earlier operation did. */
export interface JournalledChange {
  readonly switches: readonly HistorySwitch[];
  readonly stops: readonly ChildLink[];
  readonly copies: readonly ChildBackup[];
  /** The signal id on the terminations that it wrote. */
  readonly stopId: string;
}

/** An instance as it is now, and the history that an undo gives it. */
export interface Restore {
  readonly instance: Instance;
  readonly rows: readonly Cells[];
  readonly events: readonly HistoryEvent[];
  readonly customStatus?: StoredText;
  readonly executionId: string;
  /** The first row that the instance has written by itself since. */
  readonly since: number;
  /** Its id has gone to another child meanwhile. */
  readonly startedAnew?: boolean;
  /** New names for the journal's blobs, by their old ones. */
  readonly renamed?: Readonly<Record<string, string>>;
  /** The tasks that had lost their message before the operation, and are left so. */
  readonly lostTaskIds?: ReadonlySet<number>;
}

/** What an undo does to a family. */
export interface FamilyRestores {
  /** The topmost of the family comes first. */
  readonly restores: readonly Restore[];
  /** Descendants that keep their new history, though the journal has their earlier one. */
  readonly withoutCaller?: readonly string[];
}

function eventsOf(instanceId: string, rows: readonly Cells[]): HistoryEvent[] {
  return rows.map((cells, index) =>
    eventOf({ partitionKey: keyOf(instanceId), rowKey: rowKeyOf(index), cells }),
  );
}

function hasStart({ id, start }: Instance, rows: readonly (Cells | null)[]): boolean {
  const cells = rows.find((row) => row?.EventType === "ExecutionStarted");
  const [other] = eventsOf(id, cells ? [cells] : []);
  return other?.type === "ExecutionStarted" && startIdOf(other) === startIdOf(start);
}

/** The instance's own first rows. */
export function truncated(hub: TaskHub, instance: Instance, length: number): Restore {
  const { rows, customStatus } = originalOf(instance);
  const { events } = instance.history;
  return {
    instance,
    rows: rows.slice(0, length),
    events: events.slice(0, length),
    customStatus,
    executionId: hub.runtime.newId(),
    since: events.length,
  };
}

function journalled(hub: TaskHub, instance: Instance, before: OriginalHistory, since: number): Restore {
  // Whoever replaced the execution deletes its blobs afterwards, and may not have done so yet.
  const toRename = since === 0 ? before.blobs : [];
  const renamed = Object.fromEntries(
    toRename.map((blob) => [blob, hub.payloads.newName(instance.id, "restored")]),
  );
  const rows = before.rows.map((cells) => {
    const names = Object.entries(cells).flatMap(([column, cell]) =>
      column.endsWith(blobSuffix) && typeof cell === "string"
        ? [[column, renamed[cell] ?? cell] as const]
        : [],
    );
    return { ...cells, ...Object.fromEntries(names) };
  });
  const status = before.customStatus;
  return {
    instance,
    rows,
    events: eventsOf(instance.id, rows),
    customStatus: typeof status === "object" ? { blob: renamed[status.blob] ?? status.blob } : status,
    executionId: hub.runtime.newId(),
    since,
    startedAnew: !hasStart(instance, before.rows),
    renamed,
  };
}

/** A terminated child only gained an episode, so its own rows are the original. */
async function reopeningOf(hub: TaskHub, instanceId: string, stopId: string): Promise<Restore[]> {
  const instance = await loadInstance(hub, instanceId);
  const termination = instance?.progress.termination;
  if (termination?.signalId !== stopId || !instance || isBeingReplaced(instance)) return [];
  // It may have started some of these after the plan was made.
  const below = await forAll(
    openChildren(instance),
    ({ event }) => reopeningOf(hub, event.instanceId, stopId),
    instancesAtOnce,
  );
  return [truncated(hub, instance, instance.history.events.indexOf(termination) - 1), ...below.flat()];
}

/** Who started the instance that now has an id: a run that the undo discards, one that goes on, or anyone else. */
type Starter = "undone" | "surviving" | "stranger";

function calls({ events }: Restore, childId: string): boolean {
  return events.some((e) => e.type === "SubOrchestrationInstanceCreated" && e.instanceId === childId);
}

/** An instance that the operation itself rewrote gives way only to a run that the restored family needs. */
function waitsFor({ events }: Restore, childId: string): boolean {
  return openChildren({ tasks: tasksOf(events, "linked") }).some(({ event }) => event.instanceId === childId);
}

/** Decides which instances an undo gives another history. Parents are decided before their children. */
class Restores {
  readonly all = new Map<string, Restore>();
  readonly withoutCaller: string[] = [];

  constructor(private readonly hub: TaskHub) {}

  add(restore: Restore): void {
    if (!this.all.has(restore.instance.id)) this.all.set(restore.instance.id, restore);
  }

  async addSwitched(
    { instanceId, before, sentinel, rows }: HistorySwitch,
    instance: Instance | undefined,
  ): Promise<void> {
    if (!instance || isBeingReplaced(instance)) throw refuse.replacedSince(instanceId);
    const known = hasStart(instance, rows) || hasStart(instance, before.rows);
    const starter = known ? "undone" : await this.starterOf(instance, waitsFor);
    if (starter === "stranger") throw refuse.replacedSince(instanceId);
    const since = instance.history.sentinel.executionId === sentinel.executionId ? rows.length : 0;
    if (starter === "undone") this.add(journalled(this.hub, instance, before, since));
  }

  async addBackup(backup: ChildBackup, instance: Instance | undefined, familyRuns: boolean): Promise<void> {
    const { instanceId, before, discarded, answered } = backup;
    if (this.all.has(instanceId)) return;
    const present = before && instance && !isBeingReplaced(instance);
    if (present && hasStart(instance, before.rows)) {
      // A start under its id may be on its way. Rewriting its history unchanged makes that start fail.
      const mayBeReplaced = familyRuns && !instance.progress.isLive;
      if (mayBeReplaced && (answered || !(await this.mayStillReport(instance))))
        this.add(truncated(this.hub, instance, instance.history.events.length));
      return;
    }
    const starter = present ? await this.starterOf(instance, calls) : "stranger";
    if (starter === "stranger" && discarded) throw refuse.replacedSince(instanceId);
    if (!present || starter !== "undone" || this.answersKeptCall(instance)) return;
    if (!discarded && this.hasLostItsCaller(instanceId, before)) this.withoutCaller.push(instanceId);
    else this.add(journalled(this.hub, instance, before, 0));
  }

  /**
   * It was still running, and has since reported to a parent that the undo leaves as it is. Brought back, it would
   * repeat its activities for nobody, and block its id.
   */
  private hasLostItsCaller(instanceId: string, { rows }: OriginalHistory): boolean {
    const { start, isLive } = Progress.of(eventsOf(instanceId, rows));
    return isLive && start !== undefined && !this.parentOf(start);
  }

  /** A rewrite would stop a report that is yet to be sent. A parent that is restored gets it again. */
  private async mayStillReport({ start }: Instance): Promise<boolean> {
    if (!start.parent || this.parentOf(start)) return false;
    const parent = await this.hub.instances.get(start.parent.OrchestrationInstance.InstanceId);
    return parent !== undefined && !hasEnded(parent.runtimeStatus);
  }

  private parentOf({ parent }: ExecutionStarted): Restore | undefined {
    return parent && this.all.get(parent.OrchestrationInstance.InstanceId);
  }

  /** The official runtime keeps no id across continue-as-new, so only its call tells that a child is the same. */
  private answersKeptCall({ start }: Instance): boolean {
    const parent = this.parentOf(start);
    const task = start.parent && parent?.instance.tasks.get(start.parent.TaskScheduleId);
    const isCurrent =
      start.parent?.OrchestrationInstance.ExecutionId === parent?.instance.start.instance.ExecutionId;
    return (
      isCurrent &&
      parent !== undefined &&
      task !== undefined &&
      isAwaitedChild(task) &&
      isIn(parent.events, task)
    );
  }

  /** `keeps` says whether a restored parent's child counts as a run that goes on. */
  private async starterOf(instance: Instance, keeps: typeof calls): Promise<Starter> {
    const line = new Set<string>();
    for (let start: ExecutionStarted | undefined = instance.start; start?.parent;) {
      const id = start.instance.InstanceId;
      if (line.has(id)) break;
      line.add(id);
      const parent = this.parentOf(start);
      if (parent) return id !== instance.id && keeps(parent, id) ? "surviving" : "undone";
      start = await this.hub.histories.start(start.parent.OrchestrationInstance.InstanceId);
    }
    return "stranger";
  }
}

/** It writes nothing. */
export async function restoresOf(
  hub: TaskHub,
  { switches, stops, copies, stopId }: JournalledChange,
): Promise<FamilyRestores> {
  const read = (parts: readonly { instanceId: string }[]): Promise<(Instance | undefined)[]> =>
    forAll(parts, ({ instanceId }) => loadInstance(hub, instanceId), instancesAtOnce);
  const restores = new Restores(hub);
  const switched = await read(switches);
  for (const [n, change] of switches.entries()) await restores.addSwitched(change, switched[n]);
  const reopened = await forAll(
    stops,
    ({ instanceId }) => reopeningOf(hub, instanceId, stopId),
    instancesAtOnce,
  );
  for (const restore of reopened.flat()) restores.add(restore);

  const familyRuns = switched.some((each) => each && (each.progress.isLive || openChildren(each).length > 0));
  const backedUp = await read(copies);
  for (const [n, backup] of copies.entries()) await restores.addBackup(backup, backedUp[n], familyRuns);
  return { restores: [...restores.all.values()], withoutCaller: restores.withoutCaller };
}
