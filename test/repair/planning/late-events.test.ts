import type { OrchestrationContext } from "durable-functions";
import { expect, test } from "vitest";
import { Registry } from "../../../lib/engine/registry.js";
import { sendSignal } from "../../../lib/instances/signals.js";
import { startInstance } from "../../../lib/instances/start.js";
import { Rig } from "../../simulation/rewind/rig.js";
import { noFaults, World } from "../../simulation/world.js";

/** Its activity has failed it. Events 1 and 2 were accepted just before anyone could see that. */
async function failedWithLateEvents() {
  let isFixed = false;
  const registry = () => {
    const app = new Registry();
    app.addOrchestration("collects", function* ({ df }: OrchestrationContext) {
      yield df.callActivity("step");
      const items: unknown[] = [];
      while (items.at(-1) !== 3) items.push(yield df.waitForExternalEvent("item"));
      return items;
    });
    app.addActivity("step", () => (isFixed ? "done" : Promise.reject(new Error("down"))));
    return app;
  };
  const world = new World(1, noFaults);
  const rig = await Rig.start(world, { registry });
  const { own, operations } = rig.direct;
  const raise = (item: number) =>
    sendSignal(own, "a", { type: "EventRaised", name: "item", input: String(item) });
  world.afterCall = async ({ writes = [] }) => {
    if (!writes.some(({ row }) => "cells" in row && row.cells.EventType === "ExecutionCompleted")) return;
    world.afterCall = undefined;
    await raise(1);
    await raise(2);
  };
  await startInstance(own, { name: "collects", instanceId: "a" });
  await rig.rest();
  expect((await own.instances.get("a"))?.runtimeStatus).toBe("Failed");
  isFixed = true;
  const waiting = async () => (await own.inbox.read("a")).entries;

  async function rewind(options: object) {
    const { plan } = await operations.rewind(own, "a", { reason: "fixed", ...options });
    await rig.rest();
    expect(await waiting()).toEqual([]);
    await raise(3);
    await rig.rest();
    return { plan, output: (await own.instances.get("a"))?.output };
  }
  return { rig, own, waiting, rewind };
}

test.each([{}, { to: "start", keepEvents: true }])(
  "events that were accepted as the instance failed reach it in order after a rewind with %j",
  async (options) => {
    const { rewind } = await failedWithLateEvents();
    expect(await rewind(options)).toMatchObject({ plan: { warnings: [] }, output: "[1,2,3]" });
  },
);

test.each([{ keepEvents: false }, { to: "start" }])(
  "a rewind with %j drops them as it would recorded ones, and its plan says so",
  async (options) => {
    const { rewind } = await failedWithLateEvents();
    const warnings = [{ code: "events-dropped", message: expect.stringContaining("item") }];
    expect(await rewind(options)).toMatchObject({ plan: { warnings }, output: "[3]" });
  },
);

test("a new start under the id never gets them", async () => {
  const { rig, own, waiting } = await failedWithLateEvents();
  await startInstance(own, { name: "collects", instanceId: "a" });
  await sendSignal(own, "a", { type: "EventRaised", name: "item", input: "3" });
  await rig.rest();
  expect([(await own.instances.get("a"))?.output, await waiting()]).toEqual(["[3]", []]);
});
