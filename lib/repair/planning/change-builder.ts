import type { InstancePlan, Warning, WarningCode } from "../../api/replies/rewinds.js";
import type { SendersOption } from "../../api/rewind-options.js";
import { forAll } from "../../util/concurrency.js";
import { taskMessage, wakeUp } from "../../hub/queues/outgoing-messages.js";
import { dueTimeOf } from "../../history/events.js";
import type { ChildCreated, ExecutionStarted, ParentInstance, TaskEvent } from "../../history/events.js";
import type { TaskHub } from "../../hub/hub.js";
import type { OutgoingMessage } from "../../hub/queues/hub-queues.js";
import { inboxWakeUp } from "../../hub/tables/inbox.js";
import { releasesOfHeldLocks, unsentMessages } from "../../instances/entities/unsent.js";
import { limits } from "../../storage/limits.js";
import * as refuse from "../refusals.js";
import { childLinkOf, switchOf } from "./change.js";
import type {
  ChildBackup,
  ChildLink,
  EntitySteps,
  FamilyChange,
  HistorySwitch,
  Relink,
  Rewrite,
} from "./change.js";
import { backupsBelow } from "./child-backups.js";
import { lastRequestTimes } from "./entities.js";
import { checkNothingInFlight, deliveryMilliseconds } from "./in-flight.js";
import { lateEventsOf, signalsWait, type LateEvent } from "./late-events.js";
import { childOf, instancesAtOnce, loadInstance, type Instance } from "./family.js";
import { openChildren, type HistoryTask } from "../../history/tasks.js";
import { planInWords } from "./plan-words.js";
import { instancePlan, listed, type PlanDetails } from "./summaries.js";

const mostInstances = 10_000;

/** Collects a `FamilyChange` while a rewind or an undo is planned. It only reads storage. */
export class ChangeBuilder {
  readonly now: Date;
  private readonly instances: InstancePlan[] = [];
  private readonly warnings: Warning[] = [];
  private readonly rewrites: Rewrite[] = [];
  private readonly relinks: Relink[] = [];
  private readonly stops: ChildLink[] = [];
  private readonly claimed = new Set<string>();
  /** A discarded child that can still start, or start another. */
  private active?: refuse.ActiveChild;

  constructor(readonly hub: TaskHub) {
    this.now = hub.runtime.now();
  }

  /** False if the instance already has its part in the change. */
  claim(instanceId: string): boolean {
    if (this.claimed.has(instanceId)) return false;
    if (this.claimed.add(instanceId).size > mostInstances) throw refuse.familyTooLarge(mostInstances);
    return true;
  }

  warn(instanceId: string, code: WarningCode, message: string): void {
    this.warnings.push({ code, instanceId, message });
  }

  add(rewrite: Rewrite, details: PlanDetails): void {
    const plan = instancePlan(rewrite.instance, details);
    this.instances.push({ ...plan, inWords: planInWords(rewrite.instance, rewrite.events, plan) });
    this.rewrites.push(rewrite);
  }

  relink(relink: Relink): void {
    this.relinks.push(relink);
  }

  /** Plans to stop those of these children, and of their descendants, that are running or have yet to start. */
  async stop(parent: Instance, tasks: readonly HistoryTask<ChildCreated>[]): Promise<void> {
    const found = await forAll(tasks, (task) => childOf(this.hub, parent, task), instancesAtOnce);
    const ended: string[] = [];
    for (const [n, { event }] of tasks.entries()) {
      const child = found[n];
      if (!child) this.preventStart(parent, event);
      if (!child || !this.claim(child.id)) continue;
      if (child.progress.isLive) {
        this.stopLive(child, child.pointer);
        ended.push(child.id);
      }
      await this.stop(child, openChildren(child));
    }
    if (ended.length > 0) {
      this.warn(parent.id, "child-ended", `Still running, and will be terminated: ${listed(ended)}.`);
    }
  }

  /** For a child that was not found. Its start may be on its way, and must come to nothing. */
  preventStart({ start }: Pick<Instance, "start">, task: ChildCreated): void {
    this.stops.push(childLinkOf(start, task));
    if (this.now.getTime() - Date.parse(task.timestamp) < deliveryMilliseconds)
      this.active ??= { instanceId: task.instanceId, started: false };
  }

  /** For a child whose history is replaced: the discarded ancestors that started it would wait for it for ever. */
  async stopAncestors({ start }: Instance): Promise<void> {
    const parentId = start.parent?.OrchestrationInstance.InstanceId;
    if (parentId === undefined || !this.claim(parentId)) return;
    const parent = await loadInstance(this.hub, parentId);
    if (!parent?.start.parent) return;
    if (parent.progress.isLive) {
      this.stopLive(parent, parent.start.parent);
      this.warn(parentId, "child-ended", `Still running, and will be terminated: ${parentId}.`);
      await this.stop(parent, openChildren(parent));
    }
    await this.stopAncestors(parent);
  }

