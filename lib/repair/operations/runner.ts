import { z } from "zod";
import { forAll } from "../../util/concurrency.js";
import { isTransient, messageOf } from "../../util/errors.js";
import { checkFormat } from "../../util/format-version.js";
import type { Runtime } from "../../util/runtime.js";
import { publishStatus } from "../../instances/status/publish.js";
import { wakeUp } from "../../hub/queues/outgoing-messages.js";
import type { TaskHub } from "../../hub/hub.js";
import type { Queue } from "../../storage/ports.js";
import type { ChildLink } from "../planning/change.js";
import { errorOf, Stages, stopIdOf } from "./stages.js";
import type { Journal, OperationWork } from "./journal.js";
import type { RepairStep } from "./operation.js";
import { operationIdPattern, operationsFormat } from "./records.js";
import type { OperationRecord, RecordChanges, RecordFields, Records } from "./records.js";
import { traceOperation } from "./operation-span.js";
import { ChildStopper } from "./stop-children.js";

/** The request that began an operation normally ends it in this time. */
const takeOverSeconds = 3;
/** Past the official runtime's visibility timeout, after which no fenced worker is still writing. */
const checkSeconds = 360;
/** After these, the operation is left to `resumeStalled`, so being held up poisons no message. */
const quickTries = 4;
const stalledMilliseconds = 60_000;

const checkSchema = z.object({
  taskHub: z.string(),
  instanceId: z.string(),
  executionId: z.string(),
  live: z.boolean(),
});
const recheckSchema = z.object({
  taskHub: z.string(),
  stopId: z.string(),
  child: z.object({
    instanceId: z.string(),
    parent: z.object({
      OrchestrationInstance: z.object({ InstanceId: z.string(), ExecutionId: z.string() }),
      TaskScheduleId: z.int(),
    }),
  }),
});
/** With `check` or `settle`, it is a late second look at a switched instance or at a stopped child. */
const messageSchema = z.object({
  format: z.int(),
  operationId: z.string().regex(operationIdPattern),
  tries: z.int().default(0),
  check: checkSchema.optional(),
  settle: recheckSchema.optional(),
});
type Check = z.infer<typeof checkSchema>;
type OperationMessage = z.infer<typeof messageSchema>;

export interface RunnerOptions {
  readonly runtime: Runtime;
  readonly records: Records;
  readonly journal: Journal;
  readonly queue: Queue;
  readonly hubOf: (alias: string) => TaskHub;
}

/** Runs each operation to its end: in the request that began it, or else from the queue. */
export class Runner {
  repair?: RepairStep;
  private readonly underWay = new Map<string, Promise<OperationRecord | undefined>>();

  constructor(private readonly options: RunnerOptions) {}

  /** The record is written last, so once it exists, the journal and the message needed to finish do too. */
  async begin(hub: TaskHub, fields: RecordFields, work: OperationWork): Promise<OperationRecord | undefined> {
    const { records, journal } = this.options;
    await journal.write(fields.journal, hub, work);
    await this.send({ operationId: fields.id, tries: 0 }, takeOverSeconds);
    const record = await records.create(fields);
    if (record?.journal === fields.journal) return this.run(record, work);
    await journal.remove(fields.journal);
    return record && this.run(record);
  }

  /** Gives the record as it was left: still running if something held it up. */
  run(record: OperationRecord, work?: OperationWork): Promise<OperationRecord | undefined> {
    const { journal } = record;
    const running =
      this.underWay.get(journal) ?? this.runStages(record, work).finally(() => this.underWay.delete(journal));
    this.underWay.set(journal, running);
    return running;
  }

  async handle(body: unknown): Promise<void> {
    const { format, ...message } = messageSchema.parse(typeof body === "string" ? JSON.parse(body) : body);
    checkFormat("This operations message", format, operationsFormat);
    if (message.check) return this.check(message.check);
    if (message.settle) {
      const { taskHub, stopId, child } = message.settle;
      return this.stopper(message.operationId, taskHub, stopId).recheck(child);
    }
    const found = await this.options.records.get(message.operationId);
    // With no record yet, the request may only be slow.
    const record = found && (await this.run(found));
    if ((!found || record?.state === "running") && message.tries < quickTries) {
      await this.send({ ...message, tries: message.tries + 1 }, takeOverSeconds * 2 ** message.tries);
    }
  }

