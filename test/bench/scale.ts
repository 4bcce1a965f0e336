import { startAzurite } from "../support/azurite.js";
import { respool } from "./contenders.js";
import { printTable, type BenchOptions } from "./report.js";
import { chain, fanOut, titleOf, Track, type Measurement } from "./track.js";

/** Azure's published scalability targets a second, for messages and rows of 1 KiB. */
const azure = { queue: 2000, partition: 2000, account: 20_000 };

/** Steps a second at which each target is reached. Every request to a queue counts as one message. */
function ceilings({ requests, rowsWritten, steps }: Measurement, instances: number) {
  const byQueue = new Map<string, number>();
  for (const { resource } of requests.filter(({ service }) => service === "queue")) {
    byQueue.set(resource, (byQueue.get(resource) ?? 0) + 1);
  }
  const others = requests.filter(({ service, writes }) => service !== "table" || !writes).length;
  const limits = {
    "Busiest queue": (azure.queue * steps) / Math.max(...byQueue.values()),
    // Each instance has its own partition.
    Partitions: (azure.partition * instances * steps) / rowsWritten,
    Account: (azure.account * steps) / (rowsWritten + others),
  };
  const [first] = Object.entries(limits).toSorted(([, a], [, b]) => a - b)[0]!;
  return { "Rows written a step": rowsWritten / steps, ...limits, "Binds first": first };
}

export async function scaleOut({ small }: BenchOptions): Promise<void> {
  const workloads = small ? [chain(5, 10), fanOut(50)] : [chain(5, 200), fanOut(1000)];
  const [measured, onPaper]: [object[], object[]] = [[], []];
  for (const processes of [1, 2, 4]) {
    const storage = await startAzurite();
    await Track.with(storage, respool({ processes }), 10, async (track) => {
      for (const workload of workloads) {
        const run = await track.run(workload);
        const row = { Workload: titleOf(workload), Processes: processes };
        measured.push({
          ...row,
          "Steps a second": run.steps / run.seconds,
          "Requests a step": run.requests.length / run.steps,
          Conflicts: run.requests.filter((request) => request.conflict).length,
          "Machine busy %": run.machineBusy * 100,
        });
        onPaper.push({ ...row, ...ceilings(run, workload.instances) });
      }
    });
    await storage.stop();
  }
  printTable("Several host processes, 10 ms added", measured);
  printTable("Ceiling on Azure in steps a second, worked out from those runs", onPaper);
}
