import { checkFormat } from "../../util/format-version.js";
import type { EntityMessage } from "../../history/entities/messages.js";
import { schedulerStateIn, type SchedulerState } from "../../history/entities/state.js";
import type { HistoryEvent } from "../../history/events.js";
import { hubFormat } from "../../hub/names.js";
import type { ReceivedEvent } from "../../hub/tables/entity-inbox.js";
import type { KnownRequest } from "../../hub/tables/request-receipts.js";
import type { Sorting } from "./sorter.js";

/** For an entity, or a response for the execution that asked. */
export interface EntityOutgoing extends EntityMessage {
  readonly executionId?: string;
  readonly dueAt?: string;
}

/** What our engine adds to the official state. It is in a row that the official runtime skips, and then drops. */
export interface EntityNotes {
  /** The latest requests that were taken. Earlier ones have receipts. */
  readonly recent: readonly KnownRequest[];
  /** No receipt is for a later time. */
  readonly receiptsUpTo: number;
  /** The request that `lockedBy` was granted. The official runtime does not keep it. */
  readonly lock?: { readonly id: string; readonly executionId?: string };
  readonly sorting?: Sorting;
  /** What this batch sends. It is all sent before the next batch replaces it. */
  readonly outbox: readonly EntityOutgoing[];
  /** The key of an inbox entry that this batch was the first to take. It is removed only once the outbox is sent. */
  readonly entry?: string;
}

export interface StoredEntity {
  readonly state: SchedulerState;
  readonly notes: EntityNotes;
  /** Events that the official runtime has recorded, and not yet taken into the state. */
  readonly pending: readonly ReceivedEvent[];
}

/** `events` must be loaded. */
export function storedEntityOf(entityId: string, events: readonly HistoryEvent[], now: Date): StoredEntity {
  const start = events.find((event) => event.type === "ExecutionStarted");
  const data = events.find((event) => event.type === "GenericEvent")?.data;
  const own = data?.startsWith('{"format"')
    ? (JSON.parse(data) as EntityNotes & { format: number })
    : undefined;
  checkFormat("This entity", own?.format, hubFormat);
  return {
    state: schedulerStateIn(entityId, start?.input),
    // Respool may have run it before the official runtime did.
    notes: own ?? { recent: [], receiptsUpTo: start ? now.getTime() : 0, outbox: [] },
    pending: events.flatMap((event) => (event.type === "EventRaised" ? { ...event, byQueue: true } : [])),
  };
}

/** The whole history of an entity after a batch. */
export function entityHistory(
  entityId: string,
  executionId: string,
  { state, notes }: Omit<StoredEntity, "pending">,
  now: Date,
): HistoryEvent[] {
  const timestamp = now.toISOString();
  return [
    { type: "OrchestratorStarted", timestamp },
    {
      type: "ExecutionStarted",
      timestamp,
      name: entityId,
      version: "",
      input: JSON.stringify(state),
      instance: { InstanceId: entityId, ExecutionId: executionId },
      startId: entityId,
    },
    { type: "GenericEvent", timestamp, data: JSON.stringify({ format: hubFormat, ...notes }) },
    { type: "OrchestratorCompleted", timestamp },
  ];
}
