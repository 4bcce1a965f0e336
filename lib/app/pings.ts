import { isDeepStrictEqual } from "node:util";
import { settingIn, type Environment } from "../settings/connection.js";
import type { Runtime } from "../util/runtime.js";
import type { Storage } from "../storage/ports.js";
import { overrideQueues } from "../storage/override-queues.js";

/** A message that asks for nothing. Its field keeps the name that messages in flight have. */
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
  private readonly listensTo = new Set<string>();
  /** A binding wakes only a listener in its own host, and Flex Consumption gives each function separate hosts. */
  private readonly functionsRunApart: boolean;

  constructor(
    private readonly runtime: Pick<Runtime, "now">,
    env: Environment = {},
  ) {
    this.functionsRunApart = settingIn(env, "WEBSITE_SKU")?.toLowerCase() === "flexconsumption";
  }

  /** The same storage, taking note of each message that can be received at once. */
  watch(storage: Storage): Storage {
    return overrideQueues(storage, (queue) => ({
      send: async (text, delaySeconds) => {
        await queue.send(text, delaySeconds);
        const canWake = !this.functionsRunApart || this.listensTo.has(queue.name);
        if (canWake && !delaySeconds) this.sentTo.add(queue.name);
      },
    }));
  }

  heard(queue: string): void {
    this.listensTo.add(queue);
    this.awakeUntil.set(queue, this.runtime.now().getTime() + awakeMilliseconds);
  }

  /** The queues to ping now. Each is given once. */
  due(): string[] {
    const now = this.runtime.now().getTime();
    const asleep = [...this.sentTo].filter((queue) => (this.awakeUntil.get(queue) ?? 0) <= now);
    this.sentTo.clear();
    for (const queue of asleep) this.heard(queue);
    return asleep;
  }
}
