import { forAll } from "../../util/concurrency.js";
import { derivedId } from "../../util/runtime.js";
import type { Condition } from "../../storage/ports.js";
import { eachRow, textIn } from "../../storage/rows.js";
import { hubFormat, keyOf, ofInstance } from "../names.js";
import type { Receipts } from "./receipts.js";

/** A request's key, and the time in milliseconds that all its deliveries share. With no such time, that is 0. */
export type KnownRequest = readonly [key: string, sentAt: number];

const keysInARow = 1000;
const prefix = "requests-";

const sortable = (time: number): string => String(time).padStart(15, "0");
const timeOf = ([, sentAt]: KnownRequest): number => sentAt;
const keysOf = (requests: readonly KnownRequest[]): string[] => requests.map(([key]) => key);

/**
 * The receipts of the requests that an entity has taken. One row holds many, and sorts by the latest time among
 * them, so a request that is newer than every receipt costs no reading.
 */
export class RequestReceipts {
  constructor(private readonly receipts: Receipts) {}

  async keep(entityId: string, requests: readonly KnownRequest[]): Promise<void> {
    const timed = requests.filter((each) => timeOf(each) > 0).sort((a, b) => timeOf(a) - timeOf(b));
    for (let from = 0; from < timed.length; from += keysInARow) {
      const some = timed.slice(from, from + keysInARow);
      const [Keys, times] = [keysOf(some).join(" "), some.map(timeOf)];
      const rowKey = `${prefix}${sortable(Math.max(...times))}-${derivedId(Keys)}`;
      const cells = { Format: hubFormat, From: sortable(Math.min(...times)), Keys };
      await this.receipts.table.write({
        kind: "upsert",
        row: { partitionKey: keyOf(entityId), rowKey, cells },
      });
    }
    await this.receipts.keep(entityId, keysOf(requests.filter((each) => timeOf(each) === 0)));
  }

  /** The keys of those that have a receipt. No receipt has a time after `latest`. */
  async among(entityId: string, requests: readonly KnownRequest[], latest: number): Promise<Set<string>> {
    const found = new Set<string>();
    await forAll(keysOf(requests.filter((each) => timeOf(each) === 0)), async (key) => {
      if (await this.receipts.has(entityId, key)) found.add(key);
    });
    const timed = requests.filter((each) => timeOf(each) > 0 && timeOf(each) <= latest);
    if (timed.length === 0) return found;
    const [wanted, times] = [new Set(keysOf(timed)), timed.map(timeOf)];
    const where: Condition[] = [
      ofInstance(entityId),
      { column: "RowKey", is: "ge", value: prefix + sortable(Math.min(...times)) },
      { column: "RowKey", is: "lt", value: `${prefix}~` },
      { column: "From", is: "le", value: sortable(Math.max(...times)) },
    ];
    for await (const { cells } of eachRow(this.receipts.table, { where })) {
      for (const key of textIn(cells, "Keys")?.split(" ") ?? []) if (wanted.has(key)) found.add(key);
    }
    return found;
  }
}
