import type { Rerun } from "../../api/replies/rewinds.js";
import { forAll } from "../../util/concurrency.js";
import { entityIdOf } from "../../history/entities/address.js";
import { isForEntity, requestIn, type EntityRequest } from "../../history/entities/messages.js";
import { requestsIn } from "../../history/entities/state.js";
import { ticksOf, timeOfTicks } from "../../history/entities/ticks.js";
import type { SentRow } from "../../history/entities/traffic.js";
import type { EventSent, HistoryEvent } from "../../history/events.js";
import type { EntityCall } from "../../history/tasks.js";
import type { TaskHub } from "../../hub/hub.js";
import { readEntity } from "../../instances/entities/read.js";

export function isRelease(event: HistoryEvent | undefined): boolean {
  return event !== undefined && isForEntity(event) && event.name === "release";
}

export function operationOf(request: EntityRequest | undefined): string {
  return request?.lockset ? "lock" : (request?.op ?? "");
}

export function entityRerun(event: EventSent): Rerun {
  const name = isRelease(event) ? "release" : operationOf(requestIn(event));
  return { type: "entity", name, taskId: event.taskId, instanceId: event.instanceId };
}

/** The calls that wait for a response. A lock request is never issued again: the point moves to before it. */
export function isAwaitedCall({ request }: EntityCall): boolean {
  return !request.signal && !request.lockset;
}

/** The entities that a request goes to, in turn. */
export function entitiesOf({ event, request }: SentRow): string[] {
  return request?.lockset?.map(entityIdOf) ?? [event.instanceId];
}

/**
 * An official entity that has yet to answer one of these requests of `callerId`. With `queuesToo`, any message on its
 * queue may be one. A worker sends, commits and deletes in that order, so reading along a request's way misses none.
 */
export async function entityOwing(
  hub: TaskHub,
  callerId: string,
  awaited: readonly SentRow[],
  queuesToo: boolean,
): Promise<string | undefined> {
  const ways = new Map(awaited.map(entitiesOf).map((way) => [JSON.stringify(way), way]));
  const owing = await forAll(ways.values(), async (way) => {
    for (const entityId of way) {
      if (queuesToo && (await (await hub.queues.controlQueueOf(entityId)).approximateCount()) > 0)
        return entityId;
      const waiting = requestsIn((await readEntity(hub, entityId))?.state ?? {});
      if (waiting.some(({ parent, signal }) => parent === callerId && !signal)) return entityId;
    }
    return undefined;
  });
  return owing.find((entityId) => entityId !== undefined);
}

/** For each entity, a time just after the last request that these rows have sent to it. */
export function lastRequestTimes(events: readonly HistoryEvent[]): Record<string, string> {
  const latest = new Map<string, bigint>();
  for (const event of events.filter(isForEntity).filter((each) => !isRelease(each))) {
    // A row is written after the time that its request carries, which here may be in a blob.
    const ticks = ticksOf(requestIn(event)?.Timestamp ?? event.timestamp);
    if (ticks > (latest.get(event.instanceId) ?? 0n)) latest.set(event.instanceId, ticks);
  }
  return Object.fromEntries(Array.from(latest, ([entityId, ticks]) => [entityId, timeOfTicks(ticks + 1n)]));
}
