/** The errors with which a rewind, an undo or a repair is refused. */
import { conflict, invalid, RespoolError } from "../util/errors.js";
import type { RuntimeStatus } from "../history/events.js";
import type { RewindPlan } from "../api/replies/rewinds.js";
import type { TaskHub } from "../hub/hub.js";

export function notStarted(instanceId: string): RespoolError {
  return conflict(
    "not-started",
    `Instance "${instanceId}" has a start that its history has not recorded, so there is nothing to go back to.`,
    "Wait until it has started; its diagnosis says if the start was lost.",
  );
}

export function noHistory(instanceId: string, status: RuntimeStatus): RespoolError {
  return conflict(
    "no-history",
    `Instance "${instanceId}" is ${status}, but its history is gone or was never written, so there is nothing to go back to.`,
    "Restart it to run it from its beginning, or purge it.",
  );
}

export function busy(instanceId: string, holder: string): RespoolError {
  return conflict(
    "instance-busy",
    `Instance "${instanceId}" is held by operation ${holder}.`,
    "Wait for that to end, and look at the instance again before repeating the request.",
  );
}

export function midCheckpoint(instanceId: string): RespoolError {
  const message = `A worker is in the middle of writing the history of "${instanceId}".`;
  return new RespoolError("unavailable", "history-moving", message, "Try again in a moment.");
}

export function movedOn(instanceId: string): RespoolError {
  const message = `Instance "${instanceId}" is no longer at the version that the request expects.`;
  return new RespoolError(
    "moved-on",
    "version-mismatch",
    message,
    "Read its history again, and decide afresh.",
  );
}

export function stillRunning(instanceId: string, status: RuntimeStatus): RespoolError {
  return conflict(
    "still-running",
    `Instance "${instanceId}" is ${status}; a rewind would abandon its work in flight.`,
    "Suspend it, so that it takes no further step, and repeat the request with force set to true.",
  );
}

export function ancestorSettled(instanceId: string, ancestorId: string, status: RuntimeStatus): RespoolError {
  return conflict(
    "ancestor-settled",
    `Rewinding "${instanceId}" would also rewind its ancestor "${ancestorId}", which is ${status} and may have acted on the outcome.`,
    `Read the history of "${ancestorId}". To rewind both, repeat the request with force set to true.`,
  );
}

export function lockIsGone(instanceId: string, entityId: string): RespoolError {
  return conflict(
    "lock-is-gone",
    `Instance "${instanceId}" would come back inside its lock on "${entityId}", which others may have had since.`,
    "Rewind it instead: a rewind goes back to before the lock, and takes it again.",
  );
}

export function keepsDamage(instanceId: string, index: number): RespoolError {
  return conflict(
    "missing-blob",
    `Row ${index} of "${instanceId}" has lost its blob, and would be kept.`,
    `Restore the blob, or rewind to {"index": ${index}} or earlier. An instance that has lost its input must be started afresh.`,
  );
}

export function wouldNotReplay(instanceId: string, mismatch: string): RespoolError {
  return conflict(
    "replay-mismatch",
    `The orchestrator would not replay what is kept of "${instanceId}": ${mismatch}`,
    "Rewind to before that row, or restore the code that wrote it.",
  );
}

export function historyMismatch(instanceId: string, mismatch: string): RespoolError {
  return conflict(
    "history-mismatch",
    `With the corrected input, the kept history of "${instanceId}" no longer fits. ${mismatch}`,
    "Rewind to before that row, or to the start. For a child, set children to restart.",
  );
}

export function inputUnchecked(instanceId: string, name: string): RespoolError {
  return conflict(
    "input-unchecked",
    `Respool does not have the orchestrator "${name}", so it cannot check that the kept history of "${instanceId}" fits the corrected input.`,
    'Rewind to "start". Or, if the new input leads to the same steps, repeat the request with force set to true.',
  );
}

export function timerTooLong(instanceId: string): RespoolError {
  return conflict(
    "timer-too-long",
    `A timer of "${instanceId}" would be due in more than 7 days, which a queue message cannot wait.`,
    "Rewind to before the timer was created.",
  );
}

