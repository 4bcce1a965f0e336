import type { ScanTuning } from "../../lib/scan/types.js";
import { fillTable } from "../scan/fill.js";
import { inKeyOrder, type KeyShape, keyShapes } from "../scan/ranges/key-shapes.js";
import { names, scansOn } from "../simulation/scan/rig.js";
import { noFaults, World } from "../simulation/world.js";

export interface ScanRun {
  /** From the scan's creation to its end, so with the wait for its first message. */
  readonly seconds: number;
  /** Of the scanned table. */
  readonly queries: number;
  /** With the ledger's and the queue's, and without polls. */
  readonly requests: number;
}

export const secondsOf = (scan: { createdTime: string; endedTime?: string }) =>
  (Date.parse(scan.endedTime!) - Date.parse(scan.createdTime)) / 1000;

/** The real code on a store in memory, where a request takes `latencyMs` and nothing else takes any time. */
export async function simulatedCounts(shape: KeyShape, rows: number, latencyMs: number) {
  const world = new World(1, noFaults);
  const { runtime } = world;
  const counted = { queries: 0, requests: 0 };
  const storage = world.store.connect({
    shortPage: () => undefined,
    async carry(call, apply) {
      counted.requests++;
      if (call.resource === "Source") counted.queries++;
      await runtime.sleep(latencyMs);
      return apply();
    },
  });
  const scans = scansOn({ runtime, storage });
  // The trigger's own receive is a request too.
  const handle = (body: unknown, delivery: { dequeueCount: number }) =>
    runtime.sleep(latencyMs).then(() => scans.handle(body, delivery));
  world.trigger.listen(world.process("host"), { [names.queue]: handle });
  await world.drive(scans.prepare());
  const keys = Array.from({ length: rows }, (_, n) => keyShapes[shape](n));
  await fillTable(world.storage.table("Source"), keys.sort(inKeyOrder));

  async function run(strategy: ScanTuning["strategy"]): Promise<ScanRun> {
    Object.assign(counted, { queries: 0, requests: 0 });
    const { id } = await world.drive(scans.start({ table: "Source", driver: "count", strategy }));
    await world.run();
    const scan = await scansOn(world).status(id);
    if (scan.state !== "completed" || scan.rows !== rows)
      throw new Error(`Wrong count: ${JSON.stringify(scan)}`);
    return { seconds: secondsOf(scan), ...counted };
  }
  return { serial: await run("serial"), parallel: await run("parallel") };
}
