import { startAzurite } from "../support/azurite.js";
import { respool } from "./contenders.js";
import { figure, printTable, verdict, type BenchOptions } from "./report.js";
import { chain, fanOut, titleOf, Track } from "./track.js";

const mostGrowth = 12;

/** Ten times the work may cost little more than ten times as much. */
export async function growth({ small }: BenchOptions): Promise<void> {
  const rows = [];
  for (const [make, size] of [
    [chain, small ? 20 : 1000],
    [fanOut, small ? 20 : 500],
  ] as const) {
    const storage = await startAzurite();
    const measure = (size: number) => Track.with(storage, respool(), 0, (track) => track.run(make(size)));
    const [less, more] = [await measure(size), await measure(size * 10)];
    await storage.stop();
    const [requests, cpu] = [more.requests.length / less.requests.length, more.cpuSeconds / less.cpuSeconds];
    const both = (a: number, b: number) => `${figure(b)} against ${figure(a)}`;
    rows.push({
      Workload: `${titleOf(make(size * 10))} against ${figure(size)}`,
      Requests: both(less.requests.length, more.requests.length),
      "Times the requests": requests,
      "CPU seconds": both(less.cpuSeconds, more.cpuSeconds),
      "Times the CPU": cpu,
      [`At most ${mostGrowth}`]: verdict(Math.max(requests, cpu) <= mostGrowth),
    });
  }
  printTable("Cost against work, bare", rows);
}

/** The cache is set small enough to fill early, so the table shows whether memory then stops growing. */
export async function memory({ small }: BenchOptions): Promise<void> {
  const [share, shares, cacheMegabytes] = [small ? 20 : 2000, 5, 16];
  const storage = await startAzurite();
  const launch = respool({ env: { RESPOOL_CACHE_MEGABYTES: String(cacheMegabytes) } });
  const rows = await Track.with(storage, launch, 0, async (track) => {
    const { contender, proxy } = track;
    const measure = async (Waiting: number) => {
      const { heapUsed, rss } = (await contender.hosts[0]!.get("benchHeap")).body;
      return { Waiting, "Heap MiB after collection": heapUsed / 2 ** 20, "Resident MiB": rss / 2 ** 20 };
    };
    const rows = [await measure(0)];
    const checked: string[] = [];
    for (let done = 1; done <= shares; done++) {
      const ids = track.newIds(share);
      await track.reach("Running", ids, (id) => contender.start("Waiter", 1, id));
      proxy.reset();
      rows.push(await measure(done * share));
      checked.push(...ids.slice(0, 4));
    }
    // Instances that have left the cache must still finish.
    await track.reach("Completed|Failed", checked, (id) =>
      contender.post(`instances/${id}/raiseEvent/Go`, 2),
    );
    await track.checkOutputs(checked, 3);
    return rows;
  });
  await storage.stop();
  printTable(`Instances waiting for an event, with RESPOOL_CACHE_MEGABYTES=${cacheMegabytes}`, rows);
}
