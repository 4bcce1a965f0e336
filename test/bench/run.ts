import { cpus, totalmem } from "node:os";
import { Argument, InvalidArgumentError, program } from "commander";
import buildPeers from "../interop/peer/build.js";
import { officialTuning } from "./contenders.js";
import { growth } from "./growth.js";
import { idleRequests, latency } from "./idle.js";
import { memory } from "./memory.js";
import { figure, type BenchOptions } from "./report.js";
import { scaleOut } from "./scale.js";
import { lockedTransfers, longChain, manySignals, shortChains, wideFanOut } from "./speed.js";
import { Track } from "./track.js";
import { chain } from "./workloads.js";

type Benchmark = (options: BenchOptions) => Promise<void>;

const besideOfficial: Record<string, Benchmark> = {
  chain: longChain,
  short: shortChains,
  "fan-out": wideFanOut,
  signals: manySignals,
  transfers: lockedTransfers,
  latency,
  idle: idleRequests,
};
const benchmarks: Record<string, Benchmark> = {
  ...besideOfficial,
  growth,
  memory,
  processes: scaleOut,
  triage: async (options) => (await import("./incident.js")).triage(options),
  verify: async (options) => (await import("./incident.js")).verify(options),
  "bulk-rewind": async (options) => (await import("./incident.js")).bulkRewind(options),
  "repair-at-size": async (options) => (await import("./repair-at-size.js")).repairAtSize(options),
  rewind: async (options) => (await import("./rewind.js")).default(options),
  scan: async (options) => (await import("./scan.js")).default(options),
};

function count(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("Give a whole number above 0.");
  return Number(text);
}

program
  .name("npm run bench --")
  .addArgument(
    new Argument("[names...]", "the benchmarks to run; all by default").choices(Object.keys(benchmarks)),
  )
  .option("--repeats <count>", "runs of each timed workload", count, 4)
  .option("--small", "sizes that take seconds, to check the benchmarks themselves", false)
  .parse();
const options = program.opts<BenchOptions>();
if (options.small) Track.warmUp = [chain(1)];
const names = program.args.length > 0 ? program.args : Object.keys(benchmarks);

console.log(
  `${cpus().length} cores of ${cpus()[0]!.model}, ${figure(totalmem() / 2 ** 30)} GiB, Node ${process.version}.`,
);
// npm keeps the flags for itself if the "--" is forgotten, so say what is about to run.
console.log(
  `Running ${names.join(", ")}, with --repeats ${options.repeats}, ` +
    (options.small
      ? "at small sizes. These check the benchmarks themselves: the targets are for full size."
      : "at full size. Each can take many minutes; for a quick check, use: npm run bench -- --small"),
);
if (names.some((name) => name in besideOfficial)) {
  buildPeers();
  console.log(`The official runtime is a release build with ${JSON.stringify(officialTuning)}.`);
}
for (const name of names) {
  const began = performance.now();
  await benchmarks[name]!(options);
  console.error(`\n(${name} took ${figure((performance.now() - began) / 1000)} s)`);
}
