/** What the timer does: it revives scans whose messages are lost, and removes old ones. */
import { messageOf } from "../util/errors.js";
import type { Catalog, Chore } from "./ledger/catalog.js";
import { Ledger, type LedgerStore } from "./ledger/ledger.js";
import { lengthOf, type ScanQueue } from "./lanes/scan-queue.js";
import type { Board } from "./ledger/model.js";
import { patienceMs } from "./lanes/scheduling.js";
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

/** Sends again the messages due by `dueBy`. The nudge frees the lanes of dead workers and fills idle ones. */
export async function revive(queue: ScanQueue, { head, lanes }: Board, dueBy: number): Promise<void> {
  await queue.call(
    head.id,
    lanes.filter((lane) => (lane.dueAt ?? Infinity) <= dueBy),
  );
  await queue.nudge(head.id);
}

export async function maintainScans(parts: MaintenanceParts): Promise<void> {
  const { runtime } = parts.store;
  const now = runtime.now().getTime();
  const dueBy = (await lengthOf(parts.queue.queue)) === 0 ? Infinity : now - patienceMs;
  for await (const chore of parts.catalog.chores(now - keptMs)) {
    const ledger = new Ledger(parts.store, chore.id);
    try {
      if (chore.kind === "running") await maintainRunning(parts, ledger, chore, now, dueBy);
      else await expire(parts, ledger, chore, now + erasingMs);
    } catch (error) {
      // One scan's trouble must not keep the others waiting.
      runtime.log.warn(`Scan ${chore.id} could not be looked after: ${messageOf(error)}`);
    }
  }
}

async function maintainRunning(
  parts: MaintenanceParts,
  ledger: Ledger,
  chore: Chore,
  now: number,
  dueBy: number,
): Promise<void> {
  const board = await ledger.board();
  const listed = board?.head.createdAt === chore.createdAt;
  if (listed && board.head.round === chore.round) {
    const { endedAt } = board.head;
    if (endedAt === undefined) await revive(parts.queue, board, dueBy);
    else if (now - endedAt > patienceMs) await parts.finish(ledger);
  } else if (now - chore.writtenAt > abandonedMs) {
    await parts.catalog.drop(chore, { unlist: !listed });
  }
}

async function expire(parts: MaintenanceParts, ledger: Ledger, chore: Chore, stopAt: number): Promise<void> {
  const inTime = (): boolean => parts.store.runtime.now().getTime() < stopAt;
  if (!inTime()) return;
  const head = await ledger.head();
  const listed = head?.createdAt === chore.createdAt;
  if (listed && head.round !== chore.round) return parts.catalog.drop(chore, { unlist: false });
  if (listed) {
    // Marked first, under the head's ETag: a retry either comes before this, or finds no scan.
    if (!head.expired && !(await ledger.apply({ head: { ...head, expired: true }, lanes: [] }))) return;
    while (!(await ledger.eraseSome())) if (!inTime()) return;
  }
  await parts.catalog.drop(chore, { unlist: true });
}
