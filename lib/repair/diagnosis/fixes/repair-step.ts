import type { PlannedRepair, RepairPlan } from "../../../api/replies/diagnosis.js";
import { checkFormat } from "../../../util/format-version.js";
import type { RemoveJournals } from "../../../instances/purge/hold.js";
import type { Registry } from "../../../engine/registry.js";
import type { RepairStep } from "../../operations/operation.js";
import type { JournalledRepair } from "../../undo/plan-repair-undo.js";
import type { Cutoffs, Evidence } from "../evidence/evidence.js";
import { examine } from "../findings/examine.js";
import { readEvidence } from "../evidence/read-evidence.js";
import { explainByHub, readHubEvidence } from "../findings/hub-health.js";
import { inOrder, planRepair, stillNeeded, type RepairRule } from "./plan-repair.js";
import { applyFix, openTasksOf, wake } from "./apply-fix.js";

const format = 1;

/** What the journal holds before a repair writes anything. */
interface RepairData extends Cutoffs, JournalledRepair {
  readonly format: number;
  readonly rule: RepairRule;
  readonly repairs: readonly PlannedRepair[];
}

export interface RepairResult {
  /** `not-needed`: the second diagnosis, just before the write, no longer found the fault. */
  readonly repairs: readonly (Pick<PlannedRepair, "kind"> & {
    readonly outcome: "repaired" | "not-needed";
  })[];
}

export function repairData(evidence: Evidence, rule: RepairRule, { repairs }: RepairPlan): RepairData {
  const { cutoff, statusCutoff, history, row } = evidence;
  const blanked = repairs.flatMap((repair) => (repair.action === "reschedule" ? repair.taskIds : []));
  return {
    ...{ format, cutoff, statusCutoff, rule, repairs },
    executionId: history?.sentinel.executionId,
    originalStatus: repairs.some(({ action }) => action === "rewrite-status") ? row : undefined,
    originalRows: openTasksOf(evidence, blanked).map(({ index }) => ({ index, row: history?.rows[index] })),
  };
}

/**
 * Carries out a journalled repair. It diagnoses again, by the cutoffs of the plan, so whatever was written
 * since counts as work in flight. A lost race throws, and the operation then runs this again.
 */
export function repairStep(registry: Registry, removeJournals: RemoveJournals): RepairStep {
  return async (hub, instanceId, journalled): Promise<RepairResult> => {
    const data = journalled as RepairData;
    checkFormat("This repair", data.format, format);
    const { cutoff, statusCutoff } = data;
    const alwaysReplay = data.repairs.some(({ action }) => action === "wake");
    const withLocks = data.repairs.some(({ action }) => action === "release-lock");
    const options = { registry, cutoff, statusCutoff, alwaysReplay, withLocks };
    const evidence = await readEvidence(hub, instanceId, options);
    const { history, progress } = evidence;
    const sameExecution = history?.sentinel.executionId === data.executionId;
    const faults = await explainByHub(examine(evidence), () => readHubEvidence(hub, cutoff));
    const now = planRepair(instanceId, faults, data.rule);
    const due = data.repairs.map((planned) => stillNeeded(planned, now));

    // An earlier try may have blanked the rows and died before it could wake the instance.
    const blanked =
      sameExecution && data.originalRows.some(({ index }) => history?.events[index]?.type === "GenericEvent");
    if (blanked && progress.isLive) await wake(hub, evidence);
    for (const fix of inOrder(due.filter((repair) => repair !== undefined))) {
      await applyFix(hub, evidence, fix, removeJournals);
    }
    return {
      repairs: data.repairs.map(({ kind, action }, n) => ({
        kind,
        outcome: due[n] || (blanked && action === "reschedule") ? "repaired" : "not-needed",
      })),
    };
  };
}
