import type { TraceContext } from "../../util/tracing.js";
import { addressOf } from "../../history/entities/address.js";
import { requestIn, requestMessage } from "../../history/entities/messages.js";
import type { EventSent, TaskEvent } from "../../history/events.js";
import { checkNewInstanceId } from "../../hub/names.js";
import { checkPayloadSize } from "../../hub/payloads.js";
import { httpActivityName } from "../activities/http-calls.js";
import { ActionType, type Action } from "./package-internals.js";

type Unstamped<E> = E extends unknown ? Omit<E, "timestamp"> : never;

/** What the code has asked for: its row, but for the time of recording. */
export type TaskRequest<E = TaskEvent | EventSent> = Unstamped<E>;

/** Throws if the value is circular or too large. */
export function jsonOf(what: string, value: unknown): string {
  const text = (JSON.stringify(value) as string | undefined) ?? "null";
  checkPayloadSize(what, text);
  return text;
}

export function inputOf(what: string, { input }: Action): string {
  return jsonOf(what, typeof input === "string" ? JSON.parse(input) : input);
}

export function taskRequestOf(
  action: Action,
  taskId: number,
  { executionId, defaultVersion }: { readonly executionId: string; readonly defaultVersion?: string },
): TaskRequest<TaskEvent> {
  const { fireAt, httpRequest, functionName: name = httpActivityName, actionType } = action;
  if (fireAt) return { type: "TimerCreated", taskId, fireAt: storableTime(fireAt) };
  const what = `The input of ${name}`;
  if (
    actionType !== ActionType.CallSubOrchestrator &&
    actionType !== ActionType.CallSubOrchestratorWithRetry
  ) {
    const input = httpRequest ? jsonOf(what, httpRequest) : inputOf(what, action);
    return { type: "TaskScheduled", taskId, name, version: "", input: `[${input}]` };
  }
  const instanceId = action.instanceId || `${executionId}:${taskId}`;
  checkNewInstanceId(instanceId);
  const input = jsonOf(what, action.input);
  return {
    type: "SubOrchestrationInstanceCreated",
    taskId,
    name,
    version: action.version ?? defaultVersion ?? "",
    instanceId,
    input,
  };
}

// A table holds the years 1601 to 9999. Long timers go in short hops, so only the past needs a bound.
function storableTime(time: Date): string {
  if (Number.isNaN(time.getTime())) throw new RangeError("createTimer was given an invalid date.");
  return new Date(Math.max(0, time.getTime())).toISOString();
}

/** Makes the work that it asks for a part of this span. Timers and locks run no code. */
export function traced(task: TaskRequest, trace: TraceContext | undefined): TaskRequest {
  if (!trace || task.type === "TimerCreated") return task;
  if (task.type !== "EventSent") return { ...task, trace };
  const request = requestIn(task);
  if (!request || request.lockset) return task;
  return { ...task, ...requestMessage(task.instanceId, { ...request, parentTraceContext: trace }) };
}

function describeSent(sent: TaskRequest<EventSent>): string {
  const request = requestIn(sent);
  if (!request) return sent.name === "release" ? "the release of a lock" : `the event "${sent.name}"`;
  if (request.lockset) return "a lock";
  const entity = addressOf(sent.instanceId).name;
  return `the ${request.signal ? "signal" : "call"} "${request.op ?? ""}" of the entity "${entity}"`;
}

export function describeTask(task: TaskRequest | undefined): string {
  if (!task) return "nothing";
  if (task.type === "TimerCreated") return "a timer";
  if (task.type === "EventSent") return describeSent(task);
  return `${task.type === "TaskScheduled" ? "the activity" : "the child"} "${task.name}"`;
}

/** Inputs and times may differ, as the official runtime allows. */
export function isSameTask(a: TaskRequest, b: TaskRequest): boolean {
  return describeTask(a).toLowerCase() === describeTask(b).toLowerCase();
}
