/** Findings about an Instances row that does not match History. */
import { hasEnded } from "../../../history/events.js";
import { agrees, awaitsStart, type InstanceState } from "../../../history/projection.js";
import type { History } from "../../../hub/tables/histories.js";
import type { InstanceRow } from "../../../hub/tables/instances.js";
import { isPastGrace, type Evidence } from "../evidence/evidence.js";
import { fault, type Fault } from "./finding.js";

export function statusFaults(evidence: Evidence, history: History, projected: InstanceState): Fault[] {
  const { row, progress } = evidence;
  const { complete, writtenAt } = history.sentinel;
  // The rest of a checkpoint may change the status, unless the ending is already there.
  if (!complete && progress.isLive) return [];
  const cutoff = complete && (row || evidence.hubKind === "own") ? evidence.statusCutoff : evidence.cutoff;
  if (!isPastGrace({ cutoff }, writtenAt, row?.writtenAt)) return [];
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
  return fault({
    kind: "stale-status",
    instanceId: row.instanceId,
    certainty: "certain",
    message: `The Instances row ${difference}.`,
    evidence: { instances: side(row, row.writtenAt), history: side(projected, history.sentinel.writtenAt) },
    remedy: "Repair it, or force a replay: either writes the row from History, and no activity runs.",
    fix: { action: "rewrite-status" },
  });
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
      fix: { action: "finish-purge" },
    };
  }
  const certainty = hubKind === "own" ? "certain" : "suspected";
  const remedy = "Repair it, or force a replay: either writes the row from History.";
  return {
    finding: { kind: "missing-status", instanceId, certainty, message, evidence, remedy },
    fix: { action: "rewrite-status" },
  };
}
