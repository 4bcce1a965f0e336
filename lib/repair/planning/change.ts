import { isDeepStrictEqual } from "node:util";
import type { RewindPlan } from "../../api/replies/rewinds.js";
import type { EntityMessage } from "../../history/entities/messages.js";
import { isSignal, startIdOf } from "../../history/events.js";
import type { ChildCreated, ExecutionStarted, HistoryEvent, ParentInstance } from "../../history/events.js";
import { nextRevision, type StoredText } from "../../history/projection.js";
import { eventRow } from "../../hub/tables/event-rows.js";
import type { InstanceRow } from "../../hub/tables/instances.js";
import type { OutgoingMessage } from "../../hub/queues/hub-queues.js";
import type { Message } from "../../hub/queues/messages.js";
import { blobsIn, blobsOf } from "../../hub/payloads.js";
import type { Sentinel, SentinelState } from "../../hub/tables/sentinel.js";
import type { Cells } from "../../storage/ports.js";
import type { Instance } from "./family.js";

/** An instance as the journal keeps it, beside a copy of each of these blobs. */
export interface OriginalHistory {
  readonly sentinel: Sentinel;
  readonly rows: readonly Cells[];
  readonly customStatus?: StoredText;
  readonly blobs: readonly string[];
}

/** What entities must hear when an execution is replaced. */
export interface EntitySteps {
  /** The old execution's last messages, which a crash may have kept from being sent. */
  readonly unsent: readonly EntityMessage[];
  readonly releases: readonly EntityMessage[];
  /** On an attached hub, by entity: see `moveHorizons`. */
  readonly horizons: Readonly<Record<string, string>>;
}

/** One history and what it becomes. It is plain JSON, and enough to finish the change or to take it back. */
export interface HistorySwitch {
  readonly instanceId: string;
  readonly before: OriginalHistory;
  readonly sentinel: SentinelState;
  /** `null` for a row that only takes the new execution id. */
  readonly rows: readonly (Cells | null)[];
  /** For an undo: the names under which journalled blobs come back, by their old ones. */
  readonly renamed?: Readonly<Record<string, string>>;
  /** The large values of an amendment, which its rows name. */
  readonly uploads?: readonly (readonly [blob: string, text: string])[];
  /** The ids of the signals whose rows are discarded, and of a start that is replaced. */
  readonly droppedSignals: readonly string[];
  /** The signal ids of events in the inbox that the new history is not to get. */
  readonly droppedLateEvents?: readonly string[];
  readonly entities?: EntitySteps;
  /** The messages to send once the history is in place. The name is stored in journals. */
  readonly letters: readonly { readonly message: Message; readonly dueAt?: string }[];
}

/** A child, with the parent task that it reports to. That tells it from a later instance under its id. */
export interface ChildLink {
  readonly instanceId: string;
  readonly parent: ParentInstance;
}

/** A child that keeps its history, and from now on reports to `to`. If it has ended, it reports again. */
export interface Relink extends ChildLink {
  readonly to: ParentInstance;
}

/** A descendant with an explicit id, saved for an undo because the code may start another under that id. */
export interface ChildBackup {
  readonly instanceId: string;
  /** The row that created it, or one of its ancestors, is discarded. */
  readonly discarded: boolean;
  /** Its parent waits for no report from it. */
  readonly answered: boolean;
  /** A purge takes this out of the journal. */
  readonly before?: OriginalHistory;
}

/** An Instances row that is put back while its history stays. Either side may be no row. */
export interface StatusChange {
  readonly executionId: string;
  readonly from?: InstanceRow;
  readonly to?: InstanceRow;
}

/** All that a rewind or an undo does. It is stored in the journal under these names. */
export interface FamilyChange {
  readonly plan: RewindPlan;
  /** Parents before their children. */
  readonly switches: readonly HistorySwitch[];
  readonly ties: readonly Relink[];
  /** Children whose creation is discarded. They are terminated, or kept from starting. */
  readonly stops: readonly ChildLink[];
  readonly copies: readonly ChildBackup[];
  readonly status?: StatusChange;
}

