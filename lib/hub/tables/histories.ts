import { RespoolError } from "../../util/errors.js";
import { derivedId, type Runtime } from "../../util/runtime.js";
import type { ExecutionStarted, HistoryEvent } from "../../history/events.js";
import { WriteConflictError } from "../../storage/errors.js";
import { packTransactions, requestBytes } from "../../storage/limits.js";
import type { Condition, Query, StoredRow, Table, TransactionWrite } from "../../storage/ports.js";
import { allRows, hasRows, queryPages } from "../../storage/rows.js";
import { eventOf, UnreadableHistoryError } from "./event-rows.js";
import { keyOf, ofInstance, rowKeyOf, sentinelKey } from "../names.js";
import { longestCellText } from "../payloads.js";
import { isHeld, onlyAppended, onlyGrew, sentinelOf, sentinelRow } from "./sentinel.js";
import type { Sentinel, SentinelState } from "./sentinel.js";

/** The current execution, exactly as it stood under `sentinel.etag`. Large values are not loaded. */
export interface History {
  readonly instanceId: string;
  readonly sentinel: Sentinel;
  /** Empty while the sentinel is held. */
  readonly events: readonly HistoryEvent[];
  readonly rows: readonly StoredRow[];
}

/** Names what a caller has seen, for `expectedVersion`. */
export function versionOf({ sentinel, events }: Pick<History, "sentinel" | "events">): string {
  return derivedId(sentinel.executionId, sentinel.edition ?? "", events.length).slice(0, 16);
}

const readAttempts = 6;

// The largest that a sentinel can be, for which every transaction leaves room.
const guardBytes = requestBytes({
  kind: "upsert",
  row: { partitionKey: "", rowKey: "", cells: { room: "\0".repeat(longestCellText + 2048) } },
});

/** Splits writes into the transactions that `Histories.commit` can take. */
export function packCommits<W extends TransactionWrite>(writes: readonly W[]): W[][] {
  return packTransactions(writes, guardBytes);
}

/** Rows of an older, longer execution stay behind the live ones; only their execution id tells them apart. */
function historyOf(
  instanceId: string,
  rows: readonly StoredRow[],
  sentinel: Sentinel,
  from: number,
): History {
  const { executionId, checkpoint } = sentinel;
  if (isHeld(sentinel)) return { instanceId, sentinel, rows: [], events: [] };
  const live = rows
    .filter((row) => row.rowKey !== sentinelKey && row.cells.ExecutionId === executionId)
    .slice(0, checkpoint && checkpoint.length - from);
  const gap = live.findIndex((row, offset) => row.rowKey !== rowKeyOf(from + offset));
  if (gap >= 0 || (checkpoint && from + live.length < checkpoint.length)) {
    throw new UnreadableHistoryError(instanceId, `row ${from + (gap >= 0 ? gap : live.length)} is missing`);
  }
  return { instanceId, sentinel, rows: live, events: live.map(eventOf) };
}

function sentinelAmong(rows: readonly StoredRow[]): Sentinel | undefined {
  const row = rows.findLast(({ rowKey }) => rowKey === sentinelKey);
  return row && sentinelOf(row);
}

/** The sentinel is among them, since it sorts last. */
function rowsFrom(instanceId: string, from: number): Query {
  return { where: [ofInstance(instanceId), { column: "RowKey", is: "ge", value: rowKeyOf(from) }] };
}

function eventRowsOf(instanceId: string): Condition[] {
  return [ofInstance(instanceId), { column: "RowKey", is: "lt", value: sentinelKey }];
}

/** The History table. */
export class Histories {
  constructor(
    readonly table: Table,
    private readonly runtime: Runtime,
  ) {}

  async sentinel(instanceId: string): Promise<Sentinel | undefined> {
    const row = await this.table.get(keyOf(instanceId), sentinelKey);
    return row && sentinelOf(row);
  }

  /** Every execution opens with a marker and its start, so this is of the latest one, even if a purge has begun. */
  async start(instanceId: string): Promise<ExecutionStarted | undefined> {
    const row = await this.table.get(keyOf(instanceId), rowKeyOf(1));
    return row?.cells.EventType === "ExecutionStarted" ? (eventOf(row) as ExecutionStarted) : undefined;
  }

