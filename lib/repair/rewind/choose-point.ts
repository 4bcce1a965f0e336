import { invalid, type RespoolError } from "../../util/errors.js";
import { isEnding, type HistoryEvent } from "../../history/events.js";
import { Progress } from "../../history/progress.js";
import type { RewindTarget } from "../../api/rewind-options.js";
import { isAction } from "../planning/blank-rows.js";
import { isRelease } from "../planning/entities.js";
import { isTimer, nameOf, type Tasks } from "../../history/tasks.js";
import { causeOf, pendingCause, type Past } from "../../history/failure-cause.js";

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
  /** The requested row is inside a critical section, so the point is before its lock. */
  readonly beforeLock?: boolean;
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

/** The row that the target names, whether or not a point can be there. */
export function requestedPoint(past: Past, to: RewindTarget, failsAgain?: boolean): ChosenPoint {
  const { events, tasks } = past;
  if (to === "start") return { index: 0, named: false };
  if (to === "end") return { index: endOf(events), named: false };
  if (to === "failure") {
    const ending = events.find(isEnding);
    const cause = ending && causeOf(past, ending, failsAgain);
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

/**
 * Calls made together saw one clock, so they stay or go together. But a release that came before the point stays,
 * or else a whole critical section that is over would run again.
 */
function firstOfItsCalls(events: readonly HistoryEvent[], row: number): number {
  let index = row;
  if (!isAction(events[index])) return index;
  while (isAction(events[index - 1]) && (isRelease(events[row]) || !isRelease(events[index - 1]))) index--;
  return index;
}

export function choosePoint(past: Past, to: RewindTarget, failsAgain?: boolean): ChosenPoint {
  const { events } = past;
  const pending = to === "failure" && endOf(events) === events.length ? pendingCause(past) : undefined;
  const requested = pending ? { ...pending, named: true } : requestedPoint(past, to, failsAgain);
  const first = events.findIndex((event) => event.type === "ExecutionStarted") + 1;
  const index = firstOfItsCalls(events, Math.min(Math.max(requested.index, first), endOf(events)));
  const [lock] = Progress.of(events.slice(0, index)).entities.locks.values();
  if (lock) {
    const { guessed, unexplained } = requested;
    return {
      index: firstOfItsCalls(events, lock.index),
      named: false,
      guessed,
      unexplained,
      beforeLock: true,
    };
  }
  if (index === requested.index) return requested;
  return { index, named: false, movedFrom: requested.named ? requested.index : undefined };
}
