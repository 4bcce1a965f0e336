import type { OrchestrationContext } from "durable-functions";
import { describe, expect, test } from "vitest";
import { PurgeRun } from "../../../lib/instances/purge/purge-instance.js";
import { Registry } from "../../../lib/engine/registry.js";
import { startInstance } from "../../../lib/instances/start.js";
import { blobsOf } from "../../../lib/hub/payloads.js";
import { wakeUp } from "../../../lib/hub/queues/outgoing-messages.js";
import { Journal } from "../../../lib/repair/operations/journal.js";
import { stateOf } from "../../simulation/rewind/checks.js";
import { Rig } from "../../simulation/rewind/rig.js";
import { noFaults, World } from "../../simulation/world.js";
import type { TransactionWrite } from "../../../lib/storage/ports.js";
import { failedOrder } from "../shop.js";
import { sendSignal } from "../../../lib/instances/signals.js";

const reason = "The quote was wrong.";
const force = { force: true };

/** Each id names a child of the one before; `null` takes a default id. The last asks for a large quote. */
async function quoted(kind: "own" | "attached", ids: (string | null)[] = ["named", null, "leaf"]) {
  let quotes = 0;
  const registry = () => {
    const app = new Registry();
    app.addOrchestration("nest", function* ({ df }: OrchestrationContext) {
      const [id, ...below] = df.getInput<(string | null)[]>();
      const quote = (yield id === undefined
        ? df.callActivity("quote")
        : df.callSubOrchestrator("nest", below, id ?? undefined)) as string;
      df.setCustomStatus(quote.slice(0, 10));
      return quote;
    });
    app.addActivity("quote", () => `quote ${++quotes}`.padEnd(40_000, "."));
    return app;
  };
  const world = new World(1, noFaults);
  const rig = await Rig.start(world, { registry, kind });
  const { own, hub, operations } = rig.direct;
  await startInstance(own, { name: "nest", instanceId: "top", input: JSON.stringify(ids) });
  await rig.rest();
  const family = () => Promise.all(["top", ...ids].flatMap((id) => (id ? stateOf(own, id) : [])));
  const first = await family();
  const rewind = async () => {
    const operation = await operations.rewind(hub, "top", { reason, to: "start" });
    await rig.rest();
    return operation.id;
  };
  const status = async () => (await own.instances.get("top"))?.runtimeStatus;
  return { rig, world, status, family, first, rewind, ...rig.direct };
}

describe.for(["own", "attached"] as const)("on an %s hub", (kind) => {
  test("an undo brings back the children that were started again under their ids, and can be undone", async () => {
    const { rig, operations, family, first, rewind } = await quoted(kind);
    const id = await rewind();
    const second = await family();
    expect(second.map(({ output }) => output!.slice(1, 8))).toEqual(Array(3).fill("quote 2"));

    const undo = await operations.undo(id, force);
    await rig.rest();
    expect([await family(), undo.plan]).toMatchObject([first, { warnings: [] }]);
    await operations.undo(undo.id, {});
    await rig.rest();
    expect(await family()).toEqual(second);
  });

  test("an undo is refused once such a child has been purged, and the journal has no copy of it", async () => {
    const { own, hub, operations, rewind } = await quoted(kind);
    const id = await rewind();
    const blobs = async () => (await own.storage.container("sim-journal").list("")).blobs.length;
    const before = await blobs();
    const removeJournals = operations.forget.bind(operations);
    await new PurgeRun({ hub, recursive: false, removeJournals, overdue: () => false }).purge("leaf");
    // Its rows, its activity's result and its output.
    expect(before - (await blobs())).toBe(3);
    await expect(operations.undo(id, force)).rejects.toMatchObject({ code: "instance-replaced" });
  });

  test("an undo is refused once someone else has started an instance under such an id", async () => {
    const { rig, own, operations, rewind } = await quoted(kind);
    const id = await rewind();
    await startInstance(own, { name: "nest", instanceId: "leaf", input: "[]" });
    await rig.rest();
    await expect(operations.undo(id, force)).rejects.toMatchObject({ code: "instance-replaced" });
  });
});

