import { startAzurite } from "../support/azurite.js";
import { official, respool, type Launch } from "./contenders.js";
import { figure, median, printTable, spread, verdict, type BenchOptions } from "./report.js";
import { chain, fanOut, titleOf, Track, type Measurement, type Workload } from "./track.js";

interface Race {
  workload: Workload;
  /** With latency added. */
  target: { timesAsFast: number; requestsPerStep?: number };
}

const contenders: Record<string, Launch> = { Respool: respool(), Official: official() };
const addedMs = 10;

const perStep = ({ requests, steps }: Measurement) => requests.length / steps;

async function takeTurns({ workload }: Race, { repeats }: BenchOptions) {
  const storage = await startAzurite();
  // The bare run is there for comparison, and has no target, so it gets fewer repeats.
  const rounds = { [addedMs]: repeats, 0: Math.ceil(repeats / 3) };
  const results = [];
  for (const latencyMs of [addedMs, 0] as const) {
    const runs = Object.keys(contenders).map((name) => ({ name, latencyMs, all: [] as Measurement[] }));
    for (let round = 0; round < rounds[latencyMs]; round++) {
      for (const { name, all } of round % 2 === 0 ? runs : runs.toReversed()) {
        all.push(await Track.with(storage, contenders[name]!, latencyMs, (track) => track.run(workload)));
      }
    }
    results.push(...runs);
  }
  await storage.stop();
  return results;
}

async function race(race: Race, options: BenchOptions): Promise<void> {
  const results = await takeTurns(race, options);
  printTable(
    titleOf(race.workload),
    results.map(({ name, latencyMs, all }) => ({
      Runtime: name,
      "Added ms": latencyMs,
      Runs: all.length,
      Seconds: spread(all.map((run) => run.seconds)),
      "Steps a second": median(all.map((run) => run.steps / run.seconds)),
      "Requests a step": median(all.map(perStep)),
      "CPU seconds": median(all.map((run) => run.cpuSeconds)),
      "Peak MiB": median(all.map((run) => run.peakMegabytes)),
      "Machine busy %": median(all.map((run) => run.machineBusy * 100)),
    })),
  );

  const [ours, theirs, oursBare, theirsBare] = results.map(({ all }) =>
    median(all.map((run) => run.seconds)),
  );
  const { timesAsFast, requestsPerStep } = race.target;
  const ratio = theirs! / ours!;
  console.log(
    `\nRespool is ${figure(ratio)} times as fast with ${addedMs} ms added ` +
      `(target ${timesAsFast}: ${verdict(ratio >= timesAsFast)}), and ${figure(theirsBare! / oursBare!)} times bare.`,
  );
  if (requestsPerStep === undefined) return;
  const made = median(results[0]!.all.map(perStep));
  console.log(
    `It makes ${figure(made)} requests a step (target ${requestsPerStep}: ${verdict(made <= requestsPerStep)}).`,
  );
}

export const longChain = (options: BenchOptions) =>
  race(
    { workload: chain(options.small ? 50 : 1000), target: { timesAsFast: 5, requestsPerStep: 1.2 } },
    options,
  );

export const shortChains = (options: BenchOptions) =>
  race(
    { workload: chain(5, options.small ? 20 : 500), target: { timesAsFast: 2, requestsPerStep: 4 } },
    options,
  );

export const wideFanOut = (options: BenchOptions) =>
  race({ workload: fanOut(options.small ? 50 : 1000), target: { timesAsFast: 1.5 } }, options);
