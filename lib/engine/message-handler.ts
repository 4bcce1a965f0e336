import type { InvocationContext } from "@azure/functions";
import { isTransient, messageOf } from "../util/errors.js";
import { derivedId } from "../util/runtime.js";
import type { HistoryEvent, TaskScheduled } from "../history/events.js";
import type { TaskHub } from "../hub/hub.js";
import type { Message, Notes } from "../hub/queues/messages.js";
import { runActivity, type ActivityRun, type ActivityTools } from "./activities/activities.js";
import type { DeliveryOutcome, Delivery } from "./dispatcher/deliveries.js";
import type { Dispatcher } from "./dispatcher/dispatcher.js";
import { failedEvent, plainFailure } from "../history/failures.js";

/** An activity function takes on no further activity after this long. */
const inlineMilliseconds = 30_000;
/** After this many lost runs an activity runs with no other suspect beside it, so that the right one is blamed. */
const suspectAfter = 2;
const mostLostRuns = 5;
const longestDeferralSeconds = 60;

/** Takes one message to its end. It is recorded and its outbox sent, or it goes back on a queue. */
export class MessageHandler {
  private suspectIsRunning = false;

  constructor(
    private readonly hub: TaskHub,
    private readonly dispatcher: Dispatcher,
    private readonly tools: ActivityTools,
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
    message: Message,
    task: TaskScheduled,
    dequeueCount: number,
    invocation?: InvocationContext,
  ): Promise<void> {
    const { runtime } = this.hub;
    if ((await this.deliver({ message })).kind !== "admitted") return;
    const lostRuns = message.notes?.lostRuns ?? 0;
    const { instanceId, executionId = "" } = message;
    const run = { instanceId, executionId, task, invocation };
    if (dequeueCount > 1) {
      // A suspect that was only waiting for its turn when the process ended is not to blame.
      const ran = lostRuns < suspectAfter || (await this.hub.receipts.has(instanceId, turnId(run, lostRuns)));
      // The count goes into a new message, since the queue would set this one aside before the code heard of it.
      return this.defer(message, { lostRuns: lostRuns + (ran ? 1 : 0) });
    }

    if (lostRuns > 0) return this.runSuspect(message, run, lostRuns);
    const deadline = runtime.now().getTime() + inlineMilliseconds;
    for (let next: ActivityRun & { takeovers?: number } = run; ;) {
      const event = await runActivity(this.tools, next);
      const offersInline = runtime.now().getTime() < deadline;
      const outcome = await this.deliver({
        message: resultOf(message, next, event),
        offersInline,
        takeovers: next.takeovers,
      });
      if (outcome.kind !== "inline") return;
      next = { ...run, ...outcome };
    }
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
      await this.deliver({ message: resultOf(message, run, await runActivity(this.tools, run)) });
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
