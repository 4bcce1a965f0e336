import type { Rerun } from "../../api/replies/rewinds.js";
import { forAll } from "../../util/concurrency.js";
import { isForEntity, requestIn, responseIn, type EntityRequest } from "../../history/entities/messages.js";
import { ticksOf, timeOfTicks } from "../../history/entities/ticks.js";
import type { EventRaised, EventSent, FailureDetails, HistoryEvent } from "../../history/events.js";
import { plainFailure } from "../../history/failures.js";
import type { EntityCall } from "../../history/tasks.js";
import { MissingBlobError, type Payloads } from "../../hub/payloads.js";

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
