import { deletingKinds, type FindingKind } from "../../../api/finding-kinds.js";
import type { Fix, PlannedRepair, RepairPlan } from "../../../api/replies/diagnosis.js";
import type { ExplainedFault } from "../findings/finding.js";

export interface RepairRule {
  /** By default, every kind whose repair deletes nothing. */
  readonly kinds?: readonly FindingKind[];
  /** No person started it, so what is only suspected is left alone. */
  readonly certainOnly?: boolean;
}

export function reasonToSkip(
  { finding, fix, explainedBy }: ExplainedFault,
  rule: RepairRule,
): string | undefined {
  const { kind, certainty, remedy } = finding;
  if (explainedBy[0]) return explainedBy[0].message;
  if (!fix) return `It has no automatic repair. ${remedy}`;
  if (rule.kinds && !rule.kinds.includes(kind)) return "Its kind was not asked for.";
  if (!rule.kinds && deletingKinds.includes(kind))
    return "Its repair deletes data, so its kind must be named.";
  return rule.certainOnly && certainty !== "certain"
    ? "It is only suspected, so a person must ask."
    : undefined;
}

export function planRepair(
  instanceId: string,
  faults: readonly ExplainedFault[],
  rule: RepairRule,
): RepairPlan {
  const repairs: PlannedRepair[] = [];
  const skipped: RepairPlan["skipped"][number][] = [];
  for (const fault of faults) {
    const { kind, certainty, message } = fault.finding;
    const reason = reasonToSkip(fault, rule);
    if (reason !== undefined) skipped.push({ kind, reason });
    else if (fault.fix) repairs.push({ kind, certainty, message, ...fault.fix });
  }
  return { instanceId, repairs, skipped };
}

function common<T>(these: readonly T[], those: readonly T[]): T[] {
  const wanted = new Set(those);
  return these.filter((item) => wanted.has(item));
}

/** The part of a journalled repair that a second diagnosis still calls for. */
export function stillNeeded(planned: PlannedRepair, now: RepairPlan): PlannedRepair | undefined {
  const entityOf = (repair: PlannedRepair): string =>
    repair.action === "release-lock" ? repair.entityId : "";
  const current = now.repairs.find(
    (each) =>
      each.kind === planned.kind && each.action === planned.action && entityOf(each) === entityOf(planned),
  );
  if (current && "taskIds" in current && "taskIds" in planned) {
    const taskIds = common(planned.taskIds, current.taskIds);
    return taskIds.length > 0 ? { ...current, taskIds } : undefined;
  }
  if (current && "blobs" in current && "blobs" in planned) {
    const blobs = common(planned.blobs, current.blobs);
    return blobs.length > 0 ? { ...current, blobs } : undefined;
  }
  return current;
}

/** Blanking rows changes the sentinel that the evidence holds, so it is done once, and last. */
export function inOrder(fixes: readonly Fix[]): Fix[] {
  const taskIds = fixes.flatMap((fix) => (fix.action === "reschedule" ? fix.taskIds : []));
  if (taskIds.length === 0) return [...fixes];
  const others = fixes.filter(({ action }) => action !== "reschedule" && action !== "wake");
  return [...others, { action: "reschedule", taskIds }];
}
