import { forAll } from "../../basics/concurrency.js";
import { heal } from "../../engine/heal.js";
import { childExecutionId, reportLetter } from "../../engine/letters.js";
import { isTask, sameCaller } from "../../history/events.js";
import type { ChildCreated, HistoryEvent } from "../../history/events.js";
import { Progress } from "../../history/progress.js";
import { nextRevision } from "../../history/projection.js";
import { eventOf, eventRow } from "../../hub/event-rows.js";
import type { TaskHub } from "../../hub/hub.js";
import { keyOf, rowKeyOf } from "../../hub/names.js";
import { Receipts } from "../../hub/receipts.js";
import { purgeHold } from "../../hub/sentinel.js";
import type { Sentinel } from "../../hub/sentinel.js";
import { WriteConflictError } from "../../storage/errors.js";
import { editedCells } from "../rewind/change.js";
import type { Child, Tie } from "../rewind/change.js";
import { instancesAtOnce, openChildren } from "../rewind/draft.js";
import { checkAtRest } from "../rewind/kin.js";
import { tasksOf } from "../rewind/tasks.js";
import type { Task } from "../rewind/tasks.js";

const attempts = 20;
const startIndex = 1;

/** These children go on running meanwhile, so each edit reads afresh and tries again when it loses. */
async function edit(
  hub: TaskHub,
  instanceId: string,
  write: (sentinel: Sentinel) => Promise<void>,
): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    const sentinel = await hub.histories.sentinel(instanceId);
    if (!sentinel || sentinel.checkpoint?.heldBy === purgeHold) return;
    checkAtRest(instanceId, sentinel, hub.runtime.now());
    try {
      await write(sentinel);
      return;
    } catch (error) {
      if (!(error instanceof WriteConflictError) || attempt === attempts) throw error;
    }
  }
}

/** Points a child at its parent's new execution. If it ended before that took hold, it reports again. */
export async function retie(hub: TaskHub, { instanceId, parent, to }: Tie): Promise<void> {
  const { histories, runtime } = hub;
  await edit(hub, instanceId, async (sentinel) => {
    const row = await histories.table.get(keyOf(instanceId), rowKeyOf(startIndex));
    const start = row && eventOf(row);
    if (!row || start?.type !== "ExecutionStarted" || !sameCaller(start.parent, parent)) return;
    const cells = editedCells(row.cells, start, { ...start, parent: to }, sentinel.executionId);
    const write = {
      kind: "upsert",
      row: { partitionKey: row.partitionKey, rowKey: row.rowKey, cells },
    } as const;
    await histories.commit(instanceId, [write], sentinel, { ...sentinel, edition: runtime.newId() });
  });
  const { start, ending } = Progress.of((await histories.read(instanceId))?.events ?? []);
  if (!start || !ending || !sameCaller(start.parent, to)) return;
  const letter = reportLetter(runtime.newId(), start, await hub.payloads.load(ending));
  await hub.mail.sendAll(letter ? [letter] : []);
}

/**
 * Terminates a child by writing the episode itself. A terminate message could arrive after the parent has
 * started a new child under the same id, and the official runtime would mark that one Terminated.
 */
export async function stop(hub: TaskHub, child: Child, signalId: string, reason: string): Promise<void> {
  const { instanceId } = child;
  const { histories, runtime } = hub;
  await edit(hub, instanceId, async (sentinel) => {
    const history = await histories.readFrom(instanceId, sentinel, 0);
    if (!history) throw new WriteConflictError(histories.table.name);
    const { start, isLive, length } = Progress.of(history.events);
    if (!isLive || !sameCaller(start?.parent, child.parent)) return;
    const timestamp = runtime.now().toISOString();
    const taskId = history.events.reduce(
      (next, event) =>
        isTask(event) || event.type === "EventSent" ? Math.max(next, event.taskId + 1) : next,
      0,
    );
    const episode: HistoryEvent[] = [
      { type: "OrchestratorStarted", timestamp },
      { type: "ExecutionTerminated", timestamp, reason, signalId },
      { type: "ExecutionCompleted", timestamp, taskId, status: "Terminated", result: reason },
      { type: "OrchestratorCompleted", timestamp },
    ];
    const rows = episode.map((event, n) => eventRow(instanceId, sentinel.executionId, length + n, event));
    await histories.commit(
      instanceId,
      rows.map((row) => ({ kind: "upsert", row })),
      sentinel,
      {
        ...sentinel,
        revision: nextRevision(runtime.now(), sentinel.revision),
        checkpoint: sentinel.checkpoint && { ...sentinel.checkpoint, length: length + rows.length },
      },
    );
  });
  await heal(hub, instanceId);
  await stopDescendants(hub, instanceId, signalId, reason);
}

/** The child ran on after the plan was made, so only its final history tells which children it has. */
async function stopDescendants(
  hub: TaskHub,
  parentId: string,
  signalId: string,
  reason: string,
): Promise<void> {
  const history = await hub.histories.read(parentId);
  if (!history || Progress.of(history.events).termination?.signalId !== signalId) return;
  const { executionId } = history.sentinel;
  const caller = { InstanceId: parentId, ExecutionId: executionId };
  const stopOne = async ({ event: { instanceId, taskId } }: Task<ChildCreated>): Promise<void> => {
    // Its start may still be on its way, and would take the id from the child that replaces it.
    if (hub.kind === "own") await new Receipts(hub).keep(instanceId, [childExecutionId(executionId, taskId)]);
    await stop(
      hub,
      { instanceId, parent: { OrchestrationInstance: caller, TaskScheduleId: taskId } },
      signalId,
      reason,
    );
  };
  await forAll(openChildren({ tasks: tasksOf(history.events, "linked") }), stopOne, instancesAtOnce);
}
