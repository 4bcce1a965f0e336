/** An operator can give a task its result or its error, so that it is not run again. */
import type { RewindRequest, RewindTarget } from "../../api/rewind-options.js";
import { invalid, type RespoolError } from "../../util/errors.js";
import {
  isFailure,
  type ChildCreated,
  type Failure,
  type Success,
  type TaskScheduled,
} from "../../history/events.js";
import type { Past } from "../../history/failure-cause.js";
import { failedEvent, plainFailure } from "../../history/failures.js";
import { isAwaitedChild, type HistoryTask } from "../../history/tasks.js";
import { serializedException } from "../planning/child-reports.js";
import { listed } from "../planning/summaries.js";
import { choosePoint, requestedPoint, type ChosenPoint } from "./choose-point.js";

export type WorkTask = HistoryTask<TaskScheduled | ChildCreated>;

export interface SuppliedOutcome {
  readonly task: WorkTask;
  readonly event: Success | Failure;
}

export function suppliesOutcome({ result, error }: Pick<RewindRequest, "result" | "error">): boolean {
  return result !== undefined || error !== undefined;
}

function noTask(message: string, remedy = 'Name the task, as in {"activity": "ship"}.'): RespoolError {
  return invalid("no-task-at-point", message, remedy);
}

function workIn({ tasks }: Past): WorkTask[] {
  return [...tasks.values()].filter(
    (task): task is WorkTask => task.event.type === "TaskScheduled" || isAwaitedChild(task),
  );
}

/** The task whose call or result is the point's row, or else the only one that is open there. */
function taskAt(past: Past, { index, named }: ChosenPoint): { task: WorkTask; isNamed: boolean } {
  const work = workIn(past);
  const task = named && work.find((each) => each.index === index || each.result?.index === index);
  if (task) return { task, isNamed: true };
  const open = work.filter((each) => each.index < index && (each.result?.index ?? index) >= index);
  if (open[0] && open.length === 1) return { task: open[0], isNamed: false };
  throw noTask(
    open.length === 0
      ? `No activity or child is open at row ${index}, so there is nothing to give the outcome to.`
      : `Several tasks are open at row ${index}: ${listed(open.map(({ event }) => event.name))}.`,
  );
}

/** The task that gets the outcome, and a point at which it is open. */
export function pointToSupply(
  past: Past,
  to: RewindTarget,
  { error }: Pick<RewindRequest, "error">,
  failsAgain: boolean | undefined,
): { task: WorkTask; point: ChosenPoint } {
  const requested = requestedPoint(past, to, failsAgain);
  const found = taskAt(past, requested);
  // A retry policy would answer an earlier attempt's error by running the task again.
  const takesLast = found.isNamed && error !== undefined && !(typeof to === "object" && "index" in to);
  const task =
    (takesLast && workIn(past).findLast(({ callId }) => callId === found.task.callId)) || found.task;
  const atResult: RewindTarget = task.result ? { index: task.result.index } : "end";
  const point = choosePoint(past, found.isNamed ? atResult : to, failsAgain);
  if (point.beforeLock) {
    throw noTask(
      `"${task.event.name}" was called inside a critical section, which a rewind can only run again from its lock.`,
      "Rewind without a result or an error.",
    );
  }
  if (task.index >= point.index)
    throw noTask(`"${task.event.name}" is not yet called at row ${point.index}.`);
  return { task, point: { ...point, guessed: requested.guessed } };
}

/** Only our engine can be told not to retry, and a history must replay here as it does where it runs. */
export function outcomeFor(
  task: WorkTask,
  { result, error, reason: supplied }: RewindRequest,
  now: Date,
  ownHub: boolean,
): SuppliedOutcome {
  const { taskId } = task.event;
  const kind = task.event.type === "TaskScheduled" ? "Task" : "SubOrchestrationInstance";
  const timestamp = now.toISOString();
  if (error === undefined)
    return { task, event: { type: `${kind}Completed`, timestamp, taskId, result, supplied } };
  const failure = { ...plainFailure("OperatorError", error), IsNonRetriable: ownHub };
  const failed = failedEvent(`${kind}Failed`, taskId, failure, timestamp);
  return { task, event: { ...failed, supplied, ...(!ownHub && { details: serializedException(error) }) } };
}

/** Whether a retry policy, if the call has one, may have attempts left after this one. */
export function mayBeRetried(past: Past, { task, event }: SuppliedOutcome): boolean {
  if (!isFailure(event) || event.failure?.IsNonRetriable) return false;
  const last = workIn(past).findLast(({ callId }) => callId === task.callId);
  return last !== task || !task.result || !isFailure(task.result.event);
}
