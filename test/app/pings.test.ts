import { createServer } from "node:http";
import { once } from "node:events";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { pingCallTo } from "../../lib/app/ping-call.js";
import { QueuePings } from "../../lib/app/pings.js";
import { pollingWarnings } from "../../lib/settings/plan.js";

const ping = '{"respoolBell":1}';
const pass = (milliseconds) => vi.advanceTimersByTimeAsync(milliseconds);
beforeEach(() => void vi.useFakeTimers({ now: 0 }));
afterEach(() => void vi.useRealTimers());

function watched(functionsRunApart = false) {
  const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
  const pings = new QueuePings({ now: () => new Date(), sleep }, functionsRunApart);
  const storage = pings.watch({
    queue: (name) => ({ name, send: async () => {}, sendBody: async () => {} }),
  });
  return { pings, storage, send: (queue, delaySeconds = 0) => storage.queue(queue).send("{}", delaySeconds) };
}

test("only a listener that has backed off is pinged, once, and only for a message that is due", async () => {
  const { pings, storage, send } = watched();
  pings.heard("busy");
  await Promise.all([send("idle"), send("busy"), send("later", 5), storage.queue("resent").sendBody("bm8=")]);
  const taken = ["idle", "busy", "later", "resent"].map((queue) => pings.take(queue));
  expect(taken).toEqual([ping, undefined, undefined, ping]);
  await send("idle");
  expect(pings.take("idle")).toBeUndefined();

  await pass(300);
  expect(pings.take("idle")).toBeUndefined();
  await send("busy");
  expect(pings.take("busy")).toBe(ping);
});

test("the ping function is called when no function ends in time, and when delayed messages fall due", async () => {
  const { pings, send } = watched();
  const calls = [];
  pings.call = async (queue) => calls.push([queue, Date.now(), pings.take(queue)]) > 0;
  await Promise.all([send("carried"), send("left"), send("timers", 1.2), send("timers", 2)]);
  pings.take("carried");
  await pass(60_000);
  expect(calls).toEqual([
    ["left", 50, ping],
    ["timers", 2050, ping],
  ]);
});

test.for([
  [true, 20],
  [false, 1],
])(
  "a call that reaches another host is repeated, and one that fails is not (%s)",
  async ([answer, calls]) => {
    const { pings, send } = watched();
    pings.call = vi.fn(async () => answer);
    await send("idle");
    await pass(60_000);
    expect(pings.call).toHaveBeenCalledTimes(calls);
  },
);

test("the ping for an activity's own queue keeps the data that its bindings need", async () => {
  const { pings, storage } = watched();
  await storage.queue("bound").send('{"id":"7","$respool":{"format":2,"step":"run"}}');
  expect(pings.take("bound")).toBe('{"id":"7","respoolBell":1}');
});

test("on Flex Consumption a process pings only the queue that it listens to, and asks for quick polling", async () => {
  const { pings, send } = watched(true);
  pings.heard("own");
  await pass(300);
  await Promise.all([send("own"), send("other")]);
  expect([pings.take("own"), pings.take("other")]).toEqual([ping, undefined]);

  const flex = { WEBSITE_SKU: "FlexConsumption" };
  const setting = "AzureFunctionsJobHost__extensions__queues__maxPollingInterval";
  expect([{}, flex, { ...flex, [setting]: "00:00:01" }].map(pollingWarnings)).toEqual([
    [],
    [expect.stringContaining(setting)],
    [],
  ]);
});

test("an app that refuses its own call is told so once", async () => {
  vi.useRealTimers();
  const server = createServer((_, response) => response.writeHead(401).end()).listen(0, "127.0.0.1");
  await once(server, "listening");
  const warn = vi.fn();
  const call = pingCallTo(`http://127.0.0.1:${server.address().port}/ping`, { warn });
  expect([await call("a"), await call("b")]).toEqual([false, false]);
  expect(warn.mock.calls).toEqual([[expect.stringContaining("It answered 401.")]]);
  server.close();
});
