// What Azure would refuse, refused before it is sent. Azurite lets much of it through.
import { RespoolError } from "../util/errors.js";
import { limits, requestBytes } from "./limits.js";
import type { Cell, Condition, Query, Row, RowKeys, TransactionWrite, TypedCell } from "./ports.js";

function invalid(message: string, remedy = "Correct it and try again."): RespoolError {
  return new RespoolError("invalid", "not-storable", message, remedy);
}

function checkSize(what: string, size: number, most: number, unit: string): void {
  if (size <= most) return;
  const message = `${what} has ${size} ${unit}; Azure Storage allows ${most}.`;
  throw new RespoolError("too-large", "storage-limit", message, "Make it smaller.");
}

function quoted(text: string): string {
  return JSON.stringify(text.slice(0, 80));
}

const loneSurrogate = /\p{Surrogate}/u;
const notInKeys = /[/\\#?\p{Control}\p{Surrogate}]/u;
const columnName = /^[\p{L}\p{Nl}_][\p{L}\p{Nl}\p{Nd}\p{Mn}\p{Mc}\p{Pc}\p{Cf}]{0,254}$/u;
const systemColumns = new Set(["PartitionKey", "RowKey", "Timestamp"]);

export function checkTableName(name: string): void {
  if (/^[a-z][a-z0-9]{2,62}$/i.test(name) && name.toLowerCase() !== "tables") return;
  throw invalid(`${quoted(name)} cannot name a table.`, "Use 3 to 63 letters and digits, a letter first.");
}

export function checkLowerCaseName(kind: "queue" | "container", name: string): void {
  if (/^(?=.{3,63}$)[a-z0-9]+(-[a-z0-9]+)*$/.test(name)) return;
  throw invalid(
    `${quoted(name)} cannot name a ${kind}.`,
    "Use 3 to 63 lower-case letters and digits, with single hyphens between them.",
  );
}

export function checkBlobName(name: string): void {
  // An address drops "." and ".." segments, so such a name would reach some other blob.
  if (name.length > 0 && name.length <= 1024 && !/(^|[/\\])\.\.?([/\\]|$)|\p{Surrogate}/u.test(name)) return;
  throw invalid(
    `${quoted(name)} cannot name a blob.`,
    'Use 1 to 1,024 characters, and no "." or ".." as a folder.',
  );
}

function checkKey(key: string): void {
  checkSize("A key", key.length, limits.keyUnits, "characters");
  if (!notInKeys.test(key)) return;
  throw invalid(
    `${quoted(key)} cannot be a key in a table.`,
    "Leave out / \\ # ?, control characters and halves of surrogate pairs.",
  );
}

export function checkKeys({ partitionKey, rowKey }: RowKeys): void {
  checkKey(partitionKey);
  checkKey(rowKey);
}

function checkColumn(name: string): void {
  if (columnName.test(name)) return;
  throw invalid(
    `${quoted(name)} cannot name a column.`,
    "Use up to 255 letters, digits and _, no digit first.",
  );
}

const timePattern =
  /^(\d{4})-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])T([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,7})?Z$/;

const isValid: Record<TypedCell["type"], (value: string) => boolean> = {
  DateTime: (value) =>
    timePattern.test(value) && value >= "1601" && new Date(value).getUTCDate() === Number(value.slice(8, 10)),
  Int64: (value) => /^-?\d{1,19}$/.test(value) && BigInt.asIntN(64, BigInt(value)) === BigInt(value),
  Double: (value) => /^(NaN|-?Infinity|-?\d+(\.\d+)?([eE][+-]?\d+)?)$/.test(value),
  Guid: (value) => /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i.test(value),
  Binary: (value) => value.length % 4 === 0 && /^[A-Za-z0-9+/]*={0,2}$/.test(value),
};

/** Gives the bytes that Azure counts for the value. */
function checkCell(name: string, cell: Cell): number {
  if (typeof cell === "boolean") return 1;
  if (typeof cell === "number") {
    if ((cell | 0) === cell) return 4;
    throw invalid(`Column ${name} has ${cell}, which is not an Int32.`, "Store it as an Int64 or a Double.");
  }
  if (typeof cell === "string") {
    checkSize(`Column ${name}`, cell.length, limits.stringUnits, "characters");
    return 4 + 2 * cell.length;
  }
  if (!isValid[cell.type](cell.value))
    throw invalid(`Column ${name} has no ${cell.type} that Azure can store.`);
  if (cell.type !== "Binary") return cell.type === "Guid" ? 16 : 8;
  const bytes = Buffer.byteLength(cell.value, "base64");
  checkSize(`Column ${name}`, bytes, limits.binaryBytes, "bytes");
  return 4 + bytes;
}