  /** For a child whose history is replaced. A worker that died after the first commit has left the start queued. */
  async checkStartIsGone({ id, history }: Instance): Promise<void> {
    const until = Date.parse(history.events[0]?.timestamp ?? "") + deliveryMilliseconds;
    if (this.hub.kind === "own" || until <= this.now.getTime()) return;
    const control = await this.hub.queues.controlQueueOf(id);
    if ((await control.approximateCount()) > 0) throw refuse.childMayStartAgain(id, new Date(until));
  }

  /** For a change that gives a descendant with an explicit id its history. The official runtime heeds no receipt. */
  checkNoChildMayStart(): void {
    if (this.hub.kind === "attached" && this.active) throw refuse.childMayStart(this.active);
  }

  private stopLive({ id, progress }: Instance, parent: ParentInstance): void {
    this.stops.push({ instanceId: id, parent });
    if (progress.status === "Running") this.active ??= { instanceId: id, started: true };
  }

  /** The wake-up and task messages for the new execution. `tasks` keep their rows, and must be loaded. */
  resumeMessages(start: ExecutionStarted, tasks: readonly TaskEvent[]): OutgoingMessage[] {
    const { hub, now } = this;
    const { InstanceId, ExecutionId } = start.instance;
    const horizon = now.getTime() + limits.messageDelaySeconds * 1000;
    const tooLate = tasks.some((task) => task.type === "TimerCreated" && dueTimeOf(task).getTime() > horizon);
    if (tooLate && hub.kind === "attached") throw refuse.timerTooLong(InstanceId);
    return [
      wakeUp(hub.runtime.newId(), InstanceId, ExecutionId, now),
      ...tasks.map((task) => taskMessage(hub.runtime.newId(), start, ExecutionId, task)),
    ];
  }

  async finish(firstId: string, { sendersStopped }: SendersOption): Promise<FamilyChange> {
    const { hub, rewrites, relinks, stops } = this;
    // A hub whose queues cannot be found is refused now, not after its rows have changed.
    await hub.partitionCount();
    const copies: ChildBackup[] = [];
    const replaced = rewrites.map(({ instance }) => instance);
    for await (const { instance, backup } of backupsBelow(hub, rewrites)) {
      this.claim(instance.id);
      copies.push(backup);
      if (backup.discarded) replaced.push(instance);
    }
    if (hub.kind === "attached" && !sendersStopped) await checkNothingInFlight(hub, replaced);
    const late = await forAll(rewrites, ({ instance }) => lateEventsOf(hub, instance), instancesAtOnce);
    const waiting = await forAll(rewrites, ({ instance }) => signalsWait(hub, instance), instancesAtOnce);
    const entities = await forAll(rewrites, (rewrite) => this.entitySteps(rewrite), instancesAtOnce);
    const switches = rewrites.map((rewrite, n) => ({
      ...this.switchFor(rewrite, late[n] ?? [], waiting[n] ?? false),
      entities: entities[n],
    }));
    const instances = this.instances.toSorted(
      (a, b) => +(b.instanceId === firstId) - +(a.instanceId === firstId),
    );
    return {
      plan: { instances, warnings: this.warnings },
      switches,
      ties: relinks,
      stops,
      copies,
    };
  }

  /** No new history is inside a lock, so every lock of the old one is released. */
  private async entitySteps({ instance, events, messages }: Rewrite): Promise<EntitySteps | undefined> {
    const { hub } = this;
    const { id, progress, entityCalls } = instance;
    const horizons = hub.kind === "attached" && messages.length > 0 ? lastRequestTimes(events) : {};
    if (entityCalls.length === 0 && Object.keys(horizons).length === 0) return undefined;
    const releases = releasesOfHeldLocks(progress);
    // Our engine has released the locks of an instance that has ended, and the official runtime has not.
    if (releases.length > 0 && (progress.isLive || hub.kind === "attached")) {
      const locked = listed(releases.map(({ instanceId }) => instanceId));
      this.warn(id, "lock-released", `Its lock is released, so others can use these entities: ${locked}.`);
    }
    return { unsent: await unsentMessages(hub, progress), releases, horizons };
  }

  private switchFor(rewrite: Rewrite, late: readonly LateEvent[], waiting: boolean): HistorySwitch {
    const { instance, messages, dropsLateEvents } = rewrite;
    if ((late.length === 0 && !waiting) || messages.length === 0) return switchOf(rewrite, this.now);
    const message = inboxWakeUp(this.hub.runtime.newId(), instance.id, this.now, false);
    const change = switchOf({ ...rewrite, messages: [...messages, { message }] }, this.now);
    if (late.length === 0 || !dropsLateEvents) return change;
    const names = listed(late.map(({ name }) => name));
    this.warn(
      instance.id,
      "events-dropped",
      `Accepted as the instance ended, and dropped: ${names}. Raise what is still wanted again, or set keepEvents to true.`,
    );
    return { ...change, droppedLateEvents: late.map(({ signalId }) => signalId) };
  }
}
