import type { Warning } from "../../api/replies/rewinds.js";
import type { UndoRequest } from "../../api/rewind-options.js";
import { isTask, type HistoryEvent } from "../../history/events.js";
import { eventOf } from "../../hub/tables/event-rows.js";
import type { TaskHub } from "../../hub/hub.js";
import type { InstanceRow } from "../../hub/tables/instances.js";
import type { StoredRow } from "../../storage/ports.js";
import type { FamilyChange, StatusChange } from "../planning/change.js";
import { isBeingReplaced, loadInstance, type Instance } from "../planning/family.js";
import * as refuse from "../refusals.js";
import { instancePlan, listed } from "../planning/summaries.js";
import { truncated, type Restore } from "./histories-to-restore.js";
import { planRestores } from "./plan-undo.js";

/** What a repair journals of the rows that it may rewrite. */
export interface JournalledRepair {
  readonly executionId?: string;
  readonly repairs: readonly { readonly kind: string; readonly action: string }[];
  readonly originalStatus?: InstanceRow;
  /** The History rows that are to be blanked. */
  readonly originalRows: readonly { readonly index: number; readonly row?: StoredRow }[];
}

/** The operation that is undone. */
export interface PastOperation {
  readonly id: string;
  readonly instanceId: string;
  readonly createdTime: string;
}

async function unchanged(
  hub: TaskHub,
  { id, instanceId }: PastOperation,
  executionId?: string,
): Promise<Instance> {
  const instance = await loadInstance(hub, instanceId);
  if (!instance || isBeingReplaced(instance)) throw refuse.replacedSince(instanceId);
  if (instance.history.sentinel.executionId === executionId) return instance;
  throw refuse.notUndoable(id, "changed an execution that has since been rewound, undone or replaced");
}

/** The blanked rows come back, so the episode that called their tasks again is discarded, with all after it. */
function unblanked(
  hub: TaskHub,
  instance: Instance,
  { originalRows }: JournalledRepair,
): Restore | undefined {
  const { events } = instance.history;
  const originals = new Map<number, { row: StoredRow; event: HistoryEvent }>();
  const lostTaskIds = new Set<number>();
  for (const { index, row } of originalRows) {
    const event = row && eventOf(row);
    if (!row || !event || !isTask(event) || events[index]?.type !== "GenericEvent") continue;
    originals.set(index, { row, event });
    lostTaskIds.add(event.taskId);
  }
  if (originals.size === 0) return undefined;
  const again = events.findIndex((event) => isTask(event) && lostTaskIds.has(event.taskId));
  const length =
    again < 0
      ? events.length
      : events.slice(0, again).findLastIndex(({ type }) => type === "OrchestratorStarted");
  const cut = truncated(hub, instance, length);
  return {
    ...cut,
    rows: cut.rows.map((cells, index) => originals.get(index)?.row.cells ?? cells),
    events: cut.events.map((event, index) => originals.get(index)?.event ?? event),
    since: length,
    lostTaskIds,
  };
}

function statusUndo(
  instance: Instance,
  past: PastOperation,
  to: InstanceRow | undefined,
  { force }: UndoRequest,
): FamilyChange {
  const { id: instanceId, history, row } = instance;
  const description = `The status row that it had before the operation: ${to?.runtimeStatus ?? "none"}`;
  const movedOn = Date.parse(history.sentinel.writtenAt) > Date.parse(past.createdTime);
  const message = `Instance "${instanceId}" has since recorded more, which the old status row does not show.`;
  const plan = instancePlan(instance, { point: { index: history.events.length, description } });
  return {
    plan: {
      instances: [plan],
      warnings: movedOn && !force ? [{ code: "needs-force", instanceId, message }] : [],
    },
    ...{ switches: [], ties: [], stops: [], copies: [] },
    status: { executionId: history.sentinel.executionId, from: row, to },
  };
}

/** Takes back an undo that only changed a status row. It writes nothing. */
export async function planStatusUndo(
  hub: TaskHub,
  past: PastOperation,
  { executionId, from }: StatusChange,
  request: UndoRequest,
): Promise<FamilyChange> {
  return statusUndo(await unchanged(hub, past, executionId), past, from, request);
}

/** Puts back the History rows that a repair blanked, or else the status row that it rewrote. It writes nothing. */
export async function planRepairUndo(
  hub: TaskHub,
  past: PastOperation,
  repaired: JournalledRepair,
  request: UndoRequest,
): Promise<FamilyChange> {
  const { repairs, originalRows, originalStatus, executionId } = repaired;
  const nothing = refuse.notUndoable(
    past.id,
    "rewrote no row, and what a repair sends or deletes cannot be taken back",
  );
  const rewritesStatus = repairs.some(({ action }) => action === "rewrite-status");
  if (!rewritesStatus && originalRows.length === 0) throw nothing;
  const instance = await unchanged(hub, past, executionId);
  const restore = unblanked(hub, instance, repaired);
  if (!restore && (!rewritesStatus || instance.row?.etag === originalStatus?.etag)) throw nothing;

  const change = restore
    ? await planRestores(hub, past.instanceId, { restores: [restore] }, request)
    : statusUndo(instance, past, originalStatus, request);
  const lasting = repairs.filter(({ action }) => restore !== undefined || action !== "rewrite-status");
  const message = `The repair of these findings sent messages, deleted data or left a status that follows the history, and that stays, as does any work that it set going: ${listed(lasting.map(({ kind }) => kind))}.`;
  const more: Warning[] =
    lasting.length > 0 ? [{ code: "not-taken-back", instanceId: past.instanceId, message }] : [];
  return { ...change, plan: { ...change.plan, warnings: [...change.plan.warnings, ...more] } };
}
