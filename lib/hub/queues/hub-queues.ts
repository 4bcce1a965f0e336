import { forAll } from "../../util/concurrency.js";
import { checkFormat } from "../../util/format-version.js";
import type { Runtime } from "../../util/runtime.js";
import type { Queue, Storage, StoredRow, Table } from "../../storage/ports.js";
import {
  binaryCell,
  binaryTextIn,
  dateCell,
  forRowsUntil,
  numberIn,
  textIn,
  timeIn,
} from "../../storage/rows.js";
import { blobPointedAt, messageText, parseMessage, pointerText, type Message } from "./messages.js";
import { hubFormat, partitionOf, type HubNames } from "../names.js";
import { MissingBlobError, type Payloads } from "../payloads.js";

const mostMessageBytes = 46_080;

/** Delayed messages count towards scale-out, so on our own hub later ones wait in a table. */
const longestDelayMilliseconds = 15 * 60_000;

export interface OutgoingMessage {
  readonly message: Message;
  readonly dueAt?: Date;
}

/** A message off a queue, and the blob that held it if it was large. */
export interface OpenedMessage {
  readonly message: Message;
  readonly blob?: string;
}

export interface HubQueuesOptions {
  readonly runtime: Runtime;
  readonly storage: Storage;
  readonly names: HubNames;
  readonly payloads: Payloads;
  readonly partitionCount: () => Promise<number>;
  readonly timers?: Table;
}

/** Sends messages to a hub's queues. */
export class HubQueues {
  /** Set by an engine in this process, which handles some messages itself. True if it has sent this one. */
  sendDirectly?: (queue: Queue, message: Message, text: string) => Promise<boolean>;
  private sequence = 0;

  constructor(private readonly options: HubQueuesOptions) {}

  async controlQueueOf(instanceId: string): Promise<Queue> {
    const { storage, names, partitionCount } = this.options;
    return storage.queue(names.control(partitionOf(instanceId, await partitionCount())));
  }

  async send(message: Message, dueAt?: Date): Promise<void> {
    const { runtime, storage, names, timers } = this.options;
    const text = await this.textOf(message);
    if (message.event.type === "TaskScheduled") {
      return storage.queue(names.activities).send(text, this.secondsUntil(dueAt));
    }
    if (!timers || !dueAt || dueAt.getTime() - runtime.now().getTime() <= longestDelayMilliseconds) {
      const queue = await this.controlQueueOf(message.instanceId);
      if (!dueAt && (await this.sendDirectly?.(queue, message, text))) return;
      return queue.send(text, this.secondsUntil(dueAt));
    }
    const cells = {
      Format: hubFormat,
      InstanceId: message.instanceId,
      DueAt: dateCell(dueAt),
      Message: binaryCell(text),
    };
    const row = { partitionKey: dueAt.toISOString(), rowKey: runtime.newId(), cells };
    await timers.write({ kind: "upsert", row });
  }

  async sendAll(outbox: readonly OutgoingMessage[]): Promise<void> {
    await forAll(outbox, ({ message, dueAt }) => this.send(message, dueAt));
  }

  /** Moves waiting messages to their queues as they come due. Stops at the deadline; the next call goes on. */
  async releaseDue(deadline: Date): Promise<void> {
    const { runtime, timers } = this.options;
    if (!timers) return;
    const horizon = new Date(runtime.now().getTime() + longestDelayMilliseconds).toISOString();
    const where = [{ column: "PartitionKey", is: "le", value: horizon } as const];
    await forRowsUntil(deadline, runtime, timers, { where }, (row) => this.release(timers, row));
  }

  /**
   * A large message's blob is deleted once the message has been handled, so with the blob gone this is a
   * duplicate, and nothing comes back.
   */
  async open(json: unknown): Promise<OpenedMessage | undefined> {
    const blob = blobPointedAt(json);
    if (blob === undefined) return { message: parseMessage(json) };
    try {
      return { message: parseMessage(JSON.parse(await this.options.payloads.get(blob))), blob };
    } catch (error) {
      if (!(error instanceof MissingBlobError)) throw error;
      this.options.runtime.log.warn(`Dropped a message whose blob "${blob}" is gone.`);
      return undefined;
    }
  }

  private async release(timers: Table, row: StoredRow): Promise<void> {
    const { cells } = row;
    checkFormat("A waiting timer", numberIn(cells, "Format"), hubFormat);
    const text = binaryTextIn(cells, "Message");
    const queue = await this.controlQueueOf(textIn(cells, "InstanceId") ?? "");
    await queue.send(text, this.secondsUntil(new Date(timeIn(cells, "DueAt") ?? 0)));
    await timers.delete(row);
  }

  private secondsUntil(dueAt: Date | undefined): number {
    return dueAt ? Math.max(0, dueAt.getTime() - this.options.runtime.now().getTime()) / 1000 : 0;
  }

  /** What stands for the message on a queue or in a row. A large one goes to a blob. */
  async textOf(message: Message, mostBytes = mostMessageBytes): Promise<string> {
    const { runtime, payloads } = this.options;
    // It follows the clock, so that it also orders the messages of different processes.
    const sequence = (this.sequence = Math.max(this.sequence + 1, runtime.now().getTime() * 1000));
    const text = messageText(message, sequence);
    if (Buffer.byteLength(text) <= mostBytes) return text;
    const blob = `${message.instanceId}/message-${runtime.newId()}-${message.event.type}.json.gz`;
    await payloads.put(blob, text);
    return pointerText(message, blob, sequence);
  }
}
