import assert from "node:assert/strict";
import { isTransient } from "../../../lib/util/errors.js";
import type { TaskHub } from "../../../lib/hub/hub.js";
import { ownNames } from "../../../lib/hub/names.js";
import { recheckMilliseconds } from "../../../lib/hub/tables/purge-marks.js";
import { equals, hasRows } from "../../../lib/storage/rows.js";
import { Random } from "../random.js";
import { noFaults, SimulatedCrash, World } from "../world.js";
import { boot } from "./app.js";
import { Callers } from "./callers.js";
import { programRegistry, type Behaviour } from "./orchestrator.js";
import { Programs, type Mix } from "./program.js";
import {
  checkBlobs,
  checkCarriedEvents,
  checkEndings,
  checkInbox,
  checkOrder,
  checkPurges,
  checkStarts,
  checkTables,
} from "./verdict.js";
import { Witness } from "./witness.js";

const minutes = 60_000;

/** Most seeds have the usual mix. The rest lean on one thing, whose races would otherwise be too rare. */
const leanings: readonly { programs?: Partial<Mix>; reuse?: number; purges?: number; stalls?: number }[] = [
  ...Array.from({ length: 15 }, () => ({})),
  { programs: { largeValue: 0.4, wideFanOut: 0 }, reuse: 0.6 },
  { programs: { continueAsNew: 0.9, event: 0.4, wideFanOut: 0 } },
  { programs: { failure: 0.6 } },
  { programs: { failure: 0.9, longTimer: 0 }, reuse: 1 },
  { reuse: 1 },
  { programs: { longTimer: 0, event: 0 }, purges: 1 },
  { programs: { longTimer: 0, event: 0, wideFanOut: 0 }, purges: 1, stalls: 0.4 },
  { programs: { continueAsNew: 0.9, longTimer: 0, event: 0 }, purges: 1 },
];

async function rechecksWait(hub: TaskHub): Promise<boolean> {
  const query = { where: [equals("PartitionKey", "^recheck")], top: 1 };
  return (await hub.receipts.table.query(query)).rows.length > 0;
}

/** Random programs on up to four hosts, under the faults that the seed draws. Throws on any violation. */
export async function simulate(seed: number): Promise<Record<string, number>> {
  const random = new Random(seed, 1);
  const faultless = random.chance(0.05);
  const world = new World(seed, faultless ? noFaults : {});
  const leaning = random.pick(leanings);
  const programs = new Programs(random, leaning.programs);
  const { hub, registry, engine } = boot(world, programRegistry(programs, world.runtime));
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
  // The small cache holds one instance, so a family replays from cold.
  const settings = {
    cacheMegabytes: random.pick([128, 128, 128, 0.001]),
    allowReplayingTerminalInstances: random.chance(0.2),
  };
  // In a quarter of the seeds, even the smallest fan-out shares a message.
  const fanOutMessages = seed % 4 === 2 ? 1 : undefined;
  const hosts = Array.from({ length: random.int(1, 4) }, (_, n) =>
    world.host(`host${n}`, (process) =>
      boot(process, programRegistry(programs, process.runtime, behaviour), settings, fanOutMessages),
    ),
  );
  const maintain = () => {
    const { process, app } = random.pick(hosts);
    world.spawn(() =>
      process
        .attempt(() => app.engine.maintain())
        .catch((error: unknown) =>
          assert(error instanceof SimulatedCrash || isTransient(error), error as Error),
        ),
    );
  };

  const callers = new Callers(world, random, programs, hosts);
  const roots = random.chance(0.15) ? ["a", "ab"] : ["a"];
  for (const id of roots) callers.use(id, leaning.reuse ?? 0.2, leaning.purges ?? 0.05);
  const { stalls } = leaning;
  if (!faultless && stalls) {
    // An instance's first rows are inserts, which nothing guards once it is purged.
    const tables = [hub.names.history, hub.names.instances];
    world.script = ({ resource, writes }) =>
      tables.includes(resource) && writes?.[0]?.kind === "insert" && random.chance(stalls)
        ? "landsLate"
        : undefined;
  } else if (!faultless && random.chance(0.1)) {
    const { history, instances, activities, payloads } = hub.names;
    const down = random.pick([history, instances, instances, activities, hub.names.control(0), payloads]);
    const from = world.clock.now + random.int(0, 500);
    const until = from + random.int(0, 40_000);
    world.script = ({ resource }) =>
      resource === down && world.clock.now >= from && world.clock.now < until ? "unavailable" : undefined;
  }
  if (random.chance(0.3)) world.clock.after(50 * minutes, maintain);
  await world.run(random.pick([1, 30, 90, 90]) * minutes);
  world.calm();

  const timers = world.storage.table(ownNames(hub.name).tables.timers);
  const inbox = hub.inbox.table;
  for (let round = 0, resting = false; !resting; round++) {
    assert(round < 100, "The hub never comes to rest");
    await world.run();
    const before = world.counts.delivered;
    for (const start of callers.starts) if (witness.lastExecutionOf(start.startId)) start.accompany();
    for (const id of callers.doubtful) {
      const suspended = (await hub.instances.get(id))?.runtimeStatus === "Suspended";
      if (suspended) callers.signal(id, { type: "ExecutionResumed" });
    }
    const [timer] = (await timers.query({ top: 1 })).rows;
    if (timer) await world.run(Math.max(0, Date.parse(timer.partitionKey) - 10 * minutes - world.clock.now));
    const maintenanceWaits =
      (await hasRows(inbox, { where: [equals("Overdue", false)] })) || (await rechecksWait(hub));
    if (maintenanceWaits) await world.run(recheckMilliseconds);
    if (timer || maintenanceWaits || world.busyQueues().length > 0) maintain();
    await world.run();
    // Only a run of crashes may park a message, and an operator can then send it again.
    for (const { reason } of (await engine.parked.list()).messages)
      assert.match(reason, /failed on every delivery/);
    await engine.parked.resend({}, world.now());
    resting =
      !timer && !maintenanceWaits && world.counts.delivered === before && world.busyQueues().length === 0;
  }

  for (const error of world.trigger.errors) if (!isTransient(error)) throw error;
  checkStarts(callers, witness);
  checkEndings(callers, witness, programs);
  checkCarriedEvents(witness);
  checkOrder(callers, witness);
  await checkInbox(hub, callers, witness, settings.allowReplayingTerminalInstances);
  await checkPurges(hub, callers, witness);
  await checkTables(hub, registry, witness);
  if (faultless) await checkBlobs(hub);

  const events = [...witness.executions.values()].flatMap((execution) => execution.events);
  const counts: Record<string, number> = {
    ...world.counts,
    "activity runs": activityRuns,
    "activities given up": witness.lostActivities,
    "writes after a purge": witness.lateWrites,
    "families purged": callers.purgedFamilies.length,
  };
  for (const event of events) {
    const what = `row ${event.type === "ExecutionCompleted" ? `ExecutionCompleted, ${event.status}` : event.type}`;
    counts[what] = (counts[what] ?? 0) + 1;
  }
  // Sending again must die out, and without a fault there is nothing to send again.
  const scheduled = counts["row TaskScheduled"] ?? 0;
  // Each copy of a message that the queue itself made may run once too.
  const copies = (counts.duplicate ?? 0) + (counts.lapsedLease ?? 0);
  const most = faultless ? scheduled : 20 + 8 * scheduled + copies;
  assert(activityRuns <= most, `${scheduled} activities ran ${activityRuns} times`);
  return counts;
}
