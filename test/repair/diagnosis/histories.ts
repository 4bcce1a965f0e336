import type { ExecutionStarted, HistoryEvent } from "../../../lib/history/events.js";

/** Events with only what the tests vary. They all happened long ago. */
export const longAgo = "2024-01-01T00:00:00.000Z";
export const executionId = "e".repeat(32);

const timestamp = longAgo;

export const episode = (...events: HistoryEvent[]): HistoryEvent[] => [
  { type: "OrchestratorStarted", timestamp },
  ...events,
  { type: "OrchestratorCompleted", timestamp },
];

export function started(instanceId: string, fields: Partial<ExecutionStarted> = {}): ExecutionStarted {
  const instance = { InstanceId: instanceId, ExecutionId: executionId };
  return {
    type: "ExecutionStarted",
    timestamp,
    name: "steps",
    version: "",
    input: "[]",
    instance,
    ...fields,
  };
}

export const childOf = (parentId: string, taskId = 0, parentExecution = executionId) => ({
  parent: {
    OrchestrationInstance: { InstanceId: parentId, ExecutionId: parentExecution },
    TaskScheduleId: taskId,
  },
});

export const activity = (taskId: number, name = "step", input?: string) =>
  ({ type: "TaskScheduled", timestamp, taskId, name, input }) as const;

export const timer = (taskId: number, fireAt = longAgo) =>
  ({ type: "TimerCreated", timestamp, taskId, fireAt }) as const;

export const child = (taskId: number, instanceId: string) =>
  ({ type: "SubOrchestrationInstanceCreated", timestamp, taskId, name: "steps", instanceId }) as const;

export const result = (taskId: number, value = "1") =>
  ({ type: "TaskCompleted", timestamp, taskId, result: value }) as const;

export const ended = (
  status: "Completed" | "Failed" | "Terminated" = "Completed",
  value = "[]",
  taskId = 0,
) => ({ type: "ExecutionCompleted", timestamp, taskId, status, result: value }) as const;
