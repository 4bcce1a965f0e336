import type { TraceContext } from "../util/tracing.js";

export const runtimeStatuses = [
  "Pending",
  "Running",
  "Suspended",
  "ContinuedAsNew",
  "Completed",
  "Failed",
  "Terminated",
  "Canceled",
] as const;
export type RuntimeStatus = (typeof runtimeStatuses)[number];

export function hasEnded(status: RuntimeStatus): boolean {
  return status === "Completed" || status === "Failed" || status === "Terminated" || status === "Canceled";
}

/** The next three keep the official spelling, because they are stored as JSON just as they are. */
export interface InstanceAddress {
  readonly InstanceId: string;
  readonly ExecutionId: string;
}

export interface ParentInstance {
  readonly Name?: string | null;
  readonly Version?: string | null;
  readonly OrchestrationInstance: InstanceAddress;
  readonly TaskScheduleId: number;
}

export interface FailureDetails {
  readonly ErrorType: string;
  readonly ErrorMessage: string;
  readonly StackTrace?: string | null;
  readonly InnerFailure?: FailureDetails | null;
  readonly IsNonRetriable?: boolean;
  readonly Properties?: Readonly<Record<string, unknown>> | null;
}

export type Tags = Readonly<Record<string, string>>;

/** Times are text, since a `Date` would lose four of the seven digits that .NET derives GUIDs from. */
interface Event<Type extends string> {
  readonly type: Type;
  readonly timestamp: string;
  /** Blob names, by column, of values too large for the row. Such a value is empty until it is loaded. */
  readonly blobs?: Readonly<Record<string, string>>;
}

/** Something sent from outside. The sender chose its id, by which it takes effect once. */
interface Signal<Type extends string> extends Event<Type> {
  readonly signalId?: string;
}

interface Action<Type extends string> extends Event<Type> {
  readonly taskId: number;
  /** On our own hub: the first attempt's task id, on each later attempt and each timer between them. */
  readonly retryOf?: number;
}

export interface OrchestratorStarted extends Event<"OrchestratorStarted"> {
  /** On our own hub: the ids of the source messages. Each stays on its queue until this episode's outbox is sent. */
  readonly sourceIds?: readonly string[];
  /** The episode ran under Respool's rules for combining tasks, and not those of `durable-functions`. */
  readonly ownRules?: boolean;
}

export interface ExecutionStarted extends Event<"ExecutionStarted"> {
  readonly name: string;
  readonly version?: string;
  readonly input?: string;
  readonly instance: InstanceAddress;
  readonly parent?: ParentInstance;
  readonly tags?: Tags;
  readonly trace?: TraceContext;
  readonly scheduledStartTime?: string;
  readonly generation?: number;
  /** The execution id that the start was sent with. It outlives continue-as-new and rewind. */
  readonly startId?: string;
  /** On our own hub: the index has every child since that start. Not so if format 1 or the official runtime began it. */
  readonly childrenIndexed?: boolean;
}

export interface Ending extends Event<"ExecutionCompleted" | "ContinueAsNew"> {
  readonly taskId: number;
  readonly status: RuntimeStatus;
  readonly result?: string;
  readonly failure?: FailureDetails;
  /** On our own hub: the task whose error the code let through, or gave as its own error's `cause`. */
  readonly causeTaskId?: number;
}

export interface ExecutionTerminated extends Signal<"ExecutionTerminated"> {
  readonly reason?: string;
  readonly recursive?: boolean;
}

export interface Suspension extends Signal<"ExecutionSuspended" | "ExecutionResumed"> {
  readonly reason?: string;
}

export interface EventRaised extends Signal<"EventRaised"> {
  readonly name: string;
  readonly input?: string;
}

/** Official hubs do not store `input`. Ours does: a JSON array of the one argument. */
export interface TaskScheduled extends Action<"TaskScheduled"> {
  readonly name: string;
  readonly version?: string;
  readonly input?: string;
  readonly trace?: TraceContext;
}

export interface ChildCreated extends Action<"SubOrchestrationInstanceCreated"> {
  readonly name: string;
  readonly version?: string;
  readonly instanceId: string;
  readonly input?: string;
  readonly tags?: Tags;
  readonly trace?: TraceContext;
}

export interface TimerCreated extends Action<"TimerCreated"> {
  readonly fireAt: string;
  /** Set by a rewind that lets the timer run its length again. */
  readonly dueAt?: string;
}

