import type { Problem } from "../../api/replies/common.js";
import { forAll } from "../../util/concurrency.js";
import { isTransient, messageOf, RespoolError, unreachable } from "../../util/errors.js";
import { derivedId } from "../../util/runtime.js";
import type { TaskHub } from "../../hub/hub.js";
import { unlessLost } from "../../storage/errors.js";
import type { StatusChange } from "../planning/change.js";
import { instancesAtOnce } from "../planning/family.js";
import { busy, movedSincePlan } from "../refusals.js";
import { idsInUse } from "../transfer/plan-import.js";
import { HistoryImporter } from "./import-history.js";
import { relinkChild } from "./relink-child.js";
import { instancesOf, outlineOf, type Journal, type OperationWork } from "./journal.js";
import type { RepairStep } from "./operation.js";
import type { OperationRecord, RecordChanges, RecordFields, Records } from "./records.js";
import type { ChildStopper } from "./stop-children.js";
import { HistorySwitcher } from "./switch-history.js";

const longestMessage = 2000;
const succeeded = { state: "succeeded", error: undefined } as const;

export function errorOf(error: unknown): Problem {
  const message = messageOf(error).slice(0, longestMessage);
  if (error instanceof RespoolError) return { code: error.code, message, remedy: error.remedy };
  return { code: "internal", message, remedy: "See the app's log." };
}

/** By this an undo knows the terminations that an operation wrote. */
export function stopIdOf({ journal }: RecordFields): string {
  return derivedId(journal);
}

export interface StagesOptions {
  readonly hub: TaskHub;
  readonly records: Records;
  readonly journal: Journal;
  readonly work: OperationWork;
  readonly repair?: RepairStep;
  readonly stopper: ChildStopper;
}

/** Carries out an operation's stages. Each can be repeated, and is recorded only when all its writes are made. */
export class Stages {
  constructor(private readonly options: StagesOptions) {}

  /** Gives what the record becomes. */
  async advance(record: OperationRecord): Promise<RecordChanges> {
    switch (record.stage) {
      case "locking":
        return this.lock(record);
      case "taking":
        return record.kind === "import" ? this.takeIds(record) : this.take(record);
      case "switching":
        if (this.options.work.status) return this.restoreStatus(record, this.options.work.status);
        return record.kind === "repair" ? this.repair(record) : this.finish(record);
      case "releasing":
        await forAll(this.switchers(record), (switcher) => switcher.release(), instancesAtOnce);
        await forAll(this.importers(record), (importer) => importer.release(), instancesAtOnce);
        return { state: "failed" };
      default:
        return unreachable(record.stage);
    }
  }

  private switchers({ id }: RecordFields): HistorySwitcher[] {
    const { hub, work } = this.options;
    return work.switches.map((change) => new HistorySwitcher(hub, change, id));
  }

  private importers({ id }: RecordFields): HistoryImporter[] {
    const { hub, work } = this.options;
    return (work.arrivals ?? []).map((arrival) => new HistoryImporter(hub, arrival, id));
  }

  // Two operations on one family both begin at its top, so exactly one of them gets through.
  private async lock(record: OperationRecord): Promise<RecordChanges> {
    const { records, work } = this.options;
    const [top = record.instanceId, ...others] = instancesOf(record.instanceId, outlineOf(work));
    for (const ids of [[top], others]) {
      const holders = await forAll(ids, (id) => records.lock(record, id));
      const lost = holders.findIndex((holder) => holder !== undefined);
      if (lost >= 0) return { state: "failed", error: errorOf(busy(ids[lost] ?? "", holders[lost] ?? "")) };
    }
    return { stage: record.kind === "repair" ? "switching" : "taking", error: undefined };
  }

  private async take(record: OperationRecord): Promise<RecordChanges> {
    const { hub, journal, work } = this.options;
    const switchers = this.switchers(record);
    const take = async (switcher: HistorySwitcher): Promise<string[]> => {
      const { instanceId } = switcher.change;
      if (work.restores !== undefined) await journal.restoreBlobs(work.restores, hub, switcher.change);
      await switcher.prepare();
      return (await switcher.take(switchers.length === 1)) ? [] : [instanceId];
    };
    const [lost] = (await forAll(switchers, take, instancesAtOnce)).flat();
    return lost === undefined
      ? { stage: "switching", error: undefined }
      : { stage: "releasing", error: errorOf(movedSincePlan(lost)) };
  }

  private async takeIds(record: OperationRecord): Promise<RecordChanges> {
    const take = async (importer: HistoryImporter): Promise<string[]> =>
      (await importer.take()) ? [] : [importer.arrival.instanceId];
    const lost = (await forAll(this.importers(record), take, instancesAtOnce)).flat();
    return lost.length === 0
      ? { stage: "switching", error: undefined }
      : { stage: "releasing", error: errorOf(idsInUse(this.options.hub, lost)) };
  }

  private async finish(record: OperationRecord): Promise<RecordChanges> {
    const { hub, work, stopper } = this.options;
    const errors: unknown[] = [];
    // One child that cannot be read must not keep its family from running.
    const noteConflict = (error: unknown): void => {
      if (!(error instanceof RespoolError) || error.kind !== "conflict") throw error;
      errors.push(error);
    };
    // While the histories are hidden, so that no discarded child can start another over one of them.
    await forAll(work.stops, (child) => stopper.stop(child).catch(noteConflict), instancesAtOnce);
    await forAll(this.switchers(record), (switcher) => switcher.releaseLocks(), instancesAtOnce);
    await forAll(this.switchers(record), (switcher) => switcher.rewrite(), instancesAtOnce);
    await forAll(this.importers(record), (importer) => importer.write(), instancesAtOnce);
    // Before any wake-up: an ordinary episode of the official runtime never writes the status.
    await forAll(this.switchers(record), (switcher) => switcher.publish(), instancesAtOnce);
    await forAll(work.ties, (each) => relinkChild(hub, each, record.id).catch(noteConflict), instancesAtOnce);
    const messages = [...work.switches, ...(work.arrivals ?? [])].flatMap(({ letters }) => letters);
    await hub.queues.sendAll(
      messages.map(({ message, dueAt }) => ({ message, dueAt: dueAt ? new Date(dueAt) : undefined })),
    );
    return errors.length > 0 ? { state: "failed", error: errorOf(errors[0]) } : succeeded;
  }

  private async restoreStatus(
    { instanceId }: RecordFields,
    { from, to }: StatusChange,
  ): Promise<RecordChanges> {
    const { instances } = this.options.hub;
    if (to) await unlessLost(instances.put(to, from));
    else if (from) await unlessLost(instances.remove(from));
    // The write that came first may have been an earlier try's.
    const row = await instances.get(instanceId);
    const restored =
      row && to ? row.runtimeStatus === to.runtimeStatus && row.revision === to.revision : row === to;
    return restored ? succeeded : { stage: "releasing", error: errorOf(movedSincePlan(instanceId)) };
  }

  private async repair(record: OperationRecord): Promise<RecordChanges> {
    const { hub, journal, work, repair } = this.options;
    try {
      if (!repair) throw new Error("This app has no step for repairs.");
      await journal.keepResult(record.journal, await repair(hub, record.instanceId, work.data));
      return succeeded;
    } catch (error) {
      if (isTransient(error)) throw error;
      return { state: "failed", error: errorOf(error) };
    }
  }
}
