import { derivedId } from "../../util/runtime.js";
import type { StoredRow, Table } from "../../storage/ports.js";
import { eachRow } from "../../storage/rows.js";
import type { Head } from "./model.js";
import { badToken, firstRows, guardedWrite, padded, recordIn, recordRow, rowsBetween } from "./rows.js";

const partitionKey = "catalog";
const newestFirst = (time: number): string => padded(10 ** 15 - 1 - time);

export type CatalogEntry = Pick<Head, "id" | "createdAt" | "round">;

export interface DueEntry extends CatalogEntry {
  readonly kind: "running" | "expired";
  readonly row: StoredRow;
  readonly writtenAt: number;
}

const createdKey = (scan: CatalogEntry): string => `created-${newestFirst(scan.createdAt)}-${scan.id}`;
const runningKey = (scan: CatalogEntry): string => `running-${scan.id}-${scan.createdAt}-${scan.round}`;

/**
 * An index of scans. An entry is written before its ledger changes and removed after, so an entry can be
 * stale but never missing. The ledger's head has the last word.
 */
export class Catalog {
  constructor(private readonly table: Table) {}

  async add({ id, createdAt, round }: CatalogEntry, writtenAt: number): Promise<void> {
    const scan = { id, createdAt, round, writtenAt };
    const rows = [createdKey(scan), runningKey(scan)].map((key) => recordRow(partitionKey, key, scan));
    await this.table.transact(rows.map((row) => ({ kind: "upsert", row })));
  }

  async markEnded({ id, createdAt, round }: CatalogEntry, endedAt: number): Promise<void> {
    const scan = { id, createdAt, round, writtenAt: endedAt };
    const row = recordRow(partitionKey, `ended-${newestFirst(endedAt)}-${id}-${round}`, scan);
    await this.table.write({ kind: "upsert", row });
    await this.table.delete({ partitionKey, rowKey: runningKey(scan) });
  }

  /** Scans that ended long ago sort just before the running ones, so one query finds both. */
  async *dueForMaintenance(endedBefore: number): AsyncGenerator<DueEntry> {
    const where = rowsBetween(partitionKey, `ended-${newestFirst(endedBefore)}`, "running.");
    for await (const row of eachRow(this.table, { where })) {
      const kind = row.rowKey.startsWith("running-") ? "running" : "expired";
      yield { ...(recordIn(row) as CatalogEntry & { writtenAt: number }), kind, row };
    }
  }

  async drop(entry: DueEntry, { unlist }: { unlist: boolean }): Promise<void> {
    if (unlist) await this.table.delete({ partitionKey, rowKey: createdKey(entry) });
    await this.table.delete(entry.row, entry.row.etag);
  }

  async newest(
    top: number,
    token = "created-",
  ): Promise<{ entries: CatalogEntry[]; continuationToken?: string }> {
    if (!/^created-[\w-]{0,96}$/.test(token)) throw badToken();
    const rows = await firstRows(
      this.table,
      { where: rowsBetween(partitionKey, token, "created.") },
      top + 1,
    );
    const entries = rows.slice(0, top).map((row) => recordIn(row) as CatalogEntry);
    return { entries, continuationToken: rows[top]?.rowKey };
  }

  /** The scan last known to have been started under an exclusive key. */
  async latest(key: string): Promise<{ id: string; etag: string } | undefined> {
    const row = await this.table.get("exclusive", derivedId(key));
    return row && { id: recordIn(row) as string, etag: row.etag };
  }

  async setLatest(key: string, id: string, etag: string | undefined): Promise<void> {
    await this.table.write(guardedWrite(recordRow("exclusive", derivedId(key), id), etag));
  }
}
