import type { InstancePlan, Point, Rerun, RowSummary } from "../../api/replies/rewinds.js";
import { dueTimeOf, isResult, type HistoryEvent, type TimerCreated } from "../../history/events.js";
import { isForEntity, isResponseName } from "../../history/entities/messages.js";
import { versionOf } from "../../hub/tables/histories.js";
import type { Tasks } from "../../history/tasks.js";
import type { Instance } from "./family.js";
import { rerunOf } from "./blank-rows.js";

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
  tasks: Tasks,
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

export type PlanDetails = Pick<InstancePlan, "point"> & Partial<InstancePlan>;

export function instancePlan({ id, start, progress, history }: Instance, details: PlanDetails): InstancePlan {
  const found = {
    instanceId: id,
    name: start.name,
    runtimeStatus: progress.status,
    version: versionOf(history),
  };
  const { point, ...rest } = details;
  return { ...found, point, discarded: [], kept: [], rerun: [], replayed: false, ...rest };
}

export function pointAt(events: readonly HistoryEvent[], tasks: Tasks, index: number): Point {
  const [[row], event] = [summarize(events, tasks, [index]), events[index]];
  if (!row || !event) return { index, description: "After the last row" };
  const name = row.name === undefined ? "" : ` of ${row.name}`;
  const words = event.type === "GenericEvent" ? "" : `, ${entityRowInWords(event) ?? row.type + name}`;
  return { index, description: `Just before row ${index}${words}` };
}

/** Such rows have the types of events, and names that say nothing. */
function entityRowInWords(event: HistoryEvent): string | undefined {
  if (event.type === "EventRaised" && isResponseName(event.name)) return "an entity's response";
  return isForEntity(event) ? `${rerunOf(event).name} of ${event.instanceId}` : undefined;
}

export function timerRerun(timer: TimerCreated): Rerun {
  return { ...rerunOf(timer), dueAt: dueTimeOf(timer).toISOString() };
}
