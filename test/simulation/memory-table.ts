import { checkRow } from "../../lib/storage/checks.js";
import { decodeContinuation, encodeContinuation } from "../../lib/storage/continuation.js";
import { WriteConflictError } from "../../lib/storage/errors.js";
import { limits } from "../../lib/storage/limits.js";
import type {
  Cell,
  Condition,
  Page,
  Query,
  RowKeys,
  StoredRow,
  TransactionWrite,
} from "../../lib/storage/ports.js";
import { cellsOf, dateCell } from "../../lib/storage/rows.js";

/** A map that also keeps its keys in UTF-16 order. */
export class SortedMap<V> {
  readonly keys: string[] = [];
  private readonly values = new Map<string, V>();

  get(key: string): V | undefined {
    return this.values.get(key);
  }

  set(key: string, value: V): V {
    if (!this.values.has(key)) this.keys.splice(this.indexOf(key), 0, key);
    this.values.set(key, value);
    return value;
  }

  delete(key: string): void {
    if (this.values.delete(key)) this.keys.splice(this.indexOf(key), 1);
  }

  /** The position of the first key that is not below `key`. */
  indexOf(key: string): number {
    let [low, high] = [0, this.keys.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.keys[middle]! < key) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

function sevenDigits(time: string): string {
  return `${time.slice(0, 19)}.${time.slice(20, -1).padEnd(7, "0")}Z`;
}

function ordered(cell: Cell): string | number | boolean | bigint {
  if (typeof cell !== "object") return cell;
  if (cell.type === "Int64") return BigInt(cell.value);
  if (cell.type === "Double") return Number(cell.value);
  return cell.type === "DateTime" ? sevenDigits(cell.value) : cell.value;
}

const typeOf = (cell: Cell) => (typeof cell === "object" ? cell.type : typeof cell);

function cellIn(row: StoredRow, column: string): Cell | undefined {
  if (column === "PartitionKey") return row.partitionKey;
  if (column === "RowKey") return row.rowKey;
  return column === "Timestamp" ? dateCell(row.timestamp) : row.cells[column];
}

function matches(row: StoredRow, condition: Condition): boolean {
  if ("allOf" in condition) return condition.allOf.every((each) => matches(row, each));
  if ("anyOf" in condition) return condition.anyOf.some((each) => matches(row, each));
  const cell = cellIn(row, condition.column);
  if (cell === undefined || typeOf(cell) !== typeOf(condition.value)) return false;
  const [a, b] = [ordered(cell), ordered(condition.value)];
  return { eq: a === b, ne: a !== b, gt: a > b, ge: a >= b, lt: a < b, le: a <= b }[condition.is];
}

/** Keys outside these cannot match, so a query need not look at them. */
function bounds(
  where: readonly Condition[],
  key: string,
  range: { low: string; high?: string } = { low: "" },
) {
  for (const condition of where) {
    if ("allOf" in condition) bounds(condition.allOf, key, range);
    if (!("column" in condition) || condition.column !== key || typeof condition.value !== "string") continue;
    const { is, value } = condition;
    if ((is === "eq" || is === "gt" || is === "ge") && value > range.low) range.low = value;
    if ((is === "eq" || is === "lt" || is === "le") && value <= (range.high ?? value)) range.high = value;
  }
  return range;
}

/** One table's rows. Each method is one atomic request, already checked against Azure's limits. */
export class MemoryTable {
  private readonly partitions = new SortedMap<SortedMap<StoredRow>>();
  private version = 0;

  constructor(private readonly name: string) {}

  get({ partitionKey, rowKey }: RowKeys): StoredRow | undefined {
    return this.partitions.get(partitionKey)?.get(rowKey);
  }

  query({ where = [], select, top = limits.rowsInPage, continuation }: Query, most = top): Page {
    const [fromPartition = "", fromRow = ""] = continuation ? decodeContinuation(continuation, 2) : [];
    const [outer, inner] = [bounds(where, "PartitionKey"), bounds(where, "RowKey")];
    const later = (a: string, b: string) => (a > b ? a : b);
    const all = { allOf: where };
    const rows: StoredRow[] = [];
    for (let p = this.partitions.indexOf(later(outer.low, fromPartition)); ; p++) {
      const partitionKey = this.partitions.keys[p];
      if (partitionKey === undefined || partitionKey > (outer.high ?? partitionKey)) return { rows };
      const partition = this.partitions.get(partitionKey)!;
      for (
        let r = partition.indexOf(later(inner.low, partitionKey === fromPartition ? fromRow : ""));
        ;
        r++
      ) {
        const rowKey = partition.keys[r];
        if (rowKey === undefined || rowKey > (inner.high ?? rowKey)) break;
        if (rows.length >= Math.min(top, most)) {
          return { rows, continuation: encodeContinuation([partitionKey, rowKey]) };
        }
        const row = partition.get(rowKey)!;
        if (!matches(row, all)) continue;
        const wanted = select?.map((name) => [name, row.cells[name]] as const);
        rows.push(wanted ? { ...row, cells: cellsOf(Object.fromEntries(wanted)) } : row);
      }
    }
  }

  transact(writes: readonly TransactionWrite[], now: number): string[] {
    const timestamp = `${new Date(now).toISOString().slice(0, -1)}0000Z`;
    const results = writes.map((write): StoredRow | undefined => {
      const old = this.get(write.row);
      const lost = "etag" in write ? old?.etag !== write.etag : write.kind === (old ? "insert" : "delete");
      if (lost) throw new WriteConflictError(`table ${this.name}`);
      if (write.kind === "delete") return undefined;
      const merges = old && (write.kind === "merge" || write.kind === "upsertMerge");
      const { partitionKey, rowKey } = write.row;
      const cells = merges ? { ...old.cells, ...write.row.cells } : { ...write.row.cells };
      const row = { partitionKey, rowKey, cells, etag: `W/"${++this.version}"`, timestamp };
      if (merges) checkRow(row);
      return row;
    });
    return results.map((row, index) => {
      if (!row) this.delete(writes[index]!.row);
      else {
        const { partitionKey, rowKey } = row;
        (this.partitions.get(partitionKey) ?? this.partitions.set(partitionKey, new SortedMap())).set(
          rowKey,
          row,
        );
      }
      return row?.etag ?? "";
    });
  }

  delete(keys: RowKeys, etag?: string): void {
    const old = this.get(keys);
    if (!old) return;
    if (etag !== undefined && etag !== old.etag) throw new WriteConflictError(`table ${this.name}`);
    const partition = this.partitions.get(keys.partitionKey)!;
    partition.delete(keys.rowKey);
    if (partition.keys.length === 0) this.partitions.delete(keys.partitionKey);
  }
}
