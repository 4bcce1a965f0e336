import { forAll } from "../../util/concurrency.js";
import type { Runtime } from "../../util/runtime.js";
import { packTransactions } from "../../storage/limits.js";
import type { Table } from "../../storage/ports.js";
import { dateCell, forRowsUntil } from "../../storage/rows.js";
import { hubFormat, keyOf, ofInstance } from "../names.js";

/** For this long a duplicate is still known after its history has gone. */
const receiptDays = 7;
const mostSingleReads = 4;

/**
 * The ids of starts and signals whose rows are gone, on our own hub. They are written before whatever
 * removes the rows, so a reader that looks at History first and here second cannot miss one.
 */
export class Receipts {
  constructor(
    readonly table: Table,
    private readonly runtime: Runtime,
  ) {}

  async keep(instanceId: string, ids: Iterable<string>): Promise<void> {
    const writes = Array.from(new Set(ids), (rowKey) => ({
      kind: "upsert" as const,
      row: { partitionKey: keyOf(instanceId), rowKey, cells: { Format: hubFormat } },
    }));
    await forAll(packTransactions(writes), (batch) => this.table.transact(batch), 4);
  }

  async has(instanceId: string, id: string): Promise<boolean> {
    return (await this.table.get(keyOf(instanceId), id)) !== undefined;
  }

  /** Those of the ids that have a receipt. Most instances have so few receipts that one page answers for all. */
  async among(instanceId: string, ids: readonly string[]): Promise<Set<string>> {
    const query = { where: [ofInstance(instanceId)], select: ["Format"] };
    const page = ids.length > mostSingleReads ? await this.table.query(query) : undefined;
    const listed = new Set(page?.rows.map(({ rowKey }) => rowKey));
    const isComplete = page !== undefined && page.continuation === undefined;
    const found = await forAll(
      ids,
      async (id) => listed.has(id) || (!isComplete && this.has(instanceId, id)),
    );
    return new Set(ids.filter((_, index) => found[index]));
  }

  /** Stops at the deadline; the next call goes on. */
  async removeExpired(deadline: Date): Promise<void> {
    const { runtime } = this;
    const cutoff = dateCell(new Date(runtime.now().getTime() - receiptDays * 86_400_000));
    const where = [{ column: "Timestamp", is: "lt", value: cutoff } as const];
    await forRowsUntil(deadline, runtime, this.table, { where, select: ["Format"] }, (row) =>
      this.table.delete(row),
    );
  }
}
