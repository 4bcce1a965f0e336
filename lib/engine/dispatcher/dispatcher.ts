import { LRUCache } from "lru-cache";
import { isEntityId } from "../../history/events.js";
import { EntityRound } from "../entities/entity-round.js";
import type { DeliveryOutcome, Delivery } from "./deliveries.js";
import { Round, type RoundOptions } from "./round.js";
import { CachedInstance } from "./cached-instance.js";

interface Waiting {
  readonly delivery: Delivery;
  readonly resolve: (outcome: DeliveryOutcome) => void;
  readonly reject: (error: unknown) => void;
}

/** With its markers, an episode of this many results still fits one transaction. */
const deliveriesInARound = 64;

/** A start goes first and alone, since all else depends on it. */
function nextRound(waiting: Waiting[]): Waiting[] {
  const start = waiting.findIndex(({ delivery }) => delivery.message.event.type === "ExecutionStarted");
  if (start >= 0) return waiting.splice(start, 1);
  return waiting.splice(0, deliveriesInARound);
}

/** Runs one round at a time for each instance in this process. What arrives meanwhile shares the next one. */
export class Dispatcher {
  private readonly waiting = new Map<string, Waiting[]>();
  private readonly cache: LRUCache<string, CachedInstance>;
  private processId?: string;

  constructor(
    private readonly options: RoundOptions,
    cacheMegabytes: number,
  ) {
    const maxSize = Math.max(1, Math.floor(cacheMegabytes * 1024 * 1024));
    // One instance that is larger than the whole cache still stays while it is the latest.
    this.cache = new LRUCache({ maxSize, sizeCalculation: ({ bytes }) => Math.min(bytes, maxSize) });
  }

  deliver(delivery: Delivery): Promise<DeliveryOutcome> {
    return new Promise((resolve, reject) => {
      const { instanceId } = delivery.message;
      const waiting = this.waiting.get(instanceId);
      if (waiting) waiting.push({ delivery, resolve, reject });
      else void this.drain(instanceId, [{ delivery, resolve, reject }]);
    });
  }

  private async drain(instanceId: string, waiting: Waiting[]): Promise<void> {
    this.waiting.set(instanceId, waiting);
    while (waiting.length > 0) await this.runRound(instanceId, waiting);
    this.waiting.delete(instanceId);
  }

  private async runRound(instanceId: string, waiting: Waiting[]): Promise<void> {
    let round: Waiting[] = [];
    const nextDeliveries = (): Delivery[] => {
      waiting.unshift(...round);
      round = nextRound(waiting);
      return round.map(({ delivery }) => delivery);
    };
    const fail = (error: unknown): void => round.forEach(({ reject }) => reject(error));
    // Out of the cache while it is fed: after an error, nobody knows how far it ran ahead.
    const cached = this.cache.get(instanceId) ?? new CachedInstance(this.options.hub, instanceId);
    this.cache.delete(instanceId);
    try {
      const { options } = this;
      const next = isEntityId(instanceId)
        ? new EntityRound(options, cached, nextDeliveries(), (this.processId ??= options.hub.runtime.newId()))
        : new Round(options, cached, nextDeliveries);
      const { outcomes, afterCommit } = await next.run();
      if (cached.progress.ending) cached.replay = undefined;
      this.cache.set(instanceId, cached);
      // The next round need not wait for this one's sends.
      afterCommit().then(() => outcomes.forEach((outcome, index) => round[index]?.resolve(outcome)), fail);
    } catch (error) {
      fail(error);
    }
  }
}
