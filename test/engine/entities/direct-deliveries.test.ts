import { expect, test } from "vitest";
import { Registry } from "../../../lib/engine/registry.js";
import { startInstance } from "../../../lib/instances/start.js";
import { failedDirectDeliveries, Rig } from "../../simulation/rewind/rig.js";
import { noFaults, World, type CallFault } from "../../simulation/world.js";

/** An orchestration that calls an entity so many times in turn, and then an activity. */
async function calling(times: number) {
  const world = new World(1, noFaults);
  const runs = { activity: 0 };
  const registry = () => {
    const made = new Registry();
    made.addEntity("counter", ({ df }) => {
      df.setState(df.getState(() => 0) + 1);
      df.return(df.getState());
    });
    made.addActivity("echo", (input) => (runs.activity++, input));
    made.addOrchestration("caller", function* ({ df }) {
      let count;
      for (let n = 0; n < times; n++) count = yield df.callEntity({ name: "counter", key: "a" }, "add");
      return yield df.callActivity("echo", count);
    });
    return made;
  };
  const rig = await Rig.start(world, { registry, hosts: 3 });
  const { hub } = rig.direct;
  await startInstance(hub, { name: "caller", instanceId: "one", startId: world.random.id() });
  return { world, rig, hub, runs, output: async () => (await hub.instances.get("one"))?.output };
}

test("calls to an entity wait for no queue trigger, and nothing is handled twice or left on a queue", async () => {
  const { world, runs, output } = await calling(10);
  await world.run(5000);
  expect([await output(), runs.activity, world.busyQueues()]).toEqual(["10", 1, []]);
  // The start and the activity.
  expect(world.counts.delivered).toBe(2);
});

test("an invocation lasts while its deliveries do, and leaves them to the queue after five seconds", async () => {
  const { world, rig, hub, output } = await calling(200);
  const control = world.storage.queue(hub.names.control(0));
  const [start] = await control.receive(1, 600);
  const began = world.clock.now;
  const trigger = { queue: control.name, dequeueCount: 1 };
  await world.drive(rig.hosts[0]!.app.engine.handleControl(JSON.parse(atob(start!.body)), trigger));
  expect(Math.round((world.clock.now - began) / 1000)).toBe(5);
  expect(await output()).toBeUndefined();
  await control.delete(start!);
  await rig.rest();
  expect(await output()).toBe("200");
});

/** Runs once for each storage call, with the fault on that call. Gives the deliveries that failed. */
async function withFaultOnEachCall(fault: CallFault) {
  const faultless = await calling(2);
  await faultless.rig.rest();
  expect(faultless.world.requests).toBeGreaterThan(30);
  const failed = [];
  for (let last = 1; last <= faultless.world.requests; last++) {
    const { world, rig, output } = await calling(2);
    let calls = 0;
    world.script = () => (++calls === last ? fault : undefined);
    await rig.rest();
    expect(await output(), `at call ${last}`).toBe("2");
    failed.push(...failedDirectDeliveries(world));
  }
  return failed;
}

test("a host that dies after any one call loses nothing that it had leased", async () => {
  expect(await withFaultOnEachCall("crashAfter")).toEqual([]);
});

test("a delivery that storage refuses is logged, and comes again by its queue", async () => {
  expect(await withFaultOnEachCall("unavailable")).toContainEqual(
    expect.stringMatching(/in 30 s: .*simulated/),
  );
});
