import { forAll } from "../../util/concurrency.js";
import { checkFormat } from "../../util/format-version.js";
import type { Runtime } from "../../util/runtime.js";
import type { SignalEvent } from "../../history/events.js";
import { unlessLost } from "../../storage/errors.js";
import { packTransactions } from "../../storage/limits.js";
import type { Condition, StoredRow, Table } from "../../storage/ports.js";
import {
  binaryCell,
  binaryTextIn,
  cellsOf,
  dateCell,
  eachRow,
  equals,
  forRowsUntil,
  hasRows,
  numberIn,
  textIn,
} from "../../storage/rows.js";
import { blobPointedAt, type Message } from "../queues/messages.js";
import type { HubQueues } from "../queues/hub-queues.js";
import { hubFormat, instanceIdOf, keyOf, ofInstance } from "../names.js";
import type { Payloads } from "../payloads.js";

/** By now an entry's own wake-up has come, unless its sender died before sending that. */
const overdueMilliseconds = 120_000;

export interface SignalMessage extends Message {
  readonly event: SignalEvent;
}

/** A signal that has its place, and is not known to be recorded. */
export interface InboxEntry {
  readonly instanceId: string;
  /** Entries take effect in the order of their keys. */
  readonly key: string;
  readonly type: SignalEvent["type"];
  readonly signalId: string;
  /** The start that its sender saw under this id. */
  readonly startId?: string;
  /** As it would stand on a queue. */
  readonly body: unknown;
  /** Holds the signal, if that is large. */
  readonly blob?: string;
}

export interface InboxPage {
  readonly entries: readonly InboxEntry[];
  /** Whether more may follow. */
  readonly more: boolean;
}

function keyAt(position: number): string {
  return String(position).padStart(16, "0");
}

function positionAt({ timestamp }: SignalEvent): number {
  return Math.max(0, Date.parse(timestamp)) * 1000;
}

function entryOf({ partitionKey, rowKey, cells }: StoredRow): InboxEntry {
  checkFormat("A waiting signal", numberIn(cells, "Format"), hubFormat);
  const body: unknown = JSON.parse(binaryTextIn(cells, "Message"));
  return {
    instanceId: instanceIdOf(partitionKey),
    key: rowKey,
    type: cells.Type as SignalEvent["type"],
    signalId: textIn(cells, "SignalId") ?? "",
    startId: textIn(cells, "StartId"),
    body,
    blob: blobPointedAt(body),
  };
}

/** Asks the engine to read an instance's inbox. With `terminates`, one of the entries is a terminate. */
export function inboxWakeUp(id: string, instanceId: string, now: Date, terminates: boolean): Message {
  const event = { type: "GenericEvent", timestamp: now.toISOString() } as const;
  return { id, instanceId, event, notes: { inbox: terminates ? "terminate" : "signal" } };
}

/**
 * Where events, suspends, resumes and terminates wait on our own hub, since a queue keeps no order. An entry
 * sorts after every one that was there when it was sent, and is removed only once it is recorded or no longer applies.
 * An event that its instance ended before recording stays until a rewind, a new start or a purge.
 * It is a table of its own, because the official runtime takes every row of a history's partition for an event.
 */
export class Inbox {
  constructor(
    readonly table: Table,
    private readonly queues: HubQueues,
    private readonly payloads: Payloads,
    private readonly runtime: Runtime,
  ) {}

  /** The clock only saves reading: the few entries that are not behind it decide, whatever the hosts' clocks say. */
  async append(message: SignalMessage, startId: string): Promise<void> {
    let position = positionAt(message.event);
    const where: Condition[] = [
      ofInstance(message.instanceId),
      { column: "RowKey", is: "ge", value: keyAt(position) },
    ];
    for await (const { rowKey } of eachRow(this.table, { where, select: ["Type"] })) {
      position = Number.parseInt(rowKey, 10) + 1;
    }
    await this.put(message, position, startId);
  }

  /** For a signal that came by queue, as an official client's does. Only its time tells where it belongs. */
  insert(message: SignalMessage): Promise<void> {
    return this.put(message, positionAt(message.event));
  }

