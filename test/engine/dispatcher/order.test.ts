import { expect, test } from "vitest";
import { checkSuspension, sendSignal, type SignalRequest } from "../../../lib/instances/signals.js";
import { startInstance } from "../../../lib/instances/start.js";
import { TaskHub } from "../../../lib/hub/hub.js";
import { parseMessage } from "../../../lib/hub/queues/messages.js";
import { boot } from "../../simulation/engine/app.js";
import { echo, isSend, large, registry, stage } from "../stage.js";

const item = (value: unknown): SignalRequest => ({
  type: "EventRaised",
  name: "item",
  input: JSON.stringify(value),
});
const suspend = { type: "ExecutionSuspended" } as const;
const resume = { type: "ExecutionResumed" } as const;
const terminate = { type: "ExecutionTerminated" } as const;
const upTo = (count: number) => Array.from({ length: count }, (_, n) => n + 1);
const collects = (input: object, startAt?: Date) => ({
  name: "collects",
  instanceId: "a",
  input: JSON.stringify(input),
  startAt,
});

async function inTurn(hub: TaskHub, ...requests: SignalRequest[]) {
  for (const request of requests) {
    await checkSuspension(hub, "a", request);
    await sendSignal(hub, "a", request);
  }
}

test.each([
  ["before the first episode", {}, 0],
  ["before a scheduled start", {}, 60_000],
  ["across continue-as-new", { perGeneration: 7 }, 0],
])("events keep their order %s, when each host's clock is behind the last", async (_, input, wait) => {
  const { world, hub, work, output } = await stage();
  await startInstance(
    hub,
    collects({ count: 150, ...input }, wait ? new Date(world.clock.now + wait) : undefined),
  );
  for (const n of upTo(150)) {
    const runtime = { ...world.runtime, now: () => new Date(world.clock.now - n) };
    await inTurn(boot({ runtime, storage: world.storage }, registry).hub, item(n));
  }
  world.faults = { ...world.faults, delay: 0.5, duplicate: 0.2, shortPage: 0.2 };
  await Promise.all([work(0), work(0), work(0)]);
  await world.run();
  expect(JSON.parse((await output())!)).toEqual(upTo(150));
  expect((await hub.inbox.read("a")).entries).toEqual([]);
});

test("an entry that lands behind a reader, between two pages, is not overtaken by its successor", async () => {
  const { hub } = await stage();
  const inbox = hub.inbox;
  const put = (signalId: string, second: number) => {
    const event = { ...suspend, signalId, timestamp: new Date(second * 1000).toISOString() };
    return inbox.insert({ id: hub.runtime.newId(), instanceId: "a", event });
  };
  await put("other", 2);
  await put("another", 3);
  const query = inbox.table.query.bind(inbox.table);
  inbox.table.query = async (asked) => {
    inbox.table.query = query;
    const page = await query({ ...asked, top: 1 });
    await put("first", 1);
    await put("second", 4);
    return page;
  };
  expect((await inbox.read("a")).entries.map(({ signalId }) => signalId)).toEqual([
    "first",
    "other",
    "another",
    "second",
  ]);
});

test.each([
  [[suspend, resume], "Running"],
  [[suspend, resume, suspend], "Suspended"],
  [[item(1), terminate], "Completed"],
  [[item(1), suspend], "Completed"],
  [[suspend, item(1), terminate], "Terminated"],
  [[suspend, item(1), resume, terminate], "Completed"],
  [[terminate, item(1)], "Terminated"],
])(
  "requests %# that all wait when a host starts act as if each had been awaited",
  async (requests, expected) => {
    const { world, hub, engine, take, work, status } = await stage();
    await startInstance(hub, collects({ count: 1 }));
    await world.drive(engine.handleControl(...(await take(hub.names.control(0)))));
    await inTurn(hub, ...requests);
    await work();
    expect(await status()).toBe(expected);
  },
);

