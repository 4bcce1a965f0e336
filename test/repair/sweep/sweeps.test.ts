import { expect, test } from "vitest";
import { systemRuntime } from "../../../lib/util/runtime.js";
import { TaskHub } from "../../../lib/hub/hub.js";
import { Sweeps } from "../../../lib/repair/sweep/sweeps.js";
import { Scans } from "../../../lib/scan/scans.js";
import { connectStorage } from "../../../lib/storage/connect.js";
import { startAzurite } from "../../support/azurite.js";

test("a timed sweep that makes no progress keeps the next from starting for half an hour, and no longer", async ({
  onTestFinished,
}) => {
  const azurite = await startAzurite();
  onTestFinished(() => azurite.stop());
  let now = Date.now();
  const log = { info() {}, warn() {}, error() {} };
  const runtime = { ...systemRuntime(undefined, log), now: () => new Date(now) };
  const storage = connectStorage("Storage", { Storage: azurite.connectionString });
  const own = new TaskHub({
    runtime,
    storage,
    name: "Hub",
    alias: "Hub",
    connection: "Storage",
    kind: "own",
    writable: true,
  });
  // Nothing serves this queue.
  const names = { queue: "scans", table: "Scans", container: "scans" };
  const scans = new Scans({ runtime, storage, names, countParked: async () => 0 } as never);
  const settings = { sweepFix: [], sweepGraceSeconds: 900, sweepMaxRepairs: 1 };
  const sweeps = new Sweeps({ scans, settings, log, hubs: { own, all: [own] } } as never);
  await scans.prepare();

  async function statesAfter(minutes: number) {
    now += minutes * 60_000;
    await Promise.all([sweeps.startTimed(), sweeps.startTimed()]);
    return (await scans.list()).scans.map(({ state }) => state);
  }
  expect(await statesAfter(0)).toEqual(["running"]);
  expect(await statesAfter(29)).toEqual(["stalled"]);
  expect(await statesAfter(2)).toEqual(["running", "cancelled"]);
});