  async read(instanceId: string): Promise<History | undefined> {
    const { rows, continuation } = await this.table.query({ where: [ofInstance(instanceId)] });
    // One page is one snapshot. Across pages the rows can move, so the sentinel is read on both sides.
    if (continuation === undefined) {
      const sentinel = sentinelAmong(rows);
      return sentinel && historyOf(instanceId, rows, sentinel, 0);
    }
    for (let attempt = 0; attempt < readAttempts; attempt++) {
      const sentinel = await this.sentinel(instanceId);
      if (!sentinel) return undefined;
      const history = await this.readFrom(instanceId, sentinel, 0);
      if (history) return history;
    }
    throw new RespoolError(
      "unavailable",
      "history-moving",
      `The history of "${instanceId}" kept changing while it was read.`,
      "Try again, or suspend the instance first.",
    );
  }

  /** The rows from `from` on, as they stood under `sentinel`; nothing if that can no longer be told. */
  async readFrom(instanceId: string, sentinel: Sentinel, from: number): Promise<History | undefined> {
    if (isHeld(sentinel)) return historyOf(instanceId, [], sentinel, from);
    const rows = await allRows(this.table, rowsFrom(instanceId, from));
    const after = sentinelAmong(rows);
    const sound =
      after && (after.etag === sentinel.etag || (sentinel.checkpoint && onlyGrew(sentinel, after)));
    return sound ? historyOf(instanceId, rows, sentinel, from) : undefined;
  }

  /** What Respool has appended since `known`, in one request; nothing if one page cannot show that this is all. */
  async readAppended(instanceId: string, known: Sentinel, from: number): Promise<History | undefined> {
    const { rows } = await this.table.query(rowsFrom(instanceId, from));
    const current = sentinelAmong(rows);
    return current && onlyAppended(known, current) ? historyOf(instanceId, rows, current, from) : undefined;
  }

  /** Writes rows and the sentinel at once, if the sentinel is still `previous`. Throws `WriteConflictError`. */
  async commit(
    instanceId: string,
    writes: readonly TransactionWrite[],
    previous: Sentinel | undefined,
    next: SentinelState,
  ): Promise<Sentinel> {
    const commitId = this.runtime.newId();
    const now = this.runtime.now();
    const row = sentinelRow(instanceId, next, commitId, now);
    try {
      const [etag = ""] = await this.table.transact([
        previous ? { kind: "replace", row, etag: previous.etag } : { kind: "insert", row },
        ...writes,
      ]);
      return sentinelOf({ ...row, etag, timestamp: now.toISOString() });
    } catch (error) {
      if (!(error instanceof WriteConflictError)) throw error;
      const current = await this.sentinel(instanceId);
      if (current?.commitId === commitId && current.checkpoint) return current;
      throw error;
    }
  }

  /** Of any execution. */
  hasEventRows(instanceId: string): Promise<boolean> {
    return hasRows(this.table, { where: eventRowsOf(instanceId), select: ["EventType"] });
  }

  /** Deletes every row, the sentinel last, so long as nobody else writes. Throws `WriteConflictError`. */
  async erase(instanceId: string, sentinel: Sentinel): Promise<void> {
    let guard = sentinel;
    const query = { where: eventRowsOf(instanceId), select: ["EventId"] };
    for await (const { rows } of queryPages(this.table, query)) {
      const deletes = rows.map(
        ({ partitionKey, rowKey }) => ({ kind: "delete", row: { partitionKey, rowKey } }) as const,
      );
      for (const batch of packCommits(deletes)) guard = await this.commit(instanceId, batch, guard, guard);
    }
    await this.removeSentinel(instanceId, guard);
  }

  /** Throws `WriteConflictError` if it has changed. */
  async removeSentinel(instanceId: string, { etag }: Sentinel): Promise<void> {
    await this.table.delete({ partitionKey: keyOf(instanceId), rowKey: sentinelKey }, etag);
  }
}
