import type { Page } from "../../api/replies/common.js";
import type { Operation } from "../../api/replies/operations.js";
import { forAll } from "../../util/concurrency.js";
import { checkFormat } from "../../util/format-version.js";
import { derivedId } from "../../util/runtime.js";
import type { Row, Table, TransactionWrite } from "../../storage/ports.js";
import { allRows, cellsOf, eachPage, equals, numberIn, textIn } from "../../storage/rows.js";
import { unlessLost } from "../../storage/errors.js";
import { guardedWrite, rowsBetween } from "../../scan/ledger/rows.js";
import type { OperationQuery } from "./operation.js";

export const operationsFormat = 1;
export const operationIdPattern = /^[\w-]{1,100}$/;
const longestPage = 100;

/**
 * `locking`: nothing in the hub is touched. `taking`: histories are being hidden, and can still be given back.
 * `switching`: there is no way back. `releasing`: an instance had moved on, and the others are given back.
 */
export type Stage = "locking" | "taking" | "switching" | "releasing";

export interface RecordFields extends Omit<Operation, "plan" | "result"> {
  readonly stage: Stage;
  /** The folder of its blobs, which no other attempt shares. */
  readonly journal: string;
  /** Equal for two requests for the same thing. */
  readonly fingerprint: string;
  /** The execution that it gives its instance. */
  readonly executionId?: string;
  /** Its instance was purged. Only enough is left to refuse an undo. */
  readonly forgotten?: boolean;
}

export interface OperationRecord extends RecordFields {
  readonly etag: string;
}

export type RecordChanges = Partial<RecordFields>;

// One partition has a row for each operation by id, by time, and while it runs, so the three change together.
// Each instance has a partition too: a row for each of its operations, and the lock.
const main = "operations";
const lockKey = "lock";
const latestTime = 10 ** 14 - 1;

function newestFirst(time: number): string {
  return `at|${String(latestTime - time).padStart(14, "0")}`;
}

function timeKey({ createdTime, id }: RecordFields): string {
  return `${newestFirst(Date.parse(createdTime))}|${id}`;
}

function partitionOf(alias: string, instanceId: string): string {
  return derivedId(alias.toLowerCase(), instanceId);
}

function pointer(partitionKey: string, rowKey: string, { id, taskHub, scanId }: RecordFields): Row {
  const cells = cellsOf({ Format: operationsFormat, Id: id, Hub: taskHub.toLowerCase(), ScanId: scanId });
  return { partitionKey, rowKey, cells };
}

function stateRow(state: RecordFields): Row {
  const cells = { Format: operationsFormat, Operation: JSON.stringify({ ...state, etag: undefined }) };
  return { partitionKey: main, rowKey: `id|${state.id}`, cells };
}

/** The operations table. */
export class Records {
  constructor(readonly table: Table) {}

  async get(id: string): Promise<OperationRecord | undefined> {
    const row = await this.table.get(main, `id|${id}`);
    if (!row) return undefined;
    checkFormat("This operation", numberIn(row.cells, "Format"), operationsFormat);
    return { ...(JSON.parse(textIn(row.cells, "Operation") ?? "") as RecordFields), etag: row.etag };
  }

  /** Gives whichever operation has the id now. */
  create(state: RecordFields): Promise<OperationRecord | undefined> {
    return this.save(state, [
      { kind: "insert", row: stateRow(state) },
      { kind: "upsert", row: pointer(main, timeKey(state), state) },
      { kind: "upsert", row: pointer(main, `running|${state.id}`, state) },
    ]);
  }

  /** Gives the record as it is now: changed by this call, or by whoever came first. */
  update(record: OperationRecord, changes: RecordChanges): Promise<OperationRecord | undefined> {
    const next = { ...record, ...changes };
    const writes: TransactionWrite[] = [{ kind: "replace", row: stateRow(next), etag: record.etag }];
    if (record.state === "running" && next.state !== "running") {
      writes.push({ kind: "delete", row: { partitionKey: main, rowKey: `running|${record.id}` } });
    }
    return this.save(next, writes);
  }

