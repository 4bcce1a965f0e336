import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { systemRuntime } from "../../../lib/util/runtime.js";
import { QueueListener } from "../../../lib/local/triggers/queue-listener.js";
import { decodeBody, idleDelayMs } from "../../../lib/local/triggers/queue-rules.js";
import { poisonQueueName } from "../../../lib/storage/poison-queue.js";
import { connectStorage } from "../../../lib/storage/connect.js";
import { startAzurite } from "../../support/azurite.js";
import { startStorageProxy } from "../../support/storage-proxy.js";
import { waitFor } from "../../support/wait.js";

let azurite, proxy, storage;
const listeners: QueueListener[] = [];

beforeAll(async () => {
  azurite = await startAzurite();
  proxy = await startStorageProxy(azurite.connectionString);
  storage = connectStorage("S", { S: azurite.connectionString });
});

afterAll(async () => {
  await Promise.all(listeners.map((listener) => listener.drain()));
  await proxy.stop();
  await azurite.stop();
});

async function filled(name, ...texts) {
  const queue = storage.queue(name);
  await queue.create();
  for (const text of texts) await queue.send(text);
  return queue;
}

/** `handler` says whether the invocation succeeded. */
function listen(
  queueName,
  handler: () => unknown = () => true,
  { leaseSeconds = 600, sleepMs = 100, ...options } = {},
) {
  const seen = { deliveries: [], sleeps: [], warnings: [], fatal: [] };
  const listener = new QueueListener({
    trigger: { target: undefined!, queueName, connection: "S" },
    storage: connectStorage("S", { S: proxy.connectionString }),
    options: {
      batchSize: 16,
      newBatchThreshold: 8,
      maxPollingIntervalMs: 1000,
      visibilityTimeoutMs: 0,
      maxDequeueCount: 3,
      messageEncoding: "base64",
      ...options,
    },
    leaseSeconds,
    async invoke(_, data, metadata) {
      seen.deliveries.push([data.string, Number(metadata.DequeueCount.json)]);
      return (await handler()) ? { outputData: [] } : undefined;
    },
    runtime: {
      ...systemRuntime(undefined, { ...console, warn: (line) => seen.warnings.push(line) }),
      random: () => 0.5,
      sleep: (ms) => (seen.sleeps.push(ms), sleep(sleepMs, undefined, { ref: false })),
    },
    onFatal: (error) => seen.fatal.push(error),
  });
  listeners.push(listener);
  return { ...seen, listener };
}

const emptied = (queue) => waitFor(async () => (await queue.approximateCount()) === 0);
const poisoned = async (name) => (await storage.queue(`${name}-poison`).peek(32)).map(({ body }) => body);
const hidings = (resource) => proxy.matching({ resource, method: "PUT", path: /popreceipt/, status: 204 });

