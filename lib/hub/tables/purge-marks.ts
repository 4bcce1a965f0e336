import { derivedId, type Runtime } from "../../util/runtime.js";
import type { Condition } from "../../storage/ports.js";
import { allRows, equals, forRowsUntil, textIn } from "../../storage/rows.js";
import { hubFormat, ofInstance } from "../names.js";
import type { Receipts } from "./receipts.js";

/** Far longer than a request can be on its way. */
export const recheckMilliseconds = 10 * 60_000;

/** No instance id is escaped to this. */
const recheckPartition = "^recheck";
const retired = "retired-";

/** The receipts of a start whose rows are about to go. The second lets a later purge of the id find it. */
export function retirementIds(startId: string): string[] {
  return [startId, retired + startId];
}

/**
 * Says which starts have been purged for good, on our own hub. An instance's first rows are inserts, guarded only
 * by there being no row, and that is so again after a purge. So a stalled one can land then, and only this mark
 * tells it from a new instance. A receipt cannot: it is also written for purges and starts that then lose.
 */
export class PurgeMarks {
  constructor(
    private readonly receipts: Receipts,
    private readonly runtime: Runtime,
  ) {}

  has(instanceId: string, startId: string): Promise<boolean> {
    return this.receipts.has(instanceId, `purged-${startId}`);
  }

  async retiredStarts(instanceId: string): Promise<string[]> {
    const where: Condition[] = [
      ofInstance(instanceId),
      { column: "RowKey", is: "gt", value: retired },
      { column: "RowKey", is: "lt", value: `${retired}~` },
    ];
    const rows = await allRows(this.receipts.table, { where, select: ["Format"] });
    return rows.map(({ rowKey }) => rowKey.slice(retired.length));
  }

  /** Also schedules a later check of the id, since a write can land when nobody is left to notice it. */
  async mark(instanceId: string, startIds: readonly string[]): Promise<void> {
    const dueAt = new Date(this.runtime.now().getTime() + recheckMilliseconds);
    const rowKey = `${dueAt.toISOString()} ${derivedId(instanceId)}`;
    const cells = { Format: hubFormat, InstanceId: instanceId };
    await this.receipts.table.write({
      kind: "upsert",
      row: { partitionKey: recheckPartition, rowKey, cells },
    });
    await this.receipts.keep(
      instanceId,
      startIds.map((startId) => `purged-${startId}`),
    );
  }

  /** Checks the purged ids that are due. Stops at the deadline; the next call goes on. */
  async recheckDue(deadline: Date, check: (instanceId: string) => Promise<void>): Promise<void> {
    const { runtime } = this;
    const where: Condition[] = [
      equals("PartitionKey", recheckPartition),
      { column: "RowKey", is: "lt", value: runtime.now().toISOString() },
    ];
    await forRowsUntil(deadline, runtime, this.receipts.table, { where }, async (row) => {
      await check(textIn(row.cells, "InstanceId") ?? "");
      await this.receipts.table.delete(row);
    });
  }
}
