import type { EventType } from "../../history/events.js";

/** One field of an event. Its column in a row and its property in a message have the same name. */
export interface Column {
  readonly field: string;
  readonly name: string;
  readonly kind: "text" | "int" | "flag" | "time" | "json";
  readonly required?: true;
  /** For JSON: without a value there is no cell, where the official runtime writes "null". */
  readonly sparse?: true;
}

export interface EventLayout {
  /** `EventType` in a message. */
  readonly number: number;
  readonly columns: readonly Column[];
}

const text = (field: string, name: string): Column => ({ field, name, kind: "text" });
const json = (field: string, name: string): Column => ({ field, name, kind: "json" });
const int = (field: string, name: string): Column => ({ field, name, kind: "int" });
const time = (field: string, name: string): Column => ({ field, name, kind: "time" });
const required = (column: Column): Column => ({ ...column, required: true });

const name = required(text("name", "Name"));
const version = text("version", "Version");
const input = text("input", "Input");
const result = text("result", "Result");
const reason = text("reason", "Reason");
const tags = json("tags", "Tags");
const failure = json("failure", "FailureDetails");
const trace: Column = { ...json("trace", "ParentTraceContext"), sparse: true };
const fireAt = required(time("fireAt", "FireAt"));
const target = required(text("instanceId", "InstanceId"));
const actionId = required(int("taskId", "EventId"));
const answeredId = required(int("taskId", "TaskScheduledId"));

// The official runtime ignores columns and properties that it does not know.
const signalId = text("signalId", "RespoolSignalId");
const supplied = text("supplied", "RespoolSupplied");
const retryOf = int("retryOf", "RespoolRetryOf");

const ending = [
  actionId,
  required(text("status", "OrchestrationStatus")),
  result,
  failure,
  int("causeTaskId", "RespoolCause"),
];
const succeeded = [answeredId, result, supplied];
const failed = [answeredId, reason, text("details", "Details"), failure, supplied];

export const layouts: Readonly<Record<EventType, EventLayout>> = {
  ExecutionStarted: {
    number: 0,
    columns: [
      name,
      version,
      input,
      required(json("instance", "OrchestrationInstance")),
      json("parent", "ParentInstance"),
      tags,
      trace,
      time("scheduledStartTime", "ScheduledStartTime"),
      int("generation", "Generation"),
      text("startId", "RespoolStartId"),
      { field: "childrenIndexed", name: "RespoolChildrenIndexed", kind: "flag" },
    ],
  },
  ExecutionCompleted: { number: 1, columns: ending },
  ExecutionTerminated: {
    number: 3,
    columns: [
      text("reason", "Input"),
      signalId,
      { field: "recursive", name: "RespoolRecursive", kind: "flag" },
    ],
  },
  TaskScheduled: { number: 4, columns: [actionId, name, version, input, trace, retryOf] },
  TaskCompleted: { number: 5, columns: succeeded },
  TaskFailed: { number: 6, columns: failed },
  SubOrchestrationInstanceCreated: {
    number: 7,
    columns: [actionId, name, version, target, input, tags, trace, retryOf],
  },
  SubOrchestrationInstanceCompleted: { number: 8, columns: succeeded },
  SubOrchestrationInstanceFailed: { number: 9, columns: failed },
  TimerCreated: { number: 10, columns: [actionId, fireAt, retryOf, time("dueAt", "RespoolDueAt")] },
  TimerFired: { number: 11, columns: [required(int("taskId", "TimerId")), fireAt] },
  OrchestratorStarted: {
    number: 12,
    columns: [{ field: "ownRules", name: "RespoolOwnRules", kind: "flag" }],
  },
  OrchestratorCompleted: { number: 13, columns: [] },
  EventSent: { number: 14, columns: [actionId, target, name, input] },
  EventRaised: { number: 15, columns: [name, input, signalId] },
  ContinueAsNew: { number: 16, columns: ending },
  GenericEvent: { number: 17, columns: [text("data", "Data")] },
  ExecutionSuspended: { number: 19, columns: [reason, signalId] },
  ExecutionResumed: { number: 20, columns: [reason, signalId] },
  ExecutionRewound: { number: 21, columns: [reason] },
};

export function isEventType(type: unknown): type is EventType {
  return typeof type === "string" && Object.hasOwn(layouts, type);
}

/** An event seen as its fields, for code that follows a layout. */
export type Fields = Record<string, unknown>;
