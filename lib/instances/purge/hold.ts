import { conflict, RespoolError } from "../../util/errors.js";
import { hasEnded, startIdOf, type Ending } from "../../history/events.js";
import { Progress } from "../../history/progress.js";
import { nextRevision, project } from "../../history/projection.js";
import { UnreadableHistoryError } from "../../hub/tables/event-rows.js";
import type { TaskHub } from "../../hub/hub.js";
import type { InstanceRow } from "../../hub/tables/instances.js";
import { retirementIds } from "../../hub/tables/purge-marks.js";
import { isHeldByPurge, purgeHold, type Sentinel } from "../../hub/tables/sentinel.js";
import { WriteConflictError } from "../../storage/errors.js";
import { eachRow, equals } from "../../storage/rows.js";
import { reportMessage } from "../../hub/queues/outgoing-messages.js";
import { releaseAfterHold, sendBeforeHold } from "./entity-locks.js";
import type { StoredInstance } from "./keep-reasons.js";
import { loadForShow } from "../status/history-page.js";

const purgedReason = "Purged before it ended.";

/**
 * Removes the copies of an instance's data that operations keep. It must be safe to repeat, and refuses
 * with a conflict while an operation has the instance, so it is called before anything else is deleted.
 * A dry run only refuses.
 */
export type RemoveJournals = (hub: TaskHub, instanceId: string, dryRun?: boolean) => Promise<void>;

/** An instance that nothing can run, start again or rewind, and whose row says that it has ended. */
export interface Hold {
  readonly sentinel: Sentinel;
  readonly row?: InstanceRow;
}

export async function readStored(hub: TaskHub, instanceId: string): Promise<StoredInstance> {
  const row = await hub.instances.get(instanceId);
  try {
    const history = await hub.histories.read(instanceId);
    return { row, sentinel: history?.sentinel, progress: history && Progress.of(history.events) };
  } catch (error) {
    if (!(error instanceof UnreadableHistoryError)) throw error;
    return { row, sentinel: await hub.histories.sentinel(instanceId) };
  }
}

function terminatedEnding(hub: TaskHub, result: string): Ending {
  const timestamp = hub.runtime.now().toISOString();
  return { type: "ExecutionCompleted", timestamp, taskId: -1, status: "Terminated", result };
}

/** The child's history is the only place that a lost report could be made from again. */
async function reportToParent(hub: TaskHub, { start, ending }: Progress): Promise<void> {
  if (!start?.parent) return;
  const { InstanceId, ExecutionId } = start.parent.OrchestrationInstance;
  const [row, sentinel] = await Promise.all([
    hub.instances.get(InstanceId),
    hub.histories.sentinel(InstanceId),
  ]);
  const parentEnded = row?.executionId === ExecutionId && hasEnded(row.runtimeStatus);
  if (parentEnded || sentinel?.executionId !== ExecutionId) return;

  // A parent that has heard already drops the report. Reading its history here, for each of its many
  // children, would cost more.
  const loaded = ending && (await loadForShow(hub, ending));
  const whole = loaded && loaded.missingBlob === undefined ? (loaded.event as Ending) : undefined;
  const outcome = whole ?? terminatedEnding(hub, ending ? "Purged, and its result was lost." : purgedReason);
  const outgoing = reportMessage(hub.runtime.newId(), start, outcome);
  if (outgoing) await hub.queues.sendAll([outgoing]);
}

/**
 * The write also makes a starter or a projection that read the row earlier lose its own. An official
 * client ignores such a loss and its start would be dropped, so there an ended row is left as it is.
 */
