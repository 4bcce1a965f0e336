import { forAll } from "../util/concurrency.js";
import type { Runtime } from "../util/runtime.js";
import type {
  BlobEntry,
  Cell,
  Cells,
  Condition,
  Container,
  Page,
  Query,
  StoredRow,
  Table,
  TypedCell,
} from "./ports.js";

export function equals(column: string, value: Cell): Condition {
  return { column, is: "eq", value };
}

export function dateCell(time: Date | string): TypedCell {
  return { type: "DateTime", value: typeof time === "string" ? time : time.toISOString() };
}

/** For text that may be longer than a text column allows. */
export function binaryCell(text: string): TypedCell {
  return { type: "Binary", value: Buffer.from(text).toString("base64") };
}

/** Leaves out the cells that have no value. */
export function cellsOf(values: Readonly<Record<string, Cell | undefined>>): Cells {
  const cells: Record<string, Cell> = {};
  for (const name in values) if (values[name] !== undefined) cells[name] = values[name];
  return cells;
}

export function textIn(cells: Cells, name: string): string | undefined {
  const cell = cells[name];
  return typeof cell === "string" ? cell : undefined;
}

export function numberIn(cells: Cells, name: string): number | undefined {
  const cell = cells[name];
  return typeof cell === "number" ? cell : undefined;
}

export function binaryTextIn(cells: Cells, name: string): string {
  const cell = cells[name];
  return typeof cell === "object" ? Buffer.from(cell.value, "base64").toString() : "";
}

/** As text, so that all seven fractional digits survive. */
export function timeIn(cells: Cells, name: string): string | undefined {
  const cell = cells[name];
  return typeof cell === "object" && cell.type === "DateTime" ? cell.value : undefined;
}

/** The pages of a listing, any of which may be short or empty. `goesOn` is asked before each further one. */
export async function* eachPage<P extends { readonly continuation?: string }>(
  read: (continuation: string | undefined) => Promise<P>,
  goesOn: () => boolean = () => true,
): AsyncGenerator<P> {
  let page: P | undefined;
  do yield (page = await read(page?.continuation));
  while (page.continuation !== undefined && goesOn());
}

export function queryPages(table: Table, query: Query, goesOn?: () => boolean): AsyncGenerator<Page> {
  return eachPage((continuation) => table.query({ ...query, continuation }), goesOn);
}

export async function* eachRow(table: Table, query: Omit<Query, "continuation">): AsyncGenerator<StoredRow> {
  for await (const { rows } of queryPages(table, query)) yield* rows;
}

export async function allRows(table: Table, query: Query): Promise<StoredRow[]> {
  const rows: StoredRow[] = [];
  for await (const row of eachRow(table, query)) rows.push(row);
  return rows;
}

export async function hasRows(table: Table, query: Query): Promise<boolean> {
  return !(await eachRow(table, { ...query, top: 1 }).next()).done;
}

/**
 * Acts on the rows of a query, a page at a time, and begins no page after the deadline. Tells whether pages are left.
 * `act` must take the row out of the query's result, if the next call is to go on where this one stopped.
 */
export async function forRowsUntil(
  deadline: Date,
  runtime: Pick<Runtime, "now">,
  table: Table,
  query: Query,
  act: (row: StoredRow) => Promise<unknown>,
): Promise<boolean> {
  let more = false;
  for await (const page of queryPages(table, query, () => runtime.now() < deadline)) {
    await forAll(page.rows, act);
    more = page.continuation !== undefined;
  }
  return more;
}

export async function* eachBlob(container: Container, prefix: string): AsyncGenerator<BlobEntry> {
  for await (const { blobs } of eachPage((continuation) => container.list(prefix, continuation)))
    yield* blobs;
}