export function familyTooLarge(most: number): RespoolError {
  const message = `The operation would touch more than ${most} instances.`;
  return new RespoolError("too-large", "family-too-large", message, "Choose a later point, or start afresh.");
}

export function replacedSince(instanceId: string): RespoolError {
  return conflict(
    "instance-replaced",
    `Instance "${instanceId}" has since been purged or started anew, so the operation cannot be undone.`,
    "Rewind the instance that is there now, if there is one.",
  );
}

/** An undo's plan only warns of what the instances have recorded since. This turns that warning into a refusal. */
export function refuseIfForceNeeded({ warnings }: RewindPlan): void {
  const warning = warnings.find(({ code }) => code === "needs-force");
  const remedy = "See them in a dry run. To discard them, repeat with force set to true.";
  if (warning) throw conflict("new-results", warning.message, remedy);
}

export function notUndoable(id: string, why: string): RespoolError {
  const remedy =
    "Only an operation that has ended, rewrote rows and still has all its instances can be undone.";
  return conflict("not-undoable", `Operation ${id} ${why}.`, remedy);
}

export function eventsAtRisk(instanceId: string, why: string, first: string): RespoolError {
  return conflict(
    "events-at-risk",
    `Instance "${instanceId}" ${why}. The official runtime deletes an event, terminate, suspend or resume that arrives beside an answer to a replaced execution.`,
    `${first}. Or stop whatever sends those to this family, until two minutes after its old activities, timers and children have ended, and repeat the request with sendersStopped set to true.`,
  );
}

const longestReason = 2000;

export function checkReason(reason: string): void {
  if (reason.trim() !== "" && reason.length <= longestReason) return;
  const message = `The reason must have 1 to ${longestReason} characters; it is kept in the journal.`;
  throw invalid("invalid-reason", message, "Say briefly why.");
}

export function requireWritable({ alias, writable }: TaskHub): void {
  if (writable) return;
  const remedy = `Name it in RESPOOL_WRITABLE_HUBS. A dry run works without that.`;
  throw new RespoolError("forbidden", "read-only-hub", `Hub ${alias} is read-only.`, remedy);
}

export function unknownOperation(id: string, journalDays: number): RespoolError {
  return new RespoolError(
    "missing",
    "unknown-operation",
    `There is no operation ${JSON.stringify(id.slice(0, 100))}.`,
    `Check the id. Operations are kept for ${journalDays} days, or until their instance is purged.`,
  );
}

export function idInUse(id: string): RespoolError {
  const message = `Operation ${id} already has this idempotency key, and was asked to do something else.`;
  return conflict("id-in-use", message, "Use a new key for each different request.");
}

export function overtaken(instanceId: string): RespoolError {
  return conflict(
    "instance-moved",
    `Instance "${instanceId}" was rewound or started anew by someone else meanwhile. This request changed nothing.`,
    "Look at the instance again before repeating the request.",
  );
}

export function movedSincePlan(instanceId: string): RespoolError {
  return conflict(
    "instance-moved",
    `Instance "${instanceId}" moved on between the plan and the first write. Nothing was changed.`,
    "Repeat the request. If the instance is too busy for that, suspend it first.",
  );
}

export interface ActiveChild {
  readonly instanceId: string;
  readonly started: boolean;
}

export function childMayStart({ instanceId, started }: ActiveChild): RespoolError {
  return conflict(
    "child-may-start",
    `The discarded child "${instanceId}" ${started ? "is Running" : "is about to start"}. The official runtime could start a child over a history that this undo brings back.`,
    started
      ? `Suspend "${instanceId}", and repeat the request.`
      : "Repeat the request once it has started, or in six minutes.",
  );
}

export function childMayStartAgain(instanceId: string, until: Date): RespoolError {
  return conflict(
    "child-may-start",
    `The start of the discarded child "${instanceId}" may still be queued. The official runtime could run it again, over a history that this undo brings back.`,
    `Repeat the request after ${until.toISOString()}.`,
  );
}
