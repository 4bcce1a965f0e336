/**
 * What an orchestration on our own hub may still owe to entities. An episode's messages are all in their inboxes
 * before the next episode is committed. That keeps their order, and leaves only the last episode in doubt.
 */
import { forAll } from "../../util/concurrency.js";
import { releasesOf, type EntityMessage } from "../../history/entities/messages.js";
import type { SentRow } from "../../history/entities/traffic.js";
import { startIdOf } from "../../history/events.js";
import type { Progress } from "../../history/progress.js";
import type { TaskHub } from "../../hub/hub.js";
import { MissingBlobError } from "../../hub/payloads.js";

/** An entity knows a request again for at least seven days. Long before that, its source message has sent it. */
const doubtMilliseconds = 6 * 86_400_000;

/** An episode has no source messages if the official runtime wrote it, or if a rewind has since taken it over. */
export function rowsInDoubt(progress: Progress, now: Date, arriving?: ReadonlySet<string>): SentRow[] {
  if (progress.lastEpisode.sourceIds.length === 0) return [];
  const isRecent = ({ event }: SentRow): boolean =>
    now.getTime() - Date.parse(event.timestamp) < doubtMilliseconds;
  return progress.entities.unconfirmed(arriving).filter(isRecent);
}

/** For an execution that is over, however it ended. A release that comes twice does nothing. */
export function releasesOfHeldLocks({ entities }: Progress): EntityMessage[] {
  return [...entities.locks.values()].flatMap(({ request }) => releasesOf(request));
}

/** A request whose blob is gone cannot be sent, and must not keep its instance from ending. */
export async function messagesOf(hub: TaskHub, rows: readonly SentRow[]): Promise<EntityMessage[]> {
  const loaded = await forAll(rows, ({ event }) =>
    hub.payloads.load(event).catch((error: unknown) => {
      if (!(error instanceof MissingBlobError)) throw error;
      return [];
    }),
  );
  return loaded.flat();
}

/** For whoever is not the engine. A stalled write can bring back a purged history, which must lock nothing. */
export async function unsentMessages(hub: TaskHub, progress: Progress): Promise<EntityMessage[]> {
  const [{ start }, rows] = [progress, rowsInDoubt(progress, hub.runtime.now())];
  if (!start || rows.length === 0) return [];
  const isPurged =
    hub.kind === "own" && (await hub.purgeMarks.has(start.instance.InstanceId, startIdOf(start)));
  return isPurged ? [] : messagesOf(hub, rows);
}

/** On an attached hub the messages go on the control queues, which keep no order. */
export async function sendToEntities(hub: TaskHub, messages: readonly EntityMessage[]): Promise<void> {
  if (hub.kind === "own") return hub.entityInbox.send(messages);
  const timestamp = hub.runtime.now().toISOString();
  await forAll(messages, ({ instanceId, name, input }) =>
    hub.queues.send({
      id: hub.runtime.newId(),
      instanceId,
      event: { type: "EventRaised", timestamp, name, input },
    }),
  );
}
