import { forAll } from "../util/concurrency.js";
import { isForEntity, requestIn, responseIn } from "../history/entities/messages.js";
import type { EventRaised, FailureDetails, HistoryEvent } from "../history/events.js";
import { plainFailure } from "../history/failures.js";
import type { EntityCall } from "../history/tasks.js";
import { MissingBlobError, type Payloads } from "./payloads.js";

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
