import type { WarningCode } from "../../api/replies/rewinds.js";
import {
  dueTimeOf,
  isEntityId,
  isFailure,
  isSuccess,
  type HistoryEvent,
  type TaskEvent,
} from "../../history/events.js";
import { Progress } from "../../history/progress.js";
import { operationOf } from "../planning/entities.js";
import { isAwaitedChild, isTimer, nameOf, type Tasks } from "../../history/tasks.js";
import { listed, summarize } from "../planning/summaries.js";
import { mayBeRetried } from "./supplied-outcome.js";
import type { Cut, CutRequest } from "./cut-history.js";

type Warnings = Iterable<[code: WarningCode, message: string]>;

function* workWarnings({ events, tasks, point, supplied }: CutRequest, cut: Cut): Warnings {
  const discarded = new Set(cut.discarded);
  const work = [...tasks.values()].filter((task) => !isTimer(task));
  const names = (chosen: readonly { event: TaskEvent }[]): string =>
    listed(chosen.map((t) => nameOf(t.event)));
  const done = work.filter(({ event, index, result, callId }) => {
    const reportsAgain = event.type === "SubOrchestrationInstanceCreated" && index < point.index;
    const ran = result && isSuccess(result.event) && result.event.supplied === undefined;
    return ran && discarded.has(result.index) && !reportsAgain && callId !== supplied?.task.callId;
  });
  const sent = cut.discarded
    .flatMap((index) => (events[index]?.type === "EventSent" ? events[index] : []))
    .filter(({ instanceId }) => !isEntityId(instanceId));
  const inFlight = work.filter((task) => task.event.type === "TaskScheduled" && !task.result);
  const guessedRetries = done.filter((task) => {
    const first = tasks.get(task.callId);
    const failedLater = first?.result && isFailure(first.result.event) && first.result.index > point.index;
    return task.event.retryOf === undefined && failedLater && first.index < point.index;
  });
  // A child created after the point starts afresh, whatever it had done.
  const unfinished = work
    .filter(isAwaitedChild)
    .filter(({ index, result }) => index >= point.index && (!result || isFailure(result.event)))
    .map(({ event }) => event.instanceId);

  const again = "The rewind does not undo that, and it happens again if the code gets there.";
  if (done.length > 0) yield ["side-effects", `Already ran: ${names(done)}. ${again}`];
  if (sent.length > 0)
    yield ["side-effects", `Already sent to: ${listed(sent.map((e) => e.instanceId))}. ${again}`];
  if (inFlight.length > 0) {
    const message = `No result was recorded for: ${names(inFlight)}. Such a run may have finished, or may still overlap the new one; its result is ignored.`;
    yield ["work-in-flight", message];
  }
  if (guessedRetries.length > 0) {
    const message = `Succeeded on a retry after the point, and runs again: ${names(guessedRetries)}. The official runtime does not record which call a retry belongs to.`;
    yield ["retries-unlinked", message];
  }
  if (unfinished.length > 0) {
    const message = `These children did not complete, and start from their beginning if the code gets there: ${listed(unfinished)}. Steps that they finished are not undone, and run again.`;
    yield ["side-effects", message];
  }
}

function* entityWarnings({ entityCalls, point }: CutRequest, cut: Cut): Warnings {
  const after = entityCalls.filter(({ index }) => index >= point.index);
  const repeated = [...cut.entityCalls, ...after.filter(({ request }) => !request.lockset)];
  const names = listed(
    repeated.map(({ event, request }) => `${operationOf(request)} of ${event.instanceId}`),
  );
  if (repeated.length > 0) {
    const message = `Already sent to entities: ${names}. The rewind does not take back their state, and these run again if the code gets there.`;
    yield ["entity-calls-repeat", message];
  }
  if (point.beforeLock) {
    const message = `The point was inside a critical section, and has moved back to row ${point.index}, so that the lock is taken again first.`;
    yield ["lock-taken-again", message];
  }
}

/** Suggests other points: the last failure, and the last success, whose result the code may have rejected. */
function candidates(events: readonly HistoryEvent[], tasks: Tasks): string {
  const rows = [events.findLastIndex(isFailure), events.findLastIndex(isSuccess)];
  return summarize(events, tasks, rows)
    .map(
      ({ index, type, name = "" }) => ` To redo the last ${type}, of ${name}, rewind to {"index": ${index}}.`,
    )
    .join("");
}

function whyMoved(tasks: Tasks, row: number): string {
  const call = [...tasks.values()].find(({ index }) => index === row);
  if (!call)
    return "A point lies between the start and the ending, and never among calls that were made together.";
  const alone = call.result
    ? ` To redo this one alone, rewind to its result in row ${call.result.index}.`
    : "";
  return `Calls that were made together are all made again.${alone}`;
}

/** What an operator should know about one instance's cut. */
export function* warningsFor(request: CutRequest, cut: Cut): Warnings {
  const { events, tasks, point, damaged, now, supplied, options } = request;
  const requestIds = new Set(request.entityCalls.map((call) => call.request.id.toLowerCase()));
  const dropped = summarize(events, tasks, cut.discarded).filter(
    ({ type, name = "" }) => type === "EventRaised" && !requestIds.has(name.toLowerCase()),
  );
  const overdue = cut.timers.filter((timer) => timer.retryOf === undefined && dueTimeOf(timer) <= now);
  const suspended = Progress.of(cut.events).status === "Suspended";
  const possible: Partial<Record<WarningCode, string | false>> = {
    "events-dropped":
      dropped.length > 0 &&
      `Received after the point and dropped: ${listed(dropped.map((row) => row.name ?? ""))}. Raise what is still wanted again, or set keepEvents to true.`,
    "point-moved":
      point.movedFrom !== undefined &&
      `The point moved from row ${point.movedFrom} to row ${point.index}. ${whyMoved(tasks, point.movedFrom)}`,
    "point-guessed":
      point.guessed &&
      `The instance's error does not name the failure in row ${point.index}; it was taken as the cause because it is the last, and what followed may be a catch block. If the code had handled it, rewind to "end".`,
    "no-cause":
      point.unexplained &&
      `No failed call accounts for the instance's error, so only the ending goes.${candidates(events, tasks)}`,
    "missing-blob":
      damaged.size > 0 &&
      `These rows have lost a blob, and are discarded: ${listed([...damaged].map(String))}.`,
    "timer-fires-at-once":
      overdue.length > 0 &&
      "A timer is past its deadline and fires at once, so it can beat the work that it guards.",
    "may-retry":
      supplied &&
      mayBeRetried(request, supplied) &&
      `If "${supplied.task.event.name}" has a retry policy with attempts left, the official runtime runs it again after this error.`,
    "stays-suspended": suspended && "The instance was suspended at the point, and waits to be resumed.",
    "suspension-lifted":
      !suspended &&
      !options.suspended &&
      Progress.of(events).status === "Suspended" &&
      "The instance was suspended after the point, so it runs again without being resumed.",
  };
  yield* workWarnings(request, cut);
  yield* entityWarnings(request, cut);
  for (const [code, message] of Object.entries(possible)) if (message) yield [code as WarningCode, message];
}
