import { isFailure, isSuccess } from "./events.js";
import type { Ending, Failure, FailureDetails, HistoryEvent } from "./events.js";
import { failedEvent } from "./failures.js";
import { hasNoLength, isTimer, type EntityCall, type HistoryTask, type Tasks } from "./tasks.js";

/** A history, with its calls worked out. */
export interface Past {
  readonly events: readonly HistoryEvent[];
  readonly tasks: Tasks;
  readonly entityCalls: readonly EntityCall[];
}

/** The row that made an instance fail. Choosing it is a heuristic: safety never depends on it. */
export interface Cause {
  readonly index: number;
  /** The ending does not name this failure, which was chosen only for being the last. */
  readonly guessed?: boolean;
}

type Row = Pick<HistoryTask, "index">;

/** A call none of whose attempts succeeded. */
export interface FailedCall {
  readonly callId: number;
  readonly firstIndex: number;
  readonly lastIndex: number;
  readonly last: Failure;
}

/** In the order of their last failures. */
export function failedCalls({ tasks, entityCalls }: Past): FailedCall[] {
  const calls = new Map<number, FailedCall>();
  for (const { callId, result } of tasks.values()) {
    if (result && isSuccess(result.event)) calls.delete(callId);
    if (!result || !isFailure(result.event)) continue;
    const firstIndex = calls.get(callId)?.firstIndex ?? result.index;
    calls.set(callId, { callId, firstIndex, lastIndex: result.index, last: result.event });
  }
  for (const { event, response } of entityCalls) {
    if (!response?.failure) continue;
    const { taskId: callId, timestamp } = event;
    const last = failedEvent("TaskFailed", callId, response.failure, timestamp);
    calls.set(callId, { callId, firstIndex: response.index, lastIndex: response.index, last });
  }
  return [...calls.values()].sort((a, b) => a.lastIndex - b.lastIndex);
}

function messagesIn(failure: FailureDetails | null | undefined): string[] {
  return failure ? [failure.ErrorMessage, ...messagesIn(failure.InnerFailure)] : [];
}

/** The official runtime words one failure differently in the task's row and in the ending. */
function isQuoted({ failure, reason }: Failure, endingText: string): boolean {
  return [failure?.ErrorMessage, reason].some((text) => {
    const message = (text ?? "").replace(/^\w+ function '.*?' failed: /, "").trim();
    return message !== "" && endingText.includes(message);
  });
}

/**
 * As the official runtime reports a terminated child. `durable-functions` cannot read such a failure and throws
 * outside the app's code, which the extension then records as non-determinism.
 */
function hasNoDetails({ type, failure, details, blobs }: Failure): boolean {
  return type === "SubOrchestrationInstanceFailed" && !failure && details === undefined && !blobs;
}

/** The rows of all calls but retries. */
function freshCalls({ tasks, entityCalls }: Past): Row[] {
  const firstAttempts = [...tasks.values()].filter((task) => task.callId === task.event.taskId);
  return [...firstAttempts, ...entityCalls].sort((a, b) => a.index - b.index);
}

/** The first failure of `call`, or of a sibling that failed with no new call made since. */
function earliestBeside(call: FailedCall, calls: readonly FailedCall[], fresh: readonly Row[]): number {
  const movedOn = fresh.findLast((task) => task.index < call.lastIndex)?.index ?? -1;
  return calls.reduce(
    (first, other) => (other.lastIndex > movedOn ? Math.min(first, other.firstIndex) : first),
    call.firstIndex,
  );
}

/** The row of the last timer to fire, if no task was called after it. A retry policy's timers do not count. */
function finalTimerFiring(tasks: Tasks): number | undefined {
  const all = [...tasks.values()];
  const lastCalled = all.at(-1)?.index ?? -1;
  const firing = all
    .filter((task) => isTimer(task) && task.event.retryOf === undefined && !hasNoLength(task))
    .reduce((last, timer) => Math.max(last, timer.result?.index ?? -1), -1);
  return firing > lastCalled ? firing : undefined;
}

function episodesOf(events: readonly HistoryEvent[], tasks: readonly Row[]): number {
  const [first, last] = [tasks[0], tasks.at(-1)];
  if (!first || !last) return 0;
  return (
    1 + events.slice(first.index, last.index).filter(({ type }) => type === "OrchestratorStarted").length
  );
}

function textOf({ result, failure }: Ending): string {
  return [result, failure?.ErrorType, ...messagesIn(failure)].join("\n");
}

/** The call that the ending names, or whose error it quotes. */
export function provenCall(
  { tasks }: Past,
  ending: Ending,
  calls: readonly FailedCall[],
): FailedCall | undefined {
  const text = textOf(ending);
  const named = tasks.get(ending.causeTaskId ?? NaN)?.callId ?? ending.causeTaskId;
  return calls.find((call) => call.callId === named) ?? calls.findLast((call) => isQuoted(call.last, text));
}

/** The failure with which a live instance will end once the calls beside it are done, as in a `Task.all`. */
export function pendingCause(past: Past): Cause | undefined {
  const calls = failedCalls(past);
  const [last, fresh] = [calls.at(-1), freshCalls(past)];
  if (!last || fresh.some(({ index }) => index > last.lastIndex)) return undefined;
  const beside = [...past.tasks.values()].filter((task) => !isTimer(task) && !task.result);
  const isRetried = [...past.tasks.values()].some((task) => !task.result && task.callId === last.callId);
  return beside.length > 0 && !isRetried ? { index: earliestBeside(last, calls, fresh) } : undefined;
}

/** `failsAgain`: whether today's code, given all but the ending, fails as well. Unknown without the code. */
export function causeOf(past: Past, ending: Ending, failsAgain?: boolean): Cause | undefined {
  const { events, tasks } = past;
  if (ending.status === "Terminated") return undefined;
  const calls = ending.status === "Failed" ? failedCalls(past) : [];
  const fresh = freshCalls(past);

  const proven = provenCall(past, ending, calls);
  if (proven) return { index: earliestBeside(proven, calls, fresh) };
  const last = calls.at(-1);
  const since = fresh.filter((task) => last && task.index > last.lastIndex);
  if (ending.status === "Failed" && /non-?determinis/i.test(textOf(ending))) {
    const derailed = last && since.length === 0 && !ending.failure && hasNoDetails(last.last);
    return derailed ? { index: earliestBeside(last, calls, fresh) } : undefined;
  }

  const firing = finalTimerFiring(tasks);
  if (firing !== undefined) return { index: firing };

  // A catch block and a fallback look alike. Without the code, one round of calls counts as a catch block.
  const rounds = episodesOf(events, since);
  if (!last || (rounds > 0 && !(failsAgain ?? rounds === 1))) return undefined;
  return { index: earliestBeside(last, calls, fresh), guessed: rounds > 0 };
}
