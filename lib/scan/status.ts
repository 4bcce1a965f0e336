import type { ScanFailure, ScanStatus } from "../api/replies/scans.js";
import { totalOf, type LedgerView } from "./ledger/model.js";
import { lostAfterMs } from "./lanes/scheduling.js";

const timeOf = (time: number): string => new Date(time).toISOString();

/** The queue is empty, or every lane is late with its heartbeat or its message. */
function isStalled(view: LedgerView, messages: number, now: number): boolean {
  return messages === 0 || view.lanes.every((lane) => now - (lane.dueAt ?? lane.at) > lostAfterMs);
}

/** Only the head can say that a scan has ended: counts read from several rows are no snapshot. */
export function describeScan(
  view: LedgerView,
  failures: readonly ScanFailure[],
  queue: ScanStatus["queue"],
  now: number,
): ScanStatus {
  const { head } = view;
  const { opened, done, failed, rows, requests, results, counters, progressAt } = totalOf(view);
  return {
    id: head.id,
    state:
      head.state === "running" && isStalled(view, queue.approximateMessages, now) ? "stalled" : head.state,
    driver: head.driver,
    ...head.labels,
    strategy: head.strategy,
    maxParallelism: view.lanes.length,
    maxRequestsPerSecond: head.maxRequestsPerSecond,
    rows,
    requests,
    results,
    counters,
    createdTime: timeOf(head.createdAt),
    lastProgressTime: timeOf(progressAt),
    endedTime: head.endedAt === undefined ? undefined : timeOf(head.endedAt),
    steps: { open: Math.max(0, opened - done - failed), done, failed: Math.max(0, failed) },
    failures,
    queue,
  };
}
