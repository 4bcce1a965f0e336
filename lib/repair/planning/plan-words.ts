import type { InstancePlan, PlanWords, Rerun } from "../../api/replies/rewinds.js";
import { isResponseName } from "../../history/entities/messages.js";
import { isEnding, isResult, isSuccess, isTask, type HistoryEvent } from "../../history/events.js";
import { nameOf, type Tasks } from "../../history/tasks.js";
import { operationOf } from "./entities.js";
import type { Instance } from "./family.js";
import { listed } from "./summaries.js";

const signalWords: Readonly<Record<string, string>> = {
  ExecutionTerminated: "the termination",
  ExecutionSuspended: "a suspension",
  ExecutionResumed: "a resume",
};

/** Nothing for a row that only leads up to another, such as a retry's timer or the call of a task that has ended. */
function rowInWords(event: HistoryEvent, tasks: Tasks): string | undefined {
  if (isEnding(event)) return event.status === "Terminated" ? undefined : `the ending as ${event.status}`;
  if (event.type === "EventRaised") return isResponseName(event.name) ? undefined : `the event ${event.name}`;
  if (event.type === "EventSent")
    return event.name === "release" ? undefined : `a request to ${event.instanceId}`;
  const task = isTask(event) || isResult(event) ? tasks.get(event.taskId) : undefined;
  if (!task) return signalWords[event.type];
  if (task.event.type === "TimerCreated")
    return isResult(event) && task.callId === task.event.taskId ? "a timer's firing" : undefined;
  const name = nameOf(task.event);
  if (isTask(event)) return task.result ? undefined : `the open call of ${name}`;
  return isSuccess(event) ? `the result of ${name}` : `the failure of ${name}`;
}

function rerunInWords({ type, name, instanceId = "" }: Rerun): string {
  if (type === "entity") return `${name} of ${instanceId}`;
  return type === "timer" ? "a timer" : `${type} ${name}`;
}

/** `events` is the history that the instance gets. */
export function planInWords(
  { history, tasks, entityCalls }: Instance,
  events: readonly HistoryEvent[],
  { discarded, rerun }: Pick<InstancePlan, "discarded" | "rerun">,
): PlanWords {
  const gone = new Set(discarded.map(({ index }) => index));
  const stays = (event: HistoryEvent, index: number): boolean =>
    !gone.has(index) && events[index]?.type === event.type && (isResult(event) || !isTask(event));
  const responses = new Map<HistoryEvent | undefined, string>();
  for (const { event, request, response } of entityCalls) {
    if (!response || request.lockset) continue;
    const words = `the ${response.failure ? "failure" : "result"} of ${operationOf(request)} of ${event.instanceId}`;
    responses.set(history.events[response.index], words);
  }
  const inWords = (rows: readonly HistoryEvent[]): string =>
    listed(rows.flatMap((event) => responses.get(event) ?? rowInWords(event, tasks) ?? [])) || "nothing";
  const calls = [...tasks.values()].filter(
    ({ index, result }) => !result || gone.has(index) || gone.has(result.index),
  );
  const earlier = new Set(calls.map(({ event }) => nameOf(event).toLowerCase()));
  const isNew = ({ type, name }: Rerun): boolean =>
    (type === "activity" || type === "child") && !earlier.has(name.toLowerCase());
  return {
    keeps: inWords(history.events.filter(stays)),
    drops: inWords(history.events.filter((_, index) => gone.has(index))),
    runsAgain:
      listed(rerun.map((call) => rerunInWords(call) + (isNew(call) ? " (a new call)" : ""))) || "nothing",
  };
}
