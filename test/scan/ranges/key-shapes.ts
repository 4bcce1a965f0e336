import { createHash } from "node:crypto";
import type { RowKeys } from "../../../lib/storage/ports.js";

export function guid(n: number | string): string {
  const hex = createHash("md5").update(String(n)).digest("hex");
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-4${hex.slice(13, 16)}-a${hex.slice(17, 20)}-${hex.slice(20)}`;
}

const shared = "tenant-contoso-westeurope-orders-by-id--";
const padded = (n: number, digits: number) => String(n).padStart(digits, "0");
const inPartition = (partitionKey: string, rowKey = "") => ({ partitionKey, rowKey });

/** The keys of row `n`, in the shapes that real tables have. */
export const keyShapes = {
  "GUID partition keys": (n) => inPartition(guid(n)),
  "40 shared characters and a GUID": (n) => inPartition(shared + guid(n)),
  "one partition": (n) => inPartition("all", guid(n)),
  "one partition of counters": (n) => inPartition("all", padded(n, 10)),
  "unpadded counters": (n) => inPartition(`order-${n}`),
  times: (n) => inPartition(new Date(Date.UTC(2024, 2, 5) + n * 37_000).toISOString()),
  "reversed ticks": (n) => inPartition("log", String(2516000000000000000n - BigInt(n) * 13_370_001n)),
  base64: (n) => inPartition(createHash("md5").update(String(n)).digest("base64url")),
  "20 large partitions": (n) => inPartition(`tenant-${padded(n % 20, 2)}`, guid(n)),
  "partitions of 300 rows": (n) => inPartition(guid(Math.floor(n / 300)), padded(n % 300, 16)),
  "three families": (n) => inPartition(["invoice_", "order_", "user_"][n % 3] + guid(n)),
} satisfies Record<string, (n: number) => RowKeys>;

export type KeyShape = keyof typeof keyShapes;

export function inKeyOrder(a: RowKeys, b: RowKeys): number {
  const [left, right] =
    a.partitionKey === b.partitionKey ? [a.rowKey, b.rowKey] : [a.partitionKey, b.partitionKey];
  return left < right ? -1 : Number(left > right);
}

/** Characters at the edges of what a key may hold, and of how keys sort. */
export const awkwardCharacters = [..." !'\"%+.0:AZ[]az~\u00a0é中\ud7ff😀😁\u{10ffff}\ue000\ufffe\uffff"];
