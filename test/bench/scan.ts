import { launchAzurite } from "../../lib/local/azurite/azurite-process.js";
import { type KeyShape, keyShapes } from "../scan/ranges/key-shapes.js";
import { ok } from "../support/api.js";
import { quickPolling, startHost } from "../support/host.js";
import { startStorageProxy } from "../support/storage-proxy.js";
import { waitFor } from "../support/wait.js";
import { cpuSecondsOf, peakMegabytesOf } from "./machine.js";
import { type BenchOptions, figure, median, printTable, verdict } from "./report.js";
import { type ScanRun, secondsOf, simulatedCounts } from "./scan-simulated.js";
import { azuriteWith } from "./scan-source.js";

const latencyMs = 50;
const measuredShapes: KeyShape[] = [
  "GUID partition keys",
  "40 shared characters and a GUID",
  "one partition",
];

interface Measured extends ScanRun {
  readonly peakMegabytes: number;
  readonly cpuSeconds: {
    readonly table: number;
    readonly ledger: number;
    readonly host: number;
    readonly proxy: number;
  };
}

/** Counts the table once with each strategy given, each time in a new host. */
async function measure(shape: KeyShape, rows: number, strategies: string[]): Promise<Measured[]> {
  // The table has an Azurite to itself, so that the profile can tell its queries from the ledger's.
  const source = await azuriteWith({ Source: Array.from({ length: rows }, (_, n) => keyShapes[shape](n)) });
  const own = await launchAzurite();
  const slowed = ({ connectionString }: typeof own) =>
    startStorageProxy(connectionString, { latencyMs, keepBodies: false });
  const [sourceProxy, ownProxy] = [await slowed(source), await slowed(own)];
  const env = {
    RESPOOL_SCAN_TABLES: "Source=Scanned",
    Scanned: sourceProxy.connectionString,
    RESPOOL_SWEEP_SCHEDULE: "off",
  };

  const runs: Measured[] = [];
  for (const strategy of strategies) {
    const host = await startHost({ storage: ownProxy, env: { ...quickPolling, ...env }, nodeFlags: [] });
    await ok(host.get("scans"));
    const pids = [source.pid, own.pid, host.pid, process.pid];
    const before = pids.map(cpuSecondsOf);
    sourceProxy.reset();
    ownProxy.reset();
    const { id } = await ok(host.post("scans", { table: "Source", driver: "count", strategy }));
    // Watched at the proxy, since polling would add requests and load.
    const retired = { method: "DELETE", path: /Scans\(PartitionKey='catalog'/ };
    await waitFor(() => ownProxy.count(retired) > 0, { what: "the scan's end", timeoutMs: 300_000 });
    const [table, ledger, ownCpu, proxy] = pids.map((pid, n) => cpuSecondsOf(pid) - before[n]!);
    const queries = sourceProxy.count();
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
  for (const part of [sourceProxy, ownProxy, source, own]) await part.stop();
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
    "At least 6, at most 1.5": `${verdict(speed >= 6)}, ${verdict(queries <= 1.5)}`,
  };
}

export default async function scan({ repeats, small }: BenchOptions): Promise<void> {
  const rows = small ? 10_000 : 100_000;
  const setting = `${figure(rows)} rows, ${latencyMs} ms a request`;
  const parallelRuns = Array<string>(repeats).fill("parallel");
  const measured = [];
  for (const shape of measuredShapes) {
    const [serial, ...runs] = await measure(shape, rows, ["serial", ...parallelRuns]);
    measured.push({ shape, serial: serial!, runs, parallel: middleBy(runs, (run) => run.seconds) });
  }
  const simulated = new Map<KeyShape, ReturnType<typeof ratios>>();
  for (const shape of Object.keys(keyShapes) as KeyShape[]) {
    const { serial, parallel } = await simulatedCounts(shape, rows, latencyMs);
    simulated.set(shape, ratios(serial, parallel));
  }

  printTable(
    `Counting on Azurite: ${setting}; one serial run, and the median of ${repeats} parallel`,
    measured.map(({ shape, serial, parallel }) => ({
      Keys: shape,
      ...ratios(serial, parallel),
      "Times as fast on the simulated clock": simulated.get(shape)!["Times as fast"],
    })),
  );
  printTable(
    "CPU seconds during the parallel scan",
    measured.map(({ shape, serial, parallel: { seconds, cpuSeconds } }) => ({
      Keys: shape,
      "Elapsed s": seconds,
      "Allowed by the target": serial.seconds / 6,
      "Azurite, the table": cpuSeconds.table,
      "Azurite, ledger and queue": cpuSeconds.ledger,
      Host: cpuSeconds.host,
      Proxy: cpuSeconds.proxy,
    })),
  );
  printTable(
    `Counting on the simulated clock: ${setting}`,
    [...simulated].map(([Keys, row]) => ({ Keys, ...row })),
  );

  const [fewer, more] = [await measure(measuredShapes[0]!, rows / 10, parallelRuns), measured[0]!.runs];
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
