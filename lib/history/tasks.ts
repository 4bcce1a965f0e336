import type { EntityRequest } from "./entities/messages.js";
import { answers, isResult, isTask } from "./events.js";
import type {
  ChildCreated,
  EventSent,
  FailureDetails,
  HistoryEvent,
  ResultEvent,
  TaskEvent,
  TimerCreated,
} from "./events.js";

/** An activity, child or timer, with the rows of its call and its result. */
export interface HistoryTask<E extends TaskEvent = TaskEvent> {
  readonly index: number;
  readonly event: E;
  /** The time that the code saw when it made the call. */
  readonly clock: string;
  /** The task id of the first attempt, shared by later attempts and the timers between them. */
  callId: number;
  result?: { readonly index: number; readonly event: ResultEvent };
}

/** A call, a signal or a lock request, with the rows of the request and its response. */
export interface EntityCall {
  readonly index: number;
  /** Loaded. */
  readonly event: EventSent;
  readonly request: EntityRequest;
  response?: { readonly index: number; readonly failure?: FailureDetails };
}

/** By task id, in the order of their rows. */
export type Tasks = ReadonlyMap<number, HistoryTask>;

/** A child with no id of its own is named by its parent's execution id and its task id. */
export const defaultChildId = /^([0-9a-f]{32}):\d+$/;

export function nameOf(task: TaskEvent): string {
  return task.type === "TimerCreated" ? "timer" : task.name;
}

export function isTimer(task: HistoryTask): task is HistoryTask<TimerCreated> {
  return task.event.type === "TimerCreated";
}

/** A child that its parent waits for. A fire-and-forget child never reports. */
export function isAwaitedChild(task: HistoryTask): task is HistoryTask<ChildCreated> {
  return isChild(task) && task.event.tags?.FireAndForget === undefined;
}

export function isChild<T extends { event: TaskEvent }>(task: T): task is T & { event: ChildCreated } {
  return task.event.type === "SubOrchestrationInstanceCreated";
}

export function openChildren({ tasks }: { readonly tasks: Tasks }): HistoryTask<ChildCreated>[] {
  return [...tasks.values()].filter(isAwaitedChild).filter((task) => !task.result);
}

/** Whether the other history has this very row, and not a later call in its place. */
export function isIn(events: readonly HistoryEvent[], { index, event }: HistoryTask<ChildCreated>): boolean {
  const other = events[index];
  return (
    other?.type === event.type && other.instanceId === event.instanceId && other.timestamp === event.timestamp
  );
}

/** A retry policy sets such a timer after its last attempt. */
export function hasNoLength(timer: HistoryTask<TimerCreated>): boolean {
  return Date.parse(timer.event.fireAt) <= Date.parse(timer.clock);
}

/**
 * The official runtime does not link attempts, so this goes by their shape: a failure, a timer in the same
 * episode, and the same name again when that fires. It is good enough to choose a point, and no more.
 */
function guessRetries(events: readonly HistoryEvent[], tasks: Tasks): void {
  const retried = new Map<number, HistoryTask>();
  let failed: HistoryTask[] = [];
  let due = new Map<string, HistoryTask[]>();
  for (const [index, event] of events.entries()) {
    if (event.type === "OrchestratorStarted") {
      failed = [];
      due = new Map();
    }
    const task = isTask(event) || isResult(event) ? tasks.get(event.taskId) : undefined;
    if (task?.index === index) {
      const earlier = isTimer(task) ? failed.shift() : due.get(nameOf(task.event))?.shift();
      if (earlier) task.callId = earlier.callId;
      if (earlier && isTimer(task) && !hasNoLength(task)) retried.set(task.event.taskId, earlier);
    } else if (task?.result?.index === index) {
      const attempt = retried.get(task.event.taskId);
      if (event.type.endsWith("Failed")) failed.push(task);
      if (!attempt) continue;
      const name = nameOf(attempt.event);
      if (!due.get(name)?.push(attempt)) due.set(name, [attempt]);
    }
  }
}

/** A repeated row is ignored, as replay ignores it. */
export function tasksOf(events: readonly HistoryEvent[], retries: "linked" | "guessed"): Tasks {
  const tasks = new Map<number, HistoryTask>();
  let clock = "";
  for (const [index, event] of events.entries()) {
    if (event.type === "OrchestratorStarted") clock = event.timestamp;
    if (isTask(event) && !tasks.has(event.taskId)) {
      tasks.set(event.taskId, { index, event, clock, callId: event.retryOf ?? event.taskId });
    } else if (isResult(event)) {
      const task = tasks.get(event.taskId);
      if (task && answers(event, task.event)) task.result ??= { index, event };
    }
  }
  if (retries === "guessed") guessRetries(events, tasks);
  return tasks;
}
