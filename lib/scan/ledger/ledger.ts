import { RespoolError } from "../../util/errors.js";
import { checkFormat } from "../../util/format-version.js";
import { stringifyExact } from "../../util/json.js";
import type { Runtime } from "../../util/runtime.js";
import { unlessLost } from "../../storage/errors.js";
import { limits } from "../../storage/limits.js";
import type { Container, Row, StoredRow, Table, TransactionWrite } from "../../storage/ports.js";
import { eachPage, equals } from "../../storage/rows.js";
import { scanLimits } from "../types.js";
import { formatVersion } from "./model.js";
import type { FailedStep, Head, Lane, LedgerChange, LedgerStep, LedgerView, StoredValue } from "./model.js";
import { firstRows, guardedWrite, padded, recordIn, recordRow, rowsBetween } from "./rows.js";

/** A larger value goes to a blob, which keeps `view` cheap. */
const inlineCharacters = 4000;
/** With the fewest lanes or the most, this leaves more open rows than there are lanes to fill. */
const rowsInView = 2 * scanLimits.parallelism + 2;

export interface LedgerStore {
  readonly runtime: Runtime;
  readonly table: Table;
  readonly container: Container;
}

const openKey = (step: LedgerStep): string => `open-${padded(step.dueAt)}-${step.id}-${step.returns}`;
const failedKey = ({ round, step }: FailedStep): string => `failed-${padded(round)}-${step.id}`;
const withEtag = (row: StoredRow): unknown => ({ ...(recordIn(row) as object), etag: row.etag });

/** One scan's rows and blobs. */
export class Ledger {
  readonly partition: string;

  constructor(
    readonly store: LedgerStore,
    readonly id: string,
  ) {
    this.partition = `scan-${id}`;
  }

  async head(): Promise<Head | undefined> {
    const row = await this.store.table.get(this.partition, "head");
    return row && (withEtag(row) as Head);
  }

  /** The keys put the head and the lanes before the open rows, so they are read first. */
  async view(): Promise<LedgerView | undefined> {
    const where = rowsBetween(this.partition, "head", "open.");
    const [first, ...rows] = await firstRows(this.store.table, { where }, rowsInView);
    const head = first?.rowKey === "head" ? (withEtag(first) as Head) : undefined;
    if (!head || head.expired) return undefined;
    return {
      head,
      lanes: rows.filter((row) => row.rowKey.startsWith("lane-")).map((row) => withEtag(row) as Lane),
      open: rows.filter((row) => row.rowKey.startsWith("open-")).map((row) => recordIn(row) as LedgerStep),
    };
  }

  async failed(beforeRound: number, most: number): Promise<FailedStep[]> {
    const where = rowsBetween(this.partition, "failed-", `failed-${padded(beforeRound)}`);
    return (await firstRows(this.store.table, { where }, most)).map((row) => recordIn(row) as FailedStep);
  }

  /**
   * Gives the lanes that it wrote, with new ETags, or nothing if another writer won. A head or lane with an empty
   * ETag is inserted. A change whose outcome is unknown can be sent again under the same `id`.
   */
  async commit(change: LedgerChange, id = this.store.runtime.newId()): Promise<Lane[] | undefined> {
    const at = this.store.runtime.now().getTime();
    const lanes = change.lanes.map((lane) => ({ ...lane, at, commit: id }));
    const writes = [
      ...lanes.map((lane) => this.guarded(`lane-${String(lane.index).padStart(2, "0")}`, lane)),
      ...(change.head ? [this.guarded("head", { ...change.head, commit: id })] : []),
      ...(change.take ?? []).map((step) => this.removal(openKey(step))),
      ...(change.clearFailed ?? []).map((failed) => this.removal(failedKey(failed))),
      ...(change.open ?? []).map((step) => this.insertion(openKey(step), step)),
      ...(change.fail ?? []).map((failed) => this.insertion(failedKey(failed), failed)),
      ...(change.results ?? []).map((body, n) =>
        this.insertion(`result-${padded(at)}-${id}-${n + 10}`, body),
      ),
    ];
    const etags = await unlessLost(this.store.table.transact(writes));
    if (etags) return lanes.map((lane, n) => ({ ...lane, etag: etags[n] ?? "" }));
    const view = await this.view();
    const ours = view?.lanes.filter((lane) => lane.commit === id) ?? [];
    return view?.head.commit === id || ours.length > 0 ? ours : undefined;
  }

  /** A blob has a name of its own, and means nothing until a committed row names it. */
  async put<T>(value: T): Promise<StoredValue<T>> {
    const stored = { format: formatVersion, value };
    const json = stringifyExact(stored);
    // A row is parsed and written again as the scan goes on, so it holds only what that leaves unchanged.
    if (json.length <= inlineCharacters && json === JSON.stringify(stored)) return { value };
    const blob = `${this.partition}/${this.store.runtime.newId()}.json`;
    await this.store.container.put(blob, Buffer.from(json));
    return { blob };
  }

  async get<T>(body: StoredValue<T>): Promise<T> {
    if (!("blob" in body)) return structuredClone(body.value);
    const bytes = await this.store.container.get(body.blob);
    if (!bytes) {
      const message = `The blob ${this.store.container.name}/${body.blob} of scan ${this.id} is missing.`;
      throw new RespoolError("gone", "missing-blob", message, "Restore it, or start a new scan.");
    }
    const stored = JSON.parse(new TextDecoder().decode(bytes)) as { format?: number; value: T };
    checkFormat("A scan's blob", stored.format, formatVersion);
    return stored.value;
  }

  /** Deletes one page of blobs or rows, the head last. Gives true when nothing is left. */
  async eraseSome(): Promise<boolean> {
    const { table, container } = this.store;
    for await (const { blobs } of eachPage((next) => container.list(`${this.partition}/`, next))) {
      if (blobs.length === 0) continue;
      await Promise.all(blobs.slice(0, limits.rowsInTransaction).map((blob) => container.delete(blob.name)));
      return false;
    }
    const query = { where: [equals("PartitionKey", this.partition)], select: [] };
    const rows = (await firstRows(table, query, limits.rowsInTransaction)).filter((r) => r.rowKey !== "head");
    if (rows.length > 0) await table.transact(rows.map((row) => this.removal(row.rowKey)));
    else await table.delete({ partitionKey: this.partition, rowKey: "head" });
    return rows.length === 0;
  }

  row(rowKey: string, value: unknown): Row {
    return recordRow(this.partition, rowKey, value);
  }

  private guarded(rowKey: string, { etag, ...value }: Head | Lane): TransactionWrite {
    return guardedWrite(this.row(rowKey, value), etag);
  }

  private insertion(rowKey: string, value: unknown): TransactionWrite {
    return { kind: "insert", row: this.row(rowKey, value) };
  }

  private removal(rowKey: string): TransactionWrite {
    return { kind: "delete", row: { partitionKey: this.partition, rowKey } };
  }
}
