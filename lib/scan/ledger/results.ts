import type { Page } from "../../api/replies/common.js";
import { scanLimits } from "../types.js";
import type { Ledger } from "./ledger.js";
import type { StoredValue } from "./model.js";
import { badToken, firstRows, recordIn, rowsBetween } from "./rows.js";

/** One row holds a step's results, or a few rows when they are large. */
export async function storeResults(
  ledger: Ledger,
  results: readonly string[],
): Promise<StoredValue<unknown[]>[]> {
  const bodies: StoredValue<unknown[]>[] = [];
  let chunk: unknown[] = [];
  let characters = 0;
  for (const [n, json] of results.entries()) {
    chunk.push(JSON.parse(json));
    characters += json.length;
    if (characters < scanLimits.itemCharacters && n < results.length - 1) continue;
    bodies.push(await ledger.put(chunk));
    chunk = [];
    characters = 0;
  }
  return bodies;
}

/** In the order that their steps closed. The token names the next result: its row, and its place there. */
export async function readResults(
  ledger: Ledger,
  top: number,
  token?: string,
): Promise<Page<"results", unknown>> {
  const [, firstKey, offset] = /^(result-[0-9a-f-]{0,64})\.(\d{1,9})$/.exec(token ?? "result-.0") ?? [];
  if (firstKey === undefined) throw badToken();
  const where = rowsBetween(ledger.partition, firstKey, "result.");
  const most = Math.min(top, 999);
  const rows = await firstRows(ledger.store.table, { where }, most + 1);

  const results: unknown[] = [];
  let characters = 0;
  const isFull = (): boolean => results.length >= top || characters >= scanLimits.itemCharacters;
  for (const [n, row] of rows.entries()) {
    if (isFull() || n === most) return { results, continuationToken: `${row.rowKey}.0` };
    const chunk = await ledger.get(recordIn(row) as StoredValue<unknown[]>);
    for (let place = row.rowKey === firstKey ? Number(offset) : 0; place < chunk.length; place++) {
      if (isFull()) return { results, continuationToken: `${row.rowKey}.${place}` };
      results.push(chunk[place]);
      characters += JSON.stringify(chunk[place]).length;
    }
  }
  return { results };
}
