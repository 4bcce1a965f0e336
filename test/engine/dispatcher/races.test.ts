// Faults that the simulation found, staged call by call, since a seed's story changes with the code.
import { expect, test } from "vitest";
import { forceReplay } from "../../../lib/engine/replay/forced-replay.js";
import { publishStatus } from "../../../lib/instances/status/publish.js";
import { sendSignal } from "../../../lib/instances/signals.js";
import { startInstance } from "../../../lib/instances/start.js";
import type { TaskHub } from "../../../lib/hub/hub.js";
import { boot } from "../../simulation/engine/app.js";
import type { Call } from "../../simulation/world.js";
import { echo, isSend, large, registry, stage } from "../stage.js";

test("a start that lost to another runs when it is sent again later", async () => {
  const { world, hub, client, work, after, output } = await stage();
  const loser = echo('"loser"', world.runtime.newId());
  after(isSend, () => startInstance(hub, echo('"winner"')));
  await expect(world.drive(startInstance(client, loser))).rejects.toMatchObject({ code: "instance-exists" });
  await work();
  expect(await output()).toBe('"winner"');
  await world.drive(startInstance(client, loser));
  await world.run();
  expect(await output()).toBe('"loser"');
});

test("a start runs although a purge of the id's last instance deletes its large message", async () => {
  const { world, hub, client, work, after, purge, output } = await stage();
  await startInstance(hub, echo('"old"'));
  await work();
  after(isSend, purge);
  await world.drive(startInstance(client, echo(large)));
  await world.run();
  expect(await output()).toBe(large);
});

test("a start that a purge overtakes is refused while the purge is unfinished", async () => {
  const { world, hub, client, work, after, purge } = await stage();
  await startInstance(hub, echo('"old"'));
  await work();
  hub.payloads.container.list = () => Promise.reject(new Error("The purge is cut short."));
  after(isSend, () => expect(purge()).rejects.toThrow("cut short"));
  await expect(world.drive(startInstance(client, echo('"new"')))).rejects.toThrow(/being rewound or purged/);
});

test.each(["repeated", "never repeated"])(
  "a start that wins the row runs, when the purge that lost it dies and is %s",
  async (then) => {
    const { world, hub, client, work, after, purge, output } = await stage();
    await startInstance(hub, echo('"old"'));
    await work();
    const isHold = ({ method, resource }: Call) => method === "transact" && resource === hub.names.history;
    after(
      ({ resource }) => resource.endsWith("Receipts"),
      () => startInstance(hub, echo(large)),
    );
    world.store.onMessage = undefined;
    world.script = (call) => (isHold(call) ? "crashAfter" : undefined);
    void purge(client);
    await world.run();
    expect((await hub.histories.sentinel("a"))?.checkpoint?.heldBy).toBe("purge");
    if (then === "repeated") expect(await purge()).toBe("live");
    const [start] = await hub.storage.queue(hub.names.control(0)).peek(1);
    const trigger = { queue: hub.names.control(0), dequeueCount: 1 };
    await boot(world, registry).engine.handleControl(JSON.parse(atob(start!.body)), trigger);
    expect(await output()).toBe(large);
  },
);

test("a terminate cancels a scheduled start that won the row from a purge that died", async () => {
  const { world, hub, client, work, after, purge } = await stage();
  await startInstance(hub, echo('"old"'));
  await work();
  const startAt = new Date(world.clock.now + 86_400_000);
  after(
    ({ resource }) => resource.endsWith("Receipts"),
    () => startInstance(hub, { ...echo('"new"'), startAt }),
  );
  world.script = ({ method, resource }) =>
    method === "transact" && resource === hub.names.history ? "crashAfter" : undefined;
  void purge(client);
  await world.run();
  world.script = undefined;
  expect((await hub.histories.sentinel("a"))?.checkpoint?.heldBy).toBe("purge");
  await sendSignal(hub, "a", { type: "ExecutionTerminated", reason: "not needed" });
  await world.run(60_000);
  expect(await hub.instances.get("a")).toMatchObject({ runtimeStatus: "Terminated", input: '"new"' });
});

