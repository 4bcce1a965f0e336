import { describe, expect, test } from "vitest";
import type { RewindPlan } from "../../../lib/api/replies/rewinds.js";
import { RespoolError } from "../../../lib/util/errors.js";
import { Registry } from "../../../lib/engine/registry.js";
import { PurgeRun } from "../../../lib/instances/purge/purge-instance.js";
import { sendSignal } from "../../../lib/instances/signals.js";
import { startInstance } from "../../../lib/instances/start.js";
import { TaskHub } from "../../../lib/hub/hub.js";
import { planFamilyRewind } from "../../../lib/repair/rewind/plan-rewind.js";
import { StorageUnavailableError } from "../../../lib/storage/errors.js";
import { stateOf } from "../../simulation/rewind/checks.js";
import type { App } from "../../simulation/rewind/rig.js";
import { failedOrder } from "../shop.js";

const reason = "The shipper is back.";
const rewind = (app: App) => app.operations.rewind(app.hub, "order", { reason });
const day = 86_400_000;

describe.for(["own", "attached"] as const)("on an %s hub", (kind) => {
  test.for([
    ["20 rows", { steps: 3 }],
    ["250 rows", { steps: 61 }],
    ["a family", { depth: 2 }],
  ] as const)(
    "a rewind of %s that dies after any write finishes by itself, or changed nothing",
    async ([, order]) => {
      const outcomes: unknown[] = [];
      for (let writes = 1, left = 0; left <= 0; writes++) {
        const { rig, world, shipper, own, hub, operations, status } = await failedOrder(order, { kind });
        const before = await stateOf(own, "order");
        left = writes;
        world.script = (call) => (call.changes && --left === 0 ? "crashAfter" : undefined);
        await rig.once(rewind);
        world.calm();
        await rig.rest();
        const states = (await operations.list(hub)).operations.map(({ state }) => state);
        if (states.length === 0) expect(await stateOf(own, "order")).toEqual(before);
        else expect([states, await status(), shipper.shipments]).toEqual([["succeeded"], "Completed", 1]);
        outcomes.push(states.length);
      }
      expect(new Set(outcomes)).toEqual(new Set([0, 1]));
    },
  );

  test("if one instance of a family moves on before it is taken, the others are given back", async () => {
    const { rig, world, own, hub, operations } = await failedOrder({ depth: 1 }, { kind });
    const before = await stateOf(own, "order");
    world.script = (call) => (call.writes?.[0]?.row.rowKey === "lock" ? "crashAfter" : undefined);
    await rig.once(rewind);
    world.calm();
    await startInstance(own, { name: "order", instanceId: "child-1", input: "{}" });
    await rig.rest();
    expect((await operations.list(hub)).operations).toMatchObject([
      { state: "failed", error: { code: "instance-moved" } },
    ]);
    expect(await stateOf(own, "order")).toEqual(before);
    expect((await own.instances.get("order"))!.executionId).toBe(
      (await own.histories.sentinel("order"))!.executionId,
    );
  });

  test("duplicates of a request that reach two hosts at once are one rewind, and a different request gets a conflict", async () => {
    const { rig, world, hub, operations, shipper } = await failedOrder(
      { steps: 40, depth: 1 },
      { kind, hosts: 2 },
    );
    const [first, second] = rig.hosts.map(({ app }) => app);
    const rival = second!.operations.rewind(second!.hub, "child-1", { reason: "Another" });
    const settled = await world.drive(Promise.allSettled([rewind(first!), rewind(second!), rival]));
    await rig.rest();
    const made = (await operations.list(hub)).operations;
    expect([made.length, shipper.shipments]).toEqual([1, 1]);
    const answers = settled.map((each) => (each.status === "fulfilled" ? each.value.id : each.reason.kind));
    expect([
      [made[0]!.id, made[0]!.id, "conflict"],
      ["conflict", "conflict", made[0]!.id],
    ]).toContainEqual(answers);
  });
});

