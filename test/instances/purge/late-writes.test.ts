// Inserts that stall until their instance has run and been purged.
import { expect, test, vi } from "vitest";
import { publishStatus } from "../../../lib/instances/status/publish.js";
import { PurgeRun } from "../../../lib/instances/purge/purge-instance.js";
import { sendSignal } from "../../../lib/instances/signals.js";
import { StorageUnavailableError } from "../../../lib/storage/errors.js";
import { startInstance } from "../../../lib/instances/start.js";
import type { TaskHub } from "../../../lib/hub/hub.js";
import { recheckMilliseconds } from "../../../lib/hub/tables/purge-marks.js";
import { boot } from "../../simulation/engine/app.js";
import { echo, isSend, purging, registry, stage } from "../../engine/stage.js";

type Stage = Awaited<ReturnType<typeof stage>>;

async function remains({ histories, instances }: TaskHub) {
  return [...(await histories.table.query({})).rows, ...(await instances.table.query({})).rows];
}

async function recheck({ world, engine }: Stage) {
  await world.run(recheckMilliseconds + 1);
  await engine.maintain();
  await world.run();
}

/** Holds the first such call. The function given lets it land, with its caller still listening or long dead. */
function stall<Port extends object>(port: Port, method: keyof Port & string) {
  const real = (port[method] as (...values: unknown[]) => Promise<unknown>).bind(port);
  let land: (heard: boolean) => Promise<void>;
  vi.spyOn(port, method as never).mockImplementationOnce(
    ((...values: unknown[]) =>
      new Promise((resolve) => {
        land = async (heard) => {
          const result = await real(...values);
          if (heard) resolve(result);
        };
      })) as never,
  );
  return (heard: boolean) => land(heard);
}

/** One copy of the start's message stalls in its first commit. Another runs the instance, which is then purged. */
async function stalledFirstCommit({ leavesRow = false } = {}) {
  const staged = await stage();
  const { world, hub, engine, take, work, purge } = staged;
  await startInstance(hub, { name: "calls", instanceId: "a" });
  const start = await take(hub.names.control(0));
  const slow = boot(world.process("slow"), registry);
  const land = stall(slow.hub.histories.table, "transact");
  world.spawn(() => slow.engine.handleControl(...start));
  await world.run();
  await world.drive(engine.handleControl(...start));
  await work();
  if (leavesRow) vi.spyOn(hub.instances, "remove").mockResolvedValueOnce();
  expect(await purge()).toBe("purged");
  const sent: unknown[] = [];
  world.afterCall = (call) =>
    void (isSend(call) && call.subject!.includes("TaskScheduled") && sent.push(call));
  return {
    ...staged,
    start,
    sent,
    land: (heard: boolean) => world.drive(land(heard)).then(() => world.run()),
  };
}

test("a process whose first commit lands after the purge takes it back, and sends nothing", async () => {
  const { hub, land, sent } = await stalledFirstCommit();
  await land(true);
  expect([await remains(hub), sent]).toEqual([[], []]);
});

test.each([
  [
    "its message comes again",
    ({ world, start }) => world.drive(boot(world, registry).engine.handleControl(...start)),
  ],
  ["nothing ever comes", recheck],
])("a first commit that lands with its process dead has no status, and goes when %s", async (_, then) => {
  const staged = await stalledFirstCommit();
  const { hub, land, sent } = staged;
  await land(false);
  expect(await hub.histories.start("a")).toBeDefined();
  expect(await publishStatus(hub, "a")).toEqual({ changed: false });
  await then(staged);
  expect([await remains(hub), sent]).toEqual([[], []]);
});

test("a first commit that lands late does not revive the row of a purge that was cut short", async () => {
  const staged = await stalledFirstCommit({ leavesRow: true });
  await staged.land(false);
  expect(await publishStatus(staged.hub, "a")).toMatchObject({ changed: false });
  await recheck(staged);
  expect(await remains(staged.hub)).toEqual([]);
});

test("a process that ran the instance does not go on from a first commit that landed after the purge", async () => {
  const { world, hub, engine, start, land, sent } = await stalledFirstCommit();
  await land(false);
  await world.drive(engine.handleControl(...start));
  expect([await remains(hub), sent]).toEqual([[], []]);
});

