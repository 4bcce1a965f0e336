/** Runs one step, and turns what it did into the transaction that closes it. */
import pLimit from "p-limit";
import { unreachable } from "../../util/errors.js";
import { limits } from "../../storage/limits.js";
import type { SystemStep } from "../drivers/driver.js";
import { describeRange, isAfter, rangeConditions } from "../ranges/key-range.js";
import { Ledger } from "../ledger/ledger.js";
import { addTallies } from "../ledger/model.js";
import type {
  FailedStep,
  Lane,
  LedgerChange,
  LedgerStep,
  RangeWork,
  StepWork,
  Tally,
} from "../ledger/model.js";
import { readResults, storeResults } from "../ledger/results.js";
import { requeued, type SplitBudget } from "../lanes/scheduling.js";
import { splitRange } from "../ranges/split.js";
import { stepContext, type OpenScan, type StepOutput } from "./step-context.js";

/** Leaves room in a transaction for the lane and for results. */
const stepsInTransaction = 64;
const stepsInRetry = 48;

export interface NewWork {
  readonly work: StepWork;
  readonly dueAt: number;
}

interface Outcome {
  /** The first carries on where this step stopped. */
  readonly next?: readonly StepWork[];
  /** Steps that were counted when they were made. */
  readonly reopened?: readonly LedgerStep[];
  readonly clearFailed?: readonly FailedStep[];
  readonly tally?: Tally;
}

export function followUpOf(json: string): StepWork {
  return { kind: "followUp", item: JSON.parse(json) };
}

function labelOf(work: StepWork): string {
  switch (work.kind) {
    case "range":
      return `${work.source}: ${describeRange(work.range)}`;
    case "followUp":
      return `follow-up ${JSON.stringify(work.item)}`;
    case "results":
      return `results of scan ${work.of}`;
    case "pack":
      return `a pack of ${work.steps.length} steps`;
    case "retry":
      return `retry ${work.round}`;
    default:
      return unreachable(work);
  }
}

export async function newStep(ledger: Ledger, { work, dueAt }: NewWork): Promise<LedgerStep> {
  return {
    id: ledger.store.runtime.newId(),
    kind: work.kind,
    label: labelOf(work).slice(0, 300),
    work: await ledger.put(work),
    dueAt,
    returns: 0,
    attempts: 0,
    waits: 0,
  };
}

/** Gives at most `most` steps, some of which may be packs, and how many there are with all unpacked. */
export async function newSteps(
  ledger: Ledger,
  works: readonly NewWork[],
  most: number,
): Promise<{ steps: LedgerStep[]; count: number }> {
  const steps = await pLimit(8).map(works, (work) => newStep(ledger, work));
  if (steps.length <= most) return { steps, count: steps.length };
  const packs: NewWork[] = [];
  for (let n = 0; n < steps.length; n += stepsInTransaction) {
    const packed = steps.slice(n, n + stepsInTransaction);
    packs.push({
      work: { kind: "pack", steps: packed },
      dueAt: Math.min(...packed.map((step) => step.dueAt)),
    });
  }
  const outer = await newSteps(ledger, packs, most);
  return { steps: outer.steps, count: steps.length + outer.count };
}

function missingMethod(scan: OpenScan, method: string): Error {
  return new Error(`The driver "${scan.driver.name}" has no ${method}.`);
}

async function readPage(
  scan: OpenScan,
  work: RangeWork,
  budget: SplitBudget,
  step: SystemStep,
): Promise<Outcome> {
  const { driver } = scan;
  if (!driver.open || !driver.segment) throw missingMethod(scan, "segment");
  const { table, where = [], select } = await driver.open(work.source, scan.parameters);
  const { range, continuation, handledThrough } = work;
  await step.spend();
  const page = await table.query({ where: [...rangeConditions(range), ...where], select, continuation });
  const unseen = handledThrough ? page.rows.filter((row) => isAfter(row, handledThrough)) : page.rows;

  let probes = 0;
  const split =
    page.continuation === undefined
      ? undefined
      : await splitRange(range, unseen, budget, async (probed) => {
          probes++;
          await step.spend();
          return (await table.query({ where: rangeConditions(probed), select: [], top: 1 })).rows[0];
        });

  const rows = unseen.slice(0, split?.kept);
  const handled = (rows.length > 0 ? await driver.segment(rows, step) : undefined) as number | undefined;
  const stoppedAt = handled !== undefined && handled < rows.length ? rows[handled - 1] : undefined;
  if (handled !== undefined && handled < 1) throw new Error("A segment must handle at least one row.");
  if (stoppedAt) {
    const { partitionKey, rowKey } = stoppedAt;
    return {
      next: [{ ...work, handledThrough: { partitionKey, rowKey } }],
      tally: { rows: handled, extra: probes },
    };
  }
  if (page.continuation === undefined) return { tally: { rows: rows.length } };
  const next: StepWork[] = split?.pieces.map((piece) => ({
    kind: "range",
    source: work.source,
    range: piece,
  })) ?? [{ ...work, continuation: page.continuation }];
  return { next, tally: { rows: rows.length, pages: 1, extra: probes + next.length - 1 } };
}

