import type { Queue, ReceivedMessage } from "../../storage/ports.js";

/** Keeps a received message hidden, by renewing at half time, until it is deleted, released or dropped. */
export class MessageLease {
  private readonly id: string;
  private readonly renewal: NodeJS.Timeout;
  /** Each renewal replaces the receipt, so every call waits for the one before. Unset once lost. */
  private receipt: Promise<string | undefined>;

  constructor(
    private readonly queue: Queue,
    message: ReceivedMessage,
    seconds: number,
  ) {
    this.id = message.id;
    this.receipt = Promise.resolve(message.popReceipt);
    this.renewal = setInterval(() => {
      this.receipt = this.receipt.then((popReceipt) =>
        // After a failed renewal the old receipt is still the best there is.
        popReceipt === undefined
          ? undefined
          : queue.hide({ id: this.id, popReceipt }, seconds).catch(() => popReceipt),
      );
    }, seconds * 500);
  }

  async delete(): Promise<void> {
    const popReceipt = await this.drop();
    if (popReceipt !== undefined) await this.queue.delete({ id: this.id, popReceipt });
  }

  async release(afterSeconds: number): Promise<void> {
    const popReceipt = await this.drop();
    if (popReceipt !== undefined) await this.queue.hide({ id: this.id, popReceipt }, afterSeconds);
  }

  /** Stops renewing and gives up the last receipt. The message stays hidden until the lease runs out. */
  drop(): Promise<string | undefined> {
    clearInterval(this.renewal);
    const last = this.receipt;
    this.receipt = Promise.resolve(undefined);
    return last;
  }
}
