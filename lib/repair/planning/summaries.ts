import type { RowSummary, WarningCode } from "../../api/replies/rewinds.js";
import { type HistoryEvent, isResult } from "../../history/events.js";
import type { HistoryTasks } from "./tasks.js";

export type WarningText = readonly [code: WarningCode, message: string];

const mostListed = 10;

/** Each name once, with its count. */
export function listed(names: readonly string[]): string {
  const counts = new Map<string, number>();
  for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1);
  const shown = Array.from(counts, ([name, count]) => (count > 1 ? `${name} (${count} times)` : name));
  const more = shown.length - mostListed;
  return shown.slice(0, mostListed).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

export function summarize(
  events: readonly HistoryEvent[],
  tasks: HistoryTasks,
  rows: readonly number[],
): RowSummary[] {
  return rows.flatMap((index) => {
    const event = events[index];
    if (!event) return [];
    const about = (isResult(event) ? tasks.get(event.taskId)?.event : undefined) ?? event;
    const taskId = "taskId" in event ? event.taskId : undefined;
    return { index, type: event.type, taskId, name: "name" in about ? about.name : undefined };
  });
}