  /** The first entries. None of them was sent after an entry that is left out. */
  async read(instanceId: string, most = Infinity): Promise<InboxPage> {
    const partition = ofInstance(instanceId);
    const first = await this.readPages([partition], most);
    const last = first.rows.at(-1)?.rowKey;
    let { rows, pages } = first;
    // One page is one snapshot. Between pages an entry can land behind the reader, and its successor ahead.
    while (pages > 1 && last !== undefined) {
      const known = new Set(rows.map(({ rowKey }) => rowKey));
      ({ rows, pages } = await this.readPages([partition, { column: "RowKey", is: "le", value: last }]));
      if (rows.every(({ rowKey }) => known.has(rowKey))) break;
    }
    return { entries: rows.map(entryOf), more: first.more };
  }

  /** Whether an entry of one of these types waits. */
  holds(instanceId: string, types: readonly SignalEvent["type"][]): Promise<boolean> {
    const anyOf = types.map((type) => equals("Type", type));
    return hasRows(this.table, { where: [ofInstance(instanceId), { anyOf }], select: ["Type"] });
  }

  /** Nothing if another process has removed it meanwhile. */
  async open({ body }: InboxEntry): Promise<SignalEvent | undefined> {
    return (await this.queues.open(body))?.message.event as SignalEvent | undefined;
  }

  /** Blobs go first, so that a crash leaves none that nothing names. */
  async remove(entries: readonly InboxEntry[]): Promise<void> {
    await this.payloads.remove(entries.flatMap(({ blob }) => blob ?? []));
    const deletes = entries.map(({ instanceId, key }) => ({
      kind: "delete" as const,
      row: { partitionKey: keyOf(instanceId), rowKey: key },
    }));
    await forAll(packTransactions(deletes), async (batch) => {
      // One row that is already gone fails a whole transaction.
      if (!(await unlessLost(this.table.transact(batch))))
        await forAll(batch, ({ row }) => this.table.delete(row));
    });
  }

  wake(instanceId: string, terminates: boolean, id = this.runtime.newId()): Promise<void> {
    return this.queues.send(inboxWakeUp(id, instanceId, this.runtime.now(), terminates));
  }

  /** Sends one more wake-up for each entry that is overdue. Stops at the deadline; the next call goes on. */
  async wakeOverdue(deadline: Date): Promise<void> {
    const { runtime } = this;
    const cutoff = dateCell(new Date(runtime.now().getTime() - overdueMilliseconds));
    const where: Condition[] = [equals("Overdue", false), { column: "Timestamp", is: "lt", value: cutoff }];
    await forRowsUntil(deadline, runtime, this.table, { where, select: ["Type"] }, (row) =>
      this.wakeAgain(row),
    );
  }

  private async wakeAgain({ partitionKey, rowKey, cells, etag }: StoredRow): Promise<void> {
    await this.wake(instanceIdOf(partitionKey), cells.Type === "ExecutionTerminated");
    const row = { partitionKey, rowKey, cells: { Overdue: true } };
    await unlessLost(this.table.write({ kind: "merge", row, etag }));
  }

  private async put(message: SignalMessage, position: number, startId?: string): Promise<void> {
    const text = await this.queues.textOf(message);
    const cells = cellsOf({
      Format: hubFormat,
      Type: message.event.type,
      SignalId: message.event.signalId ?? message.id,
      StartId: startId,
      Overdue: false,
      Message: binaryCell(text),
    });
    const row = {
      partitionKey: keyOf(message.instanceId),
      rowKey: `${keyAt(position)}-${message.id}`,
      cells,
    };
    await this.table.write({ kind: "upsert", row });
  }

  private async readPages(
    where: readonly Condition[],
    most = Infinity,
  ): Promise<{ rows: StoredRow[]; pages: number; more: boolean }> {
    const rows: StoredRow[] = [];
    let continuation: string | undefined;
    let pages = 0;
    do {
      const page = await this.table.query({ where, top: Math.min(most - rows.length, 1000), continuation });
      rows.push(...page.rows);
      pages++;
      continuation = page.continuation;
    } while (continuation !== undefined && rows.length < most);
    return { rows, pages, more: continuation !== undefined };
  }
}
