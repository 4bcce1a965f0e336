import { pingFor } from "../engine/bindings/binding-messages.js";
import type { Runtime } from "../util/runtime.js";
import type { Storage } from "../storage/ports.js";
import { overrideQueues } from "../storage/override-queues.js";

/** A listener that had a message this recently has hardly backed off. */
const awakeMilliseconds = 300;
/** Most functions end this soon after a send, and then carry the ping themselves. */
const patienceMilliseconds = 50;
/** Delayed messages that fall due within this much of each other share a ping. */
const alarmMilliseconds = 200;
/** On an app with several hosts, a call may reach one of the others. */
const mostCalls = 20;

/** Makes the ping function run for this queue, on some host of the app. False if that cannot be done. */
export type PingCall = (queue: string) => Promise<boolean>;

/**
 * An idle queue trigger backs off to the longest polling interval, and only an output binding in its own host wakes
 * it sooner. Real messages cannot go that way: a binding writes after its function has returned, and its messages
 * expire. So they are sent as always, and a ping follows by a binding: that of the next function to end, or else
 * that of the ping function, which is called for the purpose. Nothing depends on a ping but latency.
 */
export class QueuePings {
  /** Set once the app runs under a host whose ping function can wake its listeners. */
  call?: PingCall;
  /** For each queue that is owed a ping, the text of its latest message. */
  private readonly owed = new Map<string, string>();
  private readonly awakeUntil = new Map<string, number>();
  private readonly listensTo = new Set<string>();
  private readonly alarms = new Set<string>();
  private readonly calling = new Set<string>();

  constructor(
    private readonly runtime: Pick<Runtime, "now" | "sleep">,
    /** As on Flex Consumption, where a process can wake only the queue that it listens to. */
    private readonly functionsRunApart = false,
  ) {}

  /** The same storage, taking note of each message. */
  watch(storage: Storage): Storage {
    return overrideQueues(storage, (queue) => ({
      send: async (text, delaySeconds) => {
        await queue.send(text, delaySeconds);
        if (!delaySeconds) this.owe(queue.name, text);
        else if (this.call) void this.oweLater(queue.name, delaySeconds);
      },
      sendBody: async (body) => {
        await queue.sendBody(body);
        this.owe(queue.name, Buffer.from(body, "base64").toString());
      },
    }));
  }

  heard(queue: string): void {
    this.listensTo.add(queue);
    this.awakeUntil.set(queue, this.now() + awakeMilliseconds);
  }

  /** The ping that this queue needs now, if any. Each is given once. */
  take(queue: string): string | undefined {
    const text = this.isOwed(queue) ? this.owed.get(queue) : undefined;
    this.owed.delete(queue);
    if (text === undefined) return undefined;
    this.heard(queue);
    return pingFor(text);
  }

  private isOwed(queue: string): boolean {
    if ((this.awakeUntil.get(queue) ?? 0) > this.now()) this.owed.delete(queue);
    return this.owed.has(queue);
  }

  private owe(queue: string, text: string): void {
    if (this.functionsRunApart && !this.listensTo.has(queue)) return;
    this.owed.set(queue, text);
    if (this.call && this.isOwed(queue) && !this.calling.has(queue))
      void this.callWhileOwed(queue, this.call);
  }

  /** A queue counts a delay in whole seconds. */
  private async oweLater(queue: string, delaySeconds: number): Promise<void> {
    const at =
      Math.ceil((this.now() + Math.ceil(delaySeconds) * 1000) / alarmMilliseconds) * alarmMilliseconds;
    const alarm = `${queue} ${at}`;
    if (this.alarms.has(alarm)) return;
    this.alarms.add(alarm);
    await this.runtime.sleep(at - this.now());
    this.alarms.delete(alarm);
    this.owe(queue, "{}");
  }

  private async callWhileOwed(queue: string, call: PingCall): Promise<void> {
    this.calling.add(queue);
    await this.runtime.sleep(patienceMilliseconds);
    for (let calls = 0; calls < mostCalls && this.isOwed(queue); calls++) if (!(await call(queue))) break;
    this.calling.delete(queue);
  }

  private now(): number {
    return this.runtime.now().getTime();
  }
}
