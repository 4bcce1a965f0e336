import { equal, deepEqual } from "node:assert/strict";
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { failedEvent, plainFailure } from "../../lib/history/failures.js";
import {
  activity,
  child,
  childOf,
  episode,
  longAgo,
  result,
  started,
} from "../repair/diagnosis/histories.js";
import { hubOn } from "../support/own-hub.js";
import { Api } from "../support/api.js";
import { pollingSetting, startHost } from "../support/host.js";
import { startStorageProxy } from "../support/storage-proxy.js";
import { waitFor } from "../support/wait.js";
import { fill, idOf, launchIndexedAzurite, scanToEnd } from "./large-hub.js";
import { peakMegabytesOf } from "./machine.js";
import { printTable, verdict, type BenchOptions } from "./report.js";

const app = "test/bench/app.js";
export const hostOptions = {
  app,
  nodeFlags: [],
  leaseSeconds: 30,
  env: { [pollingSetting]: undefined, RESPOOL_SWEEP_SCHEDULE: "off" },
};
const causes = ["The carrier refused", "No stock for", "The card expired on"];

export function failing(type, failure, taskId = 0) {
  const ending = {
    type: "ExecutionCompleted",
    timestamp: longAgo,
    taskId: taskId + 1,
    status: "Failed",
    failure,
    causeTaskId: taskId,
  } as const;
  return episode(failedEvent(type, taskId, failure, longAgo), ending);
}

const chainOf = (id: string, steps: number, fields = {}) =>
  episode(started(id, { name: "Chain", input: String(steps), ...fields }), activity(0, "Increment", "[0]"));
const failureOf = (n: number) => plainFailure("Error", `${causes[n % 3]} order ${n}.`);
const failedChain = (id: string, n: number, fields = {}) => [
  ...chainOf(id, 1, fields),
  ...failing("TaskFailed", failureOf(n)),
];

/** A tenth have failed. Half of those are parents, each far from its child in the table. */
export async function triage({ small }: BenchOptions): Promise<void> {
  const count = small ? 200 : 100_000;
  const azurite = await launchIndexedAzurite();
  const proxy = await startStorageProxy(azurite.connectionString, { keepBodies: false });
  const host = await startHost({ ...hostOptions, storage: proxy });
  await fill(hubOn(azurite), count, (id, n) => {
    if (n % 10 !== 0) return undefined;
    if (n < count / 2) return failedChain(id, n, childOf(idOf(n + count / 2)));
    return [
      ...episode(started(id), child(0, idOf(n - count / 2))),
      ...failing("SubOrchestrationInstanceFailed", failureOf(n - count / 2)),
    ];
  });
  proxy.reset();
  const [api, before] = [new Api(host), peakMegabytesOf(host.pid)];
  const { id, seconds, counters } = await scanToEnd(api, "triage", {});
  deepEqual([(await api.results(id)).length, counters.failures], [causes.length, count / 10]);
  const reads = proxy.count({ resource: /History/ }) / counters.failures;
  printTable("Triage", [
    {
      Instances: count,
      Failed: counters.failures,
      Seconds: seconds,
      "History reads a failure": reads,
      "MiB before": before,
      "Peak MiB": peakMegabytesOf(host.pid),
    },
  ]);
  console.log(`\nAt most 1.2 history reads a failure: ${verdict(reads <= 1.2)}.`);
  await host.kill();
  await proxy.stop();
  await azurite.stop();
}

/** Each instance is ten steps into a chain. */
export async function verify({ small }: BenchOptions): Promise<void> {
  const azurite = await launchIndexedAzurite();
  const host = await startHost({ ...hostOptions, storage: azurite });
  const count = small ? 20 : 2000;
  const steps = Array.from({ length: 10 }, (_, n) => episode(result(n), activity(n + 1, "Increment"))).flat();
  await fill(hubOn(azurite), count, (id) => [...chainOf(id, 20), ...steps]);
  const command = ["dist/lib/cli/main.js", "verify", "--app", app, "--url", host.url, "--json"];
  const { checked, perSecond } = JSON.parse((await promisify(execFile)(process.execPath, command)).stdout);
  equal(checked, count);
  printTable("Verify, with the loading of the code", [
    { Instances: checked, "Instances a second": perSecond },
  ]);
  await host.kill();
  await azurite.stop();
}

/** One host plans, rewinds and runs them all. It is killed a third of the way through. */
export async function bulkRewind({ small }: BenchOptions): Promise<void> {
  const count = small ? 60 : 10_000;
  const azurite = await launchIndexedAzurite();
  const host = await startHost({ ...hostOptions, storage: azurite, ...(small && { leaseSeconds: 3 }) });
  const api = new Api(host);
  await fill(hubOn(azurite), count, failedChain);
  const peaks: number[] = [];
  const request = { filter: { runtimeStatus: "Failed" }, reason: "bench", perSecond: small ? 20 : 1000 };
  const { seconds, counters } = await scanToEnd(api, "rewinds", request, async (scan) => {
    if (peaks.length > 0 || !(scan.counters.rewound > count / 3)) return;
    peaks.push(peakMegabytesOf(host.pid));
    await host.kill();
    await host.restart();
  });
  deepEqual([counters, peaks.length], [{ rewound: count }, 1]);
  const left = async () => (await api.list({ runtimeStatus: "Failed,Running" })).length;
  await waitFor(async () => (await left()) === 0, { timeoutMs: 1_800_000, intervalMs: 2000 });
  printTable("A bulk rewind with its host killed; every instance then completed", [
    {
      Instances: count,
      Seconds: seconds,
      "Rewinds a second": count / seconds,
      "Peak MiB before the kill": peaks[0]!,
      "After it": peakMegabytesOf(host.pid),
    },
  ]);
  await host.kill();
  await azurite.stop();
}