/** The child that this execution creates, whether or not it has started. */
export function childLinkOf({ instance }: ExecutionStarted, { instanceId, taskId }: ChildCreated): ChildLink {
  return { instanceId, parent: { OrchestrationInstance: instance, TaskScheduleId: taskId } };
}

export function movedTo(parent: ParentInstance, ExecutionId: string, taskId: number): ParentInstance {
  const OrchestrationInstance = { InstanceId: parent.OrchestrationInstance.InstanceId, ExecutionId };
  return { ...parent, OrchestrationInstance, TaskScheduleId: taskId };
}

export function restarted(
  start: ExecutionStarted,
  ExecutionId: string,
  parent: ParentInstance | undefined,
): ExecutionStarted {
  return { ...start, instance: { ...start.instance, ExecutionId }, parent, startId: startIdOf(start) };
}

/** Rewrites only the cells that differ, so unknown columns, blob names and 7-digit times stay as they are. */
export function editedCells(
  cells: Cells,
  was: HistoryEvent | undefined,
  is: HistoryEvent,
  executionId: string,
): Cells {
  const [before = {}, after = {}] = [was ?? is, is].map((event) => eventRow("", executionId, 0, event).cells);
  if (was?.type !== is.type || is.type === "GenericEvent") return after;
  const changed = Object.entries(after).filter(([name, cell]) => !isDeepStrictEqual(cell, before[name]));
  const staying = Object.entries(cells).filter(([name]) => name in after || !(name in before));
  return { ...Object.fromEntries([...staying, ...changed]), ExecutionId: executionId };
}

export interface Rewrite {
  readonly instance: Instance;
  /** The rows that `events` were made from, if not the instance's own. */
  readonly base?: Pick<HistorySwitch, "renamed"> & {
    readonly rows: readonly Cells[];
    readonly events: readonly HistoryEvent[];
  };
  readonly events: readonly HistoryEvent[];
  readonly executionId: string;
  readonly customStatus?: StoredText;
  readonly messages: readonly OutgoingMessage[];
  /** Whether events that came too late to be recorded go with the discarded rows. */
  readonly dropsLateEvents?: boolean;
  readonly uploads?: HistorySwitch["uploads"];
}

/** The ids by which a start and each signal take effect once. */
function senderIds(events: readonly HistoryEvent[]): string[] {
  return events.flatMap((event) => {
    if (event.type === "ExecutionStarted") return startIdOf(event);
    return isSignal(event) ? (event.signalId ?? []) : [];
  });
}

export function originalOf({ history: { sentinel, rows, events }, row }: Instance): OriginalHistory {
  const customStatus = sentinel.checkpoint ? sentinel.checkpoint.customStatus : row?.customStatus;
  const blobs = [...blobsOf(events), ...blobsIn(customStatus)];
  return { sentinel, rows: rows.map(({ cells }) => cells), customStatus, blobs };
}

export function switchOf(rewrite: Rewrite, now: Date): HistorySwitch {
  const { instance, base, events, executionId, customStatus, messages } = rewrite;
  const { history, row } = instance;
  const { sentinel } = history;
  const before = originalOf(instance);
  const source = base ?? { rows: before.rows, events: history.events };
  const startIndex = events.findIndex((event) => event.type === "ExecutionStarted");
  const keptIds = new Set(senderIds(events));
  return {
    instanceId: history.instanceId,
    before,
    sentinel: {
      executionId,
      edition: executionId,
      revision: nextRevision(now, sentinel.revision, row?.revision),
      takeovers: sentinel.takeovers,
      checkpoint: { length: events.length, customStatus },
    },
    // The rows up to the start are hidden during a long rewrite, so they are always written whole.
    rows: events.map((event, index) =>
      !base && index > startIndex && event === source.events[index]
        ? null
        : editedCells(source.rows[index] ?? {}, source.events[index], event, executionId),
    ),
    renamed: base?.renamed,
    uploads: rewrite.uploads,
    droppedSignals: senderIds(history.events).filter((id) => !keptIds.has(id)),
    letters: messages.map(({ message, dueAt }) => ({ message, dueAt: dueAt?.toISOString() })),
  };
}
