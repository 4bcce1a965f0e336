import type { HistoryEvent } from "../../../lib/history/events.js";

export const at = (seconds: number) => new Date(Date.UTC(2020, 0, 1) + 1000 * seconds).toISOString();

type Row = Record<string, unknown>;

export const call = (taskId: number, name: string, retryOf?: number) => ({
  type: "TaskScheduled",
  taskId,
  name,
  retryOf,
});
export const done = (taskId: number) => ({ type: "TaskCompleted", taskId, result: `"result of ${taskId}"` });
export const fail = (taskId: number, reason = `fault ${taskId}`) => ({ type: "TaskFailed", taskId, reason });
export const timer = (taskId: number, seconds: number, retryOf?: number) => ({
  type: "TimerCreated",
  taskId,
  seconds,
  retryOf,
});
export const fire = (taskId: number) => ({ type: "TimerFired", taskId, fireAt: at(0) });
export const raise = (name: string) => ({ type: "EventRaised", name });
export const mark = (type: string) => ({ type });
export const end = (status: string, result = "", more = {}) => ({
  type: "ExecutionCompleted",
  taskId: 99,
  status,
  result,
  ...more,
});

/** Episodes ten seconds apart, each between its markers. The first begins with the start. */
export function history(first: Row[], ...later: Row[][]): HistoryEvent[] {
  const start = { type: "ExecutionStarted", name: "order", instance: { InstanceId: "a", ExecutionId: "e0" } };
  return [[start, ...first], ...later].flatMap((rows, n) =>
    [mark("OrchestratorStarted"), ...rows, mark("OrchestratorCompleted")].map(({ seconds, ...row }: Row) => ({
      ...row,
      timestamp: at(10 * n),
      ...(seconds === undefined ? {} : { fireAt: at(10 * n + Number(seconds)) }),
    })),
  ) as HistoryEvent[];
}

/** Such as `TaskFailed 3`. */
export function label(event: HistoryEvent | undefined): string {
  return event && "taskId" in event ? `${event.type} ${event.taskId}` : (event?.type ?? "the end");
}
