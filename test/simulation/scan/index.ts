/**
 * One scan on random keys, with deferred work, faults, lost messages, retries and cancels. Its status is
 * read after every storage call.
 */
import assert from "node:assert/strict";
import type { ScanStatus } from "../../../lib/api/replies/scans.js";
import type { Scans } from "../../../lib/scan/scans.js";
import { scanLimits } from "../../../lib/scan/types.js";
import { firstRows } from "../../../lib/scan/ledger/rows.js";
import { fillTable } from "../../scan/fill.js";
import { World } from "../world.js";
import { expectTransient, names, Rig } from "./rig.js";
import { nameOf, Workload } from "./workload.js";

const id = "scan";

export async function simulate(seed: number): Promise<Record<string, number>> {
  const world = new World(seed);
  const { random } = world;
  const workload = new Workload(random);
  const rig = new Rig(world, { ...workload, hosts: random.int(1, 3) });
  await rig.observer.prepare();
  await fillTable(world.storage.table("Source"), workload.rows);

  let last: ScanStatus | undefined;
  let statusReads = 0;
  world.afterCall = async () => {
    if (!last && !(await world.storage.table(names.table).get(`scan-${id}`, "head"))) return;
    const status = await rig.observer.status(id);
    statusReads++;
    assert.ok(
      status.rows >= (last?.rows ?? 0) && status.rows <= workload.wanted.length,
      "A row is counted twice.",
    );
    if (last?.state === "completed" || last?.state === "cancelled") assert.equal(status.state, last.state);
    if (status.state === "completed") await checkNothingIsOwed(world, workload, status);
    last = status;
  };
  /** A client that repeats its request until it gets an answer. */
  const insist = async (act: (scans: Scans) => Promise<unknown>) => {
    while (!(await rig.call(act).catch(expectTransient))) await world.runtime.sleep(1000);
  };
  const sometime = (chance: number, act: () => unknown) => {
    if (random.chance(chance))
      world.clock.after(random.int(0, random.pick([300, 3000, 60_000])), () =>
        world.spawn(async () => act()),
      );
  };

  world.clock.after(random.pick([5000, 120_000, 900_000]), () => world.calm());
  const starts = Array.from({ length: random.pick([1, 1, 2]) }, () =>
    insist((scans) => workload.start(scans, id)),
  );
  await world.drive(Promise.all(starts));
  sometime(0.3, () => rig.loseMessages());
  sometime(0.1, () => insist((scans) => scans.retry(id).catch(unlessCancelled)));
  sometime(0.05, () => insist((scans) => scans.cancel(id)));

  let retries = 0;
  while ((await rig.ended(id, 120)).state === "failed") {
    if (retries++ > 0) world.calm();
    assert.ok(retries < 4, "The scan fails with no cause left.");
    workload.fixed = true;
    await world.drive(insist((scans) => scans.retry(id).catch(unlessCancelled)));
  }
  // Late duplicates and lapsed leases have their turn.
  await world.run();
  await world.run(60_000);
  await rig.observer.maintain();
  await world.run();
  assert.deepEqual(world.trigger.errors, []);
  assert.deepEqual(
    world.busyQueues().filter((queue) => queue === names.queue),
    [],
  );
  const { state } = await checkOutcome(rig, workload);

  world.afterCall = undefined;
  await checkRemoval(rig);
  const { crashBefore = 0, crashAfter = 0 } = world.counts;
  const { wanted, tasks } = workload;
  const followUps = Math.max(0, tasks.size - wanted.length);
  return {
    [`scans ${state}`]: 1,
    rows: wanted.length,
    followUps,
    retries,
    statusReads,
    crashes: crashBefore + crashAfter,
  };
}

function unlessCancelled(error: { code?: string }): true {
  if (error.code !== "scan-cancelled") throw error;
  return true;
}

async function checkNothingIsOwed(world: World, workload: Workload, status: ScanStatus): Promise<void> {
  assert.equal(workload.handled.size, workload.tasks.size, "Completed while a driver's work remains.");
  assert.deepEqual([status.rows, status.steps.open, status.steps.failed], [workload.wanted.length, 0, 0]);
  if (workload.kind !== "copy") return;
  const copied = await firstRows(world.storage.table("Copy"), {}, 1000);
  assert.deepEqual(copied.map(nameOf).sort(), workload.wanted.map(nameOf).sort());
}

async function checkOutcome(rig: Rig, workload: Workload): Promise<ScanStatus> {
  const status = await rig.observer.status(id);
  const emitted = (await rig.results(id, rig.world.random.pick([3, 1000]))).map(
    (result) => (result as string[])[0],
  );
  assert.equal(status.results, emitted.length);
  assert.equal(new Set(emitted).size, emitted.length, "A result is stored twice.");
  if (status.state === "completed") assert.deepEqual(emitted.sort(), [...workload.tasks.keys()].sort());
  if (workload.kind === "system") {
    assert.equal(status.counters.handled ?? 0, emitted.length);
    assert.ok(workload.granted.size <= workload.cap, "The cap is exceeded.");
    assert.ok(workload.endings.includes(status.state), "The driver never heard of the end.");
  }
  assert.deepEqual(
    (await rig.observer.list()).scans.map((scan) => scan.id),
    [id],
  );
  return status;
}

async function checkRemoval({ world, observer }: Rig): Promise<void> {
  await world.run((scanLimits.keptDays + 1) * 24 * 3_600_000);
  await observer.maintain();
  assert.deepEqual((await world.storage.table(names.table).query({})).rows, []);
  assert.deepEqual((await world.storage.container(names.container).list("")).blobs, []);
}