async function perform(
  scan: OpenScan,
  work: StepWork,
  budget: SplitBudget,
  step: SystemStep,
): Promise<Outcome> {
  const { ledger, driver } = scan;
  switch (work.kind) {
    case "range":
      return readPage(scan, work, budget, step);
    case "followUp":
      if (!driver.followUp) throw missingMethod(scan, "followUp");
      await driver.followUp(work.item, step);
      return {};
    case "results": {
      if (!driver.earlierResults) throw missingMethod(scan, "earlierResults");
      const earlier = new Ledger(ledger.store, work.of);
      await step.spend();
      const { results, continuationToken } = await readResults(
        earlier,
        limits.rowsInPage,
        work.continuationToken,
      );
      // Checked after the read: the results of a scan that is being removed may be incomplete.
      if (!(await earlier.view())) throw new Error(`The results of scan ${work.of} are no longer kept.`);
      if (results.length > 0) await driver.earlierResults(results, step);
      const next = continuationToken === undefined ? [] : [{ ...work, continuationToken }];
      return { next, tally: { rows: results.length } };
    }
    case "pack":
      return { reopened: work.steps };
    case "retry": {
      const clearFailed = await ledger.failed(work.round, stepsInRetry);
      const now = ledger.store.runtime.now().getTime();
      const reopened = clearFailed.map((failed) => ({ ...requeued(failed.step, now), attempts: 0 }));
      const next = clearFailed.length === stepsInRetry ? [work] : [];
      return { next, reopened, clearFailed, tally: { failed: -clearFailed.length } };
    }
    default:
      return unreachable(work);
  }
}

/** Gives the closing transaction as a function of the lane, whose ETag changes with each heartbeat. */
export async function runStep(
  scan: OpenScan,
  step: LedgerStep,
  budget: SplitBudget,
  output: StepOutput,
): Promise<(lane: Lane) => LedgerChange> {
  const { ledger } = scan;
  const work = await ledger.get(step.work);
  const context = stepContext(scan, step.id, work.kind === "range" ? work.source : undefined, output);
  const outcome = await perform(scan, work, budget, context).finally(() => (output.ended = true));
  const now = ledger.store.runtime.now().getTime();

  const works = [
    ...output.deferred.map(({ json, delayMs }) => ({ work: followUpOf(json), dueAt: now + delayMs })),
    ...(outcome.next ?? []).map((next) => ({ work: next, dueAt: now })),
  ];
  // A range stays in its lane, unless it deferred work: then it queues up too, which bounds the backlog.
  const stays = output.deferred.length === 0 ? works.shift() : undefined;
  const next = stays && (await newStep(ledger, stays));
  const children = await newSteps(ledger, works, stepsInTransaction);
  const open = [...children.steps, ...(outcome.reopened ?? [])];

  const again = work.kind === "followUp" ? output.again : undefined;
  if (again) {
    const body = again.json === undefined ? step.work : await ledger.put(followUpOf(again.json));
    open.push({ ...requeued(step, now + again.delayMs), work: body, attempts: 0 });
  }
  const results = await storeResults(ledger, output.results);
  const tally: Tally = {
    ...outcome.tally,
    opened: children.count + (next ? 1 : 0),
    done: again ? 0 : 1,
    results: output.results.length,
    counters: Object.fromEntries(output.counters),
    progressAt: now,
  };
  return (lane) => ({
    lanes: [{ ...lane, step: next, tally: addTallies([lane.tally, tally]) }],
    open,
    clearFailed: outcome.clearFailed,
    results,
  });
}
