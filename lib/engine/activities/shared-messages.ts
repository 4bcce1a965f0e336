/**
 * The calls of a wide fan-out share queue messages, since a put and a delete for each would be most of its cost.
 * Each call keeps its own message id, and is admitted, run and recorded as if it had come alone.
 */
import type { TaskHub } from "../../hub/hub.js";
import type { OutgoingMessage } from "../../hub/queues/hub-queues.js";
import type { Call, Message } from "../../hub/queues/messages.js";
import { derivedId } from "../../util/runtime.js";

/** As many as one host runs at once with the shipped host.json, so sharing leaves it no less parallel. */
export const defaultFanOutMessages = 96;
const mostCalls = 32;
/** Keeps a shared message small enough for the queue, so that it needs no blob. */
const mostBytes = 40_000;
const bytesAroundCall = 200;
/** Once the activities of one message have taken this long, the calls behind them get messages of their own. */
const patienceMilliseconds = 100;

export type CallMessage = Message & Call;

function isCall({ message }: OutgoingMessage): boolean {
  return message.event.type === "TaskScheduled";
}

/** Packs the calls in one execution's outbox into about `fanOutMessages` messages, if there are more. */
export function shareMessages(
  outbox: readonly OutgoingMessage[],
  fanOutMessages: number,
): readonly OutgoingMessage[] {
  const calls = outbox.filter(isCall).map(({ message }) => message as CallMessage);
  if (calls.length <= fanOutMessages) return outbox;
  const size = Math.min(mostCalls, Math.ceil(calls.length / fanOutMessages));
  const shared: (Message & { others: Call[] })[] = [];
  let bytes = 0;
  for (const call of calls) {
    const { id, event } = call;
    const callBytes = bytesAroundCall + Buffer.byteLength(JSON.stringify(event));
    const last = shared.at(-1);
    const fits = last !== undefined && last.others.length + 1 < size && bytes + callBytes <= mostBytes;
    if (fits) last.others.push({ id, event });
    else shared.push({ ...call, others: [] });
    bytes = callBytes + (fits ? bytes : 0);
  }
  return [...shared.map((message) => ({ message })), ...outbox.filter((outgoing) => !isCall(outgoing))];
}

/** Is given each run of an activity, and gives its result. */
export type Timed = <T>(run: () => Promise<T>) => Promise<T>;

/** The receipt that this call, and all behind it in its shared message, have messages of their own. */
const handedOnId = ({ id }: Call): string => derivedId("handed on", id);

/** Takes the calls of one message in turn. So a message runs one activity at a time, as host.json's limits assume. */
export class SharedMessage {
  private readonly waiting: CallMessage[];
  private readonly instanceId: string;
  private patience = patienceMilliseconds;
  private handedOn?: Promise<void>;

  constructor(
    private readonly hub: TaskHub,
    { others = [], ...first }: CallMessage,
  ) {
    this.instanceId = first.instanceId;
    this.waiting = [first, ...others.map((other) => ({ ...first, ...other }))];
  }

  async run(redelivered: boolean, handle: (call: CallMessage, timed: Timed) => Promise<void>): Promise<void> {
    if (redelivered) await this.dropHandedOn();
    for (let call = this.waiting.shift(); call; call = this.waiting.shift())
      await handle(call, (run) => this.timed(run));
    await this.handedOn;
  }

  private async timed<T>(run: () => Promise<T>): Promise<T> {
    if (this.waiting.length === 0) return run();
    const { runtime } = this.hub;
    const began = runtime.now().getTime();
    const result = run();
    const outlasts = await Promise.race([
      result.then(() => false),
      runtime.sleep(this.patience).then(() => true),
    ]);
    this.patience -= runtime.now().getTime() - began;
    if (outlasts || this.patience <= 0) {
      this.handedOn = this.handOn(this.waiting.splice(0));
      // If it fails, `run` throws, but only once the slow activity's result is safe.
      this.handedOn.catch(() => undefined);
    }
    return result;
  }

  private async handOn(calls: readonly CallMessage[]): Promise<void> {
    await this.hub.queues.sendAll(calls.map((message) => ({ message })));
    // Without the receipt, a crash of the slow activity would make these run once more.
    await this.hub.receipts.keep(this.instanceId, calls.slice(0, 1).map(handedOnId));
  }

  private async dropHandedOn(): Promise<void> {
    const found = await this.hub.receipts.among(this.instanceId, this.waiting.slice(1).map(handedOnId));
    const from = this.waiting.findIndex((call) => found.has(handedOnId(call)));
    if (from >= 0) this.waiting.length = from;
  }
}