test("the same request is a new rewind once the instance has failed again, but never under the same id", async () => {
  const { rig, world, shipper, hub, operations } = await failedOrder();
  shipper.up = false;
  const send = async (origin = {}, to?: "start") => {
    const { id } = await operations.rewind(hub, "order", { reason, to }, origin);
    await world.run(1000);
    return id;
  };
  expect(await send()).not.toBe(await send());
  expect([await send({ id: "key" }), await send({ id: "key" })]).toEqual(["key", "key"]);
  await expect(send({ id: "key" }, "start")).rejects.toMatchObject({ code: "id-in-use" });
  await rig.rest();
  const { operations: page, continuationToken } = await operations.list(hub, { instanceId: "order", top: 2 });
  const rest = await operations.list(hub, { instanceId: "order", continuationToken });
  expect([page.length, page[0]!.id, rest.operations.length]).toEqual([2, "key", 1]);
});

test("an event that a rewind dropped does not come back with a redelivery", async () => {
  const { rig, own, hub, operations, status } = await failedOrder({ waits: true });
  await rig.ask(rewind);
  const raise = () =>
    sendSignal(own, "order", { type: "EventRaised", name: "go", signalId: "once" }, { replayEnded: false });
  await raise();
  await rig.rest();
  await operations.rewind(hub, "order", { reason, to: "start" });
  await raise();
  await rig.rest();
  expect(await status()).toBe("Running");
});

test("a discarded child that is still running is terminated, and an undo brings it back", async () => {
  const { rig, own, hub, operations, status } = await failedOrder({ steps: 1, depth: 1, waits: true });
  await rig.ask(rewind);
  await rig.rest();
  await sendSignal(own, "order", { type: "ExecutionTerminated" }, { replayEnded: false });
  await rig.rest();
  const { id, plan } = await operations.rewind(hub, "order", { reason, to: "start" });
  expect([plan, await status("child-1")]).toMatchObject([
    { warnings: expect.arrayContaining([expect.objectContaining({ code: "child-ended" })]) },
    "Terminated",
  ]);
  await operations.undo(id, {});
  await rig.rest();
  expect([await status(), await status("child-1")]).toEqual(["Terminated", "Running"]);
});

test("an undo is refused after a new start under the id, and a read-only hub allows only a preview", async () => {
  const { rig, own, hub, operations } = await failedOrder();
  const readOnly = new TaskHub({ ...hub, writable: false, partitionCount: 1 });
  await expect(operations.rewind(readOnly, "order", { reason })).rejects.toMatchObject({ kind: "forbidden" });
  expect((await operations.planRewind(readOnly, "order", { reason })).instances).toHaveLength(1);
  const { id } = await rig.ask(rewind);
  await rig.rest();
  await startInstance(own, { name: "order", instanceId: "order", input: "{}" });
  await expect(operations.undo(id, { force: true })).rejects.toMatchObject({ code: "instance-replaced" });
  await expect(operations.rewind(hub, "order", { reason, to: "start" })).rejects.toMatchObject({
    code: "not-started",
  });
});

test("journals expire, and lose an instance's rows when it is purged", async () => {
  const { rig, world, own, hub, operations } = await failedOrder({ depth: 1 });
  const blobs = async () => (await own.storage.container("sim-journal").list("")).blobs.length;
  const { id } = await rig.ask(rewind);
  await operations.forget(hub, "child-1");
  expect([await blobs(), (await operations.list(hub, { instanceId: "child-1" })).operations]).toEqual([
    2,
    [],
  ]);
  await expect(operations.planUndo(id, {})).rejects.toMatchObject({ kind: "conflict" });

  await world.run(29 * day);
  await operations.maintain();
  expect((await operations.get(id)).reason).toBe(reason);
  await world.run(2 * day);
  await operations.maintain();
  expect([await blobs(), (await own.storage.table("SimOperations").query({})).rows]).toEqual([0, []]);
});

test("an operation outlasts an outage, holds its instance meanwhile, and poisons nothing", async () => {
  const { rig, world, hub, operations, status } = await failedOrder();
  world.script = (call) => (call.changes && call.resource === hub.names.history ? "unavailable" : undefined);
  const { id, state } = await rig.ask(rewind);
  await world.run(3_600_000);
  await expect(operations.rewind(hub, "order", { reason: "Another" })).rejects.toMatchObject({
    code: "instance-busy",
  });
  await expect(operations.forget(hub, "order")).rejects.toMatchObject({ code: "instance-busy" });
  world.calm();
  await rig.rest();
  expect([state, (await operations.get(id)).state, await status()]).toEqual([
    "running",
    "succeeded",
    "Completed",
  ]);
  expect(world.counts.poisoned).toBeUndefined();
});

