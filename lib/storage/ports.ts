/**
 * All that Respool asks of Azure Storage. Any call can throw `StorageUnavailableError`, and, unless it
 * says otherwise, `MissingResourceError`. A value past Azure's limits is refused before it is sent.
 */

/** A value that JSON cannot hold exactly, as the service spells it: Binary in base64, times with 7 digits. */
export interface TypedCell {
  readonly type: "DateTime" | "Int64" | "Double" | "Guid" | "Binary";
  readonly value: string;
}

/** A plain number is an Int32. Cells round-trip exactly, whatever characters they hold. */
export type Cell = string | number | boolean | TypedCell;
export type Cells = Readonly<Record<string, Cell>>;

export interface RowKeys {
  readonly partitionKey: string;
  readonly rowKey: string;
}

export interface Row extends RowKeys {
  readonly cells: Cells;
}

export interface StoredRow extends Row {
  /** Opaque, and meaningful for this row only. */
  readonly etag: string;
  /** When the service last wrote the row. */
  readonly timestamp: string;
}

export type Write =
  | { readonly kind: "insert" | "upsert" | "upsertMerge"; readonly row: Row }
  | { readonly kind: "replace" | "merge"; readonly row: Row; readonly etag: string };

/** The SDK drops the ETag of a delete inside a transaction, and a missing row makes it a conflict. */
export type TransactionWrite = Write | { readonly kind: "delete"; readonly row: RowKeys };

/** `column` may be `PartitionKey`, `RowKey` or `Timestamp`. A row that lacks the column never matches. */
export type Condition =
  | { readonly column: string; readonly is: "eq" | "ne" | "gt" | "ge" | "lt" | "le"; readonly value: Cell }
  | { readonly anyOf: readonly Condition[] }
  | { readonly allOf: readonly Condition[] };

export interface Query {
  /** All must hold. */
  readonly where?: readonly Condition[];
  /** The cells wanted. Keys, ETag and timestamp always come. */
  readonly select?: readonly string[];
  /** At most 1,000, which is the default. */
  readonly top?: number;
  readonly continuation?: string;
}

/** In key order. A page can be short or empty: only a missing `continuation` ends a query. */
export interface Page {
  readonly rows: readonly StoredRow[];
  /** URL-safe text. */
  readonly continuation?: string;
}

export interface Table {
  readonly name: string;
  /** Does nothing if the table exists. */
  create(): Promise<void>;
  get(partitionKey: string, rowKey: string): Promise<StoredRow | undefined>;
  /** One request. */
  query(query: Query): Promise<Page>;
  /** Gives the new ETag. Throws `WriteConflictError`. */
  write(write: Write): Promise<string>;
  /** All or nothing, in one partition. Gives each write's ETag, "" for a delete. Throws `WriteConflictError`. */
  transact(writes: readonly TransactionWrite[]): Promise<string[]>;
  /** A missing row is no error. With an ETag, throws `WriteConflictError` if the row has changed. */
  delete(keys: RowKeys, etag?: string): Promise<void>;
}

export interface QueuedMessage {
  /** As stored: base64, unless someone else wrote it. */
  readonly body: string;
  readonly id: string;
  readonly insertedAt: Date;
  readonly dequeueCount: number;
}

export interface ReceivedMessage extends QueuedMessage {
  readonly popReceipt: string;
  readonly expiresAt: Date;
  readonly nextVisibleAt: Date;
}

export type MessageLease = Pick<ReceivedMessage, "id" | "popReceipt">;

export interface Queue {
  readonly name: string;
  create(): Promise<void>;
  /** Stores `text` as base64 of UTF-8, never to expire. The delay is rounded up, and at most 7 days. */
  send(text: string, delaySeconds?: number): Promise<void>;
  /** Stores it as `send` does, already leased to the sender. That counts as no delivery. */
  sendLeased(text: string, leaseSeconds: number): Promise<MessageLease>;
  /** Stores `body` as it is, never to expire: for moving a message that may not be ours. */
  sendBody(body: string): Promise<void>;
  /** Counts delayed and leased messages too. It can be too high, never too low. */
  approximateCount(): Promise<number>;
  /** The first visible messages, at most 32. Changes nothing. */
  peek(most: number): Promise<QueuedMessage[]>;
  receive(most: number, leaseSeconds: number): Promise<ReceivedMessage[]>;
  /** Hides a message for that long from now. Gives the new receipt, or nothing if the lease was lost. */
  hide(message: MessageLease, seconds: number): Promise<string | undefined>;
  /** A message that is gone, or whose receipt is stale, is no error. */
  delete(message: MessageLease): Promise<void>;
}

export interface BlobEntry {
  readonly name: string;
  readonly bytes: number;
  readonly modifiedAt: Date;
  readonly leased: boolean;
}

export interface BlobPage {
  readonly blobs: readonly BlobEntry[];
  readonly continuation?: string;
}

/** Official hubs make their container on first use, so a missing one reads as empty, and `put` creates it. */
export interface Container {
  readonly name: string;
  create(): Promise<void>;
  /** The blob's address, without any credential. */
  url(blobName: string): string;
  put(blobName: string, content: Uint8Array): Promise<void>;
  get(blobName: string): Promise<Uint8Array | undefined>;
  exists(blobName: string): Promise<boolean>;
  /** A missing blob is no error. */
  delete(blobName: string): Promise<void>;
  /** One request, in name order. Only a missing `continuation` ends a listing. */
  list(prefix: string, continuation?: string): Promise<BlobPage>;
}

/** One storage account. Asking for a table, queue or container makes no request. */
export interface Storage {
  /** Equal for two connections to one account. Holds no credential. */
  readonly account: string;
  table(name: string): Table;
  queue(name: string): Queue;
  container(name: string): Container;
}