test("the plan of a repeated undo does not claim to discard the rows that it restores", async () => {
  const { rig, world, operations, rewind } = await quoted("own", []);
  const id = await rewind();
  const discarded = async () => {
    const { plan } = await operations.undo(id, force, { id: world.runtime.newId() });
    await rig.rest();
    return plan.instances[0].discarded.map(({ type }) => type);
  };
  expect([await discarded(), await discarded()]).toEqual([["TaskCompleted", "ExecutionCompleted"], []]);
});

test("an undo at any moment of the second run brings the first children back", async () => {
  for (let milliseconds = 0; milliseconds < 600; milliseconds += 15) {
    const { rig, world, hub, operations, family, first } = await quoted("own");
    const { id } = await operations.rewind(hub, "top", { reason, to: "start" });
    await world.run(milliseconds);
    await rig.ask((app) => app.operations.undo(id, force));
    await rig.rest();
    expect(await family(), `after ${milliseconds} ms`).toEqual(first);
  }
});

test("an undo brings back the children of a discarded child's earlier generations", async () => {
  let runs = 0;
  const registry = () => {
    const app = new Registry();
    app.addOrchestration("top", function* ({ df }: OrchestrationContext) {
      yield df.callSubOrchestrator("months", 1);
    });
    app.addOrchestration("months", function* ({ df }: OrchestrationContext) {
      const month = df.getInput<number>();
      yield df.callSubOrchestrator("invoice", null, `invoice-${month}`);
      if (month < 2) df.continueAsNew(month + 1);
    });
    app.addOrchestration("invoice", function* ({ df }: OrchestrationContext) {
      return (yield df.callActivity("number")) as number;
    });
    app.addActivity("number", () => ++runs);
    return app;
  };
  const rig = await Rig.start(new World(1, noFaults), { registry });
  const { own, operations } = rig.direct;
  const numbers = async () => {
    await rig.rest();
    return Promise.all([1, 2].map(async (month) => (await stateOf(own, `invoice-${month}`)).output));
  };
  await startInstance(own, { name: "top", instanceId: "top" });
  expect(await numbers()).toEqual(["1", "2"]);
  const { id } = await operations.rewind(own, "top", { reason, to: "start" });
  expect(await numbers()).toEqual(["3", "4"]);
  await operations.undo(id, force);
  expect(await numbers()).toEqual(["1", "2"]);
});

test("a child that comes back does not pass for the one that a live parent starts under its id", async () => {
  const { rig, hub, operations, status } = await quoted("own", ["named"]);
  // Before its wake-up, so that the second rewind finds it live and with no call of the child.
  await operations.rewind(hub, "top", { reason, to: "start" });
  const { id } = await operations.rewind(hub, "top", { reason, to: "end", force: true });
  await rig.rest();
  await operations.undo(id, force);
  await rig.rest();
  expect(await status()).toBe("Completed");
});

test("a late deletion of a replaced child's blobs does not reach the restored ones", async () => {
  const { own, operations, family, first, rewind } = await quoted("own");
  const blobs = blobsOf((await own.histories.read("leaf"))!.events);
  await operations.undo(await rewind(), force);
  await own.payloads.remove(blobs);
  expect([blobs.length, await family()]).toEqual([2, first]);
});

test("a journal with no copy of a child is undone, and says which child stays as it is", async () => {
  const { own, operations, first, rewind } = await quoted("own", ["named"]);
  const id = await rewind();
  const journal = new Journal(own.storage.container("sim-journal"));
  const folder = (await journal.container.list("")).blobs[0]!.name.split("/").slice(0, 2).join("/");
  await journal.write(folder, own, { ...(await journal.read(folder))!, copies: undefined });
  const { plan } = await operations.undo(id, force);
  expect(plan).toMatchObject({
    warnings: [{ code: "child-replaced", message: expect.stringContaining("named") }],
  });
  expect(await stateOf(own, "top")).toEqual(first[0]);
});

