import type { Fix } from "../../../api/replies/diagnosis.js";
import { forAll } from "../../../util/concurrency.js";
import { unreachable } from "../../../util/errors.js";
import { correctionOf, putProjection } from "../../../instances/status/publish.js";
import { taskMessage, wakeUp } from "../../../hub/queues/outgoing-messages.js";
import { anyLock, releaseMessage } from "../../../history/entities/messages.js";
import { sendToEntities } from "../../../instances/entities/unsent.js";
import { purgeRemains } from "../../../instances/purge/purge-instance.js";
import type { RemoveJournals } from "../../../instances/purge/hold.js";
import type { ExecutionStarted } from "../../../history/events.js";
import type { OpenTask } from "../../../history/progress.js";
import { eventRow } from "../../../hub/tables/event-rows.js";
import { packCommits } from "../../../hub/tables/histories.js";
import type { TaskHub } from "../../../hub/hub.js";
import { WriteConflictError } from "../../../storage/errors.js";
import { reportAgain } from "../../planning/child-reports.js";
import type { Evidence } from "../evidence/evidence.js";

/** Each fix is planned only where the evidence has what it needs. */
function needed<T>(value: T | undefined): T {
  if (value === undefined) throw new Error("A repair was prescribed without the evidence that it needs.");
  return value;
}

export function openTasksOf({ progress }: Evidence, taskIds: readonly number[]): OpenTask[] {
  return taskIds.map((taskId) => needed(progress.open.get(taskId)));
}

async function rewriteStatus(hub: TaskHub, { projected, row }: Evidence): Promise<void> {
  await putProjection(hub, correctionOf(row, needed(projected)), row);
}

/** It has the execution id of the lost one, by which both runtimes tell a duplicate. */
async function sendStart(hub: TaskHub, evidence: Evidence): Promise<void> {
  const row = needed(evidence.row);
  const { instanceId, executionId, name, version, tags, scheduledStartTime, generation } = row;
  const event: ExecutionStarted = {
    type: "ExecutionStarted",
    timestamp: row.createdTime,
    instance: { InstanceId: instanceId, ExecutionId: executionId },
    input: await hub.instances.inputOf(row),
    ...{ name, version, tags, scheduledStartTime, generation },
  };
  await hub.queues.send({ id: hub.runtime.newId(), instanceId, executionId, event });
}

async function sendTasks(hub: TaskHub, evidence: Evidence, taskIds: readonly number[]): Promise<void> {
  const { executionId } = needed(evidence.history).sentinel;
  const start = needed(evidence.progress.start);
  await forAll(openTasksOf(evidence, taskIds), async ({ event }) => {
    await hub.queues.sendAll([
      taskMessage(hub.runtime.newId(), start, executionId, await hub.payloads.load(event)),
    ]);
  });
}

async function sendChildResults(hub: TaskHub, evidence: Evidence, taskIds: readonly number[]): Promise<void> {
  const { executionId } = needed(evidence.history).sentinel;
  const children = evidence.children.filter(({ task }) => taskIds.includes(task.event.taskId));
  await forAll(children, async ({ found }) => {
    const { start, ending } = needed(found);
    const { message } = needed(await reportAgain(hub, start, needed(ending)));
    await hub.queues.send({ ...message, executionId });
  });
}

export async function wake(hub: TaskHub, { instanceId, history }: Evidence): Promise<void> {
  const { executionId } = needed(history).sentinel;
  await hub.queues.sendAll([wakeUp(hub.runtime.newId(), instanceId, executionId, hub.runtime.now())]);
}

/**
 * The execution id stays, since the result of either run answers the task. Each transaction leaves a history
 * that can run, and holds the sentinel, so a worker in mid-episode loses its checkpoint and reads again.
 */
async function reschedule(hub: TaskHub, evidence: Evidence, taskIds: readonly number[]): Promise<void> {
  const { instanceId } = evidence;
  let { sentinel } = needed(evidence.history);
  const writes = openTasksOf(evidence, taskIds).map(({ index, event }) => {
    const data = `Repaired: ${event.type} ${event.taskId}`;
    const blank = { type: "GenericEvent", timestamp: event.timestamp, data } as const;
    return { kind: "upsert", row: eventRow(instanceId, sentinel.executionId, index, blank) } as const;
  });
  for (const batch of packCommits(writes)) {
    const next = { ...sentinel, edition: hub.runtime.newId() };
    sentinel = await hub.histories.commit(instanceId, batch, sentinel, next);
  }
  await wake(hub, evidence);
}

async function releaseLock(hub: TaskHub, { locks }: Evidence, entityId: string): Promise<void> {
  const { lockedBy, lockId = anyLock } = needed(locks.find((lock) => lock.entityId === entityId));
  await sendToEntities(hub, [releaseMessage(entityId, { parent: lockedBy, id: lockId })]);
}

async function finishPurge(hub: TaskHub, evidence: Evidence, removeJournals: RemoveJournals): Promise<void> {
  const { instanceId, row, history, brokenHistory } = evidence;
  const expected = {
    rowEtag: row?.etag,
    sentinelEtag: history?.sentinel.etag ?? brokenHistory?.sentinelEtag,
  };
  const outcome = await purgeRemains(hub, instanceId, removeJournals, expected);
  if (outcome !== "purged" && outcome !== "absent") throw new WriteConflictError(hub.names.history);
}

/** Every write is guarded by an ETag of the evidence. Throws `WriteConflictError` if the instance has moved. */
export async function applyFix(
  hub: TaskHub,
  evidence: Evidence,
  fix: Fix,
  removeJournals: RemoveJournals,
): Promise<void> {
  switch (fix.action) {
    case "rewrite-status":
      return rewriteStatus(hub, evidence);
    case "send-start":
      return sendStart(hub, evidence);
    case "send-tasks":
      return sendTasks(hub, evidence, fix.taskIds);
    case "send-child-results":
      return sendChildResults(hub, evidence, fix.taskIds);
    case "reschedule":
      return reschedule(hub, evidence, fix.taskIds);
    case "wake":
      return wake(hub, evidence);
    case "delete-blobs":
      return hub.payloads.remove(fix.blobs);
    case "release-lock":
      return releaseLock(hub, evidence, fix.entityId);
    case "finish-purge":
      return finishPurge(hub, evidence, removeJournals);
    default:
      return unreachable(fix);
  }
}
