import { forAll } from "../../util/concurrency.js";
import { busy } from "../refusals.js";
import { instancesOf, type Journal } from "./journal.js";
import type { OperationRecord, Records } from "./records.js";

/** Removes ended operations. A row is deleted after what it points to, so a retry finds what is left. */
export class JournalCleanup {
  constructor(
    private readonly records: Records,
    private readonly journal: Journal,
  ) {}

  async remove(record: OperationRecord): Promise<void> {
    await this.strip(record);
    await this.records.remove(record);
  }

  /** Stops when `overdue`; the next call goes on. */
  async expire(cutoff: Date, running: readonly OperationRecord[], overdue: () => boolean): Promise<void> {
    for await (const page of this.records.createdBefore(cutoff)) {
      const ended = page.filter(({ state }) => state !== "running");
      await forAll(ended, (record) => this.remove(record), 8);
      if (overdue()) return;
    }
    const oldest = running.reduce((time, record) => Math.min(time, Date.parse(record.createdTime)), +cutoff);
    await this.journal.removeBefore(new Date(oldest));
  }

  /** Removes the instance's rows from every journal, and the operations that were requested for it. */
  async forget(alias: string, instanceId: string, dryRun: boolean): Promise<void> {
    const records = await this.records.ofInstance(alias, instanceId);
    // A repair may itself be the one that purges.
    const holder = records.find(({ state, kind }) => state === "running" && kind !== "repair");
    if (holder) throw busy(instanceId, holder.id);
    if (dryRun) return;
    for (const record of records.filter(({ state }) => state !== "running")) {
      if (record.instanceId === instanceId) {
        await this.records.update(record, {
          forgotten: true,
          reason: "",
          caller: undefined,
          error: undefined,
        });
        await this.strip(record);
      } else {
        await this.journal.remove(record.journal, instanceId);
        await this.records.unlist(record, instanceId);
      }
    }
  }

  private async strip(record: OperationRecord): Promise<void> {
    const { instanceId } = record;
    const others = instancesOf(instanceId, await this.journal.outline(record.journal)).filter(
      (id) => id !== instanceId,
    );
    await forAll(others, (id) => this.records.unlist(record, id));
    await this.journal.remove(record.journal);
    await this.records.unlist(record, instanceId);
  }
}
