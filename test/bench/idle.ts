import { setTimeout as sleep } from "node:timers/promises";
import { launchAzurite } from "../../lib/local/azurite/azurite-process.js";
import { pollingSetting } from "../support/host.js";
import { official, officialTuning, respool } from "./contenders.js";
import { figure, percentile, printTable, spread, verdict, type BenchOptions } from "./report.js";
import { addedMs, Track } from "./track.js";
import { chain } from "./workloads.js";

/** Long enough for a queue trigger to sleep for over a second between polls. */
const pauseMs = 2000;

/** Start to finish of one short orchestration at a time. */
export async function latency({ repeats, small }: BenchOptions): Promise<void> {
  const storage = await launchAzurite();
  const count = small ? 1 : 10 * repeats;
  const rows: { Runtime: string; latencyMs: number; all: number[] }[] = [];

  await Track.with(storage, respool(), 0, (ours) =>
    Track.with(storage, official(), 0, async (theirs) => {
      for (const latencyMs of [addedMs, 0]) {
        const times = { Respool: [] as number[], Official: [] as number[] };
        ours.proxy.latencyMs = theirs.proxy.latencyMs = latencyMs;
        for (let sample = 0; sample < count; sample++) {
          // The pauses differ, so that starts fall all over a polling interval.
          await sleep(pauseMs + (1000 * sample) / count);
          times.Respool.push((await ours.run(chain(5))).seconds * 1000);
          times.Official.push((await theirs.run(chain(5))).seconds * 1000);
        }
        for (const [Runtime, all] of Object.entries(times)) rows.push({ Runtime, latencyMs, all });
      }
    }),
  );
  await storage.stop();

  printTable(
    `One orchestration of 5 steps on an idle hub, ${count} runs each`,
    rows.map(({ Runtime, latencyMs, all }) => ({
      Runtime,
      "Added ms": latencyMs,
      Milliseconds: spread(all),
      "95th percentile": percentile(all, 0.95),
    })),
  );
  const [atMedian, atP95] = [0.5, 0.95].map(
    (at) => percentile(rows[1]!.all, at) / percentile(rows[0]!.all, at),
  );
  console.log(
    `\nWith ${addedMs} ms added, Respool is ${figure(atMedian!)} times as fast at the median and ${figure(atP95!)} ` +
      `times at the 95th percentile (target above 1: ${verdict(atMedian! > 1 && atP95! > 1)}).`,
  );
}

/** Polling is billed too. The runtimes idle side by side, each on its own hub. */
export async function idleRequests({ small }: BenchOptions): Promise<void> {
  const storage = await launchAzurite();
  // Backing off to 30 s takes a minute. Whole minutes count Respool's minute timer fairly.
  const [backOffSeconds, seconds] = small ? [2, 3] : [60, 180];
  const launches = {
    "Respool as shipped, polling up to 30 s": respool(),
    "Respool as on Flex Consumption, polling up to 1 s": respool({ env: { [pollingSetting]: "00:00:01" } }),
    [`Official as tuned here, polling up to ${officialTuning.maxPollingMs} ms`]: official(),
    "Official by default, polling up to 30 s": official({ maxPollingMs: 30_000 }),
  };
  const rows = await Promise.all(
    Object.entries(launches).map(([Runtime, launch]) =>
      Track.with(storage, launch, 0, async ({ proxy }) => {
        await sleep(backOffSeconds * 1000);
        proxy.reset();
        await sleep(seconds * 1000);
        const hourly = (count: number) => (count * 3600) / seconds;
        return {
          Runtime,
          "Requests an hour": hourly(proxy.count()),
          "Of which queue polls": hourly(proxy.count({ poll: true })),
        };
      }),
    ),
  );
  await storage.stop();
  printTable(`An idle hub, counted for ${seconds} s`, rows);
}
