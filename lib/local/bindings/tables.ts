// Follows the Tables extension, Microsoft.Azure.WebJobs.Extensions.Tables.
import { z } from "zod";
import { AzureTable } from "../../storage/azure-table.js";
import { MissingResourceError, WriteConflictError } from "../../storage/errors.js";
import { filterText } from "../../storage/filter.js";
import type { Cell, StoredRow, Table, Write } from "../../storage/ports.js";
import { eachPage, equals } from "../../storage/rows.js";
import { isJsonObject } from "../../util/binding-expressions.js";
import { filled, filledFilter } from "./expressions.js";
import { itemsIn, type BindingType, type BindingUse } from "./served-binding.js";

const options = z.object({
  tableName: z.string(),
  partitionKey: z.string().optional(),
  rowKey: z.string().optional(),
  filter: z.string().optional(),
  take: z.coerce.number().default(0),
});

interface Place {
  readonly table: Table;
  readonly partitionKey?: string;
  readonly rowKey?: string;
}

function placeOf({ binding, data, storage }: BindingUse): Place {
  const { tableName, partitionKey, rowKey } = options.parse(binding);
  return {
    table: storage.table(filled(tableName, data)),
    partitionKey: partitionKey && filled(partitionKey, data),
    rowKey: rowKey && filled(rowKey, data),
  };
}

function entityOf({ partitionKey, rowKey, cells }: StoredRow): object {
  const values = Object.entries(cells).map(([name, cell]): [string, unknown] => {
    if (typeof cell !== "object") return [name, cell];
    return [name, cell.type === "Int64" || cell.type === "Double" ? Number(cell.value) : cell.value];
  });
  return { PartitionKey: partitionKey, RowKey: rowKey, ...Object.fromEntries(values) };
}

async function readRow({ table, partitionKey = "", rowKey = "" }: Place): Promise<StoredRow | undefined> {
  try {
    return await table.get(partitionKey, rowKey);
  } catch (error) {
    if (error instanceof MissingResourceError) return undefined;
    throw error;
  }
}

async function readRows(use: BindingUse, { table, partitionKey }: Place): Promise<StoredRow[]> {
  const { filter = "", take } = options.parse(use.binding);
  const partition = partitionKey ? filterText([equals("PartitionKey", partitionKey)]) : "";
  const odata = [partition, filledFilter(filter, use.data)].filter(Boolean).join(" and ");
  const rows: StoredRow[] = [];
  if (!(table instanceof AzureTable)) throw new TypeError("Only the Table service can run a filter.");
  for await (const page of eachPage((continuation) => table.query({ continuation }, odata))) {
    rows.push(...page.rows);
    if (take > 0 && rows.length >= take) return rows.slice(0, take);
  }
  return rows;
}

function cellOf(value: unknown): Cell {
  if (typeof value === "string" || typeof value === "boolean") return value;
  if (typeof value !== "number") return JSON.stringify(value, undefined, 2);
  return { type: Number.isSafeInteger(value) ? "Int64" : "Double", value: String(value) };
}

/** An item is inserted, unless it has an ETag. With "*" it replaces any row that is there. */
function writeOf(item: unknown, place: Place): Write {
  if (!isJsonObject(item)) throw new Error("a table takes objects, and no other value");
  const fields = Object.entries(item).filter(([, value]) => value !== null);
  const reserved = (name: string): string | undefined => {
    const value = fields.find(([key]) => key.toLowerCase() === name)?.[1];
    if (value === undefined || typeof value === "string") return value;
    throw new Error(`a row's ${name} must be text`);
  };
  const partitionKey = reserved("partitionkey") ?? place.partitionKey;
  const rowKey = reserved("rowkey") ?? place.rowKey;
  if (partitionKey === undefined || rowKey === undefined)
    throw new Error("a row needs a PartitionKey and a RowKey");
  const others = fields.filter(([name]) => !/^(partitionkey|rowkey|etag|timestamp)$/i.test(name));
  const row = {
    partitionKey,
    rowKey,
    cells: Object.fromEntries(others.map(([name, value]) => [name, cellOf(value)])),
  };
  const etag = reserved("etag");
  if (!etag) return { kind: "insert", row };
  return etag === "*" ? { kind: "upsert", row } : { kind: "replace", row, etag };
}

async function store(table: Table, write: Write): Promise<void> {
  try {
    await table.write(write);
  } catch (error) {
    if (error instanceof WriteConflictError && write.kind === "insert")
      throw new Error(`the table ${table.name} already has a row with those keys`, { cause: error });
    if (!(error instanceof MissingResourceError)) throw error;
    await table.create();
    await table.write(write);
  }
}

export const tableBinding: BindingType = {
  async read(use) {
    const place = placeOf(use);
    if (place.rowKey === undefined)
      return { json: JSON.stringify((await readRows(use, place)).map(entityOf)) };
    const row = await readRow(place);
    return row ? { json: JSON.stringify(entityOf(row)) } : {};
  },
  async write(use, value) {
    const place = placeOf(use);
    for (const write of itemsIn(value).map((item) => writeOf(item, place))) await store(place.table, write);
  },
};