test("a suspend or a resume is refused only if it can change nothing", async () => {
  const { world, hub, work } = await stage();
  await startInstance(hub, collects({ count: 1 }));
  await work();
  await expect(inTurn(hub, resume)).rejects.toMatchObject({ code: "not-suspended" });
  const running = (await hub.instances.get("a"))!;
  await inTurn(hub, suspend);
  await world.run();
  await expect(inTurn(hub, suspend)).rejects.toMatchObject({ code: "already-suspended" });
  await hub.instances.put(running, await hub.instances.get("a"));
  await expect(checkSuspension(hub, "a", resume)).resolves.toBeUndefined();
});

test("an attached hub takes each suspend and resume, numbered in the order of sending", async () => {
  const { hub, engine, take, world } = await stage();
  await startInstance(hub, collects({ count: 1 }));
  await world.drive(engine.handleControl(...(await take(hub.names.control(0)))));
  const attached = new TaskHub({ ...hub, kind: "attached", partitionCount: 1 });
  await inTurn(attached, suspend, resume, resume);
  const bodies = (await hub.storage.queue(hub.names.control(0)).peek(32)).map(({ body }) =>
    JSON.parse(atob(body)),
  );
  expect(bodies.map((body) => parseMessage(body).event.type)).toEqual([
    suspend.type,
    resume.type,
    resume.type,
  ]);
  expect(bodies.map((body) => body.SequenceNumber - bodies[0].SequenceNumber)).toEqual([0, 1, 2]);
});

test("a terminate cancels a scheduled start behind any number of events, and no code runs", async () => {
  const { world, hub, work, status } = await stage();
  await startInstance(hub, collects({ count: 1 }, new Date(world.clock.now + 86_400_000)));
  await inTurn(hub, ...upTo(200).map(item), terminate);
  await work();
  expect(await status()).toBe("Terminated");
});

test("a start that was suspended while it waited calls nothing until it is resumed", async () => {
  const { world, hub, work, status, output } = await stage();
  await startInstance(hub, { name: "calls", instanceId: "a", startAt: new Date(world.clock.now + 60_000) });
  await inTurn(hub, suspend);
  await work();
  const { events } = (await hub.histories.read("a"))!;
  expect([await status(), events.some(({ type }) => type === "TaskScheduled")]).toEqual(["Suspended", false]);
  await inTurn(hub, resume);
  await world.run();
  expect(await output()).toBe('"done"');
});

test("a terminate that came too late for one start does not end the next under that id", async () => {
  const { world, hub, engine, take, work, status } = await stage();
  await startInstance(hub, echo("1"));
  const start = await take(hub.names.control(0));
  await inTurn(hub, terminate);
  await world.drive(engine.handleControl(...start));
  await startInstance(hub, collects({ count: 1 }));
  await work();
  expect(await status()).toBe("Running");
});

test("a repeated request is not refused because its first try has ended the instance", async () => {
  const { hub, work, status } = await stage();
  const request = { ...item(1), signalId: "the-request" };
  await startInstance(hub, collects({ count: 1 }));
  await inTurn(hub, request);
  await work();
  expect([await status(), await sendSignal(hub, "a", request)]).toEqual(["Completed", {}]);
  await expect(inTurn(hub, { ...request, signalId: "another" })).rejects.toMatchObject({
    code: "instance-ended",
  });
});

test("a large event whose sender died before the wake-up arrives, and leaves no blob of its own", async () => {
  const { world, hub, client, engine, work, output } = await stage();
  await startInstance(hub, collects({ count: 1 }));
  await work();
  world.script = (call) => (isSend(call) ? "crashBefore" : undefined);
  void sendSignal(client, "a", item(large));
  await world.run(180_000);
  world.calm();
  expect(await output()).toBeUndefined();
  await engine.maintain();
  await world.run();
  expect(JSON.parse((await output())!)).toEqual([large]);
  expect((await hub.payloads.container.list("a/message")).blobs).toEqual([]);
});

test("a purge takes the events that still wait", async () => {
  const { world, hub, purgeById } = await stage();
  await startInstance(hub, collects({ count: 1 }, new Date(world.clock.now + 86_400_000)));
  await inTurn(hub, item("private"));
  await purgeById();
  expect((await hub.inbox.read("a")).entries).toEqual([]);
});
