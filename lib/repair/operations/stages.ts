import { forAll } from "../../util/concurrency.js";
import { isTransient, messageOf, RespoolError, unreachable } from "../../util/errors.js";
import { derivedId } from "../../util/runtime.js";
import type { TaskHub } from "../../hub/hub.js";
import type { Child, StatusChange } from "../planning/change.js";
import { instancesAtOnce } from "../planning/family.js";
import { busy } from "../planning/refusals.js";
import { retie } from "./relink-child.js";
import { instancesOf, outlineOf } from "./journal.js";
import type { Journal, Work } from "./journal.js";
import type { OperationError, RepairStep } from "./operation.js";
import type { Entry, OperationRecord, Records } from "./records.js";
import { Stopping } from "./stop-children.js";
import { Switching } from "./switch-history.js";
import { unlessLost } from "../../storage/errors.js";

const longestMessage = 2000;

export function errorOf(error: unknown): OperationError {
  const message = messageOf(error).slice(0, longestMessage);
  if (error instanceof RespoolError) return { code: error.code, message, remedy: error.remedy };
  return { code: "internal", message, remedy: "See the app's log." };
}

function moved(instanceId: string): RespoolError {
  return new RespoolError(
    "conflict",
    "instance-moved",
    `Instance "${instanceId}" moved on between the plan and the first write. Nothing was changed.`,
    "Repeat the request. If the instance is too busy for that, suspend it first.",
  );
}

/** By this an undo knows the terminations that an operation wrote. */
export function stopIdOf({ journal }: Entry): string {
  return derivedId(journal);
}

export interface StagesOptions {
  readonly hub: TaskHub;
  readonly records: Records;
  readonly journal: Journal;
  readonly work: Work;
  readonly repair?: RepairStep;
  readonly settleLater: (child: Child) => Promise<void>;
}

/** Carries out an operation's stages. Each can be repeated, and is recorded only when all its writes are made. */
export class Stages {
  constructor(private readonly options: StagesOptions) {}

  /** Gives what the record becomes. */
  async advance(record: OperationRecord): Promise<Partial<Entry>> {
    switch (record.stage) {
      case "locking":
        return this.lock(record);
      case "taking":
        return this.take(record);
      case "switching":
        if (this.options.work.status) return this.restoreStatus(record, this.options.work.status);
        return record.kind === "repair" ? this.repair(record) : this.finish(record);
      case "releasing":
        await forAll(this.switchings(record), (switching) => switching.release(), instancesAtOnce);
        return { state: "failed" };
      default:
        return unreachable(record.stage);
    }
  }

  private switchings({ id }: Entry): Switching[] {
    const { hub, work } = this.options;
    return work.switches.map((change) => new Switching(hub, change, id));
  }

  // Two operations on one family both begin at its top, so exactly one of them gets through.
  private async lock(record: OperationRecord): Promise<Partial<Entry>> {
    const { records, work } = this.options;
    const [top = record.instanceId, ...others] = instancesOf(record.instanceId, outlineOf(work));
    for (const ids of [[top], others]) {
      const holders = await forAll(ids, (id) => records.lock(record, id));
      const lost = holders.findIndex((holder) => holder !== undefined);
      if (lost >= 0) return { state: "failed", error: errorOf(busy(ids[lost] ?? "", holders[lost] ?? "")) };
    }
    return { stage: record.kind === "repair" ? "switching" : "taking", error: undefined };
  }

  private async take(record: OperationRecord): Promise<Partial<Entry>> {
    const { hub, journal, work } = this.options;
    const switchings = this.switchings(record);
    const take = async (switching: Switching): Promise<string[]> => {
      const { instanceId } = switching.change;
      if (work.restores !== undefined) await journal.restoreBlobs(work.restores, hub, switching.change);
      await switching.announce();
      return (await switching.take(switchings.length === 1)) ? [] : [instanceId];
    };
    const [lost] = (await forAll(switchings, take, instancesAtOnce)).flat();
    return lost === undefined
      ? { stage: "switching", error: undefined }
      : { stage: "releasing", error: errorOf(moved(lost)) };
  }

  private async finish(record: OperationRecord): Promise<Partial<Entry>> {
    const { hub, work, settleLater } = this.options;
    const faults: unknown[] = [];
    // One child that cannot be read must not keep its family from running.
    const noteFault = (error: unknown): void => {
      if (!(error instanceof RespoolError) || error.kind !== "conflict") throw error;
      faults.push(error);
    };
    // While the histories are hidden, so that no discarded child can start another over one of them.
    const stopping = new Stopping({ hub, operationId: record.id, stopId: stopIdOf(record), settleLater });
    await forAll(work.stops, (child) => stopping.stop(child).catch(noteFault), instancesAtOnce);
    await forAll(this.switchings(record), (switching) => switching.rewrite(), instancesAtOnce);
    // Before any wake-up: an ordinary episode of the official runtime never writes the status.
    await forAll(this.switchings(record), (switching) => switching.publish(), instancesAtOnce);
    await forAll(work.ties, (tie) => retie(hub, tie, record.id).catch(noteFault), instancesAtOnce);
    const letters = work.switches.flatMap((change) => change.letters);
    await hub.queues.sendAll(
      letters.map(({ message, dueAt }) => ({ message, dueAt: dueAt ? new Date(dueAt) : undefined })),
    );
    return faults.length > 0
      ? { state: "failed", error: errorOf(faults[0]) }
      : { state: "succeeded", error: undefined };
  }

  private async restoreStatus({ instanceId }: Entry, { from, to }: StatusChange): Promise<Partial<Entry>> {
    const { instances } = this.options.hub;
    if (to) await unlessLost(instances.put(to, from));
    else if (from) await unlessLost(instances.remove(from));
    // The write that came first may have been an earlier try's.
    const row = await instances.get(instanceId);
    const restored =
      row && to ? row.runtimeStatus === to.runtimeStatus && row.revision === to.revision : row === to;
    return restored
      ? { state: "succeeded", error: undefined }
      : { stage: "releasing", error: errorOf(moved(instanceId)) };
  }

  private async repair(record: OperationRecord): Promise<Partial<Entry>> {
    const { hub, journal, work, repair } = this.options;
    try {
      if (!repair) throw new Error("This app has no step for repairs.");
      await journal.keepResult(record.journal, await repair(hub, record.instanceId, work.data));
      return { state: "succeeded", error: undefined };
    } catch (error) {
      if (isTransient(error)) throw error;
      return { state: "failed", error: errorOf(error) };
    }
  }
}
