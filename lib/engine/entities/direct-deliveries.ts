import { messageOf } from "../../util/errors.js";
import type { Runtime } from "../../util/runtime.js";
import { isEntityId } from "../../history/events.js";
import { isResponse, type Message } from "../../hub/queues/messages.js";
import type { MessageLease, Queue } from "../../storage/ports.js";

/** If this process dies, a message appears on its queue after this long. */
const leaseSeconds = 30;
/** An invocation takes on no further delivery after this long, so that a host which is stopping can drain. */
const invocationMilliseconds = 5000;
/** The rest go to the queue triggers, where other hosts can help. */
const mostAtOnce = 32;

interface Invocation {
  readonly until: number;
  readonly deliveries: Promise<void>[];
}

/**
 * A critical section is a chain of about ten messages, and each would wait for a queue trigger's next poll. So a
 * process leases the entity wake-ups and responses that it sends, handles them at once, and then deletes them, as a
 * trigger would. Each is still on its queue first, so a crash loses none.
 */
export class DirectDeliveries {
  private readonly invocations: Invocation[] = [];
  private running = 0;

  constructor(
    private readonly runtime: Runtime,
    private readonly handle: (body: unknown, queue: string) => Promise<void>,
  ) {}

  /** A host may stop a process that has no invocation, so every delivery belongs to one, which waits for it. */
  async during(work: () => Promise<void>): Promise<void> {
    const until = this.runtime.now().getTime() + invocationMilliseconds;
    const invocation: Invocation = { until, deliveries: [] };
    this.invocations.push(invocation);
    try {
      await work();
    } finally {
      // The list grows meanwhile.
      for (const delivery of invocation.deliveries) await delivery;
      this.invocations.splice(this.invocations.indexOf(invocation), 1);
    }
  }

  /** False if it leaves the message to be sent as usual. It does not wait for the message to be handled. */
  async send(queue: Queue, message: Message, text: string): Promise<boolean> {
    if (this.running >= mostAtOnce || !(isEntityId(message.instanceId) || isResponse(message))) return false;
    const latest = this.invocations.at(-1);
    if (!latest || latest.until <= this.runtime.now().getTime()) return false;
    this.running++;
    const sent = queue.sendLeased(text, leaseSeconds);
    const delivered = sent.then(
      (lease) => this.deliver(queue, text, lease),
      // The sender hears of this.
      () => undefined,
    );
    latest.deliveries.push(delivered.finally(() => this.running--));
    await sent;
    return true;
  }

  private async deliver(queue: Queue, text: string, lease: MessageLease): Promise<void> {
    try {
      await this.handle(JSON.parse(text), queue.name);
      await queue.delete(lease);
    } catch (error) {
      this.runtime.log.warn(
        `A message on ${queue.name} comes again in ${leaseSeconds} s: ${messageOf(error)}`,
      );
    }
  }
}
