import type { Rerun } from "../../api/replies/rewinds.js";
import {
  isTask,
  type EventSent,
  type GenericEvent,
  type HistoryEvent,
  type TaskEvent,
} from "../../history/events.js";
import { entityRerun } from "./entities.js";
import { nameOf } from "../../history/tasks.js";

const longestName = 200;
const kinds = {
  TaskScheduled: "activity",
  SubOrchestrationInstanceCreated: "child",
  TimerCreated: "timer",
} as const;

export function rerunOf(task: TaskEvent | EventSent): Rerun {
  if (task.type === "EventSent") return entityRerun(task);
  return { type: kinds[task.type], name: nameOf(task), taskId: task.taskId };
}

/** Stands where a discarded row was, so that every other row keeps its position. */
export function blank(event: HistoryEvent): GenericEvent {
  const task = "taskId" in event ? ` ${event.taskId}` : "";
  return { type: "GenericEvent", timestamp: event.timestamp, data: `Rewound: ${event.type}${task}` };
}

/** With its row gone, replay finds the task unrecorded and issues it again, with its real input. */
export function blankToReissue(task: TaskEvent | EventSent): GenericEvent {
  const { type, taskId, name } = rerunOf(task);
  const data = `Issued again: ${type} ${taskId} ${name.slice(0, longestName)}`;
  return { type: "GenericEvent", timestamp: task.timestamp, data };
}

export function reissuedAt(event: HistoryEvent): Rerun | undefined {
  if (event.type !== "GenericEvent") return undefined;
  const [, type, taskId, name = ""] =
    /^Issued again: (activity|child|entity) (\d+) (.*)$/s.exec(event.data ?? "") ?? [];
  return type === undefined ? undefined : { type: type as Rerun["type"], name, taskId: Number(taskId) };
}

/** Whether the code called a task or sent an event here, even if a rewind has since blanked the row. */
export function isAction(event: HistoryEvent | undefined): boolean {
  return (
    event !== undefined && (isTask(event) || event.type === "EventSent" || reissuedAt(event) !== undefined)
  );
}