describe("the undo of a repair", () => {
  const hour = 3_600_000;

  /** The order has been rewound, and the message of its activity is lost. */
  async function stuckOrder(kind: "own" | "attached") {
    const shop = await failedOrder({ steps: 1 }, { kind });
    const { rig, world, hub, operations } = shop;
    await operations.rewind(hub, "order", { reason });
    world.afterCall = () => world.store.queues.get(hub.names.activities)!.messages.clear();
    await rig.rest();
    world.afterCall = undefined;
    await world.run(hour);
    return shop;
  }

  test("puts back the rows that it blanked, and says what stays", async () => {
    const { rig, world, own, hub, operations, repairs, shipper, status } = await stuckOrder("attached");
    const stuck = await stateOf(own, "order");
    const { id } = await repairs.repair(hub, "order");
    await rig.rest();
    expect(await status()).toBe("Completed");
    await expect(operations.undo(id, {})).rejects.toMatchObject({ code: "new-results" });

    const { plan } = await operations.undo(id, force);
    await rig.rest();
    await world.run(hour);
    expect(plan).toMatchObject({
      warnings: [{ code: "not-taken-back", message: expect.stringContaining("lost-task") }],
    });
    expect([await stateOf(own, "order"), shipper.shipments]).toEqual([stuck, 1]);
    expect((await repairs.diagnose(hub, "order")).findings).toMatchObject([{ kind: "lost-task" }]);
  });

  test("is refused if the repair only sent a message", async () => {
    const { hub, operations, repairs } = await stuckOrder("own");
    const { id, result } = await repairs.repair(hub, "order");
    expect(result).toEqual({ repairs: [{ kind: "lost-task", outcome: "repaired" }] });
    await expect(operations.undo(id, force)).rejects.toMatchObject({ code: "not-undoable" });
  });

  test.for(["Running", undefined] as const)("puts back a status of %s, and can be undone", async (wrong) => {
    const { world, own, hub, operations, repairs, status } = await failedOrder();
    const row = (await own.instances.get("order"))!;
    await (wrong ? own.instances.put({ ...row, runtimeStatus: wrong }, row) : own.instances.remove(row));
    await world.run(hour);
    const { id } = await repairs.repair(hub, "order");
    const seen = [await status()];
    const undo = await operations.undo(id, {});
    seen.push(await status());
    await operations.undo(undo.id, {});
    expect([...seen, await status()]).toEqual(["Failed", wrong, "Failed"]);

    await operations.rewind(hub, "order", { reason });
    await expect(operations.undo(id, force)).rejects.toMatchObject({ code: "not-undoable" });
  });
});

