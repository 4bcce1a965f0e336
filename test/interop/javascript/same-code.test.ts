// One JavaScript app, on the official runtime and on Respool.
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { Api } from "../../support/api.js";
import { startAzurite, type TestStorage } from "../../support/azurite.js";
import { startHost } from "../../support/host.js";
import { size } from "../../support/size.js";
import { waitFor } from "../../support/wait.js";
import { startPeer, type Peer } from "../peer/peer.js";
import type { Json, Step } from "../peer/program.js";
import { fixedPrograms, randomProgram } from "./programs.js";

const seeds = Array.from({ length: size({ usual: 10, full: 100 }) }, (_, index) => index + 1);
const programs = Object.entries({
  ...fixedPrograms,
  ...Object.fromEntries(seeds.map((seed) => [`seed ${seed}`, randomProgram(seed)])),
});

let storage: TestStorage;
beforeAll(async () => void (storage = await startAzurite()));
afterAll(() => storage.stop());

/** Either runtime, as the tests drive it. */
interface Runtime {
  start(id: string, steps: Step): Promise<unknown>;
  raise(id: string, name: string, input: Json): Promise<unknown>;
  status(id: string): Promise<{ runtimeStatus: string; output: Json; customStatus: Json } | undefined>;
  stop(): Promise<unknown>;
}

async function ours(hub: string): Promise<Runtime> {
  const app = "test/interop/javascript/on-respool.js";
  const api = new Api(await startHost({ storage, app, env: { RESPOOL_HUB: hub } }));
  onTestFinished(() => void api.host.kill());
  return {
    start: (id, steps) => api.start("Order", { steps }, id),
    raise: (id, name, input) => api.raise(id, name, input),
    status: (id) => api.status(id),
    stop: () => api.host.stop(),
  };
}

async function official(hub: string): Promise<Runtime> {
  // Plain JSON messages would reach our engine too, but a minute late.
  const settings = { connectionString: storage.connectionString, hub, base64Messages: true };
  const peer: Peer = await startPeer("javascript", settings);
  onTestFinished(() => peer.kill());
  return {
    start: (id, steps) => peer.start("Order", { steps }, { id }),
    raise: (id, name, input) => peer.raise(id, name, input),
    status: (id) => peer.status(id),
    stop: () => peer.stopWorker(),
  };
}

function reaches(runtime: Runtime, id: string, customStatus: string | undefined) {
  const check = async () => {
    const status = (await runtime.status(id))!;
    const ended = ["Completed", "Failed"].includes(status.runtimeStatus);
    if (ended || (customStatus !== undefined && status.customStatus === customStatus)) return status;
    throw new Error(JSON.stringify(status));
  };
  return waitFor(check, { what: `${id} to go on`, intervalMs: 1000, timeoutMs: 600_000 });
}

/**
 * Each program runs once on the first runtime, and once more on the second, which must replay the first run to
 * get there. So the two halves of the output compare the runtimes. A long timer is open across the move.
 */
describe.for([
  ["the official runtime to Respool", official, ours, "Inward"],
  ["Respool to the official runtime", ours, official, "Outward"],
] as const)("from %s", ([, first, second, hub]) => {
  test(
    "every program moves over in mid-run, and gives the same on both",
    { timeout: 1_200_000 },
    async () => {
      const gate: Step = [{ status: "moving" }, { race: [{ event: "Go" }, { timer: 30 * 86_400_000 }] }];
      const before = await first(hub);
      for (const [id, steps] of programs) await before.start(id, [steps, gate, steps]);
      for (const [id] of programs)
        expect(await reaches(before, id, "moving"), id).toMatchObject({ runtimeStatus: "Running" });
      await before.stop();

      const after = await second(hub);
      for (const [id] of programs) await after.raise(id, "Go", "went");
      for (const [id] of programs) {
        const { runtimeStatus, output } = await reaches(after, id, undefined);
        expect.soft({ runtimeStatus, output }, id).toEqual({
          runtimeStatus: "Completed",
          output: [output![0], [null, { winner: 0, value: "went" }], output![0]],
        });
      }
    },
  );
});
