import { describe, expect, test } from "vitest";
import type { ScanDriver } from "../../lib/scan/drivers/driver.js";
import { scanLimits } from "../../lib/scan/types.js";
import { names, type Parts, scansOn } from "../simulation/scan/rig.js";
import { startRig } from "./start-rig.js";

const day = 24 * 3_600_000;
const count = { table: "Source", driver: "count" };
const mine = { table: "Source", driver: "mine" };
const copy = { table: "Source", driver: "copy", parameters: { destination: "Copy" } };
const withDriver = (driver: (parts: Parts) => ScanDriver) => ({
  install: (parts: Parts) => parts.drivers.add("mine", driver(parts)),
});

describe("follow-ups", () => {
  test("thousands from one step, and one of the greatest size, all run once", async () => {
    const items = [...Array.from({ length: 4200 }, (_, n) => n), "x".repeat(scanLimits.itemCharacters - 2)];
    const { rig, scans } = await startRig(
      1,
      withDriver(() => ({
        segment: (_, step) => items.forEach((item) => step.defer(item)),
        followUp: (item, step) => step.emit(item),
      })),
    );
    const { id } = await scans.start({ ...mine, maxParallelism: 4 });
    expect(await rig.ended(id)).toMatchObject({ state: "completed", results: items.length });
    expect(new Set(await rig.results(id))).toEqual(new Set(items));
  });

  test.each<[string, ScanDriver, string]>([
    ["too large", { segment: (_, step) => step.emit("x".repeat(scanLimits.itemCharacters)) }, "the limit is"],
    ["with no followUp", { segment: (_, step) => step.defer(1) }, "has no followUp"],
    [
      "of a negative delay",
      { segment: (_, step) => step.defer(1, { delaySeconds: -1 }), followUp() {} },
      "A delay",
    ],
    ["that never returns", { segment: () => new Promise(() => undefined) }, "did not return"],
  ])("a driver's work %s fails its step with the reason", async (_, driver, reason) => {
    const { rig, scans } = await startRig(
      1,
      withDriver(() => driver),
    );
    const { state, failures, rows } = await rig.ended((await scans.start(mine)).id);
    expect([state, rows]).toEqual(["failed", 0]);
    expect(failures).toMatchObject([
      { error: expect.stringContaining(reason), attempts: scanLimits.attempts },
    ]);
  });

  test("a slow one keeps its lane, and is neither stalled nor run twice", async () => {
    let calls = 0;
    const { world, rig, scans } = await startRig(
      1,
      withDriver(({ runtime }) => ({
        segment: (_, step) => step.defer(1),
        followUp: () => (calls++, runtime.sleep(300_000)),
      })),
    );
    const { id } = await scans.start(mine);
    await world.run(200_000);
    expect((await scans.status(id)).state).toBe("running");
    expect([(await rig.ended(id)).state, calls]).toEqual(["completed", 1]);
  });

  test("one that kills its process fails, and the others complete", async () => {
    const { rig, scans } = await startRig(
      1,
      withDriver(() => ({
        segment: (_, step) => [1, 2, 3, 4, 5].forEach((n) => step.defer(n)),
        followUp: (n) => n === 3 && rig.crashAll(),
      })),
    );
    const { failures } = await rig.ended((await scans.start(mine)).id);
    expect(failures).toMatchObject([
      { step: "follow-up 3", error: expect.stringContaining("process stopped") },
    ]);
  });

  test("more failed steps than one transaction holds are all retried", async () => {
    let broken = true;
    const { rig, scans } = await startRig(
      120,
      withDriver(() => ({
        segment: (rows, step) => rows.forEach((row) => step.defer(row.partitionKey)),
        followUp: () => broken && Promise.reject(new Error("down")),
      })),
    );
    const { id } = await scans.start(mine);
    const failed = await rig.ended(id);
    expect([failed.steps.failed, failed.failures.length]).toEqual([120, 10]);
    broken = false;
    await scans.retry(id);
    expect(await rig.ended(id)).toMatchObject({ state: "completed", steps: { open: 0, failed: 0 } });
  });
});

