import type { Rerun } from "../../api/replies/rewinds.js";
import { forAll } from "../../util/concurrency.js";
import { entityIdOf } from "../../history/entities/address.js";
import { isForEntity, requestIn, responseIn, type EntityRequest } from "../../history/entities/messages.js";
import { requestsIn } from "../../history/entities/state.js";
import { ticksOf, timeOfTicks } from "../../history/entities/ticks.js";
import type { SentRow } from "../../history/entities/traffic.js";
import type { EventRaised, EventSent, FailureDetails, HistoryEvent } from "../../history/events.js";
import { plainFailure } from "../../history/failures.js";
import type { EntityCall } from "../../history/tasks.js";
import type { TaskHub } from "../../hub/hub.js";
import { MissingBlobError, type Payloads } from "../../hub/payloads.js";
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

function failureIn(response: EventRaised): FailureDetails | undefined {
  const { exceptionType, failureDetails, result = "" } = responseIn(response);
  return failureDetails ?? (exceptionType === undefined ? undefined : plainFailure(exceptionType, result));
}

/** In the order of their rows. A row whose blob is missing is taken as it is. */
export async function entityCallsOf(
  payloads: Payloads,
  events: readonly HistoryEvent[],
): Promise<EntityCall[]> {
  const loaded = <E extends HistoryEvent>(event: E): Promise<E> =>
    payloads.load(event).catch((error: unknown) => {
      if (error instanceof MissingBlobError) return event;
      throw error;
    });
  const sent = events.flatMap((event, index) => (isForEntity(event) ? { index, event } : []));
  const calls = new Map<string, EntityCall>();
  for (const { index, event } of await forAll(sent, async (row) => ({
    ...row,
    event: await loaded(row.event),
  }))) {
    const request = requestIn(event);
    if (request) calls.set(request.id.toLowerCase(), { index, event, request });
  }
  for (const [index, event] of events.entries()) {
    const call = event.type === "EventRaised" && calls.get(event.name.toLowerCase());
    if (call) call.response ??= { index, failure: failureIn(await loaded(event)) };
  }
  return [...calls.values()];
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