  async resumeStalled(running: readonly OperationRecord[]): Promise<void> {
    const before = this.options.runtime.now().getTime() - stalledMilliseconds;
    const stalled = running.filter(({ createdTime }) => Date.parse(createdTime) < before);
    await forAll(stalled, ({ id }) => this.send({ operationId: id, tries: quickTries }, 0));
  }

  private async runStages(
    first: OperationRecord,
    known?: OperationWork,
  ): Promise<OperationRecord | undefined> {
    const { runtime, records, journal, hubOf } = this.options;
    if (first.state !== "running") return first;
    let record: OperationRecord | undefined = first;
    try {
      const hub = hubOf(first.taskHub);
      const work = known ?? (await journal.read(first.journal));
      if (!work) throw new Error(`Its journal "${first.journal}" is missing.`);
      const stopper = this.stopper(first.id, first.taskHub, stopIdOf(first));
      const stages = new Stages({ hub, records, journal, work, repair: this.repair, stopper });
      while (record?.state === "running" && record.journal === first.journal) {
        const changes = await stages.advance(record);
        if (changes.state && record.stage === "switching" && hub.kind === "attached")
          await this.sendChecks(record, work);
        record = await (changes.state ? this.end(record, changes, work) : records.update(record, changes));
      }
      return record;
    } catch (error) {
      runtime.log.warn(`Operation ${first.id} is held up, and will be tried again: ${messageOf(error)}`);
      if (isTransient(error) || !record || record.stage === "releasing") return record;
      return records.update(record, { error: errorOf(error) });
    }
  }

  private async end(
    record: OperationRecord,
    changes: RecordChanges,
    work: OperationWork,
  ): Promise<OperationRecord | undefined> {
    const { runtime, records } = this.options;
    const { id, kind, taskHub, instanceId, stage } = record;
    const completedTime = runtime.now().toISOString();
    const ended = await records.update(record, { ...changes, completedTime });
    if (ended?.completedTime === completedTime && stage === "switching") {
      runtime.telemetry.event("respool.operation", { id, kind, taskHub, instanceId, state: ended.state });
      traceOperation(ended, work);
      runtime.log.info(`The ${kind} of "${instanceId}" on hub ${taskHub} ${ended.state} (operation ${id}).`);
    }
    return ended;
  }

  /** One for each instance, so that a check that must be repeated is a small one. */
  private async sendChecks({ id, taskHub }: OperationRecord, { switches }: OperationWork): Promise<void> {
    await forAll(switches, ({ instanceId, sentinel: { executionId }, letters }) => {
      const check = { taskHub, instanceId, executionId, live: letters.length > 0 };
      return this.send({ operationId: id, tries: 0, check }, checkSeconds);
    });
  }

  /** An official worker that was already under way can still overwrite the status, or swallow the wake-up. */
  private async check({ taskHub, instanceId, executionId, live }: Check): Promise<void> {
    const { runtime, hubOf } = this.options;
    const hub = hubOf(taskHub);
    await publishStatus(hub, instanceId);
    const current = await hub.histories.sentinel(instanceId);
    if (!live || current?.executionId !== executionId || !current.checkpoint) return;
    await hub.queues.sendAll([wakeUp(runtime.newId(), instanceId, executionId, runtime.now())]);
  }

  private stopper(operationId: string, taskHub: string, stopId: string): ChildStopper {
    const recheckLater = (child: ChildLink): Promise<void> =>
      this.send({ operationId, tries: 0, settle: { taskHub, stopId, child } }, checkSeconds);
    return new ChildStopper({ hub: this.options.hubOf(taskHub), operationId, stopId, recheckLater });
  }

  private send(message: Omit<OperationMessage, "format">, delaySeconds: number): Promise<void> {
    return this.options.queue.send(JSON.stringify({ format: operationsFormat, ...message }), delaySeconds);
  }
}
