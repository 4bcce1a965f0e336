import { respool } from "./contenders.js";
import { launchIndexedAzurite } from "./large-hub.js";
import { figure, printTable, verdict, type BenchOptions } from "./report.js";
import { Track, type Measurement } from "./track.js";
import { chain, fanOut, type Workload } from "./workloads.js";

const mostGrowth = 10.5;

async function measure(workload: Workload, processes: number): Promise<Measurement> {
  const storage = await launchIndexedAzurite();
  const measurement = await Track.with(storage, respool({ processes }), 0, (track) => track.run(workload));
  await storage.stop();
  return measurement;
}

/** Ten times the work may cost little more than ten times as much. */
export async function growth({ small }: BenchOptions): Promise<void> {
  const rows = [];
  for (const [make, size, processes] of [
    [chain, small ? 3 : 1000, 1],
    [fanOut, small ? 3 : 500, 1],
    [fanOut, small ? 3 : 500, small ? 2 : 4],
  ] as const) {
    const [less, more] = [await measure(make(size), processes), await measure(make(size * 10), processes)];
    const [requests, cpu] = [more.requests.length / less.requests.length, more.cpuSeconds / less.cpuSeconds];
    const both = (a: number, b: number) => `${figure(b)} against ${figure(a)}`;
    rows.push({
      Workload: `${make(size * 10).title} against ${figure(size)}`,
      Processes: processes,
      Requests: both(less.requests.length, more.requests.length),
      "Times the requests": requests,
      "CPU seconds": both(less.cpuSeconds, more.cpuSeconds),
      "Times the CPU": cpu,
      [`At most ${mostGrowth}`]: verdict(Math.max(requests, cpu) <= mostGrowth),
      "Azurite's CPU seconds": both(less.azuriteCpuSeconds, more.azuriteCpuSeconds),
    });
  }
  printTable("Cost against work, bare", rows);
}
