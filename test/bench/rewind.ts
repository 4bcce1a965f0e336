import { systemRuntime } from "../../lib/util/runtime.js";
import { Engine } from "../../lib/engine/engine.js";
import { Registry } from "../../lib/engine/registry.js";
import type { HistoryEvent } from "../../lib/history/events.js";
import { Progress } from "../../lib/history/progress.js";
import { project } from "../../lib/history/projection.js";
import { eventRow } from "../../lib/hub/tables/event-rows.js";
import { packCommits } from "../../lib/hub/tables/histories.js";
import { TaskHub } from "../../lib/hub/hub.js";
import type { Sentinel } from "../../lib/hub/tables/sentinel.js";
import { launchAzurite } from "../../lib/local/azurite/azurite-process.js";
import { Operations } from "../../lib/repair/operations/operations.js";
import { connectStorage } from "../../lib/storage/connect.js";
import type { Storage } from "../../lib/storage/ports.js";
import { call, done, end, fail, history } from "../repair/rewind/histories.js";
import { MemoryStore, type Call } from "../simulation/memory-storage.js";
import { startStorageProxy } from "../support/storage-proxy.js";
import { type BenchOptions, figure, printTable, verdict } from "./report.js";

/** A chain whose last step failed. */
function chain(instanceId: string, rows: number): HistoryEvent[] {
  const last = rows / 4 - 2;
  const steps = Array.from({ length: last }, (_, n) => [done(n), call(n + 1, "step")]);
  const instance = { InstanceId: instanceId, ExecutionId: "e0" };
  return history([call(0, "step")], ...steps, [fail(last), end("Failed")]).map((event) =>
    event.type === "ExecutionStarted" ? { ...event, instance } : event,
  );
}

async function plant(hub: TaskHub, instanceId: string, events: HistoryEvent[]): Promise<void> {
  const state = { executionId: "e0", revision: 1, takeovers: 0 };
  const writes = events.map(
    (event, n) => ({ kind: "upsert", row: eventRow(instanceId, "e0", n, event) }) as const,
  );
  let sentinel: Sentinel | undefined;
  for (const batch of packCommits(writes))
    sentinel = await hub.histories.commit(instanceId, batch, sentinel, state);
  await hub.instances.put(project(Progress.of(events), state)!, undefined);
}

interface Counter {
  reset(): void;
  count(matcher?: { writes: true }): number;
}

/** No worker runs, so only the operation's own requests are counted. */
async function measure(Store: string, storage: Storage, counter: Counter, rows: number) {
  const names = { name: "Bench", alias: "Bench", connection: "Storage", partitionCount: 1 };
  const runtime = systemRuntime(undefined, { ...console, info: () => undefined });
  const hub = new TaskHub({ ...names, runtime, storage, kind: "own", writable: true });
  const registry = new Registry();
  registry.addOrchestration("order", function* ({ df }) {
    for (;;) yield df.callActivity("step");
  });
  const settings = { allowReplayingTerminalInstances: false, cacheMegabytes: 1 };
  const operations = new Operations({ hub, hubOf: () => hub, registry, journalDays: 1 });
  await Promise.all([new Engine({ hub, registry, settings }).prepare(), operations.prepare()]);
  await plant(hub, "chain", chain("chain", rows));

  async function counted<T>(work: () => Promise<T>) {
    counter.reset();
    const result = await work();
    return { result, requests: counter.count(), writes: counter.count({ writes: true }) };
  }
  const preview = await counted(() => operations.planRewind(hub, "chain", { reason: "bench" }));
  const real = await counted(() => operations.rewind(hub, "chain", { reason: "bench" }));
  const undo = await counted(() => operations.undo(real.result.id, {}));
  for (const { result } of [real, undo])
    if (result.state !== "succeeded") throw new Error(`It is ${result.state}.`);
  return {
    Store,
    Rows: rows,
    Preview: preview.requests,
    "Its writes": preview.writes,
    Rewind: real.requests,
    Undo: undo.requests,
  };
}

function inMemory(rows: number) {
  let calls: Call[] = [];
  const storage = new MemoryStore(Date.now).connect({
    carry: async (request, apply) => (calls.push(request), apply()),
    shortPage: () => undefined,
  });
  const count: Counter["count"] = (matcher) => calls.filter(({ changes }) => changes || !matcher).length;
  return measure("In memory", storage, { reset: () => (calls = []), count }, rows);
}

async function onAzurite(rows: number) {
  const azurite = await launchAzurite();
  const proxy = await startStorageProxy(azurite.connectionString, { keepBodies: false });
  const run = await measure(
    "Azurite",
    connectStorage("Storage", { Storage: proxy.connectionString }),
    proxy,
    rows,
  );
  await proxy.stop();
  await azurite.stop();
  return run;
}

/** Azurite takes many minutes over 10,000 rows in one partition, so it only shows that the two stores count alike. */
export default async function rewind({ small }: BenchOptions): Promise<void> {
  const rows = small ? 100 : 1000;
  const runs = [await onAzurite(rows), await inMemory(rows), await inMemory(10 * rows)] as const;
  printTable("Storage requests to rewind a chain to its last failure", runs);
  const times = runs[2].Rewind / runs[1].Rewind;
  console.log(
    `\nTen times the rows take ${figure(times)} times the requests; at most 12: ${verdict(times <= 12)}.`,
  );
  console.log(`A preview writes nothing: ${verdict(runs.every((run) => run["Its writes"] === 0))}.`);
}
