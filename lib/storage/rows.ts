import type { Cell, Cells, Condition, Query, StoredRow, Table, TypedCell } from "./ports.js";

export function equals(column: string, value: Cell): Condition {
  return { column, is: "eq", value };
}

export function dateCell(time: Date | string): TypedCell {
  return { type: "DateTime", value: typeof time === "string" ? time : time.toISOString() };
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

/** As text, so that all seven fractional digits survive. */
export function timeIn(cells: Cells, name: string): string | undefined {
  const cell = cells[name];
  return typeof cell === "object" && cell.type === "DateTime" ? cell.value : undefined;
}

/** Every row of a query, however many pages that takes. */
export async function* eachRow(table: Table, query: Query): AsyncGenerator<StoredRow> {
  let continuation = query.continuation;
  do {
    const page = await table.query({ ...query, continuation });
    yield* page.rows;
    continuation = page.continuation;
  } while (continuation !== undefined);
}
