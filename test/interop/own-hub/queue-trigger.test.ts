import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { connectStorage } from "../../../lib/storage/connect.js";
import type { Queue } from "../../../lib/storage/ports.js";
import { startAzurite, type TestStorage } from "../../support/azurite.js";
import { startHost } from "../../support/host.js";
import { waitFor } from "../../support/wait.js";
import { startPeer } from "../peer/peer.js";

const maxDequeueCount = 3;
const base64 = (text: string) => Buffer.from(text).toString("base64");

interface Case {
  title: string;
  text: string;
  /** As stored. The default is the text in base64. */
  body?: string;
  /** Deliveries that a crashed host has used up. */
  lost?: number;
  /** The dequeue count of each invocation. */
  deliveries: number[];
  poisoned: boolean;
}

const cases: Case[] = [
  { title: "success", text: "Größe 😀", deliveries: [1], poisoned: false },
  { title: "a throw, then success", text: "fails 1", deliveries: [1, 2], poisoned: false },
  { title: "success at the last attempt", text: "fails 2", deliveries: [1, 2, 3], poisoned: false },
  { title: "a throw at the last attempt", text: "fails 9", deliveries: [1, 2, 3], poisoned: true },
  { title: "an undecodable body", text: "no base64!", body: "no base64!", deliveries: [], poisoned: true },
  { title: "one attempt left after crashes", text: "late", lost: 2, deliveries: [3], poisoned: false },
  { title: "no attempt left after crashes", text: "too late", lost: 3, deliveries: [], poisoned: true },
];

interface Trigger {
  deliveries(text: string): Promise<unknown[]>;
  stop(): Promise<unknown>;
}

let storage: TestStorage;
beforeAll(async () => void (storage = await startAzurite()));
afterAll(() => storage.stop());

const triggers: Record<string, (queue: string) => Promise<Trigger>> = {
  async real(queue) {
    const peer = await startPeer("extension", {
      connectionString: storage.connectionString,
      hub: "Trigger",
      queueTrigger: { queue, maxDequeueCount },
      worker: false,
    });
    for (const { text } of cases.filter(({ text }) => text.startsWith("fails"))) {
      await peer.rule(text, "Queued", { fail: "Told to fail.", times: Number(text.split(" ")[1]) });
    }
    await peer.startWorker();
    return {
      deliveries: async (text) => (await peer.calls(text)).map((call) => call.input),
      stop: () => peer.kill(),
    };
  },
  async local(queue) {
    const host = await startHost({
      storage,
      app: "test/interop/own-hub/queue-only/index.js",
      env: {
        TriggerQueue: queue,
        AzureFunctionsJobHost__extensions__queues__maxDequeueCount: String(maxDequeueCount),
        AzureFunctionsJobHost__extensions__queues__visibilityTimeout: "00:00:00",
      },
    });
    return {
      deliveries: async (text) => (await host.get("deliveries")).body[text] ?? [],
      stop: () => host.stop(),
    };
  },
};

async function fill(queue: Queue): Promise<void> {
  await queue.create();
  // Those that lose deliveries go in first, one at a time, and stay hidden until the rest are in.
  const hidden = [];
  for (const { text, lost } of cases.filter((each) => each.lost)) {
    await queue.send(text);
    for (let count = 1; count < lost!; count++) await queue.hide((await queue.receive(1, 600))[0]!, 0);
    hidden.push(...(await queue.receive(1, 600)));
  }
  for (const { text, body } of cases.filter((each) => !each.lost)) await queue.sendBody(body ?? base64(text));
  for (const message of hidden) await queue.hide(message, 0);
}

describe.for(Object.keys(triggers))("the %s queue trigger", (name) => {
  let trigger: Trigger;
  let poison: string[];

  beforeAll(async () => {
    const account = connectStorage("Storage", { Storage: storage.connectionString });
    const queue = account.queue(name);
    await fill(queue);
    trigger = await triggers[name]!(name);
    await waitFor(async () => (await queue.approximateCount()) === 0);
    poison = (await account.queue(`${name}-poison`).peek(32)).map((message) => message.body);
  });
  afterAll(() => trigger.stop());

  test.for(cases)("$title", async ({ text, body = base64(text), deliveries, poisoned }) => {
    expect(await trigger.deliveries(text)).toEqual(deliveries);
    expect(poison.filter((each) => each === body)).toHaveLength(poisoned ? 1 : 0);
  });

  test("nothing else is in the poison queue", () => {
    expect(poison).toHaveLength(cases.filter((each) => each.poisoned).length);
  });
});