  /**
   * The lock names the last operation to take it, and counts only while that is running, so a crash never
   * leaves an instance locked. Gives the id of another holder.
   */
  async lock(record: OperationRecord, instanceId: string): Promise<string | undefined> {
    const partitionKey = partitionOf(record.taskHub, instanceId);
    for (;;) {
      const held = await this.table.get(partitionKey, lockKey);
      const holder = held && (await this.pointedAt(held));
      if (holder?.state === "running" && holder.id !== record.id) return holder.id;
      const writes: TransactionWrite[] = [
        guardedWrite(pointer(partitionKey, lockKey, record), held?.etag),
        { kind: "upsert", row: pointer(partitionKey, timeKey(record), record) },
      ];
      if (await unlessLost(this.table.transact(writes))) return undefined;
    }
  }

  /** The last operation to lock the instance. */
  async latest(alias: string, instanceId: string): Promise<OperationRecord | undefined> {
    const row = await this.table.get(partitionOf(alias, instanceId), lockKey);
    return row && this.pointedAt(row);
  }

  async page(alias: string, query: OperationQuery): Promise<Page<"records", OperationRecord>> {
    const { instanceId, scanId, continuationToken } = query;
    const top = Math.min(query.top ?? longestPage, longestPage);
    const where = rowsBetween(instanceId === undefined ? main : partitionOf(alias, instanceId), "at|", "at}");
    where.push(equals("Hub", alias.toLowerCase()));
    if (scanId !== undefined) where.push(equals("ScanId", scanId));
    const { rows, continuation } = await this.table.query({ where, top, continuation: continuationToken });
    return { records: await this.allPointedAt(rows), continuationToken: continuation };
  }

  async ofInstance(alias: string, instanceId: string): Promise<OperationRecord[]> {
    const where = rowsBetween(partitionOf(alias, instanceId), "at|", "at}");
    return this.allPointedAt(await allRows(this.table, { where }));
  }

  async running(): Promise<OperationRecord[]> {
    const rows = await allRows(this.table, { where: rowsBetween(main, "running|", "running}") });
    return (await forAll(rows, (row) => this.pointedAt(row))).filter((record) => record !== undefined);
  }

  async *createdBefore(time: Date): AsyncGenerator<OperationRecord[]> {
    const where = rowsBetween(main, newestFirst(time.getTime() - 1), "at}");
    const pages = eachPage((continuation) => this.table.query({ where, top: 100, continuation }));
    for await (const { rows } of pages) yield this.allPointedAt(rows);
  }

  /** Takes an operation that has ended off an instance's list. */
  async unlist(record: OperationRecord, instanceId: string): Promise<void> {
    const partitionKey = partitionOf(record.taskHub, instanceId);
    const lock = await this.table.get(partitionKey, lockKey);
    if (lock?.cells.Id === record.id) await unlessLost(this.table.delete(lock, lock.etag));
    await this.table.delete({ partitionKey, rowKey: timeKey(record) });
  }

  async remove(record: OperationRecord): Promise<void> {
    await unlessLost(this.table.delete(stateRow(record), record.etag));
    await this.table.delete({ partitionKey: main, rowKey: timeKey(record) });
  }

  private async save(state: RecordFields, writes: TransactionWrite[]): Promise<OperationRecord | undefined> {
    const [etag] = (await unlessLost(this.table.transact(writes))) ?? [];
    return etag === undefined ? this.get(state.id) : { ...state, etag };
  }

  private pointedAt({ cells }: Row): Promise<OperationRecord | undefined> {
    return this.get(textIn(cells, "Id") ?? "");
  }

  /** An id can be used again after an attempt that changed nothing, so the time must match too. */
  private async allPointedAt(rows: readonly Row[]): Promise<OperationRecord[]> {
    const records = await forAll(rows, (row) => this.pointedAt(row));
    return records.flatMap((record, n) => (record && timeKey(record) === rows[n]?.rowKey ? record : []));
  }
}
