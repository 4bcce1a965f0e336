import { launchAzurite } from "../../lib/local/azurite/azurite-process.js";
import { respool } from "./contenders.js";
import { figure, printTable, verdict, type BenchOptions } from "./report.js";
import { Track } from "./track.js";

const shares = 5;
/** For the compiled code and the open connections that any load brings. */
const besidesMegabytes = 4;

/** In MiB: at rest, and then each time another share of the instances has begun to wait. */
async function fill(cacheMegabytes: number, share: number) {
  const storage = await launchAzurite();
  const launch = respool({ env: { RESPOOL_CACHE_MEGABYTES: String(cacheMegabytes) } });
  const readings = await Track.with(storage, launch, 0, async (track) => {
    const { contender, proxy } = track;
    const read = async () => {
      const { heapUsed, rss } = (await contender.hosts[0]!.get("benchHeap")).body;
      return { heap: heapUsed / 2 ** 20, resident: rss / 2 ** 20 };
    };
    const readings = [await read()];
    const checked: string[] = [];
    for (let done = 0; done < shares; done++) {
      const ids = track.newIds(share);
      await track.reach("Running", ids, (id) => contender.start("Waiter", 1, id));
      await track.settle();
      proxy.reset();
      readings.push(await read());
      checked.push(...ids.slice(0, 4));
    }
    // Instances that have left the cache must still finish.
    await track.reach("Completed|Failed", checked, (id) =>
      contender.post(`instances/${id}/raiseEvent/Go`, 2),
    );
    await track.checkOutputs(checked, 3);
    return readings;
  });
  await storage.stop();
  return readings;
}

/** The default cache, and one that is full early on, after which memory must stop growing. */
export async function memory({ small }: BenchOptions): Promise<void> {
  const share = small ? 4 : 2000;
  const rows = [];
  for (const cacheMegabytes of [128, 16]) {
    const readings = await fill(cacheMegabytes, share);
    const growth = readings.at(-1)!.heap - readings[0]!.heap;
    const cells = readings.map(({ heap, resident }, n) => [
      `${figure(n * share)} waiting`,
      `${figure(heap)} (${figure(resident)})`,
    ]);
    rows.push({
      RESPOOL_CACHE_MEGABYTES: cacheMegabytes,
      ...Object.fromEntries(cells),
      [`Heap grows by at most the limit + ${besidesMegabytes}`]: verdict(
        growth <= cacheMegabytes + besidesMegabytes,
      ),
    });
  }
  printTable("MiB of heap after a collection (and resident), with instances waiting for an event", rows);
}