test.each([
  ["its own start", async () => {}, undefined],
  ["another start", (hub: TaskHub) => startInstance(hub, echo('"other"')), '"late"'],
])(
  "a Pending row that lands after %s has run and been purged does not wait for ever",
  async (_, rival, expected) => {
    const { world, hub, client, work, purge, output } = await stage();
    const put = client.instances.put.bind(client.instances);
    client.instances.put = (...values) => world.runtime.sleep(20_000).then(() => put(...values));
    const started = startInstance(client, echo('"late"'));
    await world.run(1000);
    await rival(hub);
    await work(5000);
    expect(await purge()).toBe("purged");
    await world.drive(started);
    await world.run();
    expect((await hub.instances.get("a"))?.runtimeStatus).not.toBe("Pending");
    expect(await output()).toBe(expected);
  },
);

test("a start whose Pending row was slow to land sends its first activity once", async () => {
  const { world, client, work, output } = await stage();
  const put = client.instances.put.bind(client.instances);
  client.instances.put = (...values) => world.runtime.sleep(3000).then(() => put(...values));
  await world.drive(startInstance(client, { name: "calls", instanceId: "a" }));
  let sent = 0;
  world.afterCall = (call) => void (sent += Number(isSend(call) && call.subject!.includes("TaskScheduled")));
  await work();
  expect([await output(), sent]).toEqual(['"done"', 1]);
});

test("a start that has run is not refused when it is repeated under a later start's Pending row", async () => {
  const { world, hub, work } = await stage();
  const first = echo("1", world.runtime.newId());
  await startInstance(hub, first);
  await work();
  await startInstance(hub, echo("2"));
  await expect(startInstance(hub, first)).resolves.toBe("a");
});

test("a start that is redelivered during a purge, long after its commit, does not run again", async () => {
  const { world, hub, work, after, purge } = await stage();
  await startInstance(hub, echo("1"));
  world.script = ({ method }) => (method === "transact" ? "crashAfter" : undefined);
  await work(5000);
  world.calm();
  expect((await hub.instances.get("a"))?.runtimeStatus).toBe("Pending");
  after(
    ({ resource }) => resource === hub.names.instances,
    async () => {
      await publishStatus(hub, "a");
      expect(await purge()).toBe("purged");
    },
  );
  await world.run();
  expect(await hub.histories.sentinel("a")).toBeUndefined();
  expect(await hub.instances.get("a")).toBeUndefined();
});

test.each([false, true])(
  "an event for an ended instance is finished whichever call a purge follows (forcing a replay: %s)",
  async (allowReplayingTerminalInstances) => {
    let purges = 0;
    for (let calls = 1; calls === purges + 1; calls++) {
      const { world, hub, after, purge, take } = await stage();
      const control = hub.names.control(0);
      await startInstance(hub, echo("1"));
      const start = await take(control);
      await sendSignal(hub, "a", { type: "EventRaised", name: "go" });
      const event = await take(control);
      await world.drive(boot(world, registry).engine.handleControl(...start));
      let left = calls;
      after(
        () => --left === 0,
        async () => {
          expect(await purge()).toBe("purged");
          purges++;
        },
      );
      const settings = { allowReplayingTerminalInstances, cacheMegabytes: 128 };
      await world.drive(boot(world.process("cold"), registry, settings).engine.handleControl(...event));
      expect((await hub.instances.get("a"))?.runtimeStatus).toBe(purges === calls ? undefined : "Completed");
    }
    expect(purges).toBeGreaterThan(1);
  },
);

test("an activity that arrives while a round looks at the history is not judged by that look", async () => {
  const { world, hub, take, output } = await stage();
  const [slow, other] = [boot(world.process("slow"), registry), boot(world, registry).engine];
  const [control, activities] = [hub.names.control(0), hub.names.activities];
  const raise = (name: string) =>
    sendSignal(hub, "a", { type: "EventRaised", name }).then(() => take(control));

  await startInstance(hub, { name: "sleepsAndWaits", instanceId: "a" });
  await world.drive(slow.engine.handleControl(...(await take(control))));
  const twice = await take(control);
  await other.handleControl(...twice);
  const { histories } = slow.hub;
  const read = histories.readAppended.bind(histories);
  histories.readAppended = async (...values) => {
    histories.readAppended = read;
    const seen = await read(...values);
    await other.handleControl(...(await raise("go")));
    const activity = await take(activities);
    world.spawn(() => slow.engine.handleActivity(...activity));
    await world.runtime.sleep(10);
    return seen;
  };
  await world.drive(slow.engine.handleControl(...twice));
  await world.run();
  expect(await output()).toBe('"done"');
});

