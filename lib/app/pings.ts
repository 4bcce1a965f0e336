import { isDeepStrictEqual } from "node:util";
import type { Runtime } from "../util/runtime.js";
import type { Queue, Storage } from "../storage/ports.js";

/** A message that asks for nothing. */
export const ping = { respoolBell: 1 } as const;

export function isPing(body: unknown): boolean {
  return isDeepStrictEqual(body, ping);
}

/** A listener that had a message this recently has hardly backed off. */
const awakeMilliseconds = 300;

/**
 * An idle queue trigger polls once a second, and only an output binding wakes it sooner. Real messages cannot
 * go that way: a binding writes after its function has returned, and its messages expire. So they are sent as
 * always, and a ping follows by the binding. Nothing depends on it but latency.
 */
export class QueuePings {
  private readonly sentTo = new Set<string>();
  private readonly awakeUntil = new Map<string, number>();

  constructor(private readonly runtime: Pick<Runtime, "now">) {}

  /** The same storage, taking note of each message that can be received at once. */
  watch(storage: Storage): Storage {
    return {
      account: storage.account,
      table: (name) => storage.table(name),
      container: (name) => storage.container(name),
      queue: (name) => this.watchQueue(storage.queue(name)),
    };
  }

  heard(queue: string): void {
    this.awakeUntil.set(queue, this.runtime.now().getTime() + awakeMilliseconds);
  }

  /** The queues to ring now. Each is given once. */
  due(): string[] {
    const now = this.runtime.now().getTime();
    const asleep = [...this.sentTo].filter((queue) => (this.awakeUntil.get(queue) ?? 0) <= now);
    this.sentTo.clear();
    for (const queue of asleep) this.heard(queue);
    return asleep;
  }

  private watchQueue(queue: Queue): Queue {
    return {
      name: queue.name,
      create: () => queue.create(),
      sendBody: (body) => queue.sendBody(body),
      approximateCount: () => queue.approximateCount(),
      peek: (most) => queue.peek(most),
      receive: (most, leaseSeconds) => queue.receive(most, leaseSeconds),
      hide: (message, seconds) => queue.hide(message, seconds),
      delete: (message) => queue.delete(message),
      send: async (text, delaySeconds) => {
        await queue.send(text, delaySeconds);
        if (!delaySeconds) this.sentTo.add(queue.name);
      },
    };
  }
}