describe.concurrent("the queue trigger", () => {
  test("is woken from its sleep, also by a notice that comes during a receive", async () => {
    const queue = await filled("woken");
    const receive = proxy.holdResponse({ resource: "woken", poll: true });
    const { listener, deliveries, sleeps } = listen("woken", undefined, { sleepMs: 3_600_000 });
    await receive.reached();
    await queue.send("during");
    listener.wake("woken");
    receive.release();
    await waitFor(() => sleeps.length === 2);
    await queue.send("asleep");
    listener.wake("woken");
    await waitFor(() => expect(deliveries.map(([text]) => text)).toEqual(["during", "asleep"]));
  });

  test("backs off while its queue is missing, does not create it, and starts afresh after a message", async () => {
    const { sleeps, deliveries } = listen("late");
    await waitFor(() => sleeps.length >= 7);
    expect(sleeps.slice(0, 7)).toEqual([100, 200, 300, 500, 900, 1000, 1000]);
    expect(proxy.count({ resource: "late", writes: true })).toBe(0);

    await emptied(await filled("late", "é"));
    await waitFor(() => sleeps.lastIndexOf(100) >= 7);
    expect(deliveries).toEqual([["é", 1]]);
  });

  test("runs a batch at once, and receives again only at the threshold", async () => {
    const queue = await filled("batches", ..."abcdefgh");
    const running = [];
    let hold = true;
    const { deliveries } = listen("batches", () => !hold || new Promise((end) => running.push(end)), {
      batchSize: 3,
      newBatchThreshold: 1,
    });
    await waitFor(() => running.length === 3);
    running.pop()(true);
    await waitFor(async () => (await queue.approximateCount()) === 7);
    expect(proxy.count({ resource: "batches", poll: true })).toBe(1);

    running.pop()(true);
    await waitFor(() => deliveries.length === 6);
    expect(running).toHaveLength(4);
    hold = false;
    for (const end of running) end(true);
    await emptied(queue);
    expect(deliveries).toHaveLength(8);
  });

  test("hides a failed message for visibilityTimeout, and poisons it on its last delivery", async () => {
    const queue = await filled("failing", "x");
    const { deliveries } = listen("failing", () => false, { visibilityTimeoutMs: 1000, maxDequeueCount: 2 });
    await emptied(queue);
    expect(deliveries.map(([, count]) => count)).toEqual([1, 2]);
    expect(hidings("failing").map(({ path }) => /visibilitytimeout=(\d+)/.exec(path)[1])).toEqual(["1"]);
    expect(await poisoned("failing")).toEqual([btoa("x")]);
  });

  test("poisons, without running them, undecodable messages and those that crashes used up", async () => {
    const queue = await filled("spent", "crashed");
    await queue.hide((await queue.receive(1, 600))[0], 0);
    await queue.sendBody('{"not":"base64"}');
    const { deliveries } = listen("spent", undefined, { maxDequeueCount: 1 });
    await emptied(queue);
    expect((await poisoned("spent")).sort()).toEqual([btoa("crashed"), '{"not":"base64"}']);
    expect(deliveries).toEqual([]);
  });

  test("leaves a failed message of a poison queue hidden", async () => {
    const queue = await filled("own-poison", "x");
    const { deliveries, listener } = listen("own-poison", () => false);
    await waitFor(() => deliveries.length > 0);
    await listener.drain();
    expect([await queue.approximateCount(), await queue.peek(1)]).toEqual([1, []]);
  });

  test("renews the lease of a slow message, and deletes it with the last receipt", async () => {
    const queue = await filled("slow", "x");
    const options = { leaseSeconds: 1, batchSize: 1, newBatchThreshold: 0 };
    const { deliveries } = listen("slow", () => waitFor(() => hidings("slow").length >= 3), options);
    await emptied(queue);
    expect(deliveries).toEqual([["x", 1]]);
  });

  test("outlasts an outage with one warning", async () => {
    const queue = await filled("outage", "x");
    const outage = proxy.fail({ resource: "outage" }, 503, { times: Infinity });
    const { sleeps, warnings, fatal } = listen("outage");
    await waitFor(() => sleeps.length >= 2);
    outage.release();
    await emptied(queue);
    expect([warnings.length, fatal]).toEqual([1, []]);
  });

  test("stops the host when storage refuses it", async () => {
    proxy.fail({ resource: "refused" }, 403);
    const { fatal } = listen("refused");
    await waitFor(() => expect(fatal).toHaveLength(1));
  });
});

test.each([
  ["YQ==", "a"],
  ["YW\r\nI=", "ab"],
  ["", ""],
  ["YQ", undefined],
  ["YQ==YQ==", undefined],
  ["Pz8_", undefined],
  ["/w==", undefined],
])("the body %j decodes to %j", (body, text) => expect(decodeBody(body, "base64")).toBe(text));

test("without an encoding a body is its own text", () => expect(decodeBody("{}", "none")).toBe("{}"));

test("the back-off varies by a fifth, and stays at its ceiling for ever", () => {
  expect([idleDelayMs(2, 1000, 0), idleDelayMs(5000, 1000, 0)]).toEqual([180, 1000]);
});

test("a name with no room for the suffix has no poison queue", () => {
  expect([56, 57].map((length) => poisonQueueName("a".repeat(length))?.length)).toEqual([63, undefined]);
});
