import { expect, test } from "vitest";
import { Doorbells } from "../../lib/app/doorbells.js";

test("only a listener that has backed off is rung, once, and only for a message that is due", async () => {
  let now = 1000;
  const bells = new Doorbells({ now: () => new Date(now) });
  const storage = bells.watch({ queue: (name) => ({ name, send: async () => undefined }) });

  bells.heard("busy");
  await Promise.all([
    storage.queue("idle").send("a"),
    storage.queue("busy").send("b"),
    storage.queue("later").send("c", 5),
  ]);
  expect(bells.due()).toEqual(["idle"]);
  await storage.queue("idle").send("d");
  expect(bells.due()).toEqual([]);

  now += 300;
  expect(bells.due()).toEqual([]);
  await storage.queue("busy").send("e");
  expect(bells.due()).toEqual(["busy"]);
});
