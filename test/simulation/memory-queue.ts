import type { MessageLease, ReceivedMessage } from "../../lib/storage/ports.js";

export interface StoredMessage {
  readonly id: string;
  readonly body: string;
  readonly insertedAt: Date;
  dequeueCount: number;
  visibleAt: number;
  popReceipt: string;
}

const never = new Date("9999-12-31T23:59:59Z");

/** One queue's messages. `changed` hears of each message that has a new time to become visible. */
export class MemoryQueue {
  readonly messages = new Map<string, StoredMessage>();
  private serial = 0;

  constructor(
    readonly name: string,
    private readonly now: () => number,
    private readonly changed: (message: StoredMessage) => void,
  ) {}

  put(body: string, delaySeconds = 0): MessageLease {
    const id = `${this.name}-${++this.serial}`;
    const message = {
      id,
      body,
      insertedAt: new Date(this.now()),
      dequeueCount: 0,
      visibleAt: 0,
      popReceipt: "sent",
    };
    this.messages.set(id, message);
    this.showIn(message, delaySeconds);
    return { id, popReceipt: message.popReceipt };
  }

  visible(most: number): StoredMessage[] {
    return [...this.messages.values()].filter(({ visibleAt }) => visibleAt <= this.now()).slice(0, most);
  }

  lease(message: StoredMessage, seconds: number): ReceivedMessage {
    message.dequeueCount++;
    message.popReceipt = `${++this.serial}`;
    this.showIn(message, seconds);
    return { ...message, expiresAt: never, nextVisibleAt: new Date(message.visibleAt) };
  }

  hide(lease: MessageLease, seconds: number): string | undefined {
    const message = this.messages.get(lease.id);
    if (message?.popReceipt !== lease.popReceipt) return undefined;
    message.popReceipt = `${++this.serial}`;
    this.showIn(message, seconds);
    return message.popReceipt;
  }

  delete({ id, popReceipt }: MessageLease): void {
    if (this.messages.get(id)?.popReceipt === popReceipt) this.messages.delete(id);
  }

  showIn(message: StoredMessage, seconds: number): void {
    message.visibleAt = this.now() + Math.ceil(seconds * 1000);
    this.changed(message);
  }
}
