import { isEntityId } from "../../../history/events.js";
import { awaitsStart } from "../../../history/projection.js";
import { purgeHold } from "../../../hub/tables/sentinel.js";
import { isPastGrace, waitsForVersion, type Evidence } from "../evidence/evidence.js";
import type { Fault } from "./finding.js";
import { beingRewritten, orphanFaults, purgeCutShort } from "./orphans.js";
import { orphanLocks } from "./orphan-lock.js";
import { lostStart, lostWork } from "./lost-work.js";
import { waitsForNothing } from "./waits-for-nothing.js";
import { halfWritten, unfinishedStep } from "./half-written.js";
import { missingBlob } from "./missing-blob.js";
import { statusFaults } from "./wrong-status.js";

/** Runs every check on one instance, so a new check is added here. The hub's queues may yet explain a fault. */
export function examine(evidence: Evidence): Fault[] {
  const { row, history, projected, progress, missingBlobs } = evidence;
  if (isEntityId(evidence.instanceId)) return orphanLocks(evidence);
  const heldBy = history?.sentinel.checkpoint?.heldBy;
  if (history && heldBy !== undefined) {
    if (!isPastGrace(evidence, history.sentinel.writtenAt)) return [];
    return [
      heldBy === purgeHold ? purgeCutShort(evidence, history) : beingRewritten(evidence, history, heldBy),
    ];
  }
  if (row && awaitsStart(row, projected))
    return waitsForVersion(evidence, row) ? [] : lostStart(evidence, row);
  if (!history || !projected) return orphanFaults(evidence);

  const status = statusFaults(evidence, history, projected);
  // A history that cannot be loaded explains every result that it lacks.
  if (missingBlobs.length > 0) return [...status, missingBlob(evidence)];
  if (!progress.isLive || waitsForVersion(evidence, progress.start)) return status;
  const unfinished = unfinishedStep(evidence, history);
  if (unfinished === undefined)
    return [
      ...status,
      ...waitsForNothing(evidence, history),
      ...lostWork(evidence),
      ...orphanLocks(evidence),
    ];
  return isPastGrace(evidence, history.sentinel.writtenAt)
    ? [...status, halfWritten(evidence, history, unfinished), ...lostWork(evidence)]
    : status;
}
