// Three hosts run mixed work while two of them are killed in turn and storage is throttled. Any wrong result ends it.
import { ok } from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { InvalidArgumentError, program } from "commander";
import { launchIndexedAzurite } from "../bench/large-hub.js";
import { figure, median, printTable } from "../bench/report.js";
import { pollingSetting, startHost } from "../support/host.js";
import { hubOn } from "../support/own-hub.js";
import { startStorageProxy } from "../support/storage-proxy.js";
import { Work } from "./work.js";

const callers = 10;
const mostHeapGrowth = 1.15;

function minutesIn(text: string): number {
  if (!(Number(text) >= 1)) throw new InvalidArgumentError("Give a number of at least 1.");
  return Number(text);
}

const { minutes } = program
  .name("npm run soak --")
  .option("--minutes <count>", "how long", minutesIn, 60)
  .parse()
  .opts();
const azurite = await launchIndexedAzurite();
const proxy = await startStorageProxy(azurite.connectionString, { keepBodies: false });
// A small cache is full early in the run, so that any later growth is a leak.
const env = { [pollingSetting]: undefined, RESPOOL_CACHE_MEGABYTES: "4", RESPOOL_SWEEP_SCHEDULE: "off" };
const options = { storage: proxy, app: "test/soak/app.js", env, leaseSeconds: 15, nodeFlags: [] };
const hosts = [await startHost(options), await startHost(options), await startHost(options)];
const work = new Work(hosts, hubOn(azurite));
const faults = { kills: 0, "throttled requests": 0 };
const samples: { heapUsed: number; rss: number }[] = [];

const endsAt = Date.now() + minutes * 60_000;
async function repeat(pauseSeconds: number, act: () => Promise<unknown>): Promise<void> {
  while (Date.now() < endsAt) {
    await act();
    await sleep(pauseSeconds * 1000);
  }
}

let begun = 0;
await Promise.all([
  ...Array.from({ length: callers }, () => repeat(3, () => work.run(begun++))),
  repeat(30, () => work.sweep()),
  // The first host lives on, so that its memory says something.
  repeat(40, async () => {
    const victim = hosts[1 + (faults.kills++ % 2)]!;
    await victim.kill();
    await victim.restart();
  }),
  repeat(50, async () => {
    const throttle = proxy.fail(() => Math.random() < 0.3, 503, { times: Infinity });
    await sleep(5000);
    faults["throttled requests"] += throttle.hits.length;
    proxy.reset();
  }),
  repeat(minutes / 2, async () => samples.push((await hosts[0]!.get("benchHeap")).body)),
  repeat(60, async () =>
    console.error(
      JSON.stringify({ ...work.counts, ...faults, heapMiB: (samples.at(-1)?.heapUsed ?? 0) >> 20 }),
    ),
  ),
]);
await work.checkRest();

const quarters = [0, 1, 2, 3].map((n) => {
  const part = samples.slice((n * samples.length) >> 2, ((n + 1) * samples.length) >> 2);
  const mebibytes = (field: "heapUsed" | "rss") => median(part.map((sample) => sample[field])) / 2 ** 20;
  return { Quarter: n + 1, "Heap MiB": mebibytes("heapUsed"), "Resident MiB": mebibytes("rss") };
});
printTable(`A soak of ${minutes} minutes, in which every result was right`, [{ ...work.counts, ...faults }]);
printTable("Memory of the host that was never killed, after a garbage collection", quarters);
await Promise.all(hosts.map((host) => host.kill()));
await proxy.stop();
await azurite.stop();
const growth = quarters[3]!["Heap MiB"] / quarters[1]!["Heap MiB"];
ok(growth <= mostHeapGrowth, `The heap grew ${figure(growth)} times from the second quarter to the last.`);
