import { forAll } from "../../util/concurrency.js";
import { taskMessage, wakeUp } from "../../hub/queues/outgoing-messages.js";
import { dueTimeOf } from "../../history/events.js";
import type { ChildCreated, ExecutionStarted, HistoryEvent, TaskEvent } from "../../history/events.js";
import type { TaskHub } from "../../hub/hub.js";
import type { OutgoingMessage } from "../../hub/queues/hub-queues.js";
import { limits } from "../../storage/limits.js";
import { childFor, switchOf } from "./change.js";
import type { Child, Copy, FamilyChange, Rewrite, Tie } from "./change.js";
import { copiesBelow } from "./child-backups.js";
import { entityTies, isForEntity } from "./entities.js";
import { checkNothingInFlight } from "./in-flight.js";
import { childOf, instancesAtOnce } from "./family.js";
import type { Instance } from "./family.js";
import type { Assurances, InstancePlan, Warning } from "./plan.js";
import * as refuse from "./refusals.js";
import { openChildren } from "./tasks.js";
import type { Task } from "./tasks.js";
import { type Remark, listed } from "./summaries.js";

const mostInstances = 10_000;

/** What a rewind and an undo have in common while they are planned. It only reads. */
export class Draft {
  readonly now: Date;
  private readonly instances: InstancePlan[] = [];
  private readonly warnings: Warning[] = [];
  private readonly rewrites: Rewrite[] = [];
  private readonly ties: Tie[] = [];
  private readonly stops: Child[] = [];
  private readonly claimed = new Set<string>();

  constructor(readonly hub: TaskHub) {
    this.now = hub.runtime.now();
  }

  /** False if the instance already has its part in the change. */
  claim(instanceId: string): boolean {
    if (this.claimed.has(instanceId)) return false;
    if (this.claimed.add(instanceId).size > mostInstances) throw refuse.familyTooLarge(mostInstances);
    return true;
  }

  warn(instanceId: string, ...remarks: readonly Remark[]): void {
    for (const [code, message] of remarks) this.warnings.push({ code, instanceId, message });
  }

  add(plan: InstancePlan, rewrite: Rewrite): void {
    this.instances.push(plan);
    this.rewrites.push(rewrite);
  }

  tie(tie: Tie): void {
    this.ties.push(tie);
  }

  /** Ends those of the children that are still running or have yet to start, and theirs. */
  async stop(parent: Instance, tasks: readonly Task<ChildCreated>[]): Promise<void> {
    const found = await forAll(tasks, (task) => childOf(this.hub, parent, task), instancesAtOnce);
    const ended: string[] = [];
    for (const [n, { event }] of tasks.entries()) {
      const child = found[n];
      if (!child) this.forestall(parent, event);
      if (!child || !this.claim(child.id)) continue;
      if (child.progress.isLive) {
        this.stops.push({ instanceId: child.id, parent: child.pointer });
        ended.push(child.id);
      }
      await this.stop(child, openChildren(child));
    }
    if (ended.length > 0) {
      this.warn(parent.id, ["child-ended", `Still running, and will be terminated: ${listed(ended)}.`]);
    }
  }

  /** For a child that was not found. Its start may be on its way, and must come to nothing. */
  forestall({ start }: Pick<Instance, "start">, task: ChildCreated): void {
    this.stops.push(childFor(start, task));
  }

  /** Refuses if the kept rows, or a lock, are tied to one. */
  async checkEntities(instance: Instance, kept: readonly HistoryEvent[]): Promise<void> {
    const tiesOf = async (events: readonly HistoryEvent[]): Promise<ReturnType<typeof entityTies>> => {
      const talk = events.filter((event) => isForEntity(event) || event.type === "EventRaised");
      return entityTies(await forAll(talk, async (e) => (isForEntity(e) ? this.hub.payloads.load(e) : e)));
    };
    if (!kept.some(isForEntity) && !instance.history.events.some(isForEntity)) return;
    const { call, lock } = await tiesOf(kept);
    const lockNow = (await tiesOf(instance.history.events)).lock;
    if (lockNow !== undefined) throw refuse.tiedToEntity(instance.id, `still holds a lock on "${lockNow}"`);
    if (lock !== undefined) throw refuse.tiedToEntity(instance.id, `holds a lock on "${lock}" at that point`);
    if (call !== undefined) throw refuse.tiedToEntity(instance.id, `waits for "${call}" at that point`);
  }

  /** What sets a live history going under its new execution id. `tasks` keep their rows, and must be loaded. */
  letters(start: ExecutionStarted, tasks: readonly TaskEvent[]): OutgoingMessage[] {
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

  async finish(firstId: string, { sendersStopped }: Assurances): Promise<FamilyChange> {
    const { hub, rewrites, ties, stops } = this;
    // A hub whose queues cannot be found is refused now, not after its rows have changed.
    await hub.partitionCount();
    const copies: Copy[] = [];
    const replaced = rewrites.map(({ instance }) => instance);
    for await (const { instance, copy } of copiesBelow(hub, rewrites)) {
      this.claim(instance.id);
      copies.push(copy);
      if (copy.discarded) replaced.push(instance);
    }
    if (hub.kind === "attached" && !sendersStopped) await checkNothingInFlight(hub, replaced);
    const instances = this.instances.toSorted(
      (a, b) => +(b.instanceId === firstId) - +(a.instanceId === firstId),
    );
    return {
      plan: { instances, warnings: this.warnings },
      switches: rewrites.map(switchOf),
      ties,
      stops,
      copies,
    };
  }
}
