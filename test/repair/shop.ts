import type { OrchestrationContext } from "durable-functions";
import { Registry } from "../../lib/engine/registry.js";
import { startInstance } from "../../lib/instances/start.js";
import { Rig, type RigOptions } from "../simulation/rewind/rig.js";
import { noFaults, World } from "../simulation/world.js";

interface Order {
  /** Activities that succeed before the last one. Each adds four rows. */
  readonly steps?: number;
  /** Generations of children, of which the last ships. */
  readonly depth?: number;
  /** It and its children each wait for an event at the end. */
  readonly waits?: boolean;
  /** It catches the failure, takes two more steps, and throws an error of its own unless `shipper.excused`. */
  readonly saga?: boolean;
}

/** An instance "order" that has run until its shipper failed it, in a simulated world without faults. */
export async function failedOrder(order: Order = {}, options: Partial<RigOptions> = {}) {
  const shipper = { up: false, shipments: 0, excused: false };
  const registry = () => {
    const app = new Registry();
    app.addOrchestration("order", function* ({ df }: OrchestrationContext) {
      const { steps = 0, depth = 0, waits, saga } = df.getInput<Order>();
      for (let n = 0; n < steps; n++) yield df.callActivity("step");
      try {
        if (depth === 0) yield df.callActivity("ship");
        else yield df.callSubOrchestrator("order", { depth: depth - 1, waits }, `child-${depth}`);
      } catch (error) {
        if (!saga) throw error;
        for (let n = 0; n < 2; n++) yield df.callActivity("step");
        // eslint-disable-next-line preserve-caught-error -- an error that does not name its cause
        if (!shipper.excused) throw new Error("Rolled back.");
      }
      if (waits) yield df.waitForExternalEvent("go");
    });
    app.addActivity("step", () => "done");
    app.addActivity("ship", () => {
      if (!shipper.up) throw new Error("The shipper is down.");
      shipper.shipments++;
    });
    return app;
  };
  const world = new World(1, noFaults);
  const rig = await Rig.start(world, { registry, ...options });
  await startInstance(rig.direct.own, { name: "order", instanceId: "order", input: JSON.stringify(order) });
  await rig.rest();
  shipper.up = true;
  const status = async (id = "order") => (await rig.direct.own.instances.get(id))?.runtimeStatus;
  return { rig, world, shipper, status, ...rig.direct };
}
