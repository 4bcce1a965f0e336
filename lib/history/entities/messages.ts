/** What entities and their callers send one another, in the official format. Each is the input of an event. */
import { z } from "zod";
import { derivedId } from "../../util/runtime.js";
import { isEntityId, type EventSent, type FailureDetails, type HistoryEvent } from "../events.js";
import { entityIdOf } from "./address.js";

export const dotNetTime = z.iso.datetime({ offset: true, local: true });

/** Json.NET writes null for some fields that are not set, and leaves others out. */
export function optional<T extends z.ZodType>(schema: T): z.ZodOptional<z.ZodType<z.output<T> | undefined>> {
  return schema
    .nullable()
    .transform((value) => value ?? undefined)
    .optional();
}

/** The official runtime finds `id` only if nothing but the first three fields comes before it. */
export const requestSchema = z.looseObject({
  op: optional(z.string()),
  signal: optional(z.boolean()),
  /** As JSON. */
  input: optional(z.string()),
  id: z.string(),
  /** The orchestration or entity that sent it. A client sends none. */
  parent: optional(z.string()),
  parentExecution: optional(z.string()),
  due: optional(dotNetTime),
  /** Rises with each request of one sender to one entity. */
  Timestamp: optional(dotNetTime),
  /** The `Timestamp` of a request that must run first. */
  Predecessor: optional(dotNetTime),
  /** Makes it a lock request, which goes from each of these entities to the next. */
  lockset: optional(z.array(z.object({ name: z.string(), key: z.string() }))),
  pos: optional(z.int()),
  parentTraceContext: optional(z.object({ TraceParent: z.string(), TraceState: z.string().nullish() })),
  /** Respool's own: the client may send it again later, under the same id. */
  keyed: optional(z.boolean()),
  /** Respool's own: it deletes the state, and runs no code. */
  force: optional(z.boolean()),
});

/** A call, a signal or a lock request. */
export type EntityRequest = z.infer<typeof requestSchema>;

const releaseSchema = z.object({
  parent: z.string(),
  /** Of the lock request. */
  id: optional(z.string()),
  // Respool adds these two from the lock request, so that a release that overtakes it can cancel it.
  parentExecution: optional(z.string()),
  Timestamp: optional(dotNetTime),
});
export type Release = z.infer<typeof releaseSchema>;

/** The official runtime's `CleanEntityStorage` does not know a lock's id, and sends this in its place. */
export const anyLock = "fix-orphaned-lock";

const responseSchema = z.object({
  /** As JSON. */
  result: optional(z.string()),
  exceptionType: optional(z.string()),
  failureDetails: optional(z.custom<FailureDetails>()),
});

/** It comes as an event that is named by the request's id. */
export type EntityResponse = z.infer<typeof responseSchema>;

/** An event for an entity. A request's name is "op", or "op@" and a time. */
export interface EntityEvent {
  readonly name: string;
  readonly input?: string;
}

export interface EntityMessage extends EntityEvent {
  readonly instanceId: string;
}

function parsed<T>(schema: z.ZodType<T>, input: string | undefined): T | undefined {
  try {
    return schema.parse(JSON.parse(input ?? ""));
  } catch {
    return undefined;
  }
}

export function requestIn({ name, input }: EntityEvent): EntityRequest | undefined {
  return name.startsWith("op") ? parsed(requestSchema, input) : undefined;
}

export function releaseIn({ name, input }: EntityEvent): Release | undefined {
  return name === "release" ? parsed(releaseSchema, input) : undefined;
}

export function responseIn({ input }: EntityEvent): EntityResponse {
  return parsed(responseSchema, input) ?? {};
}

export function isForEntity(event: HistoryEvent): event is EventSent {
  return event.type === "EventSent" && isEntityId(event.instanceId);
}

/** Whether an event of this name can be an entity's response. */
export function isResponseName(name: string): boolean {
  return /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/.test(name);
}

export function guidOf(id: string): string {
  return id.replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

/** The same for every delivery of one request. The id alone can come again in another execution. */
export function requestKey({ parent, parentExecution, id }: EntityRequest | Release): string {
  return derivedId(parent ?? "", parentExecution ?? "", id ?? "").slice(0, 20);
}

export function requestMessage(instanceId: string, request: EntityRequest): EntityMessage {
  return { instanceId, name: "op", input: JSON.stringify(request) };
}

export function releaseMessage(instanceId: string, release: Release): EntityMessage {
  return { instanceId, name: "release", input: JSON.stringify(release) };
}

/** One for each entity of a lock request. */
export function releasesOf(lock: EntityRequest): EntityMessage[] {
  const { parent = "", id, parentExecution, Timestamp, lockset = [] } = lock;
  return lockset.map((each) => releaseMessage(entityIdOf(each), { parent, id, parentExecution, Timestamp }));
}
