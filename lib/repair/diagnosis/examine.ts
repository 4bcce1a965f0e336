import { hasEnded } from "../../history/events.js";
import { agrees, awaitsStart } from "../../history/projection.js";
import type { InstanceState } from "../../history/projection.js";
import type { History } from "../../hub/tables/histories.js";
import type { InstanceRow } from "../../hub/tables/instances.js";
import { purgeHold } from "../../hub/tables/sentinel.js";
import { awaitedTasks, isChild, settled } from "./evidence.js";
import type { Evidence } from "./evidence.js";
import { andMore, mostListed } from "./findings.js";
import type { Fault } from "./findings.js";
import { held, leftovers, purgeCutShort } from "./leftovers.js";
import { lostStart, lostWork } from "./lost-work.js";
import { waitsForNothing } from "./waits-for-nothing.js";

/** Everything that is wrong with one instance, before the state of the hub's queues is weighed. */
export function examine(evidence: Evidence): Fault[] {
  const { row, history, projected, progress, missingBlobs } = evidence;
  const heldBy = history?.sentinel.checkpoint?.heldBy;
  if (history && heldBy !== undefined) {
    if (!settled(evidence, history.sentinel.writtenAt)) return [];
    return [heldBy === purgeHold ? purgeCutShort(evidence, history) : held(evidence, history, heldBy)];
  }
  if (row && awaitsStart(row, projected)) return lostStart(evidence, row);
  if (!history || !projected) return leftovers(evidence);

  const status = statusFaults(evidence, history, projected);
  // A history that cannot be loaded explains every result that it lacks.
  if (missingBlobs.length > 0) return [...status, missingBlob(evidence)];
  if (!progress.isLive) return status;
  const unfinished = unfinishedStep(evidence, history);
  if (unfinished === undefined)
    return [...status, ...waitsForNothing(evidence, history), ...lostWork(evidence)];
  return settled(evidence, history.sentinel.writtenAt)
    ? [...status, halfWritten(evidence, history, unfinished), ...lostWork(evidence)]
    : status;
}

function statusFaults(evidence: Evidence, history: History, projected: InstanceState): Fault[] {
  const { row, progress } = evidence;
  const { complete, writtenAt } = history.sentinel;
  // The rest of a checkpoint may change the status, unless the ending is already there.
  if (!complete && progress.isLive) return [];
  const cutoff = complete && (row || evidence.hubKind === "own") ? evidence.statusCutoff : evidence.cutoff;
  if (!settled({ cutoff }, writtenAt, row?.writtenAt)) return [];
  if (!row) return [missingStatus(evidence, history, projected)];
  // A start that was terminated before it ran leaves an older history under its id.
  const neverRan =
    row.runtimeStatus === "Terminated" && awaitsStart({ ...row, runtimeStatus: "Pending" }, projected);
  return neverRan || agrees(row, projected) ? [] : [staleStatus(row, history, projected)];
}

function staleStatus(row: InstanceRow, history: History, projected: InstanceState): Fault {
  const difference =
    row.runtimeStatus !== projected.runtimeStatus
      ? `says ${row.runtimeStatus}, and History says ${projected.runtimeStatus}`
      : row.executionId !== projected.executionId
        ? "describes another execution than History does"
        : "differs from History in its name, output, custom status or completion time";
  const side = ({ runtimeStatus, executionId }: InstanceState, writtenAt: string): object => ({
    runtimeStatus,
    executionId,
    writtenAt,
  });
  return {
    finding: {
      kind: "stale-status",
      instanceId: row.instanceId,
      certainty: "certain",
      message: `The Instances row ${difference}.`,
      evidence: { instances: side(row, row.writtenAt), history: side(projected, history.sentinel.writtenAt) },
      remedy: "Repair it, or force a replay: either writes the row from History, and no activity runs.",
    },
    treatment: { action: "rewrite-status" },
  };
}

function missingStatus({ instanceId, hubKind }: Evidence, history: History, projected: InstanceState): Fault {
  const message = `History says ${projected.runtimeStatus}, and there is no Instances row.`;
  const { runtimeStatus, executionId } = projected;
  const evidence = { runtimeStatus, executionId, rows: history.events.length };
  // Our purge marks the history first. The official one leaves no mark, and is the likelier cause.
  if (hubKind === "attached" && hasEnded(runtimeStatus)) {
    const remedy =
      "If it was being purged, repair orphan-history, which deletes it. To keep it, force a replay, which writes the row.";
    return {
      finding: { kind: "orphan-history", instanceId, certainty: "suspected", message, evidence, remedy },
      treatment: { action: "finish-purge" },
    };
  }
  const certainty = hubKind === "own" ? "certain" : "suspected";
  const remedy = "Repair it, or force a replay: either writes the row from History.";
  return {
    finding: { kind: "missing-status", instanceId, certainty, message, evidence, remedy },
    treatment: { action: "rewrite-status" },
  };
}

function missingBlob({ instanceId, missingBlobs }: Evidence): Fault {
  const [first] = missingBlobs;
  const { index = 0, type = "", blob = "" } = first ?? {};
  const otherwise =
    type === "ExecutionStarted"
      ? "purge the instance and start it again with its input"
      : `rewind to {"index": ${index}}, with force if it has not ended`;
  return {
    finding: {
      kind: "missing-blob",
      instanceId,
      certainty: "certain",
      message: `History row ${index} (${type}) needs the blob "${blob}", which is missing${andMore(missingBlobs)}.`,
      evidence: { index, blob, count: missingBlobs.length, rows: missingBlobs.slice(0, mostListed) },
      remedy: `Restore the blob, or ${otherwise}.`,
    },
  };
}

function unfinishedStep({ hubKind, progress, replay }: Evidence, history: History): string | undefined {
  if (!history.sentinel.complete) return "A checkpoint stopped between two of its batches";
  if (hubKind === "attached") {
    // The official rewind leaves a parent for its child's result to wake.
    if (awaitedTasks(progress).some(isChild)) return undefined;
    const episode = history.events.findLastIndex((event) => event.type === "OrchestratorStarted");
    // The official rewind blanks the ending and keeps its id. Waking the instance adds an episode.
    const rewound = history.rows
      .slice(episode)
      .some(({ cells }) => cells.EventType === "GenericEvent" && Number(cells.EventId) >= 0);
    return rewound ? "The official rewind edited this history, and no worker has run it since" : undefined;
  }
  if (!progress.lastEpisode.closed || history.sentinel.checkpoint?.backlog !== undefined) {
    return "A step stopped between two of its commits";
  }
  return replay?.owesWork && !progress.suspension
    ? "The orchestrator's next step was never recorded"
    : undefined;
}

function halfWritten({ instanceId }: Evidence, { sentinel, events }: History, what: string): Fault {
  return {
    finding: {
      kind: "half-written",
      instanceId,
      certainty: "certain",
      message: `${what}; nothing has been written after ${sentinel.writtenAt}.`,
      evidence: { executionId: sentinel.executionId, rows: events.length, writtenAt: sentinel.writtenAt },
      remedy: "Repair it: a wake-up makes the orchestrator carry on from the rows that were written.",
    },
    treatment: { action: "wake" },
    mayWaitIn: { controlQueuesOf: [instanceId] },
  };
}
