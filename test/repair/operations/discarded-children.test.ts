import type { OrchestrationContext } from "durable-functions";
import { describe, expect, test } from "vitest";
import { Registry } from "../../../lib/engine/registry.js";
import { replayHistory } from "../../../lib/engine/replay/replay.js";
import { sendSignal } from "../../../lib/instances/signals.js";
import { startInstance } from "../../../lib/instances/start.js";
import { WriteConflictError } from "../../../lib/storage/errors.js";
import type { TransactionWrite } from "../../../lib/storage/ports.js";
import { Rig } from "../../simulation/rewind/rig.js";
import { noFaults, World } from "../../simulation/world.js";

/** "top" calls a child, which calls a grandchild. Storage fails every first commit of the one at `depth`. */
async function familyWithStalledStart(depth: number) {
  const registry = () => {
    const app = new Registry();
    app.addOrchestration("nest", function* ({ df }: OrchestrationContext) {
      const left = df.getInput<number>();
      yield left > 0 ? df.callSubOrchestrator("nest", left - 1) : df.callActivity("step");
    });
    app.addActivity("step", () => "done");
    return app;
  };
  const world = new World(1, noFaults);
  const rig = await Rig.start(world, { registry });
  const { own, operations } = rig.direct;
  let stalled: readonly TransactionWrite[] = [];
  world.script = ({ writes = [] }) => {
    if (
      !writes.some(
        ({ row }) => "cells" in row && row.cells.Input === String(2 - depth) && row.cells.ParentInstance,
      )
    )
      return undefined;
    stalled = writes as TransactionWrite[];
    return "unavailable";
  };
  await startInstance(own, { name: "nest", instanceId: "top", input: "2" });
  await world.run(500);
  world.calm();
  const id = stalled[0]!.row.partitionKey;
  const land = () => own.histories.table.transact(stalled);
  const remains = async () => [await own.histories.read(id), await own.instances.get(id)];
  const status = async (of: string) => (await own.instances.get(of))?.runtimeStatus;
  return { rig, world, own, operations, id, land, remains, status };
}

describe.for([
  ["a child whose creation is discarded", 1, "start"],
  ["a grandchild whose creation is discarded", 2, "start"],
  ["a child that is started afresh", 1, "end"],
] as const)("the first commit of %s", ([, depth, to]) => {
  const request = { reason: "test", to, force: true };

  test("cannot land after the rewind, and nothing is left under its id", async () => {
    const { rig, world, own, operations, land, remains, status } = await familyWithStalledStart(depth);
    await operations.rewind(own, "top", request);
    await world.run(60_000);
    await expect(land()).rejects.toThrow(WriteConflictError);
    await rig.rest();
    expect([await status("top"), await remains()]).toEqual(["Completed", [undefined, undefined]]);
  });

  test("is terminated if it lands between the plan and the switch", async () => {
    const { rig, world, operations, id, land, status } = await familyWithStalledStart(depth);
    let landed: Promise<unknown> | undefined;
    world.afterCall = (call) => void (call.writes?.[0]?.row.rowKey === "lock" && (landed ??= land()));
    const operation = await rig.ask((app) => app.operations.rewind(app.hub, "top", request));
    await rig.rest();
    expect([await status("top"), await status(id)]).toEqual(["Completed", "Terminated"]);
    const episodes = (await rig.direct.own.histories.read(id))!.events.filter(
      (event) => event.type === "OrchestratorStarted",
    );
    expect(episodes.at(-1)?.ownRules).toBe(true);
    await operations.undo(operation.id, { force: true });
    await rig.rest();
    expect([await status("top"), await status(id)]).toEqual(["Completed", "Completed"]);
  });
});

test.each(["own", "attached"] as const)(
  "a terminated child on an %s hub keeps the rules that it ran by",
  async (kind) => {
    const registry = () => {
      const app = new Registry();
      app.addOrchestration("parent", function* ({ df }: OrchestrationContext) {
        yield df.callSubOrchestrator("child", undefined, `child-${df.currentUtcDateTime.getTime()}`);
      });
      app.addOrchestration("child", function* ({ df }: OrchestrationContext) {
        // The rules of `durable-functions` refuse an empty list.
        yield df.Task.all([df.Task.all([]), df.waitForExternalEvent("go")]);
        yield df.callActivity("step");
        yield df.waitForExternalEvent("never");
      });
      app.addActivity("step", () => "done");
      return app;
    };
    const rig = await Rig.start(new World(1, noFaults), { registry, kind });
    const { own } = rig.direct;
    await startInstance(own, { name: "parent", instanceId: "top" });
    await rig.rest();
    const { events } = (await own.histories.read("top"))!;
    const child = events.find((event) => event.type === "SubOrchestrationInstanceCreated")!.instanceId;
    await sendSignal(own, child, { type: "EventRaised", name: "go" });
    await rig.rest();
    const request = { reason: "test", to: "start", force: true, sendersStopped: true } as const;
    await rig.ask((app) => app.operations.rewind(app.hub, "top", request));
    await rig.rest();
    expect((await own.instances.get(child))?.runtimeStatus).toBe("Terminated");
    const replayed = replayHistory(registry(), (await own.histories.read(child))!.events);
    expect([replayed?.mismatch, replayed?.awaitedEvents]).toEqual([undefined, ["never"]]);
  },
);
