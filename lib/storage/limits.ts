import type { Cell, Row, TransactionWrite } from "./ports.js";

/** Azure's own limits. Azurite enforces only some of them. */
export const limits = {
  stringUnits: 32_768,
  binaryBytes: 65_536,
  rowBytes: 1024 * 1024,
  cellsInRow: 252,
  keyUnits: 1024,
  comparisonsInFilter: 15,
  rowsInPage: 1000,
  rowsInTransaction: 100,
  transactionBytes: 4 * 1024 * 1024,
  /** Before base64. */
  messageBytes: 49_152,
  messageDelaySeconds: 7 * 24 * 3600,
} as const;

/** Azure turns a backslash into a slash, and drops the dots that end a folder or a name. Only listings show it. */
export function blobNameOnAzure(name: string): string {
  return name.replaceAll("\\", "/").replace(/\.+(?=\/|$)/g, "");
}

// Requests are ASCII JSON, so a character takes one byte, two (a quote, a backslash) or six.
function jsonBytes(text: string): number {
  let bytes = text.length + 2;
  if (!/[^ !#-[\]-~]/.test(text)) return bytes;
  for (let i = 0; i < text.length; i++) {
    const unit = text.charCodeAt(i);
    if (unit < 0x20 || unit > 0x7e) bytes += 5;
    else if (unit === 0x22 || unit === 0x5c) bytes += 1;
  }
  return bytes;
}

function cellBytes(name: string, cell: Cell): number {
  const value = typeof cell === "object" ? cell.value : String(cell);
  return 2 * jsonBytes(name) + jsonBytes(value) + 32;
}

/** An upper bound on what one write adds to a transaction's request, its headers included. */
export function requestBytes({ row }: TransactionWrite): number {
  const cells = Object.entries((row as Partial<Row>).cells ?? {});
  const keys = 4 * (jsonBytes(row.partitionKey) + jsonBytes(row.rowKey));
  return cells.reduce((sum, [name, cell]) => sum + cellBytes(name, cell), 1024 + keys);
}

/**
 * Packs writes, in order, into as few transactions as fit. With `guardBytes`, each leaves room for
 * one more write of that `requestBytes`, which the caller adds.
 */
export function packTransactions<W extends TransactionWrite>(writes: readonly W[], guardBytes = 0): W[][] {
  const mostRows = limits.rowsInTransaction - (guardBytes > 0 ? 1 : 0);
  const mostBytes = limits.transactionBytes - 4096 - guardBytes;
  const batches: W[][] = [];
  let batch: W[] = [];
  let bytes = 0;
  for (const write of writes) {
    const size = requestBytes(write);
    if (batch.length > 0 && (batch.length === mostRows || bytes + size > mostBytes)) {
      batches.push(batch);
      batch = [];
      bytes = 0;
    }
    batch.push(write);
    bytes += size;
  }
  return batch.length > 0 ? [...batches, batch] : batches;
}
