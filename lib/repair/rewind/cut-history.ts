import { isForEntity } from "../../history/entities/messages.js";
import { dueTimeOf, isResult, isSuccess, isTask } from "../../history/events.js";
import type { ChildCreated, HistoryEvent, TimerCreated } from "../../history/events.js";
import { Progress } from "../../history/progress.js";
import type { RewindOptions } from "../../api/rewind-options.js";
import type { Rerun } from "../../api/replies/rewinds.js";
import { episodeAfter } from "../planning/added-episode.js";
import { blank, blankToReissue, isAction, reissuedAt, rerunOf } from "../planning/blank-rows.js";
import { isAwaitedCall, isRelease } from "../planning/entities.js";
import { isAwaitedChild, isTimer, type EntityCall, type HistoryTask } from "../../history/tasks.js";
import type { ChosenPoint } from "./choose-point.js";
import type { SuppliedOutcome } from "./supplied-outcome.js";
import type { Past } from "../../history/failure-cause.js";

export interface CutRequest extends Past {
  readonly point: ChosenPoint;
  readonly options: RewindOptions;
  /** Rows that have lost a blob. None after the point is kept. */
  readonly damaged: ReadonlySet<number>;
  readonly now: Date;
  /** Its task is open at the point. */
  readonly supplied?: SuppliedOutcome;
  /** Respool's engine is to run it, so episodes that are left with no call are marked `ownRules`. */
  readonly ownRules?: boolean;
}

/**
 * The code really ran each prefix of its history, and the results of the tasks that are open there may come
 * in any order. So a prefix, followed by any of those results and any external events, always replays.
 */
export interface Cut {
  /** Each row keeps its position. An unchanged event is the same object. */
  readonly events: HistoryEvent[];
  /** Rows after the point. */
  readonly discarded: readonly number[];
  readonly kept: readonly number[];
  /** Whether an event that came after the last row would stay. */
  readonly keepsLateEvents: boolean;
  /** Open at the point and left without a result. */
  readonly timers: readonly TimerCreated[];
  readonly children: readonly HistoryTask<ChildCreated>[];
  readonly entityCalls: readonly EntityCall[];
}

/**
 * The task ids of activities that the code called before the point, but whose rows an earlier rewind has moved past
 * it. They count only if the point names a result: any other point may be meant to redo them.
 */
function reissuedBefore({ events, point }: CutRequest): Set<number> {
  const row = events[point.index];
  const before = point.named && row && isResult(row) ? events.slice(0, point.index) : [];
  return new Set(before.map(reissuedAt).flatMap((call) => (call?.type === "activity" ? call.taskId : [])));
}

/**
 * The successes that stay, by row, each as the answer to the attempt that was open at the point. If that attempt was
 * issued again after the point, its row stays too.
 */
function keptSuccesses(request: CutRequest): Map<number, HistoryEvent> {
  const { tasks, point, options, damaged, supplied } = request;
  const kept = new Map<number, HistoryEvent>();
  if (options.keepResults === false) return kept;
  const reissued = reissuedBefore(request);
  // Only recorded links count here: a wrong guess would give one call another's result.
  const callOf = ({ event }: HistoryTask): number => event.retryOf ?? event.taskId;
  const open = new Map<number, HistoryTask>();
  for (const task of tasks.values()) {
    const { result } = task;
    if (isTimer(task) || (result && result.index < point.index)) continue;
    const wasCalled =
      task.index < point.index || (reissued.has(task.event.taskId) && !damaged.has(task.index));
    if (wasCalled && task !== supplied?.task) open.set(callOf(task), task);
    if (point.named && result?.index === point.index) open.delete(callOf(task));
    const attempt = open.get(callOf(task));
    if (!attempt || !result || !isSuccess(result.event) || damaged.has(result.index)) continue;
    if (attempt.index >= point.index) kept.set(attempt.index, attempt.event);
    kept.set(
      result.index,
      attempt === task ? result.event : { ...result.event, taskId: attempt.event.taskId },
    );
  }
  return kept;
}

/** The rows of the responses that stay. An entity's call is kept or issued again as an activity is. */
function keptResponses({ entityCalls, point, options, damaged }: CutRequest): Set<number> {
  const stays = ({ index, failure }: NonNullable<EntityCall["response"]>): boolean =>
    options.keepResults !== false &&
    !failure &&
    !damaged.has(index) &&
    !(point.named && index === point.index);
  const open = entityCalls.filter((call) => call.index < point.index && isAwaitedCall(call));
  return new Set(open.flatMap(({ response }) => (response && stays(response) ? response.index : [])));
}

