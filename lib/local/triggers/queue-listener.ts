import { isTransient, messageOf } from "../../util/errors.js";
import type { Runtime } from "../../util/runtime.js";
import { MissingResourceError } from "../../storage/errors.js";
import { poisonQueueName } from "../../storage/poison-queue.js";
import type { Queue, ReceivedMessage, Storage } from "../../storage/ports.js";
import type { QueueOptions } from "../config/host-json.js";
import type { Invoke } from "../invocation/invoker.js";
import { MessageLease } from "./message-lease.js";
import type { Listener } from "./listener.js";
import { decodeBody, idleDelayMs, triggerMetadata } from "./queue-rules.js";
import type { QueueTrigger } from "./read-triggers.js";

export interface QueueListenerParts {
  readonly trigger: QueueTrigger;
  readonly storage: Storage;
  readonly options: QueueOptions;
  readonly leaseSeconds: number;
  readonly invoke: Invoke;
  readonly runtime: Runtime;
  /** Storage refused a request for good. That stops the real host too. */
  readonly onFatal: (error: unknown) => void;
}

/** Follows Azure's queue trigger. As there, an output binding makes it poll at once, and an SDK's send does not. */
export class QueueListener implements Listener {
  private readonly queue: Queue;
  private readonly running = new Map<MessageLease, Promise<void>>();
  private receiving: Promise<unknown> = Promise.resolve();
  private onRoom: (() => void) | undefined;
  private onWake: (() => void) | undefined;
  private stopping = false;
  private inOutage = false;

  constructor(private readonly parts: QueueListenerParts) {
    this.queue = parts.storage.queue(parts.trigger.queueName);
    this.poll().catch(parts.onFatal);
  }

  /** Cuts the idle sleep short, also the one after a receive that is under way. */
  wake(queueName: string): void {
    if (queueName === this.queue.name) this.onWake?.();
  }

  async drain(): Promise<void> {
    this.stopping = true;
    await Promise.allSettled([this.receiving]);
    await Promise.all(this.running.values());
  }

  /** Makes running messages visible again, or a restarted host would wait out their leases. */
  async abandon(): Promise<void> {
    await Promise.allSettled([...this.running.keys()].map((lease) => lease.release(0)));
  }

  private async poll(): Promise<void> {
    const { options, runtime } = this.parts;
    let emptyReceives = 0;
    while (!this.stopping) {
      const woken = new Promise<void>((resolve) => (this.onWake = resolve));
      const batch = this.startBatch();
      this.receiving = batch;
      emptyReceives = (await batch) > 0 ? 0 : emptyReceives + 1;
      if (emptyReceives > 0) {
        const delayMs = idleDelayMs(emptyReceives, options.maxPollingIntervalMs, runtime.random());
        await Promise.race([woken, runtime.sleep(delayMs)]);
      }
      while (this.running.size > options.newBatchThreshold) {
        await new Promise<void>((resolve) => (this.onRoom = resolve));
      }
    }
  }

  private async startBatch(): Promise<number> {
    const messages = await this.receive();
    for (const message of messages) {
      const lease = new MessageLease(this.queue, message, this.parts.leaseSeconds);
      const done = this.process(message, lease)
        .catch((error: unknown) => this.tolerate(error))
        .catch(this.parts.onFatal)
        .finally(() => {
          void lease.drop();
          this.running.delete(lease);
          this.onRoom?.();
        });
      this.running.set(lease, done);
    }
    return messages.length;
  }

  private async receive(): Promise<ReceivedMessage[]> {
    try {
      const messages = await this.queue.receive(this.parts.options.batchSize, this.parts.leaseSeconds);
      this.inOutage = false;
      return messages;
    } catch (error) {
      this.tolerate(error);
      return [];
    }
  }

  /** The trigger never creates its queue: it waits for one, as it waits for storage to come back. */
  private tolerate(error: unknown): void {
    if (error instanceof MissingResourceError) return;
    if (!isTransient(error)) throw error;
    if (!this.inOutage) this.parts.runtime.log.warn(`${messageOf(error)} The host keeps trying.`);
    this.inOutage = true;
  }

  private async process(message: ReceivedMessage, lease: MessageLease): Promise<void> {
    const { options, trigger, invoke } = this.parts;
    const text = decodeBody(message.body, options.messageEncoding);
    if (text === undefined) return this.poison(message, lease, "is not base64 of UTF-8 text");
    const spent = `has used its ${options.maxDequeueCount} deliveries`;
    if (message.dequeueCount > options.maxDequeueCount) return this.poison(message, lease, spent);

    if (await invoke(trigger.target, { string: text }, triggerMetadata(message, text))) return lease.delete();
    if (message.dequeueCount >= options.maxDequeueCount) return this.poison(message, lease, spent);
    if (poisonQueueName(this.queue.name) !== undefined) {
      await lease.release(Math.floor(options.visibilityTimeoutMs / 1000));
    }
  }

  /** With no poison queue to go to, the message stays hidden until its lease runs out. */
  private async poison(message: ReceivedMessage, lease: MessageLease, reason: string): Promise<void> {
    const name = poisonQueueName(this.queue.name);
    if (name === undefined) return;
    const poisonQueue = this.parts.storage.queue(name);
    await poisonQueue.create();
    await poisonQueue.sendBody(message.body);
    await lease.delete();
    this.parts.runtime.log.warn(`Message ${message.id} ${reason}, and was moved to ${name}.`);
  }
}
