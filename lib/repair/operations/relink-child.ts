import { sameCaller } from "../../history/events.js";
import { Progress } from "../../history/progress.js";
import { eventOf } from "../../hub/tables/event-rows.js";
import type { TaskHub } from "../../hub/hub.js";
import { keyOf, rowKeyOf } from "../../hub/names.js";
import { purgeHold, type Sentinel } from "../../hub/tables/sentinel.js";
import { WriteConflictError } from "../../storage/errors.js";
import { editedCells, type Relink } from "../planning/change.js";
import { checkNotBeingWritten } from "../planning/family.js";
import { reportAgain } from "../planning/child-reports.js";

const attempts = 20;
const startIndex = 1;

/** These children go on running meanwhile, so each edit reads afresh and tries again when it loses. */
export async function editChild(
  hub: TaskHub,
  instanceId: string,
  operationId: string,
  write: (sentinel: Sentinel | undefined) => Promise<void>,
): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    const sentinel = await hub.histories.sentinel(instanceId);
    const holder = sentinel?.checkpoint?.heldBy;
    if (holder === purgeHold || holder === operationId) return;
    if (sentinel) checkNotBeingWritten(instanceId, sentinel, hub.runtime.now());
    try {
      await write(sentinel);
      return;
    } catch (error) {
      if (!(error instanceof WriteConflictError) || attempt === attempts) throw error;
    }
  }
}

/** Points a child at its parent's new execution. If it ended before that took hold, it reports again. */
export async function relinkChild(
  hub: TaskHub,
  { instanceId, parent, to }: Relink,
  operationId: string,
): Promise<void> {
  const { histories, runtime } = hub;
  await editChild(hub, instanceId, operationId, async (sentinel) => {
    if (!sentinel) return;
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
  const report = await reportAgain(hub, start, ending);
  await hub.queues.sendAll(report ? [report] : []);
}
