import { type Azurite, launchAzurite } from "../../lib/local/azurite/azurite-process.js";
import type { RowKeys } from "../../lib/storage/ports.js";
import { type KeyShape, keyShapes } from "../scan/ranges/key-shapes.js";
import { ok } from "../support/api.js";
import { quickPolling, startHost } from "../support/host.js";
import { startStorageProxy } from "../support/storage-proxy.js";
import { waitFor } from "../support/wait.js";
import { cpuSecondsOf, peakMegabytesOf } from "./machine.js";
import { type BenchOptions, figure, median, printTable, verdict } from "./report.js";
import { type ScanRun, secondsOf, simulatedCounts } from "./scan-simulated.js";
import { azuriteWith } from "./scan-source.js";
import { startTableServer } from "./table-server.js";

const latencyMs = 50;
const target = { timesAsFast: 8, timesTheQueries: 1.3 };

interface Measured extends ScanRun {
  readonly peakMegabytes: number;
  readonly cpuSeconds: {
    readonly table: number;
    readonly ledger: number;
    readonly host: number;
    readonly proxy: number;
  };
}

const slowed = ({ connectionString }: Azurite) =>
  startStorageProxy(connectionString, { latencyMs, keepBodies: false });

const keysOf = (shape: KeyShape, rows: number) => Array.from({ length: rows }, (_, n) => keyShapes[shape](n));

/** Serves the scanned table and nothing else, so that the profile can tell its queries from the ledger's. */
type Source = Awaited<ReturnType<typeof startTableServer>> & { pid?: number };

async function inAzurite(keys: RowKeys[]): Promise<Source> {
  const azurite = await azuriteWith({ Source: keys });
  const proxy = await slowed(azurite);
  return {
    pid: azurite.pid,
    connectionString: proxy.connectionString,
    count: () => proxy.count(),
    reset: () => void proxy.reset(),
    stop: () => proxy.stop().then(() => azurite.stop()),
  };
}

/** Counts the table once with each strategy given, each time in a new host that has counted it once before. */
async function measure(source: Source, rows: number, strategies: string[]): Promise<Measured[]> {
  const own = await launchAzurite();
  const ownProxy = await slowed(own);
  const env = {
    RESPOOL_SCAN_TABLES: "Source=Scanned",
    Scanned: source.connectionString,
    RESPOOL_SWEEP_SCHEDULE: "off",
  };

  // Watched at the proxy, since polling would add requests and load.
  const retired = { method: "DELETE", path: /Scans\(PartitionKey='catalog'/ };
  const scanEnds = () =>
    waitFor(() => ownProxy.count(retired) > 0, { what: "the scan's end", timeoutMs: 300_000 });

  const runs: Measured[] = [];
  for (const strategy of strategies) {
    const host = await startHost({ storage: ownProxy, env: { ...quickPolling, ...env }, nodeFlags: [] });
    const count = { table: "Source", driver: "count" };
    ownProxy.reset();
    await ok(host.post("scans", count));
    await scanEnds();
    const pids = [source.pid, own.pid, host.pid, process.pid];
    const cpuNow = () => pids.map((pid) => (pid === undefined ? 0 : cpuSecondsOf(pid)));
    const before = cpuNow();
    source.reset();
    ownProxy.reset();
    const { id } = await ok(host.post("scans", { ...count, strategy }));
    await scanEnds();
    const [table, ledger, ownCpu, proxy] = cpuNow().map((seconds, n) => seconds - before[n]!);
    const queries = source.count();
    const requests = queries + ownProxy.count({ poll: false, resource: /scan/i });
    const scan = await ok(host.get(`scans/${id}`));
    if (scan.state !== "completed" || scan.rows !== rows)
      throw new Error(`Wrong count: ${JSON.stringify(scan)}`);
    const cpuSeconds = { table: table!, ledger: ledger!, host: ownCpu!, proxy: proxy! };
    runs.push({
      seconds: secondsOf(scan),
      queries,
      requests,
      cpuSeconds,
      peakMegabytes: peakMegabytesOf(host.pid),
    });
    await host.stop();
  }
  for (const part of [source, ownProxy, own]) await part.stop();
  return runs;
}

function middleBy(runs: Measured[], value: (run: Measured) => number): Measured {
  return runs.toSorted((a, b) => value(a) - value(b))[runs.length >> 1]!;
}

function ratios(serial: ScanRun, parallel: ScanRun) {
  const [speed, queries] = [serial.seconds / parallel.seconds, parallel.queries / serial.queries];
  return {
    "Serial s": serial.seconds,
    "Parallel s": parallel.seconds,
    "Times as fast": speed,
    "Times the queries": queries,
    Targets: `${verdict(speed >= target.timesAsFast)}, ${verdict(queries <= target.timesTheQueries)}`,
  };
}

export default async function scan({ repeats, small }: BenchOptions): Promise<void> {
  const rows = small ? 10_000 : 100_000;
  const setting = `${figure(rows)} rows, ${latencyMs} ms a request`;
  const parallelRuns = Array<string>(repeats).fill("parallel");
  const shapes = Object.keys(keyShapes) as KeyShape[];
  const guids = shapes[0]!;
  const measured = [];
  const measureOn = async (Keys: string, source: Source) => {
    const [serial, ...runs] = await measure(source, rows, ["serial", ...parallelRuns]);
    return { Keys, serial: serial!, runs, parallel: middleBy(runs, (run) => run.seconds) };
  };
  for (const shape of shapes)
    measured.push(await measureOn(shape, await startTableServer(keysOf(shape, rows), latencyMs)));
  measured.push(await measureOn(`${guids}, in Azurite`, await inAzurite(keysOf(guids, rows))));

  printTable(
    `Counting over HTTP: ${setting}; one serial run, and the median of ${repeats} parallel`,
    measured.map(({ Keys, serial, parallel }) => ({ Keys, ...ratios(serial, parallel) })),
  );
  printTable(
    "CPU seconds during the parallel scan",
    measured.map(({ Keys, serial, parallel: { seconds, cpuSeconds } }) => ({
      Keys,
      "Elapsed s": seconds,
      "Allowed by the target": serial.seconds / target.timesAsFast,
      "Azurite, the table": cpuSeconds.table,
      "Azurite, ledger and queue": cpuSeconds.ledger,
      Host: cpuSeconds.host,
      "Proxy and table server": cpuSeconds.proxy,
    })),
  );
  const simulated = [];
  for (const Keys of shapes) {
    const { serial, parallel } = await simulatedCounts(Keys, rows, latencyMs);
    simulated.push({ Keys, ...ratios(serial, parallel) });
  }
  printTable(`Counting on the simulated clock: ${setting}`, simulated);

  const smaller = await startTableServer(keysOf(guids, rows / 10), latencyMs);
  const [fewer, more] = [await measure(smaller, rows / 10, parallelRuns), measured[0]!.runs];
  const growth = (What: string, value: (run: Measured) => number, most: number) => {
    const [from, to] = [median(fewer.map(value)), median(more.map(value))];
    const sizes = { [`${figure(rows / 10)} rows`]: from, [`${figure(rows)} rows`]: to };
    return { What, ...sizes, Times: to / from, Target: `at most ${most}: ${verdict(to / from <= most)}` };
  };
  printTable("Growth of a parallel count of GUID partition keys", [
    growth("The host's peak memory, MB", (run) => run.peakMegabytes, 1.5),
    growth("Queries of the table", (run) => run.queries, 10),
    growth("All requests", (run) => run.requests, 10),
  ]);
}
