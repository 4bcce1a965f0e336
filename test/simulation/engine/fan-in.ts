// One wide fan-out on any number of hosts, each with the local host's queue listeners and a processor that takes no time.
import { readFileSync } from "node:fs";
import { Registry } from "../../../lib/engine/registry.js";
import { startInstance } from "../../../lib/instances/start.js";
import { QueueListener, type QueueListenerParts } from "../../../lib/local/triggers/queue-listener.js";
import { WriteConflictError } from "../../../lib/storage/errors.js";
import { noFaults, World } from "../world.js";
import { boot } from "./app.js";

export interface FanIn {
  readonly hosts: number;
  readonly width: number;
  /** What an activity and a request take on average. */
  readonly activityMs: number;
  readonly requestMs: number;
}

const shipped = JSON.parse(readFileSync(new URL("../../../host.json", import.meta.url), "utf8"));
const options = { ...shipped.extensions.queues, maxPollingIntervalMs: 1000, visibilityTimeoutMs: 2000 };

export async function simulateFanIn({ hosts, width, activityMs, requestMs }: FanIn) {
  const world = new World(1, noFaults);
  world.mostSteps = Infinity;
  const { runtime } = world;
  const about = (milliseconds: number) => runtime.sleep(milliseconds * (0.8 + 0.4 * runtime.random()));
  const counts = { requests: 0, conflicts: 0, activityRuns: 0, runsFromTheStart: 0 };

  const registry = new Registry();
  registry.addActivity("step", async (value: number) => {
    counts.activityRuns++;
    await about(activityMs);
    return value + 1;
  });
  registry.addOrchestration("wide", function* ({ df }) {
    counts.runsFromTheStart++;
    const results = yield df.Task.all(Array.from({ length: width }, (_, n) => df.callActivity("step", n)));
    return results.every((result: number, n: number) => result === n + 1);
  });

  const storage = world.store.connect({
    shortPage: () => undefined,
    async carry(_, apply) {
      await about(requestMs / 2);
      try {
        const result = apply();
        const isEmptyPoll = Array.isArray(result) && result.length === 0;
        if (!isEmptyPoll) counts.requests++;
        return result;
      } catch (error) {
        counts.requests++;
        if (error instanceof WriteConflictError) counts.conflicts++;
        throw error;
      } finally {
        await about(requestMs / 2);
      }
    },
  });
  const { hub, engine } = boot(world, registry);
  await engine.prepare();
  for (let host = 0; host < hosts; host++) {
    for (const [queue, handle] of Object.entries(boot({ runtime, storage }, registry).queues)) {
      const invoke = async (
        _: unknown,
        data: { string: string },
        metadata: { DequeueCount: { json: string } },
      ) => {
        await handle(JSON.parse(data.string), { queue, dequeueCount: Number(metadata.DequeueCount.json) });
        return {};
      };
      const onFatal = (error: unknown) => world.spawn(() => Promise.reject(error));
      const parts = {
        trigger: { queueName: queue },
        leaseSeconds: 600,
        storage,
        runtime,
        options,
        invoke,
        onFatal,
      };
      new QueueListener(parts as unknown as QueueListenerParts);
    }
  }

  await startInstance(hub, { name: "wide", instanceId: "wide" });
  while (world.busyQueues().length > 0) await world.run(1000);
  const { output, createdTime, completedTime } = (await hub.instances.get("wide"))!;
  if (output !== "true") throw new Error(`The fan-out gave ${JSON.stringify(output)}.`);
  return { seconds: (Date.parse(completedTime!) - Date.parse(createdTime)) / 1000, ...counts };
}
