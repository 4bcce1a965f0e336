import { WriteConflictError } from "../storage/errors.js";
import { limits } from "../storage/limits.js";
import type { Row, StoredRow, Table } from "../storage/ports.js";
import { dateCell, forRowsUntil, numberIn, textIn, timeIn } from "../storage/rows.js";
import { isTransient, RespoolError } from "../util/errors.js";
import { checkFormat } from "../util/format-version.js";
import { derivedId, type Runtime } from "../util/runtime.js";
import { httpLimits } from "./limits.js";

const format = 1;

/** A change that has its effect once for one `requestId`, however often it runs. Its outcome is JSON. */
export type Change<T> = (requestId: string) => Promise<T>;

/**
 * A key's row is written before its change and names the request id, so a repeat that
 * comes during the change, or after a crash in it, makes the same change under the same id.
 */
export class IdempotencyKeys {
  constructor(
    readonly table: Table,
    private readonly runtime: Runtime,
  ) {}

  async once<T extends object>(key: string, fingerprint: string, change: Change<T>): Promise<T> {
    const freshId = this.runtime.newId();
    const entry = await this.claim(derivedId(key), fingerprint, freshId);
    if (entry.cells.Fingerprint !== fingerprint) {
      throw new RespoolError(
        "conflict",
        "idempotency-key-reused",
        `This Idempotency-Key came with another request in the last ${httpLimits.keyDays} days.`,
        "Use a new key for each request, and the same key only to repeat it.",
      );
    }
    const known = outcomeIn(entry);
    if (known) return known as T;
    const requestId = textIn(entry.cells, "RequestId") ?? "";
    try {
      const outcome = await change(requestId);
      await this.record(entry, outcome);
      return outcome;
    } catch (error) {
      if (!(error instanceof RespoolError) || isTransient(error)) throw error;
      // A duplicate of this request may have gone first, and be the reason for the refusal.
      const current = await this.table.get(entry.partitionKey, entry.rowKey);
      const duplicate = current && outcomeIn(current);
      if (duplicate) return duplicate as T;
      // A refusal changed nothing, so the key is free for the corrected request.
      if (requestId === freshId) await this.table.delete(entry, entry.etag);
      throw error;
    }
  }

  /** Stops at the deadline; the next call goes on. */
  async removeExpired(deadline: Date): Promise<void> {
    const where = [{ column: "ExpiresAt", is: "lt", value: dateCell(this.runtime.now()) } as const];
    await forRowsUntil(deadline, this.runtime, this.table, { where, select: ["Format"] }, (row) =>
      this.table.delete(row, row.etag),
    );
  }

  private async claim(partitionKey: string, fingerprint: string, requestId: string): Promise<Entry> {
    const now = this.runtime.now().getTime();
    const earlier = await this.table.get(partitionKey, "");
    if (earlier && Date.parse(timeIn(earlier.cells, "ExpiresAt") ?? "") >= now) return earlier;
    const cells = {
      Format: format,
      Fingerprint: fingerprint,
      RequestId: requestId,
      ExpiresAt: dateCell(new Date(now + httpLimits.keyDays * 86_400_000)),
    };
    const row = { partitionKey, rowKey: "", cells };
    try {
      const write = earlier ? { kind: "replace" as const, etag: earlier.etag } : { kind: "insert" as const };
      return { ...row, etag: await this.table.write({ ...write, row }) };
    } catch (error) {
      const winner = error instanceof WriteConflictError && (await this.table.get(partitionKey, ""));
      if (!winner) throw error;
      return winner;
    }
  }

  /** An outcome too large for a cell is left out: a repeat then runs the change again, under the same id. */
  private async record({ partitionKey, rowKey, cells }: Row, outcome: object): Promise<void> {
    const text = JSON.stringify(outcome);
    if (text.length > limits.stringUnits) return;
    const row = { partitionKey, rowKey, cells: { ...cells, Outcome: text } };
    await this.table.write({ kind: "upsert", row });
  }
}

type Entry = Omit<StoredRow, "timestamp">;

function outcomeIn({ cells }: Row): object | undefined {
  checkFormat("This Idempotency-Key's row", numberIn(cells, "Format"), format);
  const text = textIn(cells, "Outcome");
  return text === undefined ? undefined : (JSON.parse(text) as object);
}
