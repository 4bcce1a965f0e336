import { answers, dueTimeOf, isResult, sameCaller, startIdOf } from "../../history/events.js";
import type { ExecutionStarted, HistoryEvent, ResultEvent } from "../../history/events.js";
import type { OpenTask, Progress } from "../../history/progress.js";
import { isResponse } from "../../hub/queues/messages.js";
import { isHeld, type Sentinel } from "../../hub/tables/sentinel.js";
import type { Delivery } from "./deliveries.js";
import type { InboxBatch } from "./inbox-batch.js";

export type Decision =
  /** It goes into the next episode, and becomes a source message of that episode. */
  | { readonly kind: "record"; readonly event?: HistoryEvent }
  /** It is a source message of an earlier episode, whose outbox may not have been sent. */
  | { readonly kind: "resend" }
  /** It is an activity that may run. */
  | { readonly kind: "admit" }
  | { readonly kind: "drop" }
  | { readonly kind: "later"; readonly at?: Date };

/** What had to be read besides the history. */
export interface LookupResult {
  /** A new execution that begins in this round. */
  readonly begin?: ExecutionStarted;
  /** A start or a signal must wait: for a scheduled time, or for an operation on the parent. */
  readonly wait?: { readonly at?: Date };
  /** The instance is for another version of the app, so every message waits for a process of that one. */
  readonly rejected?: boolean;
  readonly inbox: InboxBatch;
}

export interface InstanceView {
  readonly sentinel?: Sentinel;
  readonly progress: Progress;
  readonly now: Date;
}

const drop: Decision = { kind: "drop" };

export function hasStarted(progress: Progress, start: ExecutionStarted): boolean {
  const recorded = progress.start;
  return (
    recorded !== undefined &&
    (startIdOf(recorded) === startIdOf(start) || sameCaller(recorded.parent, start.parent))
  );
}

function isCurrent({ message }: Delivery, { sentinel, progress }: InstanceView): boolean {
  return progress.isLive && message.executionId === sentinel?.executionId;
}

function judgeStart(
  { message }: Delivery,
  start: ExecutionStarted,
  { progress }: InstanceView,
  found: LookupResult,
): Decision {
  const reason = message.notes?.terminate;
  const termination: HistoryEvent | undefined =
    reason === undefined
      ? undefined
      : {
          type: "ExecutionTerminated",
          timestamp: start.timestamp,
          signalId: message.id,
          reason,
          recursive: true,
        };
  if (found.begin) return { kind: "record", event: termination };
  if (found.wait) return { kind: "later", ...found.wait };
  const running = progress.isLive && !progress.termination ? progress.start : undefined;
  return termination && running && sameCaller(running.parent, start.parent)
    ? { kind: "record", event: termination }
    : drop;
}

function judgeInboxWakeUp({ message }: Delivery, { progress }: InstanceView, found: LookupResult): Decision {
  if (found.wait) return { kind: "later", ...found.wait };
  if (found.inbox.signals.length === 0) return drop;
  // Either way it is a source message of the new episode.
  return { kind: !found.begin && progress.sourceIds.has(message.id) ? "resend" : "record" };
}

function judgeResult(delivery: Delivery, event: ResultEvent, view: InstanceView): Decision {
  const { sentinel, progress, now } = view;
  const task = progress.open.get(event.taskId)?.event;
  if (!isCurrent(delivery, view) || !answers(event, task)) return drop;
  // A redelivery has finished the runner's queue message, so nothing would cover a crash after this commit.
  if (delivery.takeovers !== undefined && delivery.takeovers !== sentinel?.takeovers)
    return { kind: "later", at: now };
  const due = task?.type === "TimerCreated" ? dueTimeOf(task) : now;
  return due > now ? { kind: "later", at: due } : { kind: "record", event };
}

function judge(delivery: Delivery, view: InstanceView, found: LookupResult): Decision {
  const { message } = delivery;
  const { event, executionId, notes } = message;
  if (notes?.inbox) return judgeInboxWakeUp(delivery, view, found);
  if (isResult(event)) return judgeResult(delivery, event, view);
  if (isResponse(message)) {
    const isNew = isCurrent(delivery, view) && !view.progress.entities.answered.has(message.event.name);
    return isNew ? { kind: "record", event } : drop;
  }
  switch (event.type) {
    case "ExecutionStarted":
      return judgeStart(delivery, event, view, found);
    case "TaskScheduled": {
      const open = view.progress.open.get(event.taskId)?.event.type === "TaskScheduled";
      return open && isCurrent(delivery, view) && !view.progress.termination ? { kind: "admit" } : drop;
    }
    case "GenericEvent":
    case "ExecutionRewound": {
      const wakes = executionId === undefined ? view.progress.isLive : isCurrent(delivery, view);
      return wakes && !view.progress.sourceIds.has(delivery.message.id) ? { kind: "record" } : drop;
    }
    default:
      return drop;
  }
}

/** One decision for each delivery, in their order. */
export function decide(deliveries: readonly Delivery[], view: InstanceView, found: LookupResult): Decision[] {
  if (isHeld(view.sentinel) || found.rejected) return deliveries.map(() => ({ kind: "later" }));
  const answered = new Set<number | string | undefined>();
  return deliveries.map((delivery) => {
    const decision = judge(delivery, view, found);
    const event = decision.kind === "record" ? decision.event : undefined;
    const taskId = event && isResult(event) ? event.taskId : undefined;
    const request = event?.type === "EventRaised" ? event.name : taskId;
    const repeats = request !== undefined && answered.has(request);
    answered.add(request);
    if (decision.kind !== "drop" && !repeats) return decision;
    // A source message sends its episode's outbox again, whatever execution it names.
    return !found.begin && view.progress.sourceIds.has(delivery.message.id) ? { kind: "resend" } : drop;
  });
}

/** Which delivery, by its index, runs which of the new activities itself. */
export function grantInline(
  deliveries: readonly Delivery[],
  decisions: readonly Decision[],
  recorded: readonly OpenTask[],
): Map<number, OpenTask> {
  const activities = recorded.filter(({ event }) => event.type === "TaskScheduled");
  const grants = new Map<number, OpenTask>();
  for (const [index, { offersInline, message }] of deliveries.entries()) {
    const task = activities[grants.size];
    if (!task || !offersInline || decisions[index]?.kind !== "record") continue;
    // A message that is here twice may be finished by its other delivery, and would then cover nothing.
    if (!deliveries.some((other, at) => at !== index && other.message.id === message.id))
      grants.set(index, task);
  }
  return grants;
}