describe("limits", () => {
  test("maxParallelism holds over all processes", async () => {
    let [running, most] = [0, 0];
    const { rig, scans } = await startRig(
      60,
      withDriver(({ runtime }) => ({
        segment: (rows, step) => rows.forEach(() => step.defer(1)),
        async followUp() {
          most = Math.max(most, ++running);
          await runtime.sleep(4000);
          running--;
        },
      })),
    );
    await rig.ended((await scans.start({ ...mine, maxParallelism: 5 })).id);
    expect(most).toBe(5);
  });

  test("maxRequestsPerSecond holds over all processes, and is nearly reached", async () => {
    const { world, rig, scans } = await startRig(2000, { pageSize: 50 });
    const times: number[] = [];
    world.afterCall = ({ resource }) => void (resource.match(/Source|Copy/) && times.push(world.clock.now));
    const scan = await rig.ended((await scans.start({ ...copy, maxRequestsPerSecond: 20 })).id);
    expect(scan).toMatchObject({ state: "completed", rows: 2000, requests: times.length });
    const inTenSeconds = times.map((from) => times.filter((at) => at >= from && at < from + 10_000).length);
    expect(Math.max(...inTenSeconds)).toBeLessThanOrEqual(210);
    expect(times.at(-1)! - times[0]!).toBeLessThan((1.2 * times.length * 1000) / 20);
  });

  test("a throttled scan backs off, and uses up neither attempts nor deliveries", async () => {
    const { world, rig, scans } = await startRig(30);
    let refused = 0;
    world.script = ({ resource }) => (resource === "Source" ? (refused++, "unavailable") : undefined);
    const { id } = await scans.start(count);
    await world.run(600_000);
    expect(refused).toBeLessThan(25);
    world.script = () => "unavailable";
    await world.run(600_000);
    world.calm();
    expect(await rig.ended(id)).toMatchObject({ state: "completed", rows: 30, queue: { poisoned: 0 } });
  });

  test("a cancel stops a slow copy within seconds, and counts what was written", async () => {
    const { world, scans } = await startRig(500);
    const copied = async () => (await world.storage.table("Copy").query({})).rows.length;
    const { id } = await scans.start({ ...copy, maxRequestsPerSecond: 5 });
    await world.run(3000);
    await scans.cancel(id);
    const atCancel = await copied();
    await world.run();
    expect(await copied()).toBeLessThan(atCancel + 10);
    expect(await scans.status(id)).toMatchObject({ state: "cancelled", rows: await copied() });
    await expect(scans.retry(id)).rejects.toMatchObject({ code: "scan-cancelled" });
  });

  test("a status read costs the same however many steps have closed", async () => {
    const costs = [];
    for (const rows of [1, 1500]) {
      const { world, rig, scans } = await startRig(rows, { pageSize: 1 });
      const { id } = await rig.ended((await scans.start(count)).id);
      const before = world.requests;
      await world.drive(scansOn(world.process("reader")).status(id));
      costs.push(world.requests - before);
    }
    expect(costs).toEqual([3, 3]);
  });
});

test("pages that are short or empty, but carry a token, end no range", async () => {
  const { world, rig, scans } = await startRig(200);
  world.faults.shortPage = 0.9;
  expect(await rig.ended((await scans.start(count)).id)).toMatchObject({ state: "completed", rows: 200 });
});

test("a scan whose messages are lost is stalled behind a busy queue too, and recovers", async () => {
  const { world, rig, scans } = await startRig(5);
  const { id } = await scans.start(count);
  rig.loseMessages();
  expect((await scans.status(id)).state).toBe("stalled");
  await world.storage.queue(names.queue).send("{}", 86_400);
  await world.run(50_000);
  expect((await scans.status(id)).state).toBe("stalled");
  expect(await rig.ended(id)).toMatchObject({ state: "completed", rows: 5 });
});

test("an id gives one scan, and is refused for another request", async () => {
  const { rig, scans } = await startRig(3);
  const ended = await rig.ended((await scans.start(copy, { id: "key" })).id);
  expect(await scans.start(copy, { id: "key" })).toEqual(ended);
  expect(await scans.cancel("key")).toEqual(ended);
  await expect(scans.start(count, { id: "key" })).rejects.toMatchObject({ code: "idempotency-key-reused" });
});

test("scans are listed newest first, and removed when they have been kept long enough", async () => {
  const { world, rig, scans } = await startRig(3);
  for (const id of ["old", "middle", "new"]) {
    await rig.ended((await scans.start(count, { id })).id);
    await world.run(day);
  }
  const first = await scans.list({ top: 2 });
  expect(first.scans).toMatchObject([{ id: "new" }, { id: "middle" }]);
  expect(await scans.list({ continuationToken: first.continuationToken })).toEqual({
    scans: [await scans.status("old")],
  });

  await world.run((scanLimits.keptDays - 2.5) * day);
  await scans.maintain();
  expect((await scans.list()).scans).toMatchObject([{ id: "new" }, { id: "middle" }]);
  await expect(scans.results("old")).rejects.toMatchObject({ code: "unknown-scan" });
  for (const paged of [
    scans.list({ continuationToken: "x" }),
    scans.results("new", { continuationToken: "x" }),
  ]) {
    await expect(paged).rejects.toMatchObject({ code: "bad-continuation-token" });
  }
});

test.each([
  ["garbage", "bad-scan-message"],
  [{ format: 2, scan: "a", call: "b" }, "newer-format"],
])("the message %j is refused, so that it is parked", async (body, code) => {
  const { scans } = await startRig(0);
  await expect(scans.handle(body, { dequeueCount: 1 })).rejects.toMatchObject({ code });
});
