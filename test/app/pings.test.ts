import { expect, test } from "vitest";
import { QueuePings } from "../../lib/app/pings.js";

test("only a listener that has backed off is pinged, once, and only for a message that is due", async () => {
  let now = 1000;
  const pings = new QueuePings({ now: () => new Date(now) });
  const storage = pings.watch({ queue: (name) => ({ name, send: async () => undefined }) });

  pings.heard("busy");
  await Promise.all([
    storage.queue("idle").send("a"),
    storage.queue("busy").send("b"),
    storage.queue("later").send("c", 5),
  ]);
  expect(pings.due()).toEqual(["idle"]);
  await storage.queue("idle").send("d");
  expect(pings.due()).toEqual([]);

  now += 300;
  expect(pings.due()).toEqual([]);
  await storage.queue("busy").send("e");
  expect(pings.due()).toEqual(["busy"]);
});

test("on Flex Consumption a process pings only the queue that it listens to", async () => {
  let now = 1000;
  const pings = new QueuePings({ now: () => new Date(now) }, { WEBSITE_SKU: "FlexConsumption" });
  const storage = pings.watch({ queue: (name) => ({ name, send: async () => undefined }) });

  pings.heard("own");
  now += 300;
  await Promise.all([storage.queue("own").send("a"), storage.queue("other").send("b")]);
  expect(pings.due()).toEqual(["own"]);
});
