import type { DigestEvent } from "../../api/replies/instances.js";
import { answers, isResult } from "../../history/events.js";
import type { ChildCreated, HistoryEvent, TaskScheduled } from "../../history/events.js";
import { layouts, type Fields } from "../../hub/tables/columns.js";
import { valueOf } from "./reply-values.js";

const neverShown =
  /^(EventId|TaskScheduledId|TimerId|Version|Tags|OrchestrationInstance|ParentInstance|Respool.*)$/;

function fieldsOf(event: HistoryEvent, hidden: readonly string[]): Fields & DigestEvent {
  const fields: Fields = {};
  for (const { field, name } of layouts[event.type].columns) {
    const value = (event as unknown as Fields)[field];
    if (neverShown.test(name) || hidden.includes(name)) continue;
    if (name === "Result") fields.Result = valueOf(value as string | undefined);
    else if (name === "Name" && event.type === "ExecutionStarted") fields.FunctionName = value;
    else if (value !== undefined) fields[name] = value;
  }
  return { EventType: event.type, ...fields, Timestamp: event.timestamp };
}

/** Episode markers are left out, and a finished activity or child shows once, as its result. */
export function digestOf(events: readonly HistoryEvent[], hidden: readonly string[]): DigestEvent[] {
  const shown = new Map<HistoryEvent, DigestEvent>();
  const calls = new Map<number, TaskScheduled | ChildCreated>();
  for (const event of events) {
    if (event.type === "OrchestratorStarted" || event.type === "OrchestratorCompleted") continue;
    const fields = fieldsOf(event, hidden);
    shown.set(event, fields);
    if (event.type === "TaskScheduled" || event.type === "SubOrchestrationInstanceCreated") {
      calls.set(event.taskId, event);
    }
    const call = isResult(event) && answers(event, calls.get(event.taskId)) && calls.get(event.taskId);
    if (!call) continue;
    Object.assign(fields, { ScheduledTime: call.timestamp, FunctionName: call.name });
    if (call.type === "SubOrchestrationInstanceCreated") fields.InstanceId = call.instanceId;
    if (!hidden.includes("Input") && call.input !== undefined) fields.Input = call.input;
    shown.delete(call);
  }
  return [...shown.values()];
}
