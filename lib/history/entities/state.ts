/** An entity is stored as an instance that continues as new after each batch, with all that it knows as its input. */
import { z } from "zod";
import { conflict } from "../../util/errors.js";
import { dotNetTime, optional, requestSchema, type EntityRequest } from "./messages.js";

const senderSchema = z.object({
  Last: optional(dotNetTime),
  ExecutionId: optional(z.string()),
  /** Requests that have overtaken an earlier one, by their `Timestamp`. */
  Buffered: optional(z.record(z.string(), requestSchema)),
});
export type SortedSender = z.infer<typeof senderSchema>;

const sorterSchema = z.looseObject({
  ReceivedFromInstance: optional(z.record(z.string(), senderSchema)),
  /** Nothing older than this is waited for. */
  ReceiveHorizon: optional(dotNetTime),
});
export type SorterState = z.infer<typeof sorterSchema>;

const stateSchema = z.object({
  /** The runtime for isolated .NET and Java leaves this out. */
  exists: optional(z.boolean()),
  /** The user's state, as JSON. */
  state: optional(z.string()),
  queue: optional(z.array(requestSchema)),
  lockedBy: optional(z.string()),
  sorter: optional(sorterSchema),
});

/** The official name for it. */
export type SchedulerState = z.infer<typeof stateSchema>;

export function schedulerStateIn(entityId: string, input: string | undefined): SchedulerState {
  try {
    return stateSchema.parse(JSON.parse(input || "null") ?? {});
  } catch {
    throw conflict(
      "unreadable-entity",
      `The stored state of the entity "${entityId}" cannot be read.`,
      "Restore its Input column, if that was edited by hand.",
    );
  }
}

export function entityExists({ exists, state }: SchedulerState): boolean {
  return exists ?? state !== undefined;
}

/** All that the entity has received and not yet run. */
export function requestsIn({ queue = [], sorter }: SchedulerState): EntityRequest[] {
  const senders = Object.values(sorter?.ReceivedFromInstance ?? {});
  return [...queue, ...senders.flatMap(({ Buffered = {} }) => Object.values(Buffered))];
}

const statusSchema = z.object({
  entityExists: optional(z.boolean()),
  queueSize: optional(z.int()),
  lockedBy: optional(z.string()),
});

/** An entity's custom status, which lets a listing leave the state unread. */
export type EntityStatus = z.infer<typeof statusSchema>;

/** Official clients take the mere name `entityExists` for true. */
export function entityStatusOf(state: SchedulerState): EntityStatus {
  const { queue, lockedBy } = state;
  return { entityExists: entityExists(state) || undefined, queueSize: queue?.length || undefined, lockedBy };
}

/** After an internal error, the official runtime leaves plain text here. */
export function entityStatusIn(customStatus: unknown): EntityStatus {
  if (typeof customStatus !== "string" || !customStatus.startsWith("{")) return {};
  return statusSchema.safeParse(JSON.parse(customStatus)).data ?? {};
}
