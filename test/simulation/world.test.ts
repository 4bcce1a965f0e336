import { expect, test } from "vitest";
import { StorageUnavailableError, WriteConflictError } from "../../lib/storage/errors.js";
import { eachRow } from "../../lib/storage/rows.js";
import { noFaults, SimulatedCrash, World, type CallFault } from "./world.js";

const row = (rowKey: string) => ({ partitionKey: "p", rowKey, cells: {} });

async function relay(seed: number) {
  const world = new World(seed);
  const story: string[] = [];
  await world.storage.queue("work").create();
  await world.storage.table("Seen").create();
  world.afterCall = (call, process) => void story.push(`${world.clock.now} ${process.name} ${call.method}`);
  for (const name of ["a", "b"]) {
    world.host(name, ({ storage, runtime }) => ({
      queues: {
        work: async (body) => {
          await runtime.sleep(runtime.random() * 100);
          await storage.table("Seen").write({ kind: "upsert", row: row(String(body)) });
        },
      },
    }));
  }
  for (let n = 0; n < 20; n++) await world.storage.queue("work").send(`${n}`);
  await world.run();
  return { story, busy: world.busyQueues(), seen: (await world.storage.table("Seen").query({})).rows.length };
}

test("a seed decides everything, and no fault loses a message", async () => {
  for (let seed = 1; seed <= 20; seed++) {
    const run = await relay(seed);
    expect(run).toMatchObject({ busy: [], seen: 20 });
    expect(await relay(seed)).toEqual(run);
    expect((await relay(seed + 1)).story).not.toEqual(run.story);
  }
});

test.each<[CallFault, new (...parts: never[]) => Error, boolean]>([
  ["crashBefore", SimulatedCrash, false],
  ["crashAfter", SimulatedCrash, true],
  ["unavailable", StorageUnavailableError, false],
  ["lostResponse", StorageUnavailableError, true],
  ["landsLate", StorageUnavailableError, true],
  ["repeated", WriteConflictError, true],
])("an insert that meets %s", async (fault, error, lands) => {
  const world = new World(1, noFaults);
  await world.storage.table("Rows").create();
  world.script = () => fault;
  const process = world.process("p");
  const insert = process.attempt(() =>
    process.storage.table("Rows").write({ kind: "insert", row: row("r") }),
  );
  await expect(world.drive(insert)).rejects.toThrow(error);
  await world.run();
  expect((await world.storage.table("Rows").get("p", "r")) !== undefined).toBe(lands);
});

test("short and empty pages still give every row", async () => {
  const world = new World(1, { ...noFaults, shortPage: 1 });
  const keys = [..."abcdefghijklmnop"];
  await world.storage.table("Rows").create();
  await world.storage.table("Rows").transact(keys.map((key) => ({ kind: "insert", row: row(key) })));
  const found: string[] = [];
  world.spawn(async () => {
    for await (const each of eachRow(world.process("p").storage.table("Rows"), {})) found.push(each.rowKey);
  });
  await world.run();
  expect(found).toEqual(keys);
  expect(world.requests).toBeGreaterThan(5);
});

test("the trigger parses JSON, counts deliveries, and moves what fails or is not base64 to the poison queue", async () => {
  const world = new World(1, noFaults);
  const seen: unknown[] = [];
  const work = async (body: unknown, { dequeueCount }: { dequeueCount: number }) => {
    seen.push([body, dequeueCount]);
    throw new Error("no");
  };
  world.host("a", () => ({ queues: { work } }));
  await world.storage.queue("work").create();
  await world.storage.queue("work").send('{"a":1}');
  await world.storage.queue("work").sendBody("{raw}");
  await world.run();
  expect(seen).toEqual(Array.from({ length: 10 }, (_, i) => [{ a: 1 }, i + 1]));
  expect(world.busyQueues()).toEqual(["work-poison"]);
  expect(await world.storage.queue("work-poison").approximateCount()).toBe(2);
});

test.each([
  [0, 1],
  [1, 2],
])(
  "with lapsed leases at %i, a slow handler's message is running %i times at once",
  async (lapsedLease, copies) => {
    const world = new World(1, { ...noFaults, lapsedLease });
    let started = 0;
    const work = () => {
      started++;
      world.calm();
      return world.runtime.sleep(3_600_000);
    };
    world.host("a", () => ({ queues: { work } }));
    await world.storage.queue("work").create();
    await world.storage.queue("work").send("x");
    await world.run(3_000_000);
    expect(started).toBe(copies);
  },
);

test("a failing hook and an endless run both fail it", async () => {
  const world = new World(1, noFaults);
  world.mostSteps = 100;
  world.spawn(async () => {
    for (;;) await world.runtime.sleep(1);
  });
  await expect(world.run()).rejects.toThrow(/still busy/);

  const other = new World(1, noFaults);
  other.afterCall = () => Promise.reject(new Error("violated"));
  await expect(other.drive(other.process("p").storage.table("Rows").create())).rejects.toThrow("violated");
});
