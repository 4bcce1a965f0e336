import { forAll } from "../../util/concurrency.js";
import type { Table } from "../../storage/ports.js";
import { allRows, textIn } from "../../storage/rows.js";
import { hubFormat, instanceIdOf, keyOf, ofInstance } from "../names.js";
import { unlessLost } from "../../storage/errors.js";

/**
 * Every child that has begun on our own hub, under its parent's id. A history forgets its children when it
 * continues as new or is rewound. An entry goes when either instance is purged.
 */
export class ChildIndex {
  constructor(private readonly table: Table) {}

  /** Comes before the child's first commit. `startId` lets a purge void a commit that is still on its way. */
  async add(parentId: string, childId: string, startId: string): Promise<void> {
    const cells = { Format: hubFormat, StartId: startId };
    const row = { partitionKey: keyOf(parentId), rowKey: keyOf(childId), cells };
    await this.table.write({ kind: "upsert", row });
  }

  async childrenOf(parentId: string): Promise<string[]> {
    return [...(await this.startIdsOf(parentId)).keys()];
  }

  /** The id of each child's latest start, by the child's id. */
  async startIdsOf(parentId: string): Promise<Map<string, string | undefined>> {
    const rows = await allRows(this.table, { where: [ofInstance(parentId)], select: ["StartId"] });
    return new Map(rows.map(({ rowKey, cells }) => [instanceIdOf(rowKey), textIn(cells, "StartId")]));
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
