// Wake-ups of an inbox that stall, or that are delivered twice.
import { expect, test, vi } from "vitest";
import { sendSignal } from "../../../lib/instances/signals.js";
import { startInstance } from "../../../lib/instances/start.js";
import { boot } from "../../simulation/engine/app.js";
import { echo, large, registry, stage } from "../stage.js";

const collectOne = { name: "collects", instanceId: "a", input: '{"count":1}' };
const item = { type: "EventRaised", name: "item", input: "1", signalId: "the-request" } as const;

test("events that were read for one start are not recorded in the next", async () => {
  const { world, hub, engine, take, purge, work, status } = await stage();
  await startInstance(hub, collectOne);
  await take(hub.names.control(0));
  await sendSignal(hub, "a", item);
  const wakeUp = await take(hub.names.control(0));

  const slow = boot(world.process("slow"), registry);
  vi.spyOn(slow.hub.instances, "get").mockImplementationOnce(async (id) => {
    await engine.handleControl(...wakeUp);
    expect(await purge()).toBe("purged");
    await startInstance(hub, collectOne);
    return hub.instances.get(id);
  });
  await world.drive(slow.engine.handleControl(...wakeUp));
  await work();
  expect(await status()).toBe("Running");
});

test("an event that was too late for one start counts when its request is repeated to the next", async () => {
  const { world, hub, engine, take, work, output } = await stage();
  const control = hub.names.control(0);
  await startInstance(hub, echo("1"));
  const first = await take(control);
  await sendSignal(hub, "a", item);
  const wakeUp = await take(control);
  await engine.handleControl(...first);

  await startInstance(hub, collectOne);
  await sendSignal(hub, "a", item);
  await world.drive(engine.handleControl(...wakeUp));
  await work();
  expect(await output()).toBe("[1]");
});

test.each([
  ["recorded an earlier event", true],
  ["found nothing to do", false],
])("no task is lost if a wake-up's first delivery dies after its second has %s", async (_, hasEvent) => {
  const { world, hub, engine, take, work, output } = await stage();
  const control = hub.names.control(0);
  const raise = (name: string) => sendSignal(hub, "a", { type: "EventRaised", name });
  await startInstance(hub, { name: "waits", instanceId: "a" });
  await engine.handleControl(...(await take(control)));
  await (hasEvent ? raise("other") : hub.inbox.wake("a", false));
  const [body, trigger] = await take(control);
  await engine.handleControl(body, { ...trigger, dequeueCount: 2 });

  await raise("go");
  world.script = ({ method, resource }) =>
    method === "transact" && resource === hub.names.history ? "crashAfter" : undefined;
  const { engine: dying } = boot(world.process("dying"), registry);
  void dying.handleControl(body, trigger).catch(() => {});
  await world.run(1000);
  world.script = undefined;
  await work();
  expect(await output()).toBe('"done"');
});

test("a round that has lost twice is not parked for a blob that a new generation deleted", async () => {
  const { world, hub, engine, take } = await stage();
  const control = hub.names.control(0);
  await startInstance(hub, { ...collectOne, input: '{"count":5,"perGeneration":2}' });
  await engine.handleControl(...(await take(control)));
  await hub.inbox.wake("a", false);
  const wakeUp = await take(control);

  const slow = boot(world.process("slow"), registry);
  const read = vi.spyOn(slow.hub.inbox, "read");
  for (const event of [{ name: "other" }, { name: "item", input: large }, { name: "item" }]) {
    read.mockImplementationOnce(async (id) => {
      await sendSignal(hub, id, { type: "EventRaised", ...event });
      await engine.handleControl(...(await take(control)));
      await sendSignal(hub, id, { type: "EventRaised", name: "for the slow round" });
      return hub.inbox.read(id);
    });
  }
  await world.drive(slow.engine.handleControl(...wakeUp));
  expect([read.mock.calls.length, (await engine.parked.list()).messages]).toEqual([4, []]);
});
