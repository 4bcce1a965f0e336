import { forAll } from "../../lib/util/concurrency.js";
import { planCopy } from "../../lib/scan/drivers/copy.js";
import type { Cells, RowKeys, Table } from "../../lib/storage/ports.js";

export async function fillTable(table: Table, rows: readonly (RowKeys & { cells?: Cells })[]): Promise<void> {
  await table.create();
  const batches = planCopy(rows.map((row) => ({ cells: {}, ...row })));
  await forAll(batches, async (writes) => {
    await (writes.length === 1 ? table.write(writes[0]!) : table.transact(writes));
  });
}