/** Gives the row's size as Azure counts it. */
export function checkRow(row: Row): number {
  checkKeys(row);
  let bytes = 4 + 2 * (row.partitionKey.length + row.rowKey.length);
  const cells = Object.entries(row.cells);
  checkSize("A row", cells.length, limits.cellsInRow, "columns");
  for (const [name, cell] of cells) {
    checkColumn(name);
    if (systemColumns.has(name)) throw invalid(`${name} is the table's own column, and cannot be written.`);
    bytes += 8 + 2 * name.length + checkCell(name, cell);
  }
  checkSize("A row", bytes, limits.rowBytes, "bytes");
  return bytes;
}

export function checkEtag(etag: string): void {
  // It goes into a header, and an empty one would make the write unconditional.
  if (!/^[ -~]+$/.test(etag)) throw invalid("A guarded write needs the ETag that the row was read with.");
}

export function checkWrite(write: TransactionWrite): number {
  if ("etag" in write) checkEtag(write.etag);
  if (write.kind !== "delete") return checkRow(write.row);
  checkKeys(write.row);
  return 2 * (write.row.partitionKey.length + write.row.rowKey.length);
}

export function checkTransaction(writes: readonly TransactionWrite[]): void {
  checkSize("A transaction", writes.length, limits.rowsInTransaction, "rows");
  const rowKeys = new Set<string>();
  let storedBytes = 0;
  for (const write of writes) {
    storedBytes += checkWrite(write);
    const { partitionKey, rowKey } = write.row;
    if (partitionKey !== writes[0]?.row.partitionKey)
      throw invalid("A transaction must keep to one partition.");
    if (rowKeys.has(rowKey)) throw invalid(`A transaction has the row ${quoted(rowKey)} twice.`);
    rowKeys.add(rowKey);
  }
  // A stored byte takes at most 12 in the request, so small transactions need no second pass.
  if (storedBytes < limits.transactionBytes / 16) return;
  const bytes = writes.reduce((sum, write) => sum + requestBytes(write), 0);
  checkSize("A transaction", bytes, limits.transactionBytes, "bytes");
}

/** Gives the number of comparisons. */
function checkConditions(conditions: readonly Condition[]): number {
  let comparisons = 0;
  for (const condition of conditions) {
    if ("column" in condition) {
      checkColumn(condition.column);
      checkCell(condition.column, condition.value);
      if (typeof condition.value === "string" && loneSurrogate.test(condition.value)) {
        throw invalid(`A filter on ${condition.column} has half of a surrogate pair.`);
      }
      comparisons++;
    } else if ("allOf" in condition) comparisons += checkConditions(condition.allOf);
    else if (condition.anyOf.length > 0) comparisons += checkConditions(condition.anyOf);
    else throw invalid("A filter has an empty list of alternatives.");
  }
  return comparisons;
}

function checkCount(what: string, count: number, least: number, most: number): void {
  if (Number.isInteger(count) && count >= least && count <= most) return;
  throw invalid(`${what} must be a whole number from ${least} to ${most}, not ${count}.`);
}

export function checkQuery({ where = [], select = [], top = limits.rowsInPage }: Query): void {
  checkCount("A page's size", top, 1, limits.rowsInPage);
  select.forEach(checkColumn);
  checkSize("A filter", checkConditions(where), limits.comparisonsInFilter, "comparisons");
}

export function checkBatchSize(most: number): void {
  checkCount("A batch of messages", most, 1, 32);
}

/** The body that a queue stores for a text. */
export function messageBody(text: string): string {
  const bytes = Buffer.from(text);
  checkSize("A message", bytes.length, limits.messageBytes, "bytes");
  return bytes.toString("base64");
}

export function checkMessageBody(body: string): void {
  checkSize("A message", Buffer.byteLength(body), (limits.messageBytes / 3) * 4, "bytes");
}

/** Queues take whole seconds, up to 7 days. */
export function queueSeconds(seconds: number, least = 0): number {
  if (Number.isNaN(seconds)) throw invalid("A message's delay is not a number.");
  return Math.min(Math.max(Math.ceil(seconds), least), limits.messageDelaySeconds);
}