export interface EventSent extends Action<"EventSent"> {
  readonly instanceId: string;
  readonly name: string;
  readonly input?: string;
}

interface Outcome<Type extends string> extends Event<Type> {
  readonly taskId: number;
  /** If an operator supplied it, the reason that they gave. */
  readonly supplied?: string;
}

export interface Success extends Outcome<"TaskCompleted" | "SubOrchestrationInstanceCompleted"> {
  readonly result?: string;
}

export interface Failure extends Outcome<"TaskFailed" | "SubOrchestrationInstanceFailed"> {
  readonly reason?: string;
  readonly details?: string;
  readonly failure?: FailureDetails;
}

export interface TimerFired extends Event<"TimerFired"> {
  readonly taskId: number;
  readonly fireAt: string;
}

/** Replay skips it. As a row it stands where a rewind discarded one; as a message it wakes the instance. */
export interface GenericEvent extends Event<"GenericEvent"> {
  readonly data?: string;
}

export interface ExecutionRewound extends Event<"ExecutionRewound"> {
  readonly reason?: string;
}

/** An action that waits for a result. */
export type TaskEvent = TaskScheduled | ChildCreated | TimerCreated;
export type ResultEvent = Success | Failure | TimerFired;
export type SignalEvent = EventRaised | ExecutionTerminated | Suspension;

export type HistoryEvent =
  | OrchestratorStarted
  | Event<"OrchestratorCompleted">
  | ExecutionStarted
  | Ending
  | TaskEvent
  | EventSent
  | ResultEvent
  | SignalEvent
  | GenericEvent
  | ExecutionRewound;

export type EventType = HistoryEvent["type"];

function oneOf<E extends HistoryEvent>(...types: E["type"][]): (event: HistoryEvent) => event is E {
  const set = new Set<EventType>(types);
  return (event): event is E => set.has(event.type);
}

export const isTask = oneOf<TaskEvent>("TaskScheduled", "SubOrchestrationInstanceCreated", "TimerCreated");
export const isSuccess = oneOf<Success>("TaskCompleted", "SubOrchestrationInstanceCompleted");
export const isFailure = oneOf<Failure>("TaskFailed", "SubOrchestrationInstanceFailed");
export const isEnding = oneOf<Ending>("ExecutionCompleted", "ContinueAsNew");
export const isSignal = oneOf<SignalEvent>(
  "EventRaised",
  "ExecutionTerminated",
  "ExecutionSuspended",
  "ExecutionResumed",
);

export function isResult(event: HistoryEvent): event is ResultEvent {
  return isSuccess(event) || isFailure(event) || event.type === "TimerFired";
}

const requestedBy: Readonly<Record<ResultEvent["type"], TaskEvent["type"]>> = {
  TaskCompleted: "TaskScheduled",
  TaskFailed: "TaskScheduled",
  SubOrchestrationInstanceCompleted: "SubOrchestrationInstanceCreated",
  SubOrchestrationInstanceFailed: "SubOrchestrationInstanceCreated",
  TimerFired: "TimerCreated",
};

export function answers(result: ResultEvent, task: TaskEvent | undefined): boolean {
  return task?.taskId === result.taskId && task.type === requestedBy[result.type];
}

/** The last episode that ran under the rules of `durable-functions`, or -1. Its writer replayed all before it so. */
export function lastPackageEpisode(events: readonly HistoryEvent[]): number {
  return events.findLastIndex((event) => event.type === "OrchestratorStarted" && !event.ownRules);
}

export function startIdOf(start: ExecutionStarted): string {
  return start.startId ?? start.instance.ExecutionId;
}

/** Whether both name the same task of the same execution. */
export function sameCaller(a: ParentInstance | undefined, b: ParentInstance | undefined): boolean {
  return (
    a !== undefined &&
    a.TaskScheduleId === b?.TaskScheduleId &&
    a.OrchestrationInstance.InstanceId === b.OrchestrationInstance.InstanceId &&
    a.OrchestrationInstance.ExecutionId === b.OrchestrationInstance.ExecutionId
  );
}

export function dueTimeOf(timer: TimerCreated): Date {
  return new Date(timer.dueAt ?? timer.fireAt);
}

export function failureText(failure: FailureDetails): string {
  return `${failure.ErrorType}: ${failure.ErrorMessage}`;
}

/** Entities share the tables with orchestrations. */
export function isEntityId(instanceId: string): boolean {
  return instanceId.startsWith("@");
}