test("a first commit that lands late does not keep a new start from its id", async () => {
  const { world, hub, land, output } = await stalledFirstCommit();
  await land(false);
  await startInstance(hub, echo('"new"'));
  await world.run();
  expect(await output()).toBe('"new"');
});

test.each([
  ["the recheck", recheck, undefined],
  ["a new start", ({ hub }: Stage) => startInstance(hub, echo('"new"')), '"new"'],
  [
    "a child",
    ({ hub }: Stage) => startInstance(hub, { name: "parent", instanceId: "p", input: '"new"' }),
    '"new"',
  ],
])(
  "a purged start's Pending row, landing with its sender dead, gives way to %s",
  async (_, then, expected) => {
    const staged = await stage();
    const { world, hub, client, work, status, output } = staged;
    const id = _ === "a child" ? "child" : "a";
    const land = stall(client.instances.table, "write");
    void startInstance(client, { ...echo('"late"'), instanceId: id });
    await work();
    expect(await new PurgeRun({ ...purging, hub }).purge(id)).toBe("purged");
    await world.drive(land(false));
    expect(await status(id)).toBe("Pending");
    await then(staged);
    await world.run();
    expect([await status(id), await output(id)]).toEqual([expected && "Completed", expected]);
  },
);

test("a Pending row that lands after its rival was purged, with its sender dead, still runs", async () => {
  const staged = await stage();
  const { world, hub, client, work, purge, output } = staged;
  const land = stall(client.instances.table, "write");
  void startInstance(client, echo('"late"'));
  await world.run(1000);
  await startInstance(hub, echo('"rival"'));
  await work();
  expect(await purge()).toBe("purged");
  await world.drive(land(false));
  await recheck(staged);
  expect(await output()).toBe('"late"');
});

test.each([
  ["the recheck", recheck, undefined],
  ["a new start", ({ hub }: Stage) => startInstance(hub, { ...echo('"new"'), instanceId: "child" }), '"new"'],
  [
    "a child",
    ({ hub }: Stage) => startInstance(hub, { name: "parent", instanceId: "p", input: '"new"' }),
    '"new"',
  ],
  ["a purge by id", ({ hub }: Stage) => new PurgeRun({ ...purging, hub }).purge("child"), undefined],
])("a hold that lands after its purge has been repeated gives way to %s", async (_, then, expected) => {
  const staged = await stage();
  const { world, hub, client, work, output } = staged;
  const purge = (from = hub) => new PurgeRun({ ...purging, filter: {}, hub: from }).purge("child");
  await startInstance(hub, { ...echo('"old"'), instanceId: "child" });
  await work();
  vi.spyOn(hub.instances, "remove").mockRejectedValueOnce(new Error("The purge is cut short."));
  await expect(purge()).rejects.toThrow("cut short");
  const land = stall(client.histories.table, "transact");
  void purge(client);
  await world.run();
  expect(await purge()).toBe("purged");
  await world.drive(land(false));
  expect((await hub.histories.sentinel("child"))?.checkpoint?.heldBy).toBe("purge");
  await then(staged);
  await world.run();
  expect((await hub.histories.sentinel("child"))?.checkpoint?.heldBy).toBeUndefined();
  expect(await output("child")).toBe(expected);
});

test("a child whose first commit outlasts a recursive purge of its parent does not stay", async () => {
  const { world, hub, engine, take } = await stage();
  await startInstance(hub, { name: "parent", instanceId: "a" });
  await world.drive(engine.handleControl(...(await take(hub.names.control(0)))));
  const slow = boot(world.process("slow"), registry);
  const land = stall(slow.hub.histories.table, "transact");
  const start = await take(hub.names.control(0));
  world.spawn(() => slow.engine.handleControl(...start));
  await world.run();
  expect(await new PurgeRun({ ...purging, recursive: true, hub }).purge("a")).toBe("purged");
  await world.drive(land(true));
  await world.run();
  expect(await remains(hub)).toEqual([]);
});

