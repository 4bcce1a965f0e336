import type { InvocationContext } from "@azure/functions";
import { isTransient, messageOf } from "../util/errors.js";
import { derivedId } from "../util/runtime.js";
import type { HistoryEvent, TaskScheduled } from "../history/events.js";
import type { TaskHub } from "../hub/hub.js";
import type { Message, Notes } from "../hub/queues/messages.js";
import { runActivity, type ActivityRun, type ActivityTools } from "./activities/activities.js";
import type { CallMessage, Timed } from "./activities/shared-messages.js";
import type { ActivityBindings } from "./bindings/activity-bindings.js";
import type { BoundActivities } from "./bindings/bound-activities.js";
import type { DeliveryOutcome, Delivery } from "./dispatcher/deliveries.js";
import type { Dispatcher } from "./dispatcher/dispatcher.js";
import { failedEvent, plainFailure } from "../history/failures.js";

/** An activity function takes on no further activity after this long. */
const inlineMilliseconds = 30_000;
/** After this many lost runs an activity runs with no other suspect beside it, so that the right one is blamed. */
const suspectAfter = 2;
const mostLostRuns = 5;
const longestDeferralSeconds = 60;
/** How long a result waits for its outputs before it goes on as a message: at first, and when that comes back. */
const outputsMilliseconds = { first: 10_000, again: 3_000 };

export interface ActivityTrigger {
  readonly dequeueCount: number;
  readonly invocation?: InvocationContext;
  /** On an activity's own queue: the bindings that its message was made for. */
  readonly signature?: string;
  readonly timed: Timed;
}

/** Takes one message to its end. It is recorded and its outbox sent, or it goes back on a queue. */
export class MessageHandler {
  private suspectIsRunning = false;

  constructor(
    private readonly hub: TaskHub,
    private readonly dispatcher: Dispatcher,
    private readonly tools: ActivityTools,
    private readonly bound: BoundActivities,
  ) {}

  /** Trouble with storage sends the message again for later, so it never uses up deliveries. */
  async deliver(delivery: Delivery): Promise<DeliveryOutcome> {
    const { message } = delivery;
    const outcome = await this.dispatcher.deliver(delivery).catch((error: unknown): DeliveryOutcome => {
      if (!isTransient(error)) throw error;
      this.hub.runtime.log.warn(`Put off a message for "${message.instanceId}": ${messageOf(error)}`);
      return { kind: "later" };
    });
    if (outcome.kind !== "later") return outcome;
    if (outcome.at) await this.hub.queues.send(message, outcome.at);
    else await this.defer(message);
    return outcome;
  }

  async runActivities(
    message: CallMessage,
    { dequeueCount, invocation, signature, timed }: ActivityTrigger,
  ): Promise<void> {
    const { runtime, payloads } = this.hub;
    const { lostRuns = 0, pendingResult } = message.notes ?? {};
    const { kind } = await this.deliver({ message });
    if (kind === "done" && pendingResult !== undefined) await payloads.remove([pendingResult]);
    if (kind !== "admitted") return;
    const { instanceId, executionId = "", event: task } = message;
    const run = { instanceId, executionId, task, invocation };
    if (pendingResult !== undefined)
      return this.awaitOutputs(message, run, pendingResult, outputsMilliseconds.again);
    const bindings = this.bindingsOf(task);
    if (bindings && signature === undefined) return this.forward(bindings, message, run);
    // A deployment has changed the bindings, so the call starts again from the activity queue.
    if (signature !== bindings?.signature) return this.defer(message);
    if (dequeueCount > 1) {
      // A suspect that was only waiting for its turn when the process ended is not to blame.
      const ran = lostRuns < suspectAfter || (await this.hub.receipts.has(instanceId, turnId(run, lostRuns)));
      // The count goes into a new message, since the queue would set this one aside before the code heard of it.
      return this.defer(message, { lostRuns: lostRuns + (ran ? 1 : 0) });
    }

    if (lostRuns > 0) return this.runSuspect(message, run, lostRuns);
    if (bindings) return this.runOnce(message, run);
    const deadline = runtime.now().getTime() + inlineMilliseconds;
    for (let next: ActivityRun & { takeovers?: number } = run; ;) {
      const event = await timed(() => runActivity(this.tools, next));
      const offersInline = runtime.now().getTime() < deadline;
      const outcome = await this.deliver({
        message: resultOf(message, next, event),
        offersInline,
        takeovers: next.takeovers,
      });
      if (outcome.kind !== "inline") return;
      next = { ...run, ...outcome };
      const needs = this.bindingsOf(next.task);
      if (!needs) continue;
      const call = { id: runtime.newId(), instanceId, executionId: next.executionId, event: next.task };
      return this.forward(needs, call, next);
    }
  }

