import { forAll } from "../../util/concurrency.js";
import type { Table } from "../../storage/ports.js";
import { allRows } from "../../storage/rows.js";
import { hubFormat, instanceIdOf, keyOf, ofInstance } from "../names.js";
import { unlessLost } from "../../storage/errors.js";

/**
 * Every child that has begun on our own hub, under its parent's id. A history forgets its children when it
 * continues as new or is rewound. An entry goes when either instance is purged.
 */
export class ChildIndex {
  constructor(private readonly table: Table) {}

  async add(parentId: string, childId: string): Promise<void> {
    const row = { partitionKey: keyOf(parentId), rowKey: keyOf(childId), cells: { Format: hubFormat } };
    await this.table.write({ kind: "upsert", row });
  }

  async childrenOf(parentId: string): Promise<string[]> {
    const query = { where: [ofInstance(parentId)], select: ["Format"] };
    return (await allRows(this.table, query)).map(({ rowKey }) => instanceIdOf(rowKey));
  }

  /** Gives a function that removes the entry as it is now, and leaves alone that of a later child under the id. */
  async prepareRemoval(parentId: string, childId: string): Promise<() => Promise<void>> {
    const row = await this.table.get(keyOf(parentId), keyOf(childId));
    return async () => row && unlessLost(this.table.delete(row, row.etag));
  }

  async remove(parentId: string, childIds: readonly string[]): Promise<void> {
    await forAll(childIds, (id) => this.table.delete({ partitionKey: keyOf(parentId), rowKey: keyOf(id) }));
  }
}
