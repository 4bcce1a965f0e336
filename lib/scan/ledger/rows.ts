import { invalid, type RespoolError } from "../../util/errors.js";
import { checkFormat } from "../../util/format-version.js";
import type { Condition, Page, Query, Row, StoredRow, Table, Write } from "../../storage/ports.js";
import { eachPage, numberIn, textIn } from "../../storage/rows.js";
import { rangeConditions } from "../ranges/key-range.js";
import { formatVersion } from "./model.js";

/** Every row of the ledger table is one JSON value. */
export function recordRow(partitionKey: string, rowKey: string, value: unknown): Row {
  return { partitionKey, rowKey, cells: { Format: formatVersion, Json: JSON.stringify(value) } };
}

export function recordIn(row: StoredRow): unknown {
  checkFormat("A scan's ledger", numberIn(row.cells, "Format"), formatVersion);
  return JSON.parse(textIn(row.cells, "Json") ?? "null");
}

/** Replaces the row that has this ETag, or without one inserts it. */
export function guardedWrite(row: Row, etag: string | undefined): Write {
  return etag ? { kind: "replace", row, etag } : { kind: "insert", row };
}

export function rowsBetween(partition: string, from: string, before: string): Condition[] {
  return rangeConditions({ partition, from, before });
}

/** Fewer than `most` only if there are no more. */
export async function firstRows(table: Table, query: Query, most: number): Promise<StoredRow[]> {
  const rows: StoredRow[] = [];
  const read = (continuation?: string): Promise<Page> =>
    table.query({ ...query, top: most - rows.length, continuation });
  for await (const page of eachPage(read, () => rows.length < most)) rows.push(...page.rows);
  return rows;
}

/** Sorts as the number does. */
export function padded(value: number): string {
  return String(Math.ceil(value)).padStart(15, "0");
}

export function badToken(): RespoolError {
  return invalid(
    "bad-continuation-token",
    "The continuation token is not one that this listing gave.",
    "Send it back unchanged, or start again without it.",
  );
}
