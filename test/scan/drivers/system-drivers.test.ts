import { expect, test } from "vitest";
import type { SystemDriver } from "../../../lib/scan/drivers/driver.js";
import { expectTransient, type Parts } from "../../simulation/scan/rig.js";
import { startRig } from "../start-rig.js";

function rigWith(driver: (parts: Parts) => Omit<SystemDriver, "name">) {
  return startRig(5, { install: (parts) => parts.scans.register({ name: "system", ...driver(parts) }) });
}

const numbers = (count: number) => Array.from({ length: count }, (_, n) => n);

test("a request cannot start a system driver", async () => {
  const { scans } = await rigWith(() => ({}));
  await expect(scans.start({ table: "Source", driver: "system" })).rejects.toMatchObject({
    code: "unknown-driver",
  });
});

test("scans under one exclusive key never overlap, whatever faults their starts meet", async () => {
  const { world, rig, scans } = await rigWith(() => ({
    followUp: async (item, step) => void (item && step.again(20, 0)),
  }));
  Object.assign(world.faults, { crashAfter: 0.03, lostResponse: 0.05, repeated: 0.05, slow: 0.05 });
  for (let tick = 0; tick < 60; tick++) {
    for (let rival = 0; rival < 3; rival++) {
      const start = rig.call((own) => own.startExclusive("key", { driver: "system", followUps: [1] }));
      world.spawn(() => start.catch(expectTransient));
    }
    await world.run(10_000);
    await scans.maintain();
    const running = (await scans.list()).scans.filter((scan) => scan.endedTime === undefined);
    expect(running.length).toBeLessThanOrEqual(1);
  }
  expect((await scans.list()).scans.length).toBeGreaterThan(5);
});

test("a cap and a pace hold over all processes", async () => {
  const times: number[] = [];
  const { rig, scans } = await rigWith(({ runtime }) => ({
    async followUp(item, step) {
      if (!(await step.claim(String(item), 60))) return step.count("skipped");
      await step.pace(2);
      times.push(runtime.now().getTime());
    },
  }));
  const scan = await scans.startSystem({
    driver: "system",
    followUps: numbers(100),
    labels: { taskHub: "Orders" },
  });
  expect(await rig.ended(scan.id)).toMatchObject({ taskHub: "Orders", counters: { skipped: 40 } });
  expect(times).toHaveLength(60);
  expect(times.at(-1)! - times[0]!).toBeGreaterThanOrEqual(29_000);
});

test("a cancel stops the steps that wait for their pace", async () => {
  let paced = 0;
  const { world, scans } = await rigWith(() => ({
    followUp: (_, step) => step.pace(1).then(() => void paced++),
  }));
  const { id } = await scans.startSystem({ driver: "system", followUps: numbers(30) });
  await world.run(4500);
  await scans.cancel(id);
  const atCancel = paced;
  await world.run();
  expect([paced > 0, paced]).toEqual([true, atCancel]);
});

test("the results of a scan that has ended feed another", async () => {
  const { rig, scans } = await rigWith(() => ({
    followUp: async (_, step) => numbers(2500).forEach((n) => step.emit(n)),
    earlierResults: (results, step) => results.forEach((n) => step.count("sum", n as number)),
  }));
  const first = await scans.startSystem({ driver: "system", followUps: [1], parameters: { dryRun: true } });
  const second = { driver: "system", resultsOf: first.id };
  await expect(scans.startSystem(second)).rejects.toMatchObject({ code: "scan-running" });
  await rig.ended(first.id);
  expect(await scans.parametersOf(first.id)).toEqual({ dryRun: true });
  const ended = await rig.ended((await scans.startSystem(second)).id);
  expect(ended).toMatchObject({ state: "completed", rows: 2500, counters: { sum: (2499 * 2500) / 2 } });
});

test("requests through metered storage are counted", async () => {
  const { rig, scans } = await rigWith(({ storage }) => ({
    open: (source) => ({ table: storage.table(source) }),
    async segment(rows, step) {
      for (const row of rows) await step.metered(storage).table("Source").get(row.partitionKey, row.rowKey);
    },
  }));
  const scan = await scans.startSystem({ driver: "system", tables: [{ source: "Source" }] });
  expect(await rig.ended(scan.id)).toMatchObject({ rows: 5, requests: 6 });
});
