import type { TaskHub } from "../../hub/hub.js";
import { MissingResourceError } from "../../storage/errors.js";
import { poisonQueueName } from "../../storage/poison-queue.js";
import { isTransient } from "../../util/errors.js";

const pollMilliseconds = 100;

/** Waits for queues to be empty. All who wait for one queue in this process share each request. */
export class EmptyQueues {
  private readonly nextPolls = new Map<string, Promise<boolean>>();

  constructor(private readonly hub: Pick<TaskHub, "runtime" | "storage">) {}

  /** True only if every message that was sent before this call has left both the queue and its poison queue. */
  async wait(queue: string, milliseconds: number): Promise<boolean> {
    const { runtime } = this.hub;
    const deadline = runtime.now().getTime() + milliseconds;
    do {
      const poll = this.nextPolls.get(queue) ?? this.poll(queue);
      this.nextPolls.set(queue, poll);
      if (await poll) return true;
    } while (runtime.now().getTime() < deadline);
    return false;
  }

  private async poll(queue: string): Promise<boolean> {
    const { runtime } = this.hub;
    await runtime.sleep(pollMilliseconds * (0.5 + runtime.random()));
    // Whoever comes from now on may have sent a message that this count misses.
    this.nextPolls.delete(queue);
    // In this order, since the trigger copies a message to the poison queue before it deletes it.
    return (await this.isEmpty(queue)) && this.isEmpty(poisonQueueName(queue) ?? queue);
  }

  /** The count can be too high, but never too low. */
  private async isEmpty(queue: string): Promise<boolean> {
    try {
      return (await this.hub.storage.queue(queue).approximateCount()) === 0;
    } catch (error) {
      if (error instanceof MissingResourceError) return true;
      if (isTransient(error)) return false;
      throw error;
    }
  }
}
