/** A history as the steps that a person would name. */
import type { Attempt, Step } from "../../api/replies/steps.js";
import { errorOf, errorSummary } from "../../history/error-summary.js";
import { dueTimeOf, failureText, isEnding, isFailure } from "../../history/events.js";
import type { Ending, Failure, HistoryEvent } from "../../history/events.js";
import type { Past } from "../../history/failure-cause.js";
import { isChild, isTimer, type EntityCall, type HistoryTask } from "../../history/tasks.js";
import { operationOf } from "../planning/entities.js";

/** Chooses the part of a history to show, by a row that each attempt or step stands or falls with. */
export type Shows = (index: number) => boolean;

export interface StepsRequest extends Past {
  readonly shows: Shows;
  /** The operation that discarded these rows, if they are gone. */
  readonly discardedBy?: string;
}

const longestError = 1000;

function inShort(event: Failure | Ending): string {
  return errorOf(event).slice(0, longestError);
}

function attemptOf(task: HistoryTask, unanswered: Attempt["outcome"]): Attempt {
  const { index, event, result } = task;
  const failed = result && isFailure(result.event) ? result.event : undefined;
  return {
    index,
    resultIndex: result?.index,
    startTime: event.timestamp,
    endTime: result?.event.timestamp,
    outcome: failed ? "failed" : result ? "succeeded" : unanswered,
    error: failed && inShort(failed),
    instanceId: isChild(task) ? task.event.instanceId : undefined,
  };
}

/** One for each call. The timers between its attempts are part of it. */
function taskSteps({ tasks, shows, discardedBy }: StepsRequest, unanswered: Attempt["outcome"]): Step[] {
  const calls = new Map<number, HistoryTask[]>();
  const pauses = new Set<number>();
  for (const task of tasks.values()) {
    if (!shows((task.result ?? task).index)) continue;
    if (isTimer(task) && task.callId !== task.event.taskId) {
      if (!task.result) pauses.add(task.callId);
    } else if (!calls.get(task.callId)?.push(task)) calls.set(task.callId, [task]);
  }
  return [...calls].flatMap(([callId, tries]): Step | [] => {
    const [first, last] = [tries[0], tries.at(-1)];
    if (!first || !last) return [];
    const { event } = first;
    const result = last.result?.event;
    const awaitsRetry = pauses.has(callId) && unanswered === "open";
    return {
      ...attemptOf(last, unanswered),
      ...(awaitsRetry && { outcome: "open", endTime: undefined }),
      index: first.index,
      startTime: event.timestamp,
      taskId: event.taskId,
      ...(event.type === "TimerCreated"
        ? { type: "timer", dueTime: dueTimeOf(event).toISOString() }
        : { type: event.type === "TaskScheduled" ? "activity" : "child", name: event.name }),
      attempts: tries.length > 1 ? tries.map((each) => attemptOf(each, unanswered)) : undefined,
      supplied: result && "supplied" in result ? result.supplied : undefined,
      failure: discardedBy !== undefined && result && isFailure(result) ? result.failure : undefined,
    };
  });
}

function entityStep(
  { index, event, request, response }: EntityCall,
  past: Past,
  unanswered: Attempt["outcome"],
): Step {
  return {
    type: "entity",
    name: operationOf(request),
    index,
    resultIndex: response?.index,
    taskId: event.taskId,
    instanceId: event.instanceId,
    startTime: event.timestamp,
    endTime: response && past.events[response.index]?.timestamp,
    outcome: request.signal ? undefined : response?.failure ? "failed" : response ? "succeeded" : unanswered,
    error: response?.failure && errorSummary(failureText(response.failure)).slice(0, longestError),
  };
}

function endStep(ending: Ending, index: number, discarded: boolean): Step {
  const { status, timestamp: startTime, result } = ending;
  const step = { type: "end", name: status, index, startTime } as const;
  if (status === "Failed")
    return {
      ...step,
      outcome: "failed",
      error: inShort(ending),
      failure: discarded ? ending.failure : undefined,
    };
  const stopped = status === "Terminated" || status === "Canceled";
  return stopped
    ? { ...step, outcome: "terminated", reason: result?.slice(0, longestError) }
    : { ...step, outcome: "succeeded" };
}

function momentOf(event: HistoryEvent, index: number): Step | undefined {
  const at = { index, startTime: event.timestamp };
  switch (event.type) {
    case "ExecutionStarted":
      return {
        ...at,
        type: "start",
        name: event.name,
        instanceId: event.parent?.OrchestrationInstance.InstanceId,
      };
    case "EventRaised":
      return { ...at, type: "event", name: event.name };
    case "ExecutionSuspended":
    case "ExecutionResumed": {
      const reason = event.reason?.slice(0, longestError);
      return { ...at, type: event.type === "ExecutionSuspended" ? "suspend" : "resume", reason };
    }
    default:
      return undefined;
  }
}

export function stepsOf(request: StepsRequest): Step[] {
  const { events, entityCalls, shows, discardedBy } = request;
  const end = events.findIndex(isEnding);
  const unanswered = end >= 0 || discardedBy !== undefined ? "abandoned" : "open";
  const responses = new Set(entityCalls.map(({ response }) => response?.index));
  const moments = events.flatMap((event, index) => {
    if (responses.has(index) || !shows(index)) return [];
    return index === end && isEnding(event)
      ? endStep(event, index, discardedBy !== undefined)
      : (momentOf(event, index) ?? []);
  });
  const calls = entityCalls.filter((call) => shows((call.response ?? call).index));
  return [
    ...moments,
    ...taskSteps(request, unanswered),
    ...calls.map((call) => entityStep(call, request, unanswered)),
  ].map((step) => ({ ...step, discardedBy }));
}

/** Rows keep their positions through a rewind, so those give the order. A discarded step stands before its successor. */
export function inOrder(steps: readonly Step[]): Step[] {
  const stays = ({ discardedBy }: Step): number => Number(discardedBy === undefined);
  return steps.toSorted((a, b) => a.index - b.index || stays(a) - stays(b));
}