/** A child's first commit fails, and lands only when `land` is called. Its start is put off for a second try. */
async function childCommitOnItsWay() {
  const staged = await stage();
  const { world, hub, engine, take } = staged;
  await startInstance(hub, { name: "parent", instanceId: "a", input: '"in"' });
  await world.drive(engine.handleControl(...(await take(hub.names.control(0)))));
  const { table } = hub.histories;
  const real = table.transact.bind(table);
  let land: () => Promise<unknown>;
  vi.spyOn(table, "transact").mockImplementationOnce(async (...values) => {
    land = () => world.drive(real(...values));
    throw new StorageUnavailableError("the table", "it timed out");
  });
  await world.drive(engine.handleControl(...(await take(hub.names.control(0)))));
  return { ...staged, land: () => land() };
}

async function terminateParent({ hub, work }: Stage) {
  await sendSignal(hub, "a", { type: "ExecutionTerminated" });
  await work(200);
}

/** A new start under its id leaves a history that names no child, as a rewind can. */
async function replaceParent(staged: Stage) {
  await terminateParent(staged);
  await startInstance(staged.hub, echo('"new"'));
  await staged.world.run(200);
}

test("a child whose first commit lands after its start was dropped still runs", async () => {
  const { world, work, purgeById, land, status, output } = await childCommitOnItsWay();
  expect(await purgeById()).toBe("purged");
  await work(10_000);
  await land();
  await world.run();
  expect([await status("child"), await output("child")]).toEqual(["Completed", '"in"']);
});

test.each([
  ["by filter", terminateParent, {}],
  ["of a parent that has forgotten it", replaceParent, undefined],
])("a child whose first commit lands after a recursive purge %s does not stay", async (_, first, filter) => {
  const staged = await childCommitOnItsWay();
  const { world, hub, land } = staged;
  await first(staged);
  expect(await new PurgeRun({ ...purging, recursive: true, filter, hub }).purge("a")).toBe("purged");
  await land();
  await world.run();
  expect(await remains(hub)).toEqual([]);
});

test("a child that is entered in the index after a recursive purge has read it does not start", async () => {
  const staged = await stage();
  const { world, hub, engine, take } = staged;
  await startInstance(hub, { name: "parent", instanceId: "a" });
  await world.drive(engine.handleControl(...(await take(hub.names.control(0)))));
  const slow = boot(world.process("slow"), registry);
  const land = stall(slow.hub.children, "add");
  const start = await take(hub.names.control(0));
  world.spawn(() => slow.engine.handleControl(...start));
  await world.run();
  await replaceParent(staged);
  expect(await new PurgeRun({ ...purging, recursive: true, hub }).purge("a")).toBe("purged");
  await world.drive(land(true));
  await world.run();
  expect(await remains(hub)).toEqual([]);
});

test("a purge that is cut short twice keeps the row by which a filter finds it", async () => {
  const staged = await stage();
  const { hub, work, purge } = staged;
  await startInstance(hub, echo("1"));
  await work();
  vi.spyOn(hub.histories, "erase").mockRejectedValueOnce(new Error("cut short"));
  await expect(purge()).rejects.toThrow("cut short");
  vi.spyOn(hub.instances, "put").mockRejectedValueOnce(new Error("cut short"));
  await expect(purge()).rejects.toThrow("cut short");
  await recheck(staged);
  expect([await purge(), await remains(hub)]).toEqual(["purged", []]);
});

test("the recheck leaves a new instance under the id alone", async () => {
  const staged = await stage();
  const { world, hub, work, purge, output } = staged;
  await startInstance(hub, echo('"old"'));
  await work();
  await purge();
  await startInstance(hub, echo('"new"'));
  await world.run();
  await recheck(staged);
  expect(await output()).toBe('"new"');
});

test("a purge keeps its hold when the SDK repeats the write that ends the status", async () => {
  const { world, hub, client, work } = await stage();
  await startInstance(hub, { name: "waits", instanceId: "a" });
  await work();
  let writes = 0;
  world.script = ({ changes, resource }) =>
    changes && resource === hub.names.instances && writes++ === 0 ? "repeated" : undefined;
  const removeJournals = vi.fn();
  expect(await world.drive(new PurgeRun({ ...purging, removeJournals, hub: client }).purge("a"))).toBe(
    "purged",
  );
  // It is called once for each hold. Between two holds the instance could run on, with a status that had ended.
  expect([removeJournals.mock.calls.length, await remains(hub)]).toEqual([1, []]);
});
