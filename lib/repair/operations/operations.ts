import type { Page } from "../../api/replies/common.js";
import type { ImportPlan } from "../../api/replies/exports.js";
import type { Operation } from "../../api/replies/operations.js";
import type { RewindPlan } from "../../api/replies/rewinds.js";
import type { RewindRequest, UndoRequest } from "../../api/rewind-options.js";
import { forAll } from "../../util/concurrency.js";
import { conflict, invalid } from "../../util/errors.js";
import type { Registry } from "../../engine/registry.js";
import type { TaskHub } from "../../hub/hub.js";
import { ownNames } from "../../hub/names.js";
import type { Queue } from "../../storage/ports.js";
import type { FamilyChange } from "../planning/change.js";
import { planFamilyRewind } from "../rewind/plan-rewind.js";
import {
  checkReason,
  movedOn,
  notUndoable,
  refuseIfForceNeeded,
  replacedSince,
  requireWritable,
  unknownOperation,
} from "../refusals.js";
import type { Family } from "../transfer/document.js";
import { planImport } from "../transfer/plan-import.js";
import { restoresOf } from "../undo/histories-to-restore.js";
import { planRepairUndo, planStatusUndo, type JournalledRepair } from "../undo/plan-repair-undo.js";
import { planRestores } from "../undo/plan-undo.js";
import { stopIdOf } from "./stages.js";
import { Admission, type Submission } from "./admission.js";
import { Journal, type OperationWork } from "./journal.js";
import type { OperationQuery, Origin, PastChange, RepairRequest, RepairStep } from "./operation.js";
import { operationIdPattern, Records, type OperationRecord } from "./records.js";
import { JournalCleanup } from "./journal-cleanup.js";
import { Runner } from "./runner.js";

const maintenanceMilliseconds = 20_000;
const dayMilliseconds = 86_400_000;

export interface OperationsOptions {
  /** Our own hub, beside which the journal lies. */
  readonly hub: TaskHub;
  /** By alias. It throws for a hub that is no longer configured. */
  readonly hubOf: (alias: string) => TaskHub;
  readonly registry: Registry;
  readonly journalDays: number;
}

/** Rewinds, undos, repairs and imports: each journalled first, holding its instances, and finished after any crash. */
export class Operations {
  private readonly records: Records;
  private readonly journal: Journal;
  private readonly queue: Queue;
  private readonly runner: Runner;
  private readonly cleanup: JournalCleanup;
  private readonly admission: Admission;

  constructor(private readonly options: OperationsOptions) {
    const { storage, name, runtime } = options.hub;
    const { tables, containers, queues } = ownNames(name);
    const records = (this.records = new Records(storage.table(tables.operations)));
    const journal = (this.journal = new Journal(storage.container(containers.journal)));
    const queue = (this.queue = storage.queue(queues.operations));
    this.runner = new Runner({ runtime, records, journal, queue, hubOf: options.hubOf });
    this.cleanup = new JournalCleanup(records, journal);
    this.admission = new Admission(records, this.runner, this.cleanup);
  }

  async prepare(): Promise<void> {
    await Promise.all([this.records.table.create(), this.journal.container.create(), this.queue.create()]);
  }

  /** What `rewind` would do, with the same refusals. It writes nothing. */
  async planRewind(hub: TaskHub, instanceId: string, request: RewindRequest): Promise<RewindPlan> {
    checkReason(request.reason);
    return (await planFamilyRewind(hub, this.options.registry, instanceId, request)).plan;
  }

  /** Normally the operation has succeeded by the time it comes back. If it is still running, it ends by itself. */
  rewind(hub: TaskHub, instanceId: string, request: RewindRequest, origin: Origin = {}): Promise<Operation> {
    const plan = (): Promise<OperationWork> =>
      planFamilyRewind(hub, this.options.registry, instanceId, request);
    return this.submit({ hub, kind: "rewind", instanceId, reason: request.reason, request, origin, plan });
  }

  /** The hub that an undo would change. Unlike `get`, it gives a conflict if the instance was purged. */
  async hubToUndo(operationId: string): Promise<TaskHub> {
    return this.options.hubOf((await this.undoable(operationId)).taskHub);
  }

  /** Where `undo` would refuse for want of `force`, this gives the plan with a warning. It writes nothing. */
  async planUndo(operationId: string, request: UndoRequest): Promise<RewindPlan> {
    return (await this.planUndoOf(await this.undoable(operationId), request)).plan;
  }

  async undo(operationId: string, request: UndoRequest, origin: Origin = {}): Promise<Operation> {
    const record = await this.undoable(operationId);
    const plan = async (): Promise<OperationWork> => {
      const change = await this.planUndoOf(record, request);
      const [first] = change.plan.instances;
      if (first && (request.expectedVersion ?? first.version) !== first.version)
        throw movedOn(first.instanceId);
      refuseIfForceNeeded(change.plan);
      return { ...change, restores: record.journal };
    };
    const { id: undoes, instanceId, taskHub } = record;
    const reason = request.reason ?? `Undo of operation ${undoes}`;
    const hub = this.options.hubOf(taskHub);
    return this.submit({ hub, kind: "undo", instanceId, reason, undoes, request, origin, plan });
  }

  /** What `import` would do, with the same refusals. It writes nothing. */
  async planImport(family: Family): Promise<ImportPlan> {
    return (await planImport(this.options.hub, this.options.registry, family)).plan;
  }

