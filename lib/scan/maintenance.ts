import { messageOf } from "../util/errors.js";
import type { Catalog, DueEntry } from "./ledger/catalog.js";
import { Ledger, type LedgerStore } from "./ledger/ledger.js";
import { queueLength, type ScanQueue } from "./lanes/scan-queue.js";
import { lostAfterMs } from "./lanes/scheduling.js";
import { scanLimits } from "./types.js";

const keptMs = scanLimits.keptDays * 24 * 3_600_000;
/** A start or retry that has not reached its ledger by then never will. */
const abandonedMs = 3_600_000;
const erasingMs = 30_000;

/** The minute timer's work on scans: it sends lost messages again, and removes old scans. */
export class Maintenance {
  constructor(
    private readonly store: LedgerStore,
    private readonly catalog: Catalog,
    private readonly queue: ScanQueue,
    private readonly finish: (ledger: Ledger) => Promise<void>,
  ) {}

  async run(): Promise<void> {
    const { runtime } = this.store;
    const now = runtime.now().getTime();
    const dueBy = (await queueLength(this.queue.queue)) === 0 ? Infinity : now - lostAfterMs;
    for await (const entry of this.catalog.dueForMaintenance(now - keptMs)) {
      const ledger = new Ledger(this.store, entry.id);
      try {
        if (entry.kind === "running") await this.check(ledger, entry, now, dueBy);
        else await this.expire(ledger, entry, now + erasingMs);
      } catch (error) {
        // An error in one scan must not hold up the others.
        runtime.log.warn(`Scan ${entry.id} could not be looked after: ${messageOf(error)}`);
      }
    }
  }

  private async check(ledger: Ledger, entry: DueEntry, now: number, dueBy: number): Promise<void> {
    const view = await ledger.view();
    const listed = view?.head.createdAt === entry.createdAt;
    if (listed && view.head.round === entry.round) {
      const { endedAt } = view.head;
      if (endedAt === undefined) await this.queue.resend(view, dueBy);
      else if (now - endedAt > lostAfterMs) await this.finish(ledger);
    } else if (now - entry.writtenAt > abandonedMs) {
      await this.catalog.drop(entry, { unlist: !listed });
    }
  }

  private async expire(ledger: Ledger, entry: DueEntry, stopAt: number): Promise<void> {
    const inTime = (): boolean => this.store.runtime.now().getTime() < stopAt;
    if (!inTime()) return;
    const head = await ledger.head();
    const listed = head?.createdAt === entry.createdAt;
    if (listed && head.round !== entry.round) return this.catalog.drop(entry, { unlist: false });
    if (listed) {
      // Marked first, under the head's ETag: a retry either comes before this, or finds no scan.
      if (!head.expired && !(await ledger.commit({ head: { ...head, expired: true }, lanes: [] }))) return;
      while (!(await ledger.eraseSome())) if (!inTime()) return;
    }
    await this.catalog.drop(entry, { unlist: true });
  }
}
