import { itemJson } from "./steps/step-context.js";
import { rangeOf } from "./ranges/key-range.js";
import type { Ledger } from "./ledger/ledger.js";
import type { Head, Lane, LedgerChange, StepWork } from "./ledger/model.js";
import { followUpOf, newSteps } from "./steps/run-step.js";
import { scanLimits, type ScanTuning, type SystemScanRequest } from "./types.js";

const fewestLanesByDefault = 4;

/** Under a low rate, more lanes would only make each step wait longer for its turn. */
function laneCount({ maxParallelism, maxRequestsPerSecond = Infinity }: ScanTuning): number {
  const useful = Math.max(fewestLanesByDefault, Math.ceil(maxRequestsPerSecond));
  return maxParallelism ?? Math.min(scanLimits.defaultParallelism, useful);
}

function firstWork({ tables = [], followUps = [], resultsOf }: SystemScanRequest): StepWork[] {
  return [
    ...tables.flatMap((table): StepWork[] => {
      const range = rangeOf(table);
      return range ? [{ kind: "range", source: table.source, range }] : [];
    }),
    ...followUps.map((item) => followUpOf(itemJson(item, "A follow-up"))),
    ...(resultsOf === undefined ? [] : [{ kind: "results", of: resultsOf } as const]),
  ];
}

/** The one transaction that makes a scan. It only inserts, so of two starts under one id, one wins. */
export async function planStart(
  ledger: Ledger,
  request: SystemScanRequest,
  identity: Pick<Head, "system" | "fingerprint" | "createdAt">,
): Promise<LedgerChange> {
  const { createdAt } = identity;
  const works = firstWork(request).map((work) => ({ work, dueAt: createdAt }));
  const { steps, count } = await newSteps(ledger, works, scanLimits.parallelism);
  const head: Head = {
    ...identity,
    id: ledger.id,
    etag: "",
    commit: "",
    state: "running",
    driver: request.driver,
    parameters: await ledger.put(request.parameters),
    labels: request.labels ?? {},
    strategy: request.strategy ?? "parallel",
    maxRequestsPerSecond: request.maxRequestsPerSecond,
    round: 0,
    opened: count,
  };
  const lanes = Array.from({ length: laneCount(request) }, (_, index): Lane => ({
    index,
    etag: "",
    commit: "",
    state: "idle",
    at: createdAt,
    tally: {},
  }));
  return { head, lanes, open: steps };
}