async function closeRow(
  hub: TaskHub,
  { row, progress }: StoredInstance,
  held: Sentinel,
): Promise<InstanceRow | undefined> {
  if (hub.kind === "attached" && (!row || hasEnded(row.runtimeStatus))) return row;
  const state = row ?? (progress && project(progress, held));
  if (!state) return undefined;
  const { status, result, timestamp } = terminatedEnding(hub, purgedReason);
  const ended = hasEnded(state.runtimeStatus)
    ? {}
    : { runtimeStatus: status, output: result, completedTime: timestamp };
  // Under the hold's execution id, so that a start that saw the row earlier cannot replace it on a second try.
  const closed = { ...state, ...ended, executionId: held.executionId, revision: held.revision };
  try {
    return await hub.instances.put(closed, row);
  } catch (error) {
    // When the SDK repeats a write that has landed, it conflicts with itself.
    const current =
      error instanceof WriteConflictError ? await hub.instances.get(state.instanceId) : undefined;
    if (current?.executionId === held.executionId) return current;
    throw error;
  }
}

/** A start can wait for longer than its receipt is kept. */
async function dropScheduledStart(
  hub: TaskHub,
  { instanceId, scheduledStartTime }: InstanceRow,
): Promise<void> {
  if (scheduledStartTime === undefined || new Date(scheduledStartTime) <= hub.runtime.now()) return;
  const where = [
    equals("PartitionKey", new Date(scheduledStartTime).toISOString()),
    equals("InstanceId", instanceId),
  ];
  for await (const row of eachRow(hub.timers, { where, select: ["InstanceId"] }))
    await hub.timers.delete(row);
}

export function isRefusal(error: unknown): boolean {
  return error instanceof RespoolError && error.kind === "conflict";
}

/**
 * Takes the instance as it was read, or takes over a purge that was cut short. Throws `WriteConflictError`,
 * with nothing deleted, if either table has moved on.
 */
export async function takeHold(
  hub: TaskHub,
  instanceId: string,
  stored: StoredInstance,
  removeJournals: RemoveJournals,
  signature?: string,
): Promise<Hold> {
  const { sentinel: before, progress } = stored;
  // An operation that has switched this history knows its own work by the sentinel, which even a brief hold hides.
  if (before?.edition !== undefined && !isHeldByPurge(before)) await removeJournals(hub, instanceId, true);
  const receipts = hub.kind === "own" ? hub.receipts : undefined;
  const startId = progress?.start && startIdOf(progress.start);
  if (receipts && progress && startId !== undefined) {
    await receipts.keep(instanceId, [...retirementIds(startId), ...progress.signalIds]);
    await reportToParent(hub, progress);
  }
  if (progress) await sendBeforeHold(hub, progress);

  // The official runtime knows no hold. A new execution id is what makes it load nothing.
  const sentinel = await hub.histories.commit(instanceId, [], before, {
    executionId: hub.runtime.newId(),
    revision: nextRevision(hub.runtime.now(), before?.revision, stored.row?.revision),
    edition: stored.row?.startId,
    takeovers: 0,
    checkpoint: { length: 0, heldBy: purgeHold, signature: signature ?? before?.checkpoint?.signature },
  });
  try {
    await removeJournals(hub, instanceId);
    const row = await closeRow(hub, stored, sentinel);
    // A Pending row's start is still in a queue, and must not bring the instance back.
    if (row && row.startId !== startId) await receipts?.keep(instanceId, retirementIds(row.startId));
    if (receipts && row) await dropScheduledStart(hub, row);
    if (before) await releaseAfterHold(hub, instanceId, progress);
    return { sentinel, row };
  } catch (error) {
    // An operation has the instance, or the row may now be that of a new start, which a filter never chose.
    const refused = error instanceof WriteConflictError || isRefusal(error);
    // A hold that was taken over stays. One of our own is released.
    if (refused && !isHeldByPurge(before)) {
      if (before) await hub.histories.commit(instanceId, [], sentinel, before);
      else await hub.histories.removeSentinel(instanceId, sentinel);
    }
    throw error;
  }
}

export function heldByOperation(instanceId: string): RespoolError {
  return conflict(
    "operation-running",
    `An operation is rewriting the history of "${instanceId}".`,
    "Wait for it to end (GET operations), then purge again.",
  );
}