test("results that run no code keep the custom status, whichever process records them", async () => {
  const { world, hub, take } = await stage();
  const [first, cold] = [boot(world, registry).engine, boot(world, registry).engine];
  await startInstance(hub, { name: "gathers", instanceId: "a" });
  await world.drive(first.handleControl(...(await take(hub.names.control(0)))));
  const seen = [];
  for (const engine of [first, cold, first, cold]) {
    await world.drive(engine.handleActivity(...(await take(hub.names.activities))));
    seen.push((await hub.histories.sentinel("a"))?.checkpoint?.customStatus);
  }
  expect(seen).toEqual(['"gathering"', '"gathering"', '"gathering"', '"gathered"']);
});

test("a terminate is not parked with a message that cannot be run for a missing blob", async () => {
  const { world, hub, take } = await stage();
  const control = hub.names.control(0);
  await startInstance(hub, { name: "waits", instanceId: "a", input: large });
  await boot(world, registry).engine.handleControl(...(await take(control)));
  const { blobs } = await hub.payloads.container.list("a/");
  await hub.payloads.remove(blobs.map(({ name }) => name));
  await sendSignal(hub, "a", { type: "EventRaised", name: "go" });
  await sendSignal(hub, "a", { type: "ExecutionTerminated" });
  const { engine } = boot(world.process("cold"), registry);
  const messages = [await take(control), await take(control)];
  await world.drive(Promise.all(messages.map((message) => engine.handleControl(...message))));
  expect((await hub.instances.get("a"))?.runtimeStatus).toBe("Terminated");
});

test("a forced replay reads again when a new start deletes the blobs that it was about to load", async () => {
  const { world, hub, client, work } = await stage();
  await startInstance(hub, echo(large));
  await work();
  const get = client.payloads.get.bind(client.payloads);
  client.payloads.get = (blob) => world.runtime.sleep(20_000).then(() => get(blob));
  const replayed = forceReplay(client, registry, "a");
  await world.run(1000);
  await startInstance(hub, echo("2"));
  expect(await world.drive(replayed)).toMatchObject({ replayed: true, after: { output: "2" } });
});

test("two copies of one large start leave one blob", async () => {
  const { world, hub, client, work, after } = await stage();
  const start = echo(large, world.runtime.newId());
  after(isSend, () => startInstance(hub, start));
  await world.drive(startInstance(client, start));
  await work();
  expect((await hub.payloads.container.list("a/input")).blobs).toHaveLength(1);
});

test("a child whose termination overtakes its start keeps its large input", async () => {
  const { world, hub, work } = await stage();
  await startInstance(hub, { name: "parent", instanceId: "a", input: large });
  const sendsChild = (call: Call) => isSend(call) && call.subject!.includes("child/message");
  world.script = (call) => (sendsChild(call) ? "crashBefore" : undefined);
  await work(10_000);
  world.calm();
  await sendSignal(hub, "a", { type: "ExecutionTerminated", recursive: true });
  await world.run();
  const child = (await hub.instances.get("child"))!;
  expect(child.runtimeStatus).toBe("Terminated");
  expect(await hub.instances.inputOf(child)).toBe(large);
});

test.each([
  [{ startAt: new Date(NaN) }, "invalid"],
  [{ startAt: new Date("1600-12-31") }, "invalid"],
  [{ startAt: new Date("+010000-01-01") }, "invalid"],
  [{ tags: { note: large } }, "too-large"],
  [{ version: large }, "too-large"],
])("start %# cannot be stored, and is refused before its message is sent", async (change, kind) => {
  const { world, hub } = await stage();
  await expect(startInstance(hub, { ...echo("1"), ...change })).rejects.toMatchObject({ kind });
  expect(world.busyQueues()).toEqual([]);
});
