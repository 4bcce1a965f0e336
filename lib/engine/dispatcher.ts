import { LRUCache } from "lru-cache";
import type { Answer, Delivery } from "./deliveries.js";
import { Round } from "./round.js";
import type { RoundOptions } from "./round.js";
import { Session } from "./session.js";

interface Waiting {
  readonly delivery: Delivery;
  readonly resolve: (answer: Answer) => void;
  readonly reject: (error: unknown) => void;
}

/** With its markers, an episode of this many results still fits one transaction. */
const deliveriesInARound = 64;

/** A start goes first and alone, since all else depends on it. */
function nextRound(mailbox: Waiting[]): Waiting[] {
  const start = mailbox.findIndex(({ delivery }) => delivery.message.event.type === "ExecutionStarted");
  if (start >= 0) return mailbox.splice(start, 1);
  return mailbox.splice(0, deliveriesInARound);
}

/** Runs one round at a time for each instance in this process. What arrives meanwhile shares the next one. */
export class Dispatcher {
  private readonly mailboxes = new Map<string, Waiting[]>();
  private readonly sessions: LRUCache<string, Session>;

  constructor(
    private readonly options: RoundOptions,
    cacheMegabytes: number,
  ) {
    const maxSize = Math.max(1, Math.floor(cacheMegabytes * 1024 * 1024));
    // One instance that is larger than the whole cache still stays while it is the latest.
    this.sessions = new LRUCache({ maxSize, sizeCalculation: ({ bytes }) => Math.min(bytes, maxSize) });
  }

  deliver(delivery: Delivery): Promise<Answer> {
    return new Promise((resolve, reject) => {
      const { instanceId } = delivery.message;
      const mailbox = this.mailboxes.get(instanceId);
      const waiting = { delivery, resolve, reject };
      if (mailbox) mailbox.push(waiting);
      else void this.drain(instanceId, [waiting]);
    });
  }

  private async drain(instanceId: string, mailbox: Waiting[]): Promise<void> {
    this.mailboxes.set(instanceId, mailbox);
    while (mailbox.length > 0) await this.runRound(instanceId, mailbox);
    this.mailboxes.delete(instanceId);
  }

  private async runRound(instanceId: string, mailbox: Waiting[]): Promise<void> {
    let round: Waiting[] = [];
    const gather = (): Delivery[] => {
      mailbox.unshift(...round);
      round = nextRound(mailbox);
      return round.map(({ delivery }) => delivery);
    };
    const fail = (error: unknown): void => round.forEach(({ reject }) => reject(error));
    // Out of the cache while it is fed: after an error, nobody knows how far it ran ahead.
    const session = this.sessions.get(instanceId) ?? new Session(this.options.hub, instanceId);
    this.sessions.delete(instanceId);
    try {
      const { answers, handOn } = await new Round(this.options, session, gather).run();
      if (session.progress.ending) session.replay = undefined;
      this.sessions.set(instanceId, session);
      // The next round need not wait for this one's sends.
      handOn().then(() => answers.forEach((answer, index) => round[index]?.resolve(answer)), fail);
    } catch (error) {
      fail(error);
    }
  }
}
