import { isTransient } from "../../util/errors.js";
import { packTransactions } from "../../storage/limits.js";
import type { Row, Table, Write } from "../../storage/ports.js";
import { stepMustWait } from "../ledger/quotas.js";
import type { SystemStep } from "./driver.js";

const writesAtOnce = 8;

/** In key order. A transaction holds one partition's rows, as many as fit by count and by size. */
export function planCopy(rows: readonly Row[]): Write[][] {
  const partitions = new Map<string, Write[]>();
  for (const { partitionKey, rowKey, cells } of rows) {
    const writes = partitions.get(partitionKey) ?? [];
    writes.push({ kind: "upsert", row: { partitionKey, rowKey, cells } });
    partitions.set(partitionKey, writes);
  }
  return [...partitions.values()].flatMap((writes) => packTransactions(writes));
}

/** Gives how many rows were copied. After a transient error that is fewer, and a later step copies the rest. */
export async function copyRows(rows: readonly Row[], destination: Table, step: SystemStep): Promise<number> {
  const batches = planCopy(rows);
  let copied = 0;
  for (let first = 0; first < batches.length; first += writesAtOnce) {
    // One write at a time waits for the rate limit, so that a slow copy can stop between any two.
    let turn = Promise.resolve();
    const outcomes = await Promise.allSettled(
      batches.slice(first, first + writesAtOnce).map(async (writes, n) => {
        await (turn = turn.then(() => {
          if (first + n > 0 && step.overdue) throw stepMustWait("The step has had its time.");
          return step.spend();
        }));
        await (writes.length === 1 ? destination.write(writes[0] as Write) : destination.transact(writes));
        return writes.length;
      }),
    );
    for (const outcome of outcomes) {
      if (outcome.status === "fulfilled") copied += outcome.value;
      else if (copied > 0 && isTransient(outcome.reason)) return copied;
      else throw outcome.reason;
    }
  }
  return copied;
}
