import { startIdOf, type EventRaised } from "../../history/events.js";
import type { TaskHub } from "../../hub/hub.js";
import type { InboxEntry } from "../../hub/tables/inbox.js";
import { forAll } from "../../util/concurrency.js";
import { instancesAtOnce, type Instance } from "./family.js";

export interface LateEvent {
  readonly signalId: string;
  readonly name: string;
}

/** The events that were accepted for an instance, and that it ended before recording. They wait in its inbox. */
export async function lateEventsOf(hub: TaskHub, { id, start, progress }: Instance): Promise<LateEvent[]> {
  if (hub.kind !== "own" || progress.isLive) return [];
  const inbox = hub.inbox;
  const entries = (await inbox.read(id)).entries.filter(
    ({ type, startId, signalId }) =>
      type === "EventRaised" && startId === startIdOf(start) && !progress.signalIds.has(signalId),
  );
  const received = await hub.receipts.among(
    id,
    entries.map(({ signalId }) => signalId),
  );
  const waiting = new Map(
    entries.filter(({ signalId }) => !received.has(signalId)).map((e) => [e.signalId, e]),
  );
  const named = async ([signalId, entry]: [string, InboxEntry]): Promise<LateEvent> => {
    const event = (await inbox.open(entry)) as EventRaised | undefined;
    return { signalId, name: event?.name ?? "" };
  };
  return forAll(waiting, named, instancesAtOnce);
}

/** Whether a live instance has signals in its inbox. If it could not run, their wake-ups may have been parked. */
export async function signalsWait(hub: TaskHub, { id, progress }: Instance): Promise<boolean> {
  return hub.kind === "own" && progress.isLive && (await hub.inbox.read(id)).entries.length > 0;
}
