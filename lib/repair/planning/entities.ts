import { z } from "zod";
import { isEntityId, type EventSent, type HistoryEvent } from "../../history/events.js";

const requestSchema = z.object({
  id: z.string().optional(),
  signal: z.boolean().optional(),
  lockset: z.array(z.unknown()).nullish(),
});

export function isForEntity(event: HistoryEvent): event is EventSent {
  return event.type === "EventSent" && isEntityId(event.instanceId);
}

/** The request that was sent to an entity, if it fits the schema. */
export function entityRequestIn<T>({ input }: EventSent, schema: z.ZodType<T>): T | undefined {
  try {
    return schema.parse(JSON.parse(input ?? ""));
  } catch {
    return undefined;
  }
}

/** An entity answers with an event named after the request's id. */
export function replyNames(events: readonly HistoryEvent[]): Set<string> {
  const requests = events.filter(isForEntity).map((event) => entityRequestIn(event, requestSchema));
  return new Set(requests.flatMap((request) => request?.id?.toLowerCase() ?? []));
}

/** The entities that these rows wait for or lock. Replies and locks name the old execution, and cannot move. */
export function entityUse(events: readonly HistoryEvent[]): { call?: string; lock?: string } {
  const calls = new Map<string, string>();
  let lock: string | undefined;
  for (const event of events) {
    if (event.type === "EventRaised") calls.delete(event.name.toLowerCase());
    if (!isForEntity(event)) continue;
    const { id = "", signal, lockset } = entityRequestIn(event, requestSchema) ?? {};
    if (event.name === "release") lock = undefined;
    else if (lockset) lock = event.instanceId;
    else if (!signal) calls.set(id.toLowerCase(), event.instanceId);
  }
  return { call: [...calls.values()][0], lock };
}
