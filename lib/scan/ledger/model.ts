/**
 * A scan's ledger is one partition: a head, a fixed number of lanes, and a row for each waiting step.
 *
 * - All unfinished work is a step, in an open row, in a lane or in a failed row.
 * - A step runs only in a lane, so the lanes are the limit on parallelism across processes.
 * - Every transaction that moves a step is guarded by a lane or by the head. So a step closes once, and a
 *   transaction guarded by all of them proves that nothing moved while they were read.
 * - Each lane keeps the tally of the steps that it closed, so no counter is shared.
 *
 * Times are milliseconds since 1970.
 */
import type { ScanFailure } from "../../api/replies/scans.js";
import type { RowKeys } from "../../storage/ports.js";
import type { KeyRange } from "../ranges/key-range.js";
import type { Labels } from "../types.js";

export const formatVersion = 1;

/** A JSON value: in its row when small and plain, otherwise in a blob. */
export type StoredValue<T> = { readonly value: T } | { readonly blob: string };

export interface RangeWork {
  readonly kind: "range";
  readonly source: string;
  readonly range: KeyRange;
  readonly continuation?: string;
  /** A driver that ran out of time has handled the page up to here. */
  readonly handledThrough?: RowKeys;
}

export type StepWork =
  | RangeWork
  | { readonly kind: "followUp"; readonly item: unknown }
  | { readonly kind: "results"; readonly of: string; readonly continuationToken?: string }
  /** More steps than fit in their parent's transaction. */
  | { readonly kind: "pack"; readonly steps: readonly LedgerStep[] }
  /** Opens the steps that failed before this round. */
  | { readonly kind: "retry"; readonly round: number };

export interface LedgerStep {
  readonly id: string;
  readonly kind: StepWork["kind"];
  readonly work: StoredValue<StepWork>;
  /** Names the step in a failure. */
  readonly label: string;
  readonly dueAt: number;
  /** How often it went back to an open row. Part of that row's key, so that no key is used twice. */
  readonly returns: number;
  /** Tries in a row that threw or died. */
  readonly attempts: number;
  /** Tries in a row that storage did not serve. */
  readonly waits: number;
}

export interface FailedStep {
  readonly round: number;
  readonly step: LedgerStep;
  readonly failure: ScanFailure;
}

export const tallied = ["opened", "done", "failed", "rows", "requests", "results", "pages", "extra"] as const;

/** `pages` counts the pages that had a continuation; `extra` is the queries that splitting may have added. */
export type Counts = Readonly<Record<(typeof tallied)[number], number>>;

export interface Tally extends Partial<Counts> {
  readonly counters?: Readonly<Record<string, number>>;
  readonly progressAt?: number;
}

export interface Lane {
  readonly index: number;
  readonly etag: string;
  /**
   * `called`: a message will take it up. `alarm`: the same, for a step that is not due yet, and meanwhile
   * the lane may be given other work.
   */
  readonly state: "idle" | "working" | "called" | "alarm";
  /** The id of the message that it waits for, or whose handler runs it. */
  readonly call?: string;
  /** A new id each time that a runner takes the lane, by which the runner knows that it still has it. */
  readonly holder?: string;
  readonly step?: LedgerStep;
  /** When its message should arrive. */
  readonly dueAt?: number;
  /** The last write, which for a working lane is its heartbeat. */
  readonly at: number;
  /** The id of the last transaction, by which a writer whose reply was lost learns that it succeeded. */
  readonly commit: string;
  readonly tally: Tally;
}

export interface Head {
  readonly id: string;
  readonly etag: string;
  readonly commit: string;
  readonly state: "running" | "completed" | "failed" | "cancelled";
  readonly driver: string;
  readonly system: boolean;
  readonly parameters: StoredValue<unknown>;
  /** Tells a repeated request from another under the same id. */
  readonly fingerprint: string;
  readonly labels: Labels;
  readonly strategy: "parallel" | "serial";
  readonly maxRequestsPerSecond?: number;
  readonly createdAt: number;
  readonly endedAt?: number;
  /** Rises with each retry. */
  readonly round: number;
  /** Steps opened by the start and by retries. */
  readonly opened: number;
  /** Its time is up, and its rows are being deleted. */
  readonly expired?: boolean;
}

/** One read of a ledger. Its rows may be from different moments. */
export interface LedgerView {
  readonly head: Head;
  readonly lanes: readonly Lane[];
  /** The open steps that are due first. */
  readonly open: readonly LedgerStep[];
}

/** One transaction. */
export interface LedgerChange {
  readonly head?: Head;
  readonly lanes: readonly Lane[];
  /** Open steps that move into lanes. */
  readonly take?: readonly LedgerStep[];
  readonly open?: readonly LedgerStep[];
  readonly fail?: readonly FailedStep[];
  readonly clearFailed?: readonly FailedStep[];
  readonly results?: readonly StoredValue<unknown[]>[];
}

export function addTallies(tallies: readonly Tally[]): Required<Tally> {
  const counts = tallied.map((name) => [name, tallies.reduce((sum, tally) => sum + (tally[name] ?? 0), 0)]);
  const counters = new Map<string, number>();
  for (const [name, amount] of tallies.flatMap((tally) => Object.entries(tally.counters ?? {}))) {
    counters.set(name, (counters.get(name) ?? 0) + amount);
  }
  return {
    ...(Object.fromEntries(counts) as Counts),
    counters: Object.fromEntries(counters),
    progressAt: Math.max(0, ...tallies.map((tally) => tally.progressAt ?? 0)),
  };
}

export function totalOf({ head, lanes }: LedgerView): Required<Tally> {
  return addTallies([
    { opened: head.opened, progressAt: head.createdAt },
    ...lanes.map((lane) => lane.tally),
  ]);
}

export function idle({ index, etag, at, commit, tally }: Lane): Lane {
  return { index, etag, at, commit, tally, state: "idle" };
}
