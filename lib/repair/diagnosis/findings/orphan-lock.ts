import { hasEnded } from "../../../history/events.js";
import { isPastGrace, type EntityLock, type Evidence } from "../evidence/evidence.js";
import { fault, type Fault } from "./finding.js";

function orphanLock(evidence: Evidence, lock: EntityLock): Fault[] {
  const { entityId, lockedBy, lockId, queue, writtenAt, holder } = lock;
  const { status, mayHold, since } = holder;
  if (mayHold || !isPastGrace(evidence, since)) return [];
  const ended = status !== undefined && hasEnded(status);
  const fate =
    status === undefined ? "no longer exists" : ended ? `is ${status}` : "no longer holds that lock";
  // An official worker can be granted a lock before it has written the row that asks for it.
  const settled = ended || (status === undefined && isPastGrace(evidence, writtenAt));
  return [
    fault({
      kind: "orphan-lock",
      instanceId: entityId,
      certainty: settled || lockId !== undefined ? "certain" : "suspected",
      message: `The entity "${entityId}" is locked by "${lockedBy}", which ${fate}. Requests that wait: ${queue.length}.`,
      evidence: { lockedBy, holderStatus: status, since, waiting: queue.length },
      remedy:
        "Repair it: the lock is released, and the waiting requests run. What its holder did to the entity stays.",
      fix: { action: "release-lock", entityId },
      mayWaitIn: { controlQueuesOf: [entityId] },
    }),
  ];
}

/** Entities that are locked by an instance which will never release them. */
export function orphanLocks(evidence: Evidence): Fault[] {
  return evidence.locks.flatMap((lock) => orphanLock(evidence, lock));
}