  private bindingsOf({ name }: TaskScheduled): ActivityBindings | undefined {
    return this.tools.registry.bindingsFor({ activity: name });
  }

  /** A failure goes by queue: after a grant to run inline, `call` is on no queue to cover a crash after a commit. */
  private async forward(bindings: ActivityBindings, call: Message, run: ActivityRun): Promise<void> {
    const failure = await this.bound.forward(bindings, call, run.task);
    if (failure) await this.hub.queues.send(resultOf(call, run, failure));
  }

  /** Runs the activity, and no other after it. */
  private async runOnce(message: Message, run: ActivityRun): Promise<void> {
    const bindings = this.bindingsOf(run.task);
    const ran = await (bindings ? this.bound.run(bindings, run) : runActivity(this.tools, run));
    if ("blob" in ran) await this.awaitOutputs(message, run, ran.blob, outputsMilliseconds.first);
    else await this.deliver({ message: resultOf(message, run, ran) });
  }

  private async awaitOutputs(
    message: Message,
    run: ActivityRun,
    blob: string,
    patienceMs: number,
  ): Promise<void> {
    const outcome = await this.bound.writer.outcome(run.task.name, run.instanceId, blob, patienceMs);
    const { notes } = message;
    if (outcome.kind === "waiting")
      return this.defer({ ...message, notes: { ...notes, pendingResult: blob } });
    if (outcome.kind === "ended") await this.deliver({ message: resultOf(message, run, outcome.event) });
    else await this.defer(message, { pendingResult: undefined, lostRuns: (notes?.lostRuns ?? 0) + 1 });
    await this.hub.payloads.remove([blob]);
  }

  private async runSuspect(message: Message, run: ActivityRun, lostRuns: number): Promise<void> {
    const { name, taskId } = run.task;
    if (lostRuns >= mostLostRuns) {
      const text = `The activity "${name}" was started ${lostRuns} times, and each time its process ended or lost the message.`;
      const event = failedEvent(
        "TaskFailed",
        taskId,
        plainFailure("ActivityLostError", text),
        this.hub.runtime.now().toISOString(),
      );
      await this.deliver({ message: resultOf(message, run, event) });
      return;
    }
    const alone = lostRuns >= suspectAfter;
    if (alone && this.suspectIsRunning) return this.defer(message);
    if (alone) this.suspectIsRunning = true;
    try {
      if (alone) await this.hub.receipts.keep(run.instanceId, [turnId(run, lostRuns)]);
      await this.runOnce(message, run);
    } finally {
      // Only once the result is safe, or the next suspect could take it down.
      if (alone) this.suspectIsRunning = false;
    }
  }

  /** The pause doubles, and is spread, so that messages that failed together do not come back together. */
  private async defer(message: Message, change?: Notes): Promise<void> {
    const { runtime, queues } = this.hub;
    const deferrals = message.notes?.deferrals ?? 0;
    const seconds = Math.min(2 ** deferrals, longestDeferralSeconds) * (1 + runtime.random());
    const notes = { ...message.notes, ...(change ?? { deferrals: deferrals + 1 }) };
    await queues.send({ ...message, notes }, new Date(runtime.now().getTime() + seconds * 1000));
  }
}

/** The receipt that a suspect has begun its turn alone. */
function turnId({ executionId, task }: ActivityRun, lostRuns: number): string {
  return derivedId("turn", executionId, task.taskId, lostRuns);
}

/** It keeps the id of the activity's message, which is what covers a crash after its commit. */
function resultOf({ id }: Message, { instanceId, executionId }: ActivityRun, event: HistoryEvent): Message {
  return { id, instanceId, executionId, event };
}
