import type { Finding, SweepRepair, SweepResult } from "../../api/replies/diagnosis.js";
import type { Operation } from "../../api/replies/operations.js";
import { RespoolError } from "../../util/errors.js";
import { derivedId } from "../../util/runtime.js";
import { selects } from "../../instances/list/filter.js";
import { isEntityId } from "../../history/events.js";
import type { TaskHub } from "../../hub/hub.js";
import type { SystemStep } from "../../scan/drivers/driver.js";
import { pollSeconds } from "../bulk/polling.js";
import { examine } from "../diagnosis/findings/examine.js";
import type { ExplainedFault } from "../diagnosis/findings/finding.js";
import type { Evidence } from "../diagnosis/evidence/evidence.js";
import { readEvidence } from "../diagnosis/evidence/read-evidence.js";
import { explainByHub, hubFindings, readHubEvidence } from "../diagnosis/findings/hub-health.js";
import type { HubEvidence } from "../diagnosis/findings/hub-health.js";
import { planRepair, reasonToSkip, type RepairRule } from "../diagnosis/fixes/plan-repair.js";
import type { RepairResult } from "../diagnosis/fixes/repair-step.js";
import { startRepair, type Examination, type RepairServices } from "../diagnosis/repairs.js";
import { MeteredHub } from "./metered-hub.js";
import { rowFieldsOf, type SweepItem, type SweepParameters } from "./scope.js";

export type SweepStep = SystemStep<SweepItem, SweepParameters>;

/** One step's work on one hub. */
export class Inspection {
  readonly hub: TaskHub;
  readonly cutoff: number;
  private readonly rule: RepairRule;
  private hubEvidence?: Promise<HubEvidence>;

  constructor(
    private readonly services: RepairServices,
    private readonly unmetered: TaskHub,
    private readonly step: SweepStep,
  ) {
    const { graceSeconds, fix, timed } = step.parameters;
    this.hub = new MeteredHub(unmetered, step);
    this.cutoff = unmetered.runtime.now().getTime() - graceSeconds * 1000;
    this.rule = { kinds: fix, certainOnly: timed };
  }

  async inspectHub(): Promise<void> {
    const findings = hubFindings(await this.readHub()).filter(({ kind }) =>
      this.step.parameters.kinds.includes(kind),
    );
    for (const finding of findings) this.emit(this.found(finding));
  }

  /** `only` keeps an instance that two passes can reach from being reported twice. */
  async inspect(instanceId: string, only: (finding: Finding) => boolean = () => true): Promise<void> {
    const { step } = this;
    const examination = await this.examine(instanceId);
    if (!examination || !(await this.passesFilter(examination.evidence))) return;
    step.count("examined");
    const wanted = examination.faults.filter(
      ({ finding }) => step.parameters.kinds.includes(finding.kind) && only(finding),
    );
    const unexplained = wanted.filter(({ explainedBy }) => explainedBy.length === 0);
    if (unexplained.length < wanted.length) step.count("waitingOnHub");

    const results = unexplained.map((fault) => ({
      ...this.found(fault.finding),
      repair: this.plannedRepair(fault),
    }));
    if (step.parameters.dryRun || !results.some(({ repair }) => repair?.outcome === "planned")) {
      for (const result of results) this.emit(result);
    } else {
      step.defer({ task: "repair", taskHub: this.hub.alias, instanceId, results });
    }
  }

  /** The step stays open until the operation has ended, and only then are the findings given out. */
  async repair(instanceId: string, results: readonly SweepResult[]): Promise<void> {
    const id = derivedId(this.step.scanId, this.hub.alias, instanceId);
    const outcome = (await this.services.operations.find(id)) ?? (await this.start(instanceId, id));
    if ("state" in outcome && outcome.state === "running") {
      this.step.again(pollSeconds(outcome, this.hub.runtime.now()));
      return;
    }
    for (const result of results) {
      if (result.repair?.outcome !== "planned") this.emit(result);
      else this.emit({ ...result, repair: "state" in outcome ? repairOf(outcome, result) : outcome });
    }
  }

  private async start(instanceId: string, id: string): Promise<Operation | SweepRepair> {
    const { step, rule, services, unmetered } = this;
    const { maxRepairs, reason, caller } = step.parameters;
    const examination = await this.examine(instanceId);
    if (!examination || planRepair(instanceId, examination.faults, rule).repairs.length === 0) {
      return { outcome: "not-needed" };
    }
    if (maxRepairs !== undefined && !(await step.claim(id, maxRepairs))) {
      return { outcome: "skipped", reason: `The sweep has reached its limit of ${maxRepairs} repairs.` };
    }
    try {
      const origin = { id, caller, scanId: step.scanId };
      return await startRepair(services.operations, unmetered, examination, { ...rule, reason }, origin);
    } catch (error) {
      if (!(error instanceof RespoolError) || error.kind !== "conflict") throw error;
      return { outcome: "skipped", reason: error.message };
    }
  }

  private async examine(instanceId: string): Promise<Examination | undefined> {
    const { cutoff, hub } = this;
    const { registry } = this.services;
    try {
      const evidence = await readEvidence(hub, instanceId, { registry, cutoff, statusCutoff: cutoff });
      return { evidence, faults: await explainByHub(examine(evidence), () => this.readHub()) };
    } catch (error) {
      // One that moves too fast to be read is not stuck, and one from a later release is not ours to judge.
      const code = error instanceof RespoolError ? error.code : undefined;
      if (code !== "history-moving" && code !== "newer-format") throw error;
      this.step.count("passedOver");
      return undefined;
    }
  }

  /** Only its id can choose an entity, or an instance with no row. */
  async passesFilter({ instanceId, row }: Pick<Evidence, "instanceId" | "row">): Promise<boolean> {
    const { filter } = this.step.parameters;
    if (row && !isEntityId(instanceId)) return selects(this.hub, filter, row);
    return rowFieldsOf(filter).length === 0 && instanceId.startsWith(filter.instanceIdPrefix ?? "");
  }

  private plannedRepair(fault: ExplainedFault): SweepRepair | undefined {
    const { fix, dryRun } = this.step.parameters;
    if (!fix.includes(fault.finding.kind)) return undefined;
    const readOnly = dryRun || this.hub.writable ? undefined : "The hub is read-only.";
    const reason = readOnly ?? reasonToSkip(fault, this.rule);
    return reason === undefined ? { outcome: "planned" } : { outcome: "skipped", reason };
  }

  private found(finding: Finding): SweepResult {
    const { kind, certainty, instanceId = "" } = finding;
    const taskHub = this.hub.alias;
    this.step.count("findings");
    this.step.count(kind);
    this.hub.runtime.telemetry.event("respool.finding", { taskHub, kind, certainty, instanceId });
    return { ...finding, taskHub };
  }

  private emit(result: SweepResult): void {
    if (result.repair?.outcome === "repaired") this.step.count("repaired");
    if (result.repair?.outcome === "failed") this.step.count("repairsFailed");
    this.step.emit(result);
  }

  private readHub(): Promise<HubEvidence> {
    return (this.hubEvidence ??= readHubEvidence(this.hub, this.cutoff));
  }
}

function repairOf({ id: operationId, error, result }: Operation, { kind }: Finding): SweepRepair {
  if (error) return { outcome: "failed", operationId, reason: error.message };
  const done = (result as RepairResult).repairs.find((repair) => repair.kind === kind);
  return { outcome: done?.outcome ?? "not-needed", operationId };
}
