// A world with no faults but those that a test stages, call by call.
import { PurgeRun } from "../../lib/instances/purge/purge-instance.js";
import { Registry } from "../../lib/engine/registry.js";
import { boot } from "../simulation/engine/app.js";
import { noFaults, World, type Call } from "../simulation/world.js";

export const large = JSON.stringify("x".repeat(50_000));
export const registry = new Registry();
registry.addOrchestration("echo", function* ({ df }) {
  return df.getInput();
});
registry.addOrchestration("parent", function* ({ df }) {
  yield df.callSubOrchestrator("echo", df.getInput(), "child");
});
registry.addOrchestration("waits", function* ({ df }) {
  yield df.waitForExternalEvent("go");
  return yield df.callActivity("step");
});
registry.addOrchestration("sleepsAndWaits", function* ({ df }) {
  yield df.createTimer(df.currentUtcDateTime);
  yield df.waitForExternalEvent("go");
  return yield df.callActivity("step");
});
registry.addOrchestration("collects", function* ({ df }) {
  const { count, perGeneration = count, items = [] } = df.getInput();
  do items.push(yield df.waitForExternalEvent("item"));
  while (items.length < count && items.length % perGeneration !== 0);
  if (items.length < count) df.continueAsNew({ count, perGeneration, items });
  return items;
});
registry.addOrchestration("calls", function* ({ df }) {
  return yield df.callActivity("step");
});
registry.addOrchestration("gathers", function* ({ df }) {
  df.setCustomStatus("gathering");
  yield df.Task.all([0, 1, 2, 3].map(() => df.callActivity("step")));
  df.setCustomStatus("gathered");
});
registry.addActivity("step", () => "done");

export const purging = { recursive: false, removeJournals: async () => {}, overdue: () => false };

export async function stage() {
  const world = new World(1, noFaults);
  const { hub, engine } = boot(world, registry);
  await engine.prepare();
  const client = boot(world.process("client"), registry).hub;
  return {
    world,
    hub,
    engine,
    /** Unlike `hub`, its calls take time and reach the hooks. */
    client,
    purge: (from = hub) => new PurgeRun({ ...purging, filter: {}, hub: from }).purge("a"),
    purgeById: () => new PurgeRun({ ...purging, hub }).purge("a"),
    /** Starts a host, and runs for that long or until all is done. */
    work(milliseconds?: number) {
      world.host("host", (process) => boot(process, registry));
      return world.run(milliseconds);
    },
    /** Acts once, straight after the first call that fits. */
    after(fits: (call: Call) => boolean, act: () => unknown) {
      world.afterCall = async (call) => {
        if (!fits(call)) return;
        world.afterCall = undefined;
        await act();
      };
    },
    /** The next message, as a trigger would hand it over. */
    async take(queue: string) {
      const [message] = await hub.storage.queue(queue).receive(1, 600);
      await hub.storage.queue(queue).delete(message!);
      return [JSON.parse(atob(message!.body)), { queue, dequeueCount: 1 }] as const;
    },
    status: async (id = "a") => (await hub.instances.get(id))?.runtimeStatus,
    output: async (id = "a") => hub.payloads.read((await hub.instances.get(id))?.output),
  };
}

export const echo = (input: string, startId?: string) => ({ name: "echo", instanceId: "a", input, startId });
export const isSend = ({ method }: Call) => method === "send";
