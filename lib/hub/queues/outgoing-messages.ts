import { derivedId } from "../../util/runtime.js";
import { dueTimeOf } from "../../history/events.js";
import type {
  ChildCreated,
  Ending,
  ExecutionStarted,
  FailureDetails,
  HistoryEvent,
  ParentInstance,
  TaskEvent,
} from "../../history/events.js";
import type { OutgoingMessage } from "./hub-queues.js";
import { failedEvent, plainFailure } from "../../history/failures.js";

/** Every resend of a child's start names the same execution, so the child starts once. */
export function childExecutionId(parentExecutionId: string, taskId: number): string {
  return derivedId(parentExecutionId, taskId);
}

function childStart(parent: ExecutionStarted, executionId: string, task: ChildCreated): ExecutionStarted {
  return {
    type: "ExecutionStarted",
    timestamp: task.timestamp,
    name: task.name,
    version: task.version ?? "",
    input: task.input,
    tags: task.tags,
    trace: task.trace,
    generation: 0,
    instance: { InstanceId: task.instanceId, ExecutionId: childExecutionId(executionId, task.taskId) },
    parent: {
      Name: parent.name,
      Version: parent.version ?? "",
      OrchestrationInstance: { InstanceId: parent.instance.InstanceId, ExecutionId: executionId },
      TaskScheduleId: task.taskId,
    },
  };
}

/** The message that runs an activity, fires a timer or starts a child. `task` must be loaded. */
export function taskMessage(
  id: string,
  start: ExecutionStarted,
  executionId: string,
  task: TaskEvent,
): OutgoingMessage {
  const instanceId = start.instance.InstanceId;
  switch (task.type) {
    case "TaskScheduled":
      return { message: { id, instanceId, executionId, event: task } };
    case "TimerCreated": {
      const dueAt = dueTimeOf(task);
      const { taskId, fireAt } = task;
      const event = { type: "TimerFired", timestamp: dueAt.toISOString(), taskId, fireAt } as const;
      return { message: { id, instanceId, executionId, event }, dueAt };
    }
    case "SubOrchestrationInstanceCreated": {
      const event = childStart(start, executionId, task);
      return { message: { id, instanceId: task.instanceId, executionId: event.instance.ExecutionId, event } };
    }
  }
}

function toParent(id: string, parent: ParentInstance, event: HistoryEvent): OutgoingMessage {
  const { InstanceId, ExecutionId } = parent.OrchestrationInstance;
  return { message: { id, instanceId: InstanceId, executionId: ExecutionId, event } };
}

export function failureMessage(
  id: string,
  parent: ParentInstance,
  failure: FailureDetails,
  time: string,
): OutgoingMessage {
  return toParent(
    id,
    parent,
    failedEvent("SubOrchestrationInstanceFailed", parent.TaskScheduleId, failure, time),
  );
}

/** How a child ended, for its parent; nothing if it has none. `ending` must be loaded. */
export function reportMessage(
  id: string,
  { parent }: ExecutionStarted,
  ending: Ending,
): OutgoingMessage | undefined {
  if (!parent) return undefined;
  const { status, result, timestamp } = ending;
  if (status !== "Completed") {
    return failureMessage(id, parent, ending.failure ?? plainFailure(status, result ?? ""), timestamp);
  }
  const taskId = parent.TaskScheduleId;
  return toParent(id, parent, { type: "SubOrchestrationInstanceCompleted", timestamp, taskId, result });
}

/** Makes the instance replay, and so ask again for whatever its history lacks. */
export function wakeUp(id: string, instanceId: string, executionId: string, now: Date): OutgoingMessage {
  const event = { type: "GenericEvent", timestamp: now.toISOString() } as const;
  return { message: { id, instanceId, executionId, event } };
}
