import { forAll } from "../../../util/concurrency.js";
import { storedEntityOf } from "../../../engine/entities/stored-entity.js";
import { isForEntity, requestKey } from "../../../history/entities/messages.js";
import { Progress } from "../../../history/progress.js";
import type { TaskHub } from "../../../hub/hub.js";
import { isHeld } from "../../../hub/tables/sentinel.js";
import { readEntity } from "../../../instances/entities/read.js";
import { entitiesOf, isRelease } from "../../planning/entities.js";
import type { EntityLock } from "./evidence.js";

const mostEntities = 100;

async function holderOf(
  hub: TaskHub,
  { entityId, lockedBy: holderId, lockId, queue }: Omit<EntityLock, "holder">,
): Promise<EntityLock["holder"]> {
  const history = await hub.histories.read(holderId);
  if (!history) {
    // The official runtime sends an episode's requests before it writes its rows.
    const status = (await hub.instances.get(holderId))?.runtimeStatus;
    return { status, mayHold: status === "Pending" };
  }
  const { sentinel, events, rows } = history;
  const { status, isLive, entities } = Progress.of(events);
  if (isHeld(sentinel) || (!sentinel.complete && isLive)) return { mayHold: true };
  if (!isLive) return { status, mayHold: false, since: sentinel.writtenAt };
  // An official entity grants the request of a replaced execution too. The present one's then waits behind that lock.
  const waiting = new Set(queue.map(requestKey));
  const asked = [...entities.locks.values()].some(
    (lock) =>
      (lockId ?? lock.request.id) === lock.request.id &&
      entitiesOf(lock).includes(entityId) &&
      !waiting.has(requestKey(lock.request)),
  );
  // A very large lock request of the official runtime is in a blob.
  const unread = hub.kind === "attached" && events.some((event) => isForEntity(event) && event.blobs);
  const released = events.findLastIndex(isRelease);
  return { status, mayHold: asked || unread, since: rows[Math.max(released, 0)]?.timestamp };
}

/** The entity is read first, so a holder whose history lacks the lock has given it up. */
export async function readLock(hub: TaskHub, entityId: string): Promise<EntityLock | undefined> {
  const found = await readEntity(hub, entityId);
  const { lockedBy, queue = [] } = found?.state ?? {};
  if (!found || lockedBy === undefined) return undefined;
  const { events, sentinel } = found.history;
  const lockId = storedEntityOf(entityId, events, hub.runtime.now()).notes.lock?.id;
  const lock = { entityId, lockedBy, lockId, queue, writtenAt: sentinel.writtenAt };
  return { ...lock, holder: await holderOf(hub, lock) };
}

/** The locks of other instances on the entities that this one waits for. */
export async function readAwaitedLocks(
  hub: TaskHub,
  instanceId: string,
  progress: Progress,
): Promise<EntityLock[]> {
  const awaited = progress.isLive ? [...progress.entities.awaited.values()] : [];
  const ids = new Set(awaited.flatMap(entitiesOf));
  const locks = await forAll([...ids].slice(0, mostEntities), (entityId) => readLock(hub, entityId), 8);
  return locks.flatMap((lock) =>
    lock && !(lock.lockedBy === instanceId && lock.holder.mayHold) ? lock : [],
  );
}
