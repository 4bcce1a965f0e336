/** The minute timer's work on scans: it sends lost messages again, and removes old scans. */
import { messageOf } from "../util/errors.js";
import type { Catalog, DueEntry } from "./ledger/catalog.js";
import { Ledger, type LedgerStore } from "./ledger/ledger.js";
import { queueLength, type ScanQueue } from "./lanes/scan-queue.js";
import type { LedgerView } from "./ledger/model.js";
import { lostAfterMs } from "./lanes/scheduling.js";
import { scanLimits } from "./types.js";

const keptMs = scanLimits.keptDays * 24 * 3_600_000;
/** A start or retry that has not reached its ledger by then never will. */
const abandonedMs = 3_600_000;
const erasingMs = 30_000;

export interface MaintenanceParts {
  readonly store: LedgerStore;
  readonly catalog: Catalog;
  readonly queue: ScanQueue;
  finish(ledger: Ledger): Promise<void>;
}

/** Sends again the messages due by `dueBy`. The check frees the lanes of dead processes and fills idle ones. */
export async function resendMessages(
  queue: ScanQueue,
  { head, lanes }: LedgerView,
  dueBy: number,
): Promise<void> {
  await queue.sendFor(
    head.id,
    lanes.filter((lane) => (lane.dueAt ?? Infinity) <= dueBy),
  );
  await queue.requestCheck(head.id);
}

export async function maintainScans(parts: MaintenanceParts): Promise<void> {
  const { runtime } = parts.store;
  const now = runtime.now().getTime();
  const dueBy = (await queueLength(parts.queue.queue)) === 0 ? Infinity : now - lostAfterMs;
  for await (const entry of parts.catalog.dueForMaintenance(now - keptMs)) {
    const ledger = new Ledger(parts.store, entry.id);
    try {
      if (entry.kind === "running") await maintainRunning(parts, ledger, entry, now, dueBy);
      else await expire(parts, ledger, entry, now + erasingMs);
    } catch (error) {
      // An error in one scan must not hold up the others.
      runtime.log.warn(`Scan ${entry.id} could not be looked after: ${messageOf(error)}`);
    }
  }
}

async function maintainRunning(
  parts: MaintenanceParts,
  ledger: Ledger,
  entry: DueEntry,
  now: number,
  dueBy: number,
): Promise<void> {
  const view = await ledger.view();
  const listed = view?.head.createdAt === entry.createdAt;
  if (listed && view.head.round === entry.round) {
    const { endedAt } = view.head;
    if (endedAt === undefined) await resendMessages(parts.queue, view, dueBy);
    else if (now - endedAt > lostAfterMs) await parts.finish(ledger);
  } else if (now - entry.writtenAt > abandonedMs) {
    await parts.catalog.drop(entry, { unlist: !listed });
  }
}

async function expire(
  parts: MaintenanceParts,
  ledger: Ledger,
  entry: DueEntry,
  stopAt: number,
): Promise<void> {
  const inTime = (): boolean => parts.store.runtime.now().getTime() < stopAt;
  if (!inTime()) return;
  const head = await ledger.head();
  const listed = head?.createdAt === entry.createdAt;
  if (listed && head.round !== entry.round) return parts.catalog.drop(entry, { unlist: false });
  if (listed) {
    // Marked first, under the head's ETag: a retry either comes before this, or finds no scan.
    if (!head.expired && !(await ledger.apply({ head: { ...head, expired: true }, lanes: [] }))) return;
    while (!(await ledger.eraseSome())) if (!inTime()) return;
  }
  await parts.catalog.drop(entry, { unlist: true });
}
