import { invalid, type RespoolError } from "../../util/errors.js";
import { isEnding, type HistoryEvent } from "../../history/events.js";
import type { RewindTarget } from "../../api/rewind-options.js";
import { isAction } from "../planning/blank-rows.js";
import { isTimer, nameOf, type Tasks } from "../planning/tasks.js";
import { causeOf } from "./failure-cause.js";

export interface ChosenPoint {
  /** Rows before this one are kept. */
  readonly index: number;
  /** This very row was named, so it is discarded even if rows of its kind are kept. */
  readonly named: boolean;
  readonly guessed?: boolean;
  /** No row accounts for the instance's failure, and the code is not known to be fixed. */
  readonly unexplained?: boolean;
  /** The requested row, if the point could not be there. */
  readonly movedFrom?: number;
}

const mostNamesShown = 20;

function noSuchPoint(message: string): RespoolError {
  return invalid("no-such-point", message, "Pick a row from the instance's history.");
}

/** The first row that ends the instance, or the length of a history that has none. */
export function endOf(events: readonly HistoryEvent[]): number {
  const index = events.findIndex((event) => isEnding(event) || event.type === "ExecutionTerminated");
  return index < 0 ? events.length : index;
}

function callIndex(tasks: Tasks, name: string, occurrence: number | undefined): number {
  const all = [...tasks.values()].filter((task) => !isTimer(task) && task.callId === task.event.taskId);
  const calls = all
    .filter((task) => nameOf(task.event).toLowerCase() === name.trim().toLowerCase())
    .sort((a, b) => a.callId - b.callId);
  const call = calls[(occurrence ?? calls.length) - 1];
  if (call) return call.index;
  if (calls.length > 0) {
    throw noSuchPoint(
      `There is no occurrence ${occurrence ?? 0} of "${name}": its calls count from 1 to ${calls.length}, retries aside.`,
    );
  }
  const names = [...new Set(all.map((task) => nameOf(task.event)))].slice(0, mostNamesShown);
  throw noSuchPoint(`The history has no call of "${name}". It calls: ${names.join(", ") || "nothing"}.`);
}

function requestedPoint(
  events: readonly HistoryEvent[],
  tasks: Tasks,
  to: RewindTarget,
  failsAgain?: boolean,
): ChosenPoint {
  if (to === "start") return { index: 0, named: false };
  if (to === "end") return { index: endOf(events), named: false };
  if (to === "failure") {
    const ending = events.find(isEnding);
    const cause = ending && causeOf(events, tasks, ending, failsAgain);
    const unexplained = ending?.status === "Failed" && failsAgain !== false;
    return cause ? { ...cause, named: true } : { index: endOf(events), named: false, unexplained };
  }
  if ("activity" in to) return { index: callIndex(tasks, to.activity, to.occurrence), named: true };
  if ("index" in to) {
    if (events[to.index]) return { index: to.index, named: true };
    throw noSuchPoint(`There is no row ${to.index}: the history has rows 0 to ${events.length - 1}.`);
  }
  const index = events.findIndex(
    (event) => event.type !== "GenericEvent" && Date.parse(event.timestamp) >= to.time.getTime(),
  );
  if (index >= 0) return { index, named: false };
  throw noSuchPoint(`The history has nothing at or after ${to.time.toISOString()}.`);
}

export function choosePoint(
  events: readonly HistoryEvent[],
  tasks: Tasks,
  to: RewindTarget,
  failsAgain?: boolean,
): ChosenPoint {
  const requested = requestedPoint(events, tasks, to, failsAgain);
  const first = events.findIndex((event) => event.type === "ExecutionStarted") + 1;
  let index = Math.min(Math.max(requested.index, first), endOf(events));
  // Calls made together saw one clock, so they stay or go together.
  if (isAction(events[index])) while (isAction(events[index - 1])) index--;
  if (index === requested.index) return requested;
  return { index, named: false, movedFrom: requested.named ? requested.index : undefined };
}
