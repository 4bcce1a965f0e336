import type { ScanStatus } from "../../api/replies/scans.js";
import type { Condition, Storage, StoredRow, Table } from "../../storage/ports.js";

/** Int64 is a bigint, DateTime a Date, Binary a Buffer and Guid a string. */
export interface ScanRow {
  readonly partitionKey: string;
  readonly rowKey: string;
  /** Also `timestamp` and `etag`, as text, unless the row has columns of its own by those names. */
  readonly [column: string]: unknown;
}

/** What a step defers and emits is stored when it returns, and dropped if it throws. */
export interface ScanStep<Item = unknown, Parameters = unknown> {
  readonly scanId: string;
  /** The same each time that this step is tried. */
  readonly id: string;
  readonly parameters: Parameters;
  /** Schedules one call of `followUp`. The item travels as JSON. */
  defer(item: Item, options?: { readonly delaySeconds?: number }): void;
  /** Adds one JSON value to the scan's results. */
  emit(result: unknown): void;
}

/** Both functions run at least once for each row and item, so they must be safe to repeat. */
export interface ScanDriver<Item = unknown, Parameters = unknown> {
  /** The columns wanted, unless the request names its own. By default, all. */
  readonly select?: readonly string[];
  segment(rows: ScanRow[], step: ScanStep<Item, Parameters>): unknown;
  followUp?(item: Item, step: ScanStep<Item, Parameters>): unknown;
}

/** An error of the kind `unavailable`, also from these methods, must pass through: the step then waits. */
export interface SystemStep<Item = unknown, Parameters = unknown> extends ScanStep<Item, Parameters> {
  /** In `segment`, the table that the rows are from. */
  readonly source: string | undefined;
  /** True once the step has used up its time, or `spend` has noticed a cancel. See `segment`. */
  readonly overdue: boolean;
  /** Adds to one of the status's `counters`, once however often the step is tried. Keep the names few. */
  count(name: string, amount?: number): void;
  /**
   * In `followUp`: keeps this step open and runs it again later, under the same id, with `item` if one is
   * given. What it has deferred, emitted and counted so far is stored.
   */
  again(seconds: number, item?: Item): void;
  /** Grants at most `most` keys in the whole scan. With one `most`, a key always gets the same answer. */
  claim(key: string, most: number): Promise<boolean>;
  /** Waits until the whole scan is within `perSecond` such calls. Throws if it was cancelled meanwhile. */
  pace(perSecond: number): Promise<void>;
  /** Counts requests that are about to be made, and waits as `maxRequestsPerSecond` demands. */
  spend(requests?: number): Promise<void>;
  /** The same account, with `spend` before each request. */
  metered(storage: Storage): Storage;
}

export interface TableSource {
  /** Not metered: the scan counts its own queries. */
  readonly table: Table;
  /** At most 12 comparisons, since a key range takes up to three. */
  readonly where?: readonly Condition[];
  readonly select?: readonly string[];
}

/** A driver of Respool's own. Only `Scans.startSystem` can start it. */
export interface SystemDriver<Item = unknown, Parameters = unknown> {
  readonly name: string;
  /** Called for every page, so it should make no request. */
  open?(source: string, parameters: Parameters): TableSource | Promise<TableSource>;
  /**
   * Gets one page, never an empty one. When `step.overdue`, it may stop and return how many rows it has
   * handled, at least one: the rest come in a later step.
   */
  segment?(rows: readonly StoredRow[], step: SystemStep<Item, Parameters>): Promise<number> | Promise<void>;
  followUp?(item: Item, step: SystemStep<Item, Parameters>): Promise<void>;
  /** Gets one page of the results of the scan named by `resultsOf`. They count as `rows`. */
  earlierResults?(results: readonly unknown[], step: SystemStep<Item, Parameters>): Promise<void> | void;
  /** Turns all that the steps have emitted so far into the results that a reader gets. */
  readonly combine?: (emitted: AsyncIterable<unknown>) => Promise<readonly unknown[]>;
  /** Called when the scan has completed, failed or been cancelled: once, unless a crash repeats it. */
  ended?(status: ScanStatus, parameters: Parameters): Promise<void> | void;
}

/** Which tables a request may name. */
export interface TableAccess {
  /** The account of a table that may be scanned, or nothing. */
  source(table: string): Storage | undefined;
  /** The account of a table that may be copied to, or nothing. */
  destination(table: string): Storage | undefined;
  /** True for a hub's tables and for Respool's own. Table names match in any letter case. */
  isProtected(storage: Storage, table: string): boolean | Promise<boolean>;
}