  /** Into our own hub: all of the family, or none of it. */
  import(family: Family, given?: string, origin: Origin = {}): Promise<Operation> {
    const { hub, registry } = this.options;
    const { instanceId, checksum, source } = family;
    const plan = async (): Promise<OperationWork> => ({
      ...(await planImport(hub, registry, family)),
      switches: [],
      stops: [],
    });
    const reason = given ?? `Import from hub ${source.taskHub}`;
    return this.submit({ hub, kind: "import", instanceId, reason, request: { checksum }, origin, plan });
  }

  onRepair(step: RepairStep): void {
    this.runner.repair = step;
  }

  repair(hub: TaskHub, instanceId: string, request: RepairRequest, origin: Origin = {}): Promise<Operation> {
    const { reason, ...planned } = request;
    const plan = (): Promise<OperationWork> =>
      Promise.resolve({ ...planned, switches: [], ties: [], stops: [] });
    // A repeat of a repair finds less to do, so its plan is no part of what makes it the same request.
    return this.submit({ hub, kind: "repair", instanceId, reason, request: { reason }, origin, plan });
  }

  async find(id: string): Promise<Operation | undefined> {
    const record = operationIdPattern.test(id) ? await this.records.get(id) : undefined;
    return record && !record.forgotten ? this.view(record) : undefined;
  }

  async get(id: string): Promise<Operation> {
    const operation = await this.find(id);
    if (!operation) throw unknownOperation(id, this.options.journalDays);
    return operation;
  }

  /** Newest first. */
  async list(hub: TaskHub, query: OperationQuery = {}): Promise<Page<"operations", Operation>> {
    const { records, continuationToken } = await this.records.page(hub.alias, query);
    const shown = records.filter(({ forgotten }) => !forgotten);
    return { operations: await forAll(shown, (record) => this.view(record)), continuationToken };
  }

  /** What the latest `top` operations on an instance did to its history, newest first. */
  async changesTo(hub: TaskHub, instanceId: string, top: number): Promise<PastChange[]> {
    const { records } = await this.records.page(hub.alias, { instanceId, top });
    const done = records.filter(({ forgotten, stage }) => !forgotten && stage === "switching");
    const changes = await forAll(done, async (record) => {
      const change = await this.journal.switchOf(record.journal, instanceId);
      return change ? [{ operation: await this.view(record), change }] : [];
    });
    return changes.flat();
  }

  /** For the trigger of the operations queue. */
  handle(body: unknown): Promise<void> {
    return this.runner.handle(body);
  }

  /** Each minute: resumes operations whose message was lost, and removes those that have expired. */
  async maintain(): Promise<void> {
    const { hub, journalDays } = this.options;
    const began = hub.runtime.now().getTime();
    const running = await this.records.running();
    await this.runner.resumeStalled(running);
    const overdue = (): boolean => hub.runtime.now().getTime() > began + maintenanceMilliseconds;
    await this.cleanup.expire(new Date(began - journalDays * dayMilliseconds), running, overdue);
  }

  /** Whether a running operation has locked the instance. */
  async holds(hub: TaskHub, instanceId: string): Promise<boolean> {
    return (await this.records.latest(hub.alias, instanceId))?.state === "running";
  }

  /** For a purge, before it deletes anything. It refuses while a rewind or an undo holds the instance. */
  forget(hub: TaskHub, instanceId: string, dryRun = false): Promise<void> {
    return this.cleanup.forget(hub.alias, instanceId, dryRun);
  }

  private async submit(submission: Submission): Promise<Operation> {
    const { hub, reason, origin } = submission;
    requireWritable(hub);
    checkReason(reason);
    if (origin.id !== undefined && !operationIdPattern.test(origin.id)) {
      const message = 'An operation\'s id has 1 to 100 letters, digits, "-" or "_".';
      throw invalid("invalid-operation-id", message, "Choose another id.");
    }
    return this.view(await this.admission.submit(submission));
  }

  private async undoable(id: string): Promise<OperationRecord> {
    const record = operationIdPattern.test(id) ? await this.records.get(id) : undefined;
    if (!record) throw unknownOperation(id, this.options.journalDays);
    if (record.forgotten) throw replacedSince(record.instanceId);
    if (record.kind === "import") {
      const message = `Operation ${id} is an import, which replaced nothing that could be put back.`;
      throw conflict(
        "not-undoable",
        message,
        `To remove what it brought, purge "${record.instanceId}" recursively.`,
      );
    }
    if (record.state === "running") throw notUndoable(id, "is still running");
    if (record.stage !== "switching") throw notUndoable(id, "failed before it changed anything");
    return record;
  }

  private async planUndoOf(record: OperationRecord, request: UndoRequest): Promise<FamilyChange> {
    const { instanceId, taskHub, journal } = record;
    const work = await this.journal.read(journal);
    if (!work) throw notUndoable(record.id, "changed an instance that has since been purged");
    const hub = this.options.hubOf(taskHub);
    if (record.kind === "repair") return planRepairUndo(hub, record, work.data as JournalledRepair, request);
    if (work.status) return planStatusUndo(hub, record, work.status, request);
    const copies = await this.journal.withRows(journal, work.copies ?? []);
    const restores = await restoresOf(hub, { ...work, copies, stopId: stopIdOf(record) });
    return planRestores(hub, instanceId, restores, request);
  }

  private async view(record: OperationRecord): Promise<Operation> {
    const { id, kind, taskHub, instanceId, state, reason, caller, scanId, undoes, error } = record;
    const { createdTime, completedTime, journal } = record;
    const plan = (await this.journal.outline(journal))?.plan;
    const result =
      kind === "repair" && state === "succeeded" ? await this.journal.result(journal) : undefined;
    const origin = { reason, caller, scanId, undoes };
    return {
      id,
      kind,
      taskHub,
      instanceId,
      state,
      ...origin,
      createdTime,
      completedTime,
      plan,
      result,
      error,
    };
  }
}