test("a repair's step is tried again after a transient error, and any other error fails it", async () => {
  const { rig, hub, operations } = await failedOrder();
  const errors = [
    new StorageUnavailableError("table", "503"),
    undefined,
    new RespoolError("conflict", "no", "No.", ""),
  ];
  for (const app of [rig.direct, rig.hosts[0]!.app]) {
    app.operations.onRepair(async (_, instanceId, data) => {
      const error = errors.shift();
      if (error) throw error;
      return { instanceId, data };
    });
  }
  const repair = () =>
    operations.repair(hub, "gone", { reason, plan: ["wake"], data: 7 }, { scanId: "sweep" });
  const { id } = await repair();
  await rig.rest();
  await repair();
  expect((await operations.list(hub, { scanId: "sweep" })).operations).toMatchObject([
    { state: "failed", error: { code: "no" } },
    { id, state: "succeeded", plan: ["wake"], result: { instanceId: "gone", data: 7 } },
  ]);
});

test("after a long catch block the default point is the failure, unless the code no longer throws", async () => {
  const { shipper, hub, operations } = await failedOrder({ saga: true });
  const outline = ({ instances, warnings }: RewindPlan) => [
    instances[0]!.point.index,
    warnings.map(({ code }) => code),
  ];
  expect(outline(await operations.planRewind(hub, "order", { reason }))).toEqual([
    5,
    ["side-effects", "point-guessed"],
  ]);
  const { plan } = await planFamilyRewind(hub, new Registry(), "order", { reason });
  expect(plan.warnings[0]).toMatchObject({
    code: "no-cause",
    message: expect.stringContaining('of ship, rewind to {"index": 5}'),
  });
  shipper.excused = true;
  expect(outline(await operations.planRewind(hub, "order", { reason }))).toEqual([14, ["ends-again"]]);
});

test("a rewind to before a failed child warns of its steps", async () => {
  const { hub, operations } = await failedOrder({ depth: 1 });
  const plan = await operations.planRewind(hub, "order", { reason, to: "start" });
  expect(plan.warnings).toMatchObject([
    { code: "side-effects", message: expect.stringContaining("child-1") },
  ]);
});

test("an ended instance whose history is gone is refused as such", async () => {
  const { hub, operations } = await failedOrder();
  await hub.histories.table.delete({ partitionKey: "order", rowKey: "sentinel" });
  await expect(operations.planRewind(hub, "order", { reason })).rejects.toMatchObject({ code: "no-history" });
});

test("on an attached hub, a later check corrects a swallowed wake-up and a late status", async () => {
  const { rig, world, hub, operations, status } = await failedOrder({}, { kind: "attached" });
  const old = (await hub.instances.get("order"))!;
  await operations.rewind(hub, "order", { reason });
  world.store.queues.get(hub.names.control(0))!.messages.clear();
  await hub.instances.put(old, await hub.instances.get("order"));
  await world.run(60_000);
  expect(await status()).toBe("Failed");
  await rig.rest();
  expect(await status()).toBe("Completed");
});

test("a purge does not hide, even for a moment, a history that a running operation has switched", async () => {
  const { rig, world, hub, own, operations, status } = await failedOrder();
  world.script = (call) => (call.changes && call.resource === hub.names.history ? "crashAfter" : undefined);
  await rig.once(rewind);
  world.calm();
  const switched = await own.histories.sentinel("order");
  const removeJournals = operations.forget.bind(operations);
  const purge = new PurgeRun({ hub: own, recursive: false, removeJournals, overdue: () => false }).purge(
    "order",
  );
  await expect(purge).rejects.toMatchObject({ code: "instance-busy" });
  expect(await own.histories.sentinel("order")).toEqual(switched);
  await rig.rest();
  expect(await status()).toBe("Completed");
});
