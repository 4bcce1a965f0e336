import { RetryOptions } from "durable-functions";
import { expect, test } from "vitest";
import { Registry } from "../../../lib/engine/registry.js";
import { startInstance } from "../../../lib/instances/start.js";
import { Rig } from "../../simulation/rewind/rig.js";
import { noFaults, World } from "../../simulation/world.js";

function registry(runtime) {
  const app = new Registry();
  app.addOrchestration("top", function* ({ df }) {
    yield df.callSubOrchestratorWithRetry("middle", new RetryOptions(1000, 2));
  });
  app.addOrchestration("middle", function* ({ df }) {
    yield df.callSubOrchestrator("leaf", undefined, "leaf");
    throw new Error("The middle fails.");
  });
  app.addOrchestration("leaf", function* ({ df }) {
    yield df.callActivity("slow");
  });
  app.addActivity("slow", () => runtime.sleep(60_000));
  return app;
}

test("an undo does not revive a grandchild whose parent has had its result and stays as it is", async () => {
  const world = new World(1, noFaults);
  const rig = await Rig.start(world, { registry });
  const { own } = rig.direct;
  await startInstance(own, { name: "top", instanceId: "top" });
  await world.run(1000);
  const request = { reason: "test", to: "end", force: true } as const;
  const rewind = await rig.ask((app) => app.operations.rewind(app.hub, "top", request));
  await rig.rest();
  const undo = await rig.ask((app) => app.operations.undo(rewind.id, { force: true }));
  await rig.rest();
  expect(undo.plan.instances.map(({ instanceId }) => instanceId)).toEqual(["top"]);
  expect(undo.plan.warnings).toContainEqual(
    expect.objectContaining({ code: "child-replaced", instanceId: "leaf" }),
  );
  expect((await own.instances.get("top"))?.output).toContain("The middle fails.");
});
