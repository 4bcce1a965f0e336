import { launchAzurite } from "../../lib/local/azurite/azurite-process.js";
import { simulateFanIn } from "../simulation/engine/fan-in.js";
import { respool } from "./contenders.js";
import { figure, median, printTable, spread, type BenchOptions } from "./report.js";
import { addedMs, Track, type Measurement } from "./track.js";
import { chain, fanOut, type Workload } from "./workloads.js";

/** Azure's published scalability targets a second, for messages and rows of 1 KiB. */
const azure = { queue: 2000, partition: 2000, account: 20_000 };

const processCounts = [1, 2, 4];

/** Steps a second at which each target is reached. Every request to a queue counts as one message. */
function ceilings(runs: Measurement[], { name, instances }: Workload) {
  const requests = runs.flatMap((run) => run.requests);
  const steps = runs.reduce((sum, run) => sum + run.steps, 0);
  const rows = runs.reduce((sum, run) => sum + run.rowsWritten, 0) / steps;
  const others = requests.filter(({ service, writes }) => service !== "table" || !writes).length / steps;
  // Each run has a hub of its own, whose name is left out.
  const byQueue = new Map<string, number>();
  for (const { resource } of requests.filter(({ service }) => service === "queue")) {
    const queue = resource.slice(resource.indexOf("-"));
    byQueue.set(queue, (byQueue.get(queue) ?? 0) + 1 / steps);
  }
  const busiest = Math.max(...byQueue.values());
  const limits = {
    "One queue": azure.queue / busiest,
    // Each instance has its own partition.
    Partitions: (azure.partition * instances) / rows,
    "The account": azure.account / (rows + others),
    // The steps of a chain wait for each other.
    "Round trips": name === "Chain" ? (instances * 1000) / addedMs : Infinity,
  };
  const [first] = Object.entries(limits).toSorted(([, a], [, b]) => a - b)[0]!;
  const aStep = { "Rows written a step": rows, "Other requests": others, "To the busiest queue": busiest };
  return { ...aStep, ...limits, "Binds first": first };
}

async function measure(workloads: Workload[], processes: number): Promise<Measurement[]> {
  const storage = await launchAzurite();
  const runs: Measurement[] = [];
  await Track.with(storage, respool({ processes }), addedMs, async (track) => {
    for (const workload of workloads) runs.push(await track.run(workload));
  });
  await storage.stop();
  return runs;
}

const conflictsIn = ({ requests }: Measurement, table: string) =>
  requests.filter(({ conflict, resource }) => conflict && resource.endsWith(table)).length;

/** Where each host has a machine of its own, which two cores cannot show. */
async function printSimulated(width: number): Promise<void> {
  const rows = [];
  for (const activityMs of [0, 1000]) {
    for (const hosts of [...processCounts, 16]) {
      const { seconds, requests, conflicts } = await simulateFanIn({
        hosts,
        width,
        activityMs,
        requestMs: addedMs,
      });
      rows.push({
        "An activity takes, ms": activityMs,
        Hosts: hosts,
        "Steps a second": width / seconds,
        "Requests a step": requests / width,
        Conflicts: conflicts,
      });
    }
  }
  printTable(
    `A fan-out of ${figure(width)} on the simulated clock: ${addedMs} ms for any request, free CPU and no throttling`,
    rows,
  );
}

export async function scaleOut({ repeats, small }: BenchOptions): Promise<void> {
  const workloads = small ? [chain(5, 4), fanOut(10), chain(10)] : [chain(5, 200), fanOut(1000), chain(200)];
  const counts = small ? [2] : processCounts;
  const measured = workloads.map((): object[] => []);
  const onPaper: object[] = [];
  for (const processes of counts) {
    const all: Measurement[][] = [];
    for (let repeat = 0; repeat < repeats; repeat++) all.push(await measure(workloads, processes));
    for (const [index, workload] of workloads.entries()) {
      const runs = all.map((each) => each[index]!);
      measured[index]!.push({
        Workload: workload.title,
        Processes: processes,
        "Steps a second": spread(runs.map((run) => run.steps / run.seconds)),
        "Requests a step": median(runs.map((run) => run.requests.length / run.steps)),
        "Conflicts in History": spread(runs.map((run) => conflictsIn(run, "History"))),
        "Conflicts in Instances": spread(runs.map((run) => conflictsIn(run, "Instances"))),
        "Machine busy %": median(runs.map((run) => run.machineBusy * 100)),
      });
      if (processes === counts.at(-1))
        onPaper.push({ Workload: workload.title, ...ceilings(runs, workload) });
    }
  }
  printTable(`Several host processes, ${addedMs} ms added, median of ${repeats}`, measured.flat());
  printTable(
    `Ceiling on Azure in steps a second, worked out from the runs on ${counts.at(-1)} processes`,
    onPaper,
  );
  await printSimulated(small ? 200 : 5000);
}
