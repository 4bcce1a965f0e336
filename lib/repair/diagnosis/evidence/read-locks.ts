import { forAll } from "../../../util/concurrency.js";
import { storedEntityOf } from "../../../engine/entities/stored-entity.js";
import { entityIdOf } from "../../../history/entities/address.js";
import { isForEntity } from "../../../history/entities/messages.js";
import { Progress } from "../../../history/progress.js";
import type { TaskHub } from "../../../hub/hub.js";
import { isHeld } from "../../../hub/tables/sentinel.js";
import { readEntity } from "../../../instances/entities/read.js";
import { isRelease } from "../../planning/entities.js";
import type { EntityLock } from "./evidence.js";

const mostEntities = 100;

async function holderOf(
  hub: TaskHub,
  entityId: string,
  holderId: string,
  lockId: string | undefined,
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
  const asked = [...entities.locks.values()].some(
    ({ request }) =>
      (lockId ?? request.id) === request.id && request.lockset?.some((each) => entityIdOf(each) === entityId),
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
  const holder = await holderOf(hub, entityId, lockedBy, lockId);
  return { entityId, lockedBy, lockId, queue, writtenAt: sentinel.writtenAt, holder };
}

/** The locks of other instances on the entities that this one waits for. */
export async function readAwaitedLocks(
  hub: TaskHub,
  instanceId: string,
  progress: Progress,
): Promise<EntityLock[]> {
  const awaited = progress.isLive ? [...progress.entities.awaited.values()] : [];
  const ids = new Set(
    awaited.flatMap(({ event, request }) => request?.lockset?.map(entityIdOf) ?? event.instanceId),
  );
  const locks = await forAll([...ids].slice(0, mostEntities), (entityId) => readLock(hub, entityId), 8);
  return locks.flatMap((lock) =>
    lock && !(lock.lockedBy === instanceId && lock.holder.mayHold) ? lock : [],
  );
}
