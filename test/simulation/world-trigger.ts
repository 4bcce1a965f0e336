import { messageOf } from "../../lib/util/errors.js";
import type { MemoryQueue, StoredMessage } from "./memory-queue.js";
import { brief, type Process } from "./world-process.js";
import type { World } from "./world.js";

export interface Delivery {
  readonly queue: string;
  readonly dequeueCount: number;
}

/** A handler for each queue, by name. `body` is parsed if it is JSON, and text otherwise. */
export type Handlers = Readonly<Record<string, (body: unknown, delivery: Delivery) => Promise<unknown>>>;

const leaseSeconds = 600;

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** Acts as the queue trigger of Azure Functions does. Its own requests are not counted, and never fail. */
export class QueueTrigger {
  /** As in host.json. */
  maxDequeueCount = 10;
  retrySeconds = 2;
  /** What handlers have thrown. */
  readonly errors: unknown[] = [];
  private readonly listeners = new Map<Process, Handlers>();

  constructor(private readonly world: World) {
    world.store.onMessage = (queue, message) => this.expect(queue, message);
  }

  listen(process: Process, handlers: Handlers): void {
    this.listeners.set(process, handlers);
    process.onCrash(() => this.listeners.delete(process));
    for (const queue of this.world.store.queues.values()) {
      if (!handlers[queue.name] || this.listenersOf(queue).length > 1) continue;
      for (const message of queue.visible(Infinity)) this.expect(queue, message);
    }
  }

  private listenersOf(queue: MemoryQueue): [Process, Handlers][] {
    return [...this.listeners].filter(([, handlers]) => handlers[queue.name]);
  }

  private expect(queue: MemoryQueue, message: StoredMessage): void {
    const { clock, random } = this.world;
    const { visibleAt, popReceipt } = message;
    const wait = this.world.befalls("delay")
      ? random.int(0, random.pick([2000, 120_000]))
      : random.int(0, 40);
    clock.after(
      Math.max(0, visibleAt - clock.now) + wait,
      () => this.deliver(queue, message),
      () =>
        message.visibleAt !== visibleAt ||
        message.popReceipt !== popReceipt ||
        !queue.messages.has(message.id),
    );
  }

  private deliver(queue: MemoryQueue, message: StoredMessage): void {
    const { world } = this;
    const { clock, random } = world;
    const listeners = this.listenersOf(queue);
    if (listeners.length === 0) return;
    const [process, handlers] = random.pick(listeners);
    let lease: { id: string; popReceipt: string; dequeueCount: number } = queue.lease(message, leaseSeconds);
    const { dequeueCount } = lease;
    const poison = () => {
      world.count("poisoned");
      world.store.createQueue(`${queue.name}-poison`).put(message.body);
      queue.delete(lease);
    };
    const bytes = Buffer.from(message.body, "base64");
    if (dequeueCount > this.maxDequeueCount || bytes.toString("base64") !== message.body) return poison();

    if (world.befalls("duplicate")) queue.put(message.body, random.next() * random.pick([0.05, 5, 1200]));
    let running = true;
    const renew = () => {
      lease = { ...lease, popReceipt: queue.hide(lease, leaseSeconds) ?? "" };
      clock.after(leaseSeconds * 500, renew, () => !running || !process.alive);
    };
    if (world.befalls("lapsedLease")) queue.showIn(message, random.next() * 0.05);
    else clock.after(leaseSeconds * 500, renew, () => !running || !process.alive);

    const text = bytes.toString();
    const finish = (act: () => void) => {
      running = false;
      if (process.alive) act();
    };
    world.count("delivered");
    world.trace?.(`${process.name} gets ${message.id} #${dequeueCount} ${brief(text)}`);
    handlers[queue.name]!(parsed(text), { queue: queue.name, dequeueCount }).then(
      () =>
        finish(() => {
          world.trace?.(`${process.name} finishes ${message.id}`);
          if (world.befalls("crashAfter")) process.crash();
          else queue.delete(lease);
        }),
      (error: unknown) =>
        finish(() => {
          world.trace?.(`${process.name} fails ${message.id}: ${messageOf(error)}`);
          this.errors.push(error);
          if (dequeueCount >= this.maxDequeueCount) poison();
          else queue.hide(lease, this.retrySeconds);
        }),
    );
  }
}
