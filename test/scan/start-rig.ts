import { fillTable } from "./fill.js";
import { keyShapes } from "./ranges/key-shapes.js";
import { Rig, type RigOptions } from "../simulation/scan/rig.js";
import { noFaults, World } from "../simulation/world.js";

/** Three hosts in a world with no faults, and a table `Source` with GUID keys. */
export async function startRig(rows: number, options?: RigOptions) {
  const world = new World(1, noFaults);
  const rig = new Rig(world, { hosts: 3, ...options });
  await rig.observer.prepare();
  const keys = Array.from({ length: rows }, (_, n) => keyShapes["GUID partition keys"](n));
  await fillTable(world.storage.table("Source"), keys);
  return { world, rig, scans: rig.observer };
}