/** The rows after the point that stay, with what each becomes. */
function keptRows(request: CutRequest): { kept: Map<number, HistoryEvent>; keepsLateEvents: boolean } {
  const { events, tasks, point, options, damaged } = request;
  const kept = keptSuccesses(request);
  const responses = keptResponses(request);
  const requestIds = new Set(request.entityCalls.map((call) => call.request.id.toLowerCase()));
  let suspended = Progress.of(events.slice(0, point.index)).status === "Suspended";
  // An event that followed a discarded call or result may be about it: an approval of the old quote.
  let diverged = false;
  for (const [index, event] of events.entries()) {
    if (index >= point.index && responses.has(index)) kept.set(index, event);
    if (index < point.index || kept.has(index)) continue;
    const isResponse = event.type === "EventRaised" && requestIds.has(event.name.toLowerCase());
    const named = point.named && index === point.index;
    diverged ||=
      isAction(event) || isResponse || (isSuccess(event) && tasks.get(event.taskId)?.result?.index === index);
    if (damaged.has(index)) continue;
    if (event.type === "EventRaised" && !isResponse) {
      if (options.keepEvents ?? !(diverged || named)) kept.set(index, event);
    } else if (event.type === "ExecutionResumed" && suspended && !named) {
      kept.set(index, event);
      suspended = false;
    }
  }
  return { kept, keepsLateEvents: options.keepEvents ?? !diverged };
}

function restartedTimer(
  { event: timer, result }: HistoryTask<TimerCreated>,
  { options, now }: CutRequest,
): TimerCreated {
  const length = Date.parse(timer.fireAt) - Date.parse(timer.timestamp);
  // The official runtime fires up to a second early, so a firing counts whatever the clock says.
  const passed = result !== undefined || dueTimeOf(timer) <= now;
  if (options.timers === "keep" || !passed || length <= 0) return timer;
  return { ...timer, dueAt: new Date(now.getTime() + length).toISOString() };
}

export function cutHistory(request: CutRequest): Cut {
  const { tasks, point, now, supplied } = request;
  const { kept, keepsLateEvents } = keptRows(request);
  const discarded: number[] = [];
  // Episodes up to the last kept call keep their times, since the code's branches and GUIDs depend on them.
  const lastAction = request.events.findLastIndex((event, index) => index < point.index && isAction(event));
  const events = request.events.map((event, index): HistoryEvent => {
    if (event.type === "OrchestratorStarted" || event.type === "OrchestratorCompleted") {
      const keepsTime = index < lastAction || (index < point.index && event.type === "OrchestratorCompleted");
      const ownRules = event.type === "OrchestratorStarted" && (event.ownRules || request.ownRules);
      return keepsTime
        ? event
        : { type: event.type, timestamp: now.toISOString(), ...(ownRules && { ownRules }) };
    }
    if (index < point.index) return event;
    const keptRow = kept.get(index);
    if (keptRow) return keptRow;
    if (event.type !== "GenericEvent") discarded.push(index);
    // The official rewind leaves task ids and blobs on the rows that it blanks, so those are written anew too.
    return event.type === "GenericEvent" && !isAction(event)
      ? { type: event.type, timestamp: event.timestamp, data: event.data }
      : blank(event);
  });
  if (supplied?.task.result?.index === point.index) events[point.index] = supplied.event;
  else if (supplied) events.push(...episodeAfter(events, [supplied.event], request.ownRules));

  const answered = new Set(events.filter(isResult).map((result) => result.taskId));
  const timers: TimerCreated[] = [];
  const children: HistoryTask<ChildCreated>[] = [];
  for (const task of tasks.values()) {
    if (task.index >= point.index || answered.has(task.event.taskId)) continue;
    if (isTimer(task)) timers.push((events[task.index] = restartedTimer(task, request)));
    else if (isAwaitedChild(task)) children.push(task);
    else if (task.event.type === "TaskScheduled") events[task.index] = blankToReissue(task.event);
  }
  const entityCalls = request.entityCalls.filter((call) => {
    const row = call.response?.index ?? Infinity;
    return call.index < point.index && isAwaitedCall(call) && row >= point.index && !kept.has(row);
  });
  for (const { index, event } of entityCalls) events[index] = blankToReissue(event);
  return {
    events,
    entityCalls,
    discarded,
    kept: [...kept.keys()].sort((a, b) => a - b),
    timers,
    children,
    keepsLateEvents,
  };
}

/** Predicts without the code what replay will call: the calls that lose their row but not what led to them. */
export function foreseenCalls(before: readonly HistoryEvent[], cut: Cut): Rerun[] {
  const calls = new Map<number, Rerun>();
  for (const [index, event] of before.entries()) {
    const after = cut.events[index] ?? event;
    const gone = after.type !== event.type || (isResult(after) && after.timestamp !== event.timestamp);
    if (gone && (isResult(event) || event.type === "EventRaised")) break;
    const isCall = isTask(event) || (isForEntity(event) && !isRelease(event));
    const call = reissuedAt(event) ?? (gone && isCall ? rerunOf(event) : undefined);
    if (call) calls.set(call.taskId, call);
  }
  for (const event of cut.events)
    if (isTask(event) || isResult(event) || isForEntity(event)) calls.delete(event.taskId);
  return [...calls.values()];
}