describe("a child with an explicit id that a discarded run starts", () => {
  /** Nothing reaches the activity queue, so the family stays live. */
  const stallActivities = ({ world, own }: Pick<Awaited<ReturnType<typeof quoted>>, "world" | "own">) =>
    (world.script = ({ method, resource }) =>
      method === "send" && resource === own.names.activities ? "unavailable" : undefined);

  test("does not leave its parent waiting when an undo replaces it", async () => {
    const registry = () => {
      const app = new Registry();
      app.addOrchestration("top", function* ({ df }: OrchestrationContext) {
        yield df.callSubOrchestrator("months", 1);
      });
      app.addOrchestration("months", function* ({ df }: OrchestrationContext) {
        if (df.getInput() === 2) return;
        yield df.callSubOrchestrator("billing");
        df.continueAsNew(2);
      });
      app.addOrchestration("billing", function* ({ df }: OrchestrationContext) {
        yield df.callSubOrchestrator("invoice", null, "invoice-1");
      });
      app.addOrchestration("invoice", function* ({ df }: OrchestrationContext) {
        yield df.callActivity("number");
      });
      app.addActivity("number", () => 1);
      return app;
    };
    const world = new World(1, noFaults);
    const rig = await Rig.start(world, { registry });
    const { own, operations } = rig.direct;
    await startInstance(own, { name: "top", instanceId: "top" });
    await rig.rest();
    const { id } = await operations.rewind(own, "top", { reason, to: "start" });
    await rig.rest();

    // Its own parent has continued as new, so no open call leads from the top to this live instance.
    const billing = (await own.instances.get("invoice-1"))!.parentInstanceId!;
    stallActivities({ world, own });
    await operations.rewind(own, billing, { reason, to: "start" });
    await world.run(500);
    await operations.undo(id, force);
    world.script = undefined;
    await rig.rest();
    expect((await own.instances.get(billing))?.runtimeStatus).toBe("Terminated");
  });

  test("between the plan and the switch cannot replace a history that its first parent never heard of", async () => {
    const staged = await quoted("own", [null, "leaf"]);
    const { rig, world, own, operations, family } = staged;
    stallActivities(staged);
    await operations.rewind(own, "top", { reason, to: "start" });
    await world.run(500);
    await sendSignal(own, "top", { type: "ExecutionTerminated", recursive: true });
    await world.run(500);
    world.script = undefined;
    await rig.rest();
    const terminated = await family();

    let stalled: readonly TransactionWrite[] = [];
    world.script = ({ resource, writes = [] }) => {
      if (resource !== own.names.history || writes[0]?.row.partitionKey !== "leaf") return undefined;
      stalled = writes as TransactionWrite[];
      return "unavailable";
    };
    const { id } = await operations.rewind(own, "top", { reason, to: "start" });
    await world.run(500);
    world.afterCall = async ({ writes }) => {
      if (writes?.[0]?.row.rowKey !== "lock") return;
      world.script = world.afterCall = undefined;
      await own.histories.table.transact(stalled);
    };
    await rig.ask((app) => app.operations.undo(id, force));
    await rig.rest();
    expect(await family()).toEqual(terminated);
  });

  test("makes an undo wait on an attached hub, where no queued start can be stopped", async () => {
    const staged = await quoted("attached", [null, "leaf"]);
    const { rig, world, hub, operations, family, first } = staged;
    stallActivities(staged);
    const { id } = await operations.rewind(hub, "top", { reason, to: "start" });
    await world.run(500);
    const undo = () => operations.undo(id, { ...force, sendersStopped: true });
    await expect(undo()).rejects.toMatchObject({ code: "child-may-start" });
    world.script = undefined;
    await rig.rest();
    await undo();
    await rig.rest();
    expect(await family()).toEqual(first);
  });

  test("makes an undo wait on an attached hub while its start may be delivered again", async () => {
    const { rig, world, hub, operations, family, first } = await quoted("attached", [null, "leaf"]);
    const { id } = await operations.rewind(hub, "top", { reason, to: "start" });
    await world.run(5000);
    // From outside, any message that is not yet visible may be that start.
    const { message } = wakeUp(world.runtime.newId(), "leaf", "gone", world.runtime.now());
    await hub.queues.send(message, new Date(world.runtime.now().getTime() + 300_000));
    await expect(operations.undo(id, force)).rejects.toThrow('"leaf" may still be queued');
    await rig.rest();
    await operations.undo(id, force);
    await rig.rest();
    expect(await family()).toEqual(first);
  });

  test("does not keep an undo from the instance that was rewound under that id", async () => {
    let numbers = 0;
    const registry = () => {
      const app = new Registry();
      app.addOrchestration("top", function* ({ df }: OrchestrationContext) {
        for (const id of ["first", "second"]) yield df.callSubOrchestrator("billing", null, id);
      });
      app.addOrchestration("billing", function* ({ df }: OrchestrationContext) {
        yield df.callSubOrchestrator("invoice", null, "invoice-1");
        yield df.waitForExternalEvent("paid");
      });
      app.addOrchestration("invoice", function* ({ df }: OrchestrationContext) {
        return yield df.callActivity("number");
      });
      app.addActivity("number", () => ++numbers);
      return app;
    };
    const rig = await Rig.start(new World(1, noFaults), { registry });
    const { own, operations } = rig.direct;
    await startInstance(own, { name: "top", instanceId: "top" });
    for (const id of ["first", "second"]) {
      await rig.rest();
      await sendSignal(own, id, { type: "EventRaised", name: "paid" });
    }
    await rig.rest();
    const before = await stateOf(own, "invoice-1");

    const { id } = await operations.rewind(own, "invoice-1", { reason, to: "start", ...force });
    await rig.rest();
    await operations.rewind(own, "first", { reason, to: "start", ...force });
    await rig.rest();
    await operations.undo(id, force);
    await rig.rest();
    expect([numbers, await stateOf(own, "invoice-1")]).toEqual([4, before]);
  });
});
