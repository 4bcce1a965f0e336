import { launchAzurite } from "../../lib/local/azurite/azurite-process.js";
import { official, officialTuning, respool, type Launch } from "./contenders.js";
import { figure, median, printTable, spread, verdict, type BenchOptions } from "./report.js";
import { addedMs, Track, type Measurement } from "./track.js";
import { chain, fanOut, signals, transfers, type Workload } from "./workloads.js";

const names = ["Respool", "Official"] as const;

type Runs = Record<(typeof names)[number], Measurement[]>;

interface Course {
  readonly launches: Record<keyof Runs, Launch>;
  readonly warmUp?: Workload[];
}

const withActivities: Course = { launches: { Respool: respool(), Official: official() } };

/** The bare framework leaves the code of entities to an SDK, so here the extension runs on top of it. */
const withEntities = ({ small }: BenchOptions): Course => ({
  launches: { Respool: respool(), Official: official(officialTuning, "extension") },
  warmUp: small ? [] : [signals(200), transfers(5)],
});

/** With latency added. */
interface Target {
  timesAsFast: number;
  requestsPerStep?: number;
}

const perStep = ({ requests, steps }: Measurement) => requests.length / steps;
const msPerStep = (runs: Measurement[]) => median(runs.map((run) => (run.seconds * 1000) / run.steps));

/** Azurite slows down as it fills, so each repeat gets an empty one, and the two take turns at going first. */
async function takeTurns(
  { launches, warmUp }: Course,
  workload: Workload,
  latencyMs: number,
  repeats: number,
): Promise<Runs> {
  const runs: Runs = { Respool: [], Official: [] };
  for (let repeat = 0; repeat < repeats; repeat++) {
    const storage = await launchAzurite();
    for (const name of repeat % 2 === 0 ? names.toReversed() : names) {
      runs[name].push(
        await Track.with(storage, launches[name], latencyMs, (track) => track.run(workload), warmUp),
      );
    }
    await storage.stop();
  }
  return runs;
}

async function race(workload: Workload, target: Target, { repeats }: BenchOptions, course = withActivities) {
  const slowed = await takeTurns(course, workload, addedMs, repeats);
  const bare = await takeTurns(course, workload, 0, repeats);
  const rowsOf = (runs: Runs, latencyMs: number) =>
    names.map((Runtime) => {
      const of = (value: (run: Measurement) => number) => runs[Runtime].map(value);
      return {
        Runtime,
        "Added ms": latencyMs,
        Seconds: spread(of((run) => run.seconds)),
        "Requests a step": spread(of(perStep)),
        "CPU s": spread(of((run) => run.cpuSeconds)),
        "Peak MiB": spread(of((run) => run.peakMegabytes)),
        "Azurite's CPU s": median(of((run) => run.azuriteCpuSeconds)),
        "Machine busy %": median(of((run) => run.machineBusy * 100)),
      };
    });
  printTable(`${workload.title}, median of ${repeats}`, [...rowsOf(slowed, addedMs), ...rowsOf(bare, 0)]);

  const ratio = (runs: Runs) => msPerStep(runs.Official) / msPerStep(runs.Respool);
  const { timesAsFast, requestsPerStep } = target;
  console.log(
    `\nRespool is ${figure(ratio(slowed))} times as fast with ${addedMs} ms added ` +
      `(target ${timesAsFast}: ${verdict(ratio(slowed) >= timesAsFast)}), and ${figure(ratio(bare))} times bare.`,
  );
  if (requestsPerStep !== undefined) {
    const made = median(slowed.Respool.map(perStep));
    console.log(
      `It makes ${figure(made)} requests a step (target ${requestsPerStep}: ${verdict(made <= requestsPerStep)}).`,
    );
  }
  return { slowed, bare };
}

/** Respool's steps wait for one request at a time, so their parts add up. */
function printStepProfile(slowed: Runs, bare: Runs): void {
  const perStepOf = (part: "addedMs" | "azuriteMs") =>
    median(slowed.Respool.map((run) => run.requests.reduce((sum, each) => sum + each[part], 0) / run.steps));
  const [whole, added, azurite] = [msPerStep(slowed.Respool), perStepOf("addedMs"), perStepOf("azuriteMs")];
  printTable(`Milliseconds in one of Respool's steps, ${addedMs} ms added`, [
    {
      Step: whole,
      Added: added,
      "In Azurite": azurite,
      "In the host and the proxy": whole - added - azurite,
    },
  ]);
  const longer = (name: keyof Runs) => figure(msPerStep(slowed[name]) - msPerStep(bare[name]));
  console.log(
    `\nAn engine that took no time at all would be ${figure(msPerStep(slowed.Official) / (added + azurite))} times as fast. ` +
      `The added time makes a step ${longer("Respool")} ms longer on Respool, and ${longer("Official")} ms on the official runtime.`,
  );
}

export async function longChain(options: BenchOptions): Promise<void> {
  const workload = chain(options.small ? 10 : 1000);
  const { slowed, bare } = await race(workload, { timesAsFast: 5, requestsPerStep: 1.2 }, options);
  printStepProfile(slowed, bare);
}

export async function shortChains(options: BenchOptions): Promise<void> {
  await race(chain(5, options.small ? 4 : 500), { timesAsFast: 5, requestsPerStep: 2.8 }, options);
}

export async function wideFanOut(options: BenchOptions): Promise<void> {
  await race(fanOut(options.small ? 10 : 1000), { timesAsFast: 8, requestsPerStep: 0.8 }, options);
}

export async function manySignals(options: BenchOptions): Promise<void> {
  await race(signals(options.small ? 20 : 5000), { timesAsFast: 2 }, options, withEntities(options));
}

export async function lockedTransfers(options: BenchOptions): Promise<void> {
  await race(transfers(options.small ? 4 : 200), { timesAsFast: 2 }, options, withEntities(options));
}
