import assert from "node:assert/strict";
import { isPassing } from "../../../lib/basics/errors.js";
import type { Runtime } from "../../../lib/basics/runtime.js";
import { Engine } from "../../../lib/engine/engine.js";
import { TaskHub } from "../../../lib/hub/hub.js";
import { ownNames } from "../../../lib/hub/names.js";
import type { Storage } from "../../../lib/storage/ports.js";
import { Random } from "../random.js";
import { noFaults, SimulatedCrash, World } from "../world.js";
import { Callers } from "./callers.js";
import { programRegistry, type Behaviour } from "./orchestrator.js";
import { Programs } from "./program.js";
import { checkEndings, checkStarts, checkTables } from "./verdict.js";
import { Witness } from "./witness.js";

const minutes = 60_000;
const hubName = "Sim";

function boot(
  { runtime, storage }: { runtime: Runtime; storage: Storage },
  programs: Programs,
  cacheMegabytes: number,
  behaviour?: Behaviour,
) {
  const names = { name: hubName, alias: hubName, connection: "Store" };
  const hub = new TaskHub({ runtime, storage, ...names, kind: "own", writable: true, partitionCount: 1 });
  const registry = programRegistry(programs, runtime, behaviour);
  const engine = new Engine({
    hub,
    registry,
    settings: { allowReplayingTerminalInstances: false, cacheMegabytes },
  });
  const queues = {
    [hub.names.control(0)]: engine.handleControl.bind(engine),
    [hub.names.activities]: engine.handleActivity.bind(engine),
  };
  return { hub, registry, engine, queues };
}

/** Random programs on up to four workers, under the faults that the seed draws. Throws on any violation. */
export async function simulate(seed: number): Promise<Record<string, number>> {
  const random = new Random(seed, 1);
  const faultless = random.chance(0.05);
  const world = new World(seed, faultless ? noFaults : {});
  const programs = new Programs(random);
  const { hub, registry, engine } = boot(world, programs, 1);
  await engine.prepare();
  const witness = new Witness(world, hub);

  let activityRuns = 0;
  const behaviour: Behaviour = {
    onActivity(input) {
      activityRuns++;
      world.spawn(async () => witness.activityStarts(input));
      return undefined;
    },
  };
  // The small cache holds nothing, so every step replays from cold.
  const cacheMegabytes = random.pick([128, 128, 128, 0.001]);
  const hosts = Array.from({ length: random.int(1, 4) }, (_, n) =>
    world.host(`worker${n}`, (process) => boot(process, programs, cacheMegabytes, behaviour)),
  );
  const tend = () => {
    const { process, app } = random.pick(hosts);
    world.spawn(() =>
      process
        .attempt(() => app.engine.tend())
        .catch((error: unknown) =>
          assert(error instanceof SimulatedCrash || isPassing(error), error as Error),
        ),
    );
  };

  const callers = new Callers(world, random, programs, hosts);
  const roots = random.chance(0.15) ? ["a", "ab"] : ["a"];
  for (const id of roots) callers.use(id);
  world.clock.after(50 * minutes, tend);
  await world.run(random.pick([1, 30, 90, 90]) * minutes);
  world.calm();

  // Skips ahead to each timer that waits in the table. A resume can overtake its suspend, so it is sent again.
  const own = ownNames(hubName).tables;
  for (let round = 0; ; round++) {
    assert(round < 100, "The hub never comes to rest");
    await world.run();
    const rows = await Promise.all(roots.map((id) => hub.instances.get(id)));
    const suspended = rows.find((row) => row?.runtimeStatus === "Suspended");
    const [timer] = (await world.storage.table(own.timers).query({ top: 1 })).rows;
    if (suspended) callers.signal(suspended.instanceId, { type: "ExecutionResumed" });
    else if (timer)
      await world.run(Math.max(0, Date.parse(timer.partitionKey) - 10 * minutes - world.clock.now));
    else if (world.busyQueues().length === 0) break;
    tend();
  }

  for (const error of world.trigger.errors) if (!isPassing(error)) throw error;
  assert.deepEqual((await world.storage.table(own.poison).query({})).rows, [], "A message is parked");
  checkStarts(callers, witness);
  checkEndings(callers, witness, programs);
  await checkTables(hub, registry, witness);

  const events = [...witness.executions.values()].flatMap((execution) => execution.events);
  const counts: Record<string, number> = {
    ...world.counts,
    "activity runs": activityRuns,
    "activities given up": witness.lostActivities,
  };
  for (const event of events) {
    const what = `row ${event.type === "ExecutionCompleted" ? `ExecutionCompleted, ${event.status}` : event.type}`;
    counts[what] = (counts[what] ?? 0) + 1;
  }
  // Sending again must die out, and without a fault there is nothing to send again.
  const scheduled = counts["row TaskScheduled"] ?? 0;
  const most = faultless ? scheduled : 20 + 8 * scheduled;
  assert(activityRuns <= most, `${scheduled} activities ran ${activityRuns} times`);
  return counts;
}
