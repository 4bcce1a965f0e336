/** Findings about instances that have no history that could run. None of them is ever revived. */
import { hasEnded } from "../../../history/events.js";
import type { History } from "../../../hub/tables/histories.js";
import { instanceIdOf } from "../../../hub/names.js";
import { isPastGrace, type BrokenHistory, type Evidence, type StrayBlob } from "../evidence/evidence.js";
import { andMore, fault, mostListed, type Fault } from "./finding.js";

const messageBlob = /\/message-[^/]*$/;

/** A message's blob is filed under the instance id itself, and every other under its partition key. */
export function ownerOfBlob(name: string): string | undefined {
  const folder = name.slice(0, Math.max(0, name.lastIndexOf("/")));
  if (folder === "" || !name.endsWith(".json.gz")) return undefined;
  return messageBlob.test(name) ? folder : instanceIdOf(folder);
}

export function purgeCutShort({ instanceId, row }: Evidence, { sentinel }: History): Fault {
  return fault({
    kind: "orphan-history",
    instanceId,
    // A Pending row may be that of a new start under this id.
    certainty: row?.runtimeStatus === "Pending" ? "suspected" : "certain",
    message: `A purge began at ${sentinel.writtenAt} and did not finish.`,
    evidence: { executionId: sentinel.executionId, purgeStartedAt: sentinel.writtenAt },
    remedy: "Purge it again, or repair orphan-history: either deletes the rest.",
    fix: { action: "finish-purge" },
  });
}

export function beingRewritten({ instanceId }: Evidence, { sentinel }: History, operationId: string): Fault {
  return fault({
    kind: "half-written",
    instanceId,
    certainty: "suspected",
    message: `Operation ${operationId} is rewriting this history, and last wrote at ${sentinel.writtenAt}.`,
    evidence: { operationId, writtenAt: sentinel.writtenAt },
    remedy: `An operation finishes by itself. Read operations/${operationId} to see what keeps it.`,
  });
}

export function orphanFaults(evidence: Evidence): Fault[] {
  const { instanceId, row, brokenHistory, strayBlobs } = evidence;
  // Behind a row that has ended, no work is in flight.
  const cutoff = row && hasEnded(row.runtimeStatus) ? evidence.statusCutoff : evidence.cutoff;
  if (!isPastGrace({ cutoff }, row?.writtenAt, brokenHistory?.writtenAt)) return [];
  if (!row && brokenHistory) return [orphanRows(instanceId, brokenHistory)];
  if (!row) {
    const quiet = strayBlobs.every((blob) => isPastGrace(evidence, blob.modifiedAt));
    return strayBlobs.length > 0 && quiet ? [orphanBlobs(instanceId, strayBlobs)] : [];
  }
  // An instance that was terminated before it started has a row and nothing else.
  if (!brokenHistory && row.runtimeStatus === "Terminated") return [];
  const problem = brokenHistory?.problem ?? "There is no history.";
  return [
    fault({
      kind: "half-written",
      instanceId,
      certainty: "certain",
      message: `The Instances row says ${row.runtimeStatus}. ${problem}`,
      evidence: { runtimeStatus: row.runtimeStatus, executionId: row.executionId, fault: problem },
      remedy: "A purge may have been cut short: purge it again. Otherwise restore the rows from a backup.",
    }),
  ];
}

function orphanRows(instanceId: string, { problem, sentinelEtag, writtenAt }: BrokenHistory): Fault {
  return fault({
    kind: "orphan-history",
    instanceId,
    certainty: sentinelEtag === undefined ? "certain" : "suspected",
    message: `There are History rows and no Instances row. ${problem}`,
    evidence: { fault: problem, writtenAt },
    remedy: "Repair orphan-history, which deletes the rows and their blobs.",
    fix: { action: "finish-purge" },
  });
}

function orphanBlobs(instanceId: string, strays: readonly StrayBlob[]): Fault {
  const blobs = strays.map((blob) => blob.name);
  // A child has no rows until its start is handled, and a large start waits in a blob.
  const mayBeQueued = blobs.some((blob) => messageBlob.test(blob));
  return fault({
    kind: "orphan-blobs",
    instanceId,
    certainty: mayBeQueued || strays.some((blob) => blob.recent) ? "suspected" : "certain",
    message: `The blob "${blobs[0] ?? ""}"${andMore(blobs)} belongs to an instance that has no rows.`,
    evidence: { count: blobs.length, blobs: blobs.slice(0, mostListed) },
    remedy: "Repair orphan-blobs, which deletes them.",
    fix: { action: "delete-blobs", blobs },
    // Azure drops a folder's final dots, so the folder does not tell the id that picked the queue.
    mayWaitIn: mayBeQueued ? { controlQueuesOf: "any" } : undefined,
  });
}
