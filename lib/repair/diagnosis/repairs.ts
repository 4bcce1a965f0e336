import type { Diagnosis, RepairPlan } from "../../api/replies/diagnosis.js";
import type { Operation } from "../../api/replies/operations.js";
import { unknownInstance } from "../../instances/unknown-instance.js";
import type { Registry } from "../../engine/registry.js";
import type { TaskHub } from "../../hub/hub.js";
import type { Origin } from "../operations/operation.js";
import type { Operations } from "../operations/operations.js";
import type { Evidence } from "./evidence/evidence.js";
import { examine } from "./findings/examine.js";
import type { ExplainedFault } from "./findings/finding.js";
import { readEvidence } from "./evidence/read-evidence.js";
import { explainByHub, readHubEvidence } from "./findings/hub-health.js";
import { planRepair, type RepairRule } from "./fixes/plan-repair.js";
import { repairData } from "./fixes/repair-step.js";
import { locksIn, waitingFor } from "./waiting.js";

/** Someone who asks about one instance wants to know of a wrong status now, not after the grace. */
const statusGraceMs = 2000;
const mostWaits = 1000;

export interface DiagnosisRequest {
  /** By default, RESPOOL_SWEEP_GRACE_SECONDS. */
  readonly graceSeconds?: number;
}

export interface InstanceRepairRequest extends DiagnosisRequest, Pick<RepairRule, "kinds"> {
  readonly reason?: string;
}

export interface RepairServices {
  readonly registry: Registry;
  readonly operations: Operations;
}

export interface Examination {
  readonly evidence: Evidence;
  readonly faults: readonly ExplainedFault[];
}

/** Journals the repairs that `rule` allows, and starts them. */
export function startRepair(
  operations: Operations,
  hub: TaskHub,
  { evidence, faults }: Examination,
  request: RepairRule & { readonly reason: string },
  origin: Origin,
): Promise<Operation> {
  const { reason, ...rule } = request;
  const plan = planRepair(evidence.instanceId, faults, rule);
  const data = repairData(evidence, rule, plan);
  return operations.repair(hub, evidence.instanceId, { reason, plan, data }, origin);
}

/** Says why one instance is stuck, and repairs it. */
export class Repairs {
  constructor(private readonly options: RepairServices & { readonly graceSeconds: number }) {}

  async diagnose(hub: TaskHub, instanceId: string, request: DiagnosisRequest = {}): Promise<Diagnosis> {
    const { evidence, faults } = await this.examine(hub, instanceId, request);
    const causes = faults.flatMap(({ explainedBy }) => explainedBy);
    const distinct = new Map(causes.map((cause) => [cause.message, { ...cause, instanceId }]));
    const own = faults.filter(({ explainedBy }) => explainedBy.length === 0).map(({ finding }) => finding);
    const waits = waitingFor(evidence);
    return {
      instanceId,
      findings: [...own, ...distinct.values()],
      waitingFor: waits.slice(0, mostWaits),
      moreWaits: waits.length > mostWaits ? waits.length - mostWaits : undefined,
      locks: evidence.locks.length > 0 ? locksIn(evidence) : undefined,
    };
  }

  /** The dry run of `repair`. */
  async plan(hub: TaskHub, instanceId: string, request: InstanceRepairRequest = {}): Promise<RepairPlan> {
    const { faults } = await this.examine(hub, instanceId, request);
    return planRepair(instanceId, faults, { kinds: request.kinds });
  }

  async repair(
    hub: TaskHub,
    instanceId: string,
    request: InstanceRepairRequest = {},
    origin: Origin = {},
  ): Promise<Operation> {
    const { operations } = this.options;
    const earlier = origin.id === undefined ? undefined : await operations.find(origin.id);
    // A repair that deleted the instance has left nothing to examine.
    if (earlier?.kind === "repair" && earlier.taskHub === hub.alias && earlier.instanceId === instanceId)
      return earlier;
    const { kinds, reason = "Repair" } = request;
    const examination = await this.examine(hub, instanceId, request);
    return startRepair(operations, hub, examination, { kinds, reason }, origin);
  }

  private async examine(hub: TaskHub, instanceId: string, request: DiagnosisRequest): Promise<Examination> {
    const { runtime } = hub;
    const { registry } = this.options;
    const graceMs = (request.graceSeconds ?? this.options.graceSeconds) * 1000;
    const statusWaitMs = Math.min(graceMs, statusGraceMs);
    const read = async (): Promise<Evidence> => {
      const now = runtime.now().getTime();
      const cutoffs = { cutoff: now - graceMs, statusCutoff: now - statusWaitMs };
      return readEvidence(hub, instanceId, { ...cutoffs, registry, alwaysReplay: true, withLocks: true });
    };

    let evidence = await read();
    // A status that is too new to judge may only be trailing History, so it is read again after its grace period.
    if (examine({ ...evidence, statusCutoff: Infinity }).length > examine(evidence).length) {
      await runtime.sleep(statusWaitMs);
      evidence = await read();
    }
    const { row, history, brokenHistory, strayBlobs, cutoff } = evidence;
    if (!row && !history && !brokenHistory && strayBlobs.length === 0) throw unknownInstance(hub, instanceId);
    return { evidence, faults: await explainByHub(examine(evidence), () => readHubEvidence(hub, cutoff)) };
  }
}
