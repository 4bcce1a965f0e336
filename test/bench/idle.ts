import { setTimeout as sleep } from "node:timers/promises";
import { startAzurite } from "../support/azurite.js";
import { official, officialTuning, respool } from "./contenders.js";
import { figure, median, percentile, printTable, verdict, type BenchOptions } from "./report.js";
import { chain, Track } from "./track.js";

/** Long enough for both runtimes to reach their longest polling interval. */
const pauseMs = 2000;

/** Start to finish of one short orchestration at a time. */
export async function latency({ repeats, small }: BenchOptions): Promise<void> {
  const storage = await startAzurite();
  const samples = small ? 2 : 7 * repeats;
  const rows: { Runtime: string; "Added ms": number; Runs: number; median: number; p95: number }[] = [];

  await Track.with(storage, respool(), 0, (ours) =>
    Track.with(storage, official(), 0, async (theirs) => {
      for (const [latencyMs, count] of [
        [10, samples],
        [0, Math.ceil(samples / 3)],
      ] as const) {
        const times = { Respool: [] as number[], Official: [] as number[] };
        ours.proxy.latencyMs = theirs.proxy.latencyMs = latencyMs;
        for (let sample = 0; sample < count; sample++) {
          // The pauses differ, so that starts fall all over a polling interval.
          await sleep(pauseMs + (1000 * sample) / count);
          times.Respool.push((await ours.run(chain(5))).seconds * 1000);
          times.Official.push((await theirs.run(chain(5))).seconds * 1000);
        }
        for (const [Runtime, all] of Object.entries(times)) {
          rows.push({
            Runtime,
            "Added ms": latencyMs,
            Runs: count,
            median: median(all),
            p95: percentile(all, 0.95),
          });
        }
      }
    }),
  );
  await storage.stop();

  printTable(
    "One orchestration of 5 steps on an idle hub",
    rows.map(({ median, p95, ...row }) => ({ ...row, "Median ms": median, "95th percentile ms": p95 })),
  );
  const [atMedian, atP95] = (["median", "p95"] as const).map((at) => rows[1]![at] / rows[0]![at]);
  console.log(
    `\nWith 10 ms added, Respool is ${figure(atMedian!)} times as fast at the median and ${figure(atP95!)} ` +
      `times at the 95th percentile (target above 1: ${verdict(atMedian! > 1 && atP95! > 1)}).`,
  );
}

/** Polling is billed too. The runtimes idle side by side, each on its own hub. */
export async function idleRequests({ small }: BenchOptions): Promise<void> {
  const storage = await startAzurite();
  // The official default backs off to 30 s, which takes it most of a minute.
  const [backOffSeconds, seconds] = small ? [2, 3] : [45, 60];
  const launches = {
    "Respool, polling up to 1 s": respool(),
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
