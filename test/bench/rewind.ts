import { systemRuntime } from "../../lib/basics/runtime.js";
import { Registry } from "../../lib/engine/registry.js";
import type { HistoryEvent } from "../../lib/history/events.js";
import { Progress } from "../../lib/history/progress.js";
import { project } from "../../lib/history/projection.js";
import { eventRow } from "../../lib/hub/event-rows.js";
import { packCommits } from "../../lib/hub/histories.js";
import { TaskHub } from "../../lib/hub/hub.js";
import type { Sentinel } from "../../lib/hub/sentinel.js";
import { launchAzurite } from "../../lib/local/azurite.js";
import { Operations } from "../../lib/repair/operations/operations.js";
import { connectStorage } from "../../lib/storage/connect.js";
import { Engine } from "../../lib/engine/engine.js";
import { call, done, end, fail, history } from "../repair/rewind/histories.js";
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

/** Counts requests to Azurite at a proxy. No worker runs, so only the operation's own are counted. */
export default async function rewind({ small }: BenchOptions): Promise<void> {
  const azurite = await launchAzurite();
  const proxy = await startStorageProxy(azurite.connectionString, { keepBodies: false });
  const storage = connectStorage("Storage", { Storage: proxy.connectionString });
  const names = { name: "Bench", alias: "Bench", connection: "Storage", partitionCount: 1 };
  const runtime = systemRuntime(undefined, { ...console, info: () => undefined });
  const hub = new TaskHub({ ...names, runtime, storage, kind: "own", writable: true });
  const registry = new Registry();
  registry.addOrchestration("order", function* ({ df }) {
    for (;;) yield df.callActivity("step");
  });
  const operations = new Operations({ hub, hubOf: () => hub, registry, journalDays: 1 });
  await new Engine({
    hub,
    registry,
    settings: { allowReplayingTerminalInstances: false, cacheMegabytes: 1 },
  }).prepare();
  await operations.prepare();

  async function counted<T>(work: () => Promise<T>) {
    proxy.reset();
    const result = await work();
    return { result, requests: proxy.count(), writes: proxy.count({ writes: true }) };
  }

  const runs = [];
  for (const rows of small ? [100, 1000] : [1000, 10_000]) {
    const id = `chain-${rows}`;
    await plant(hub, id, chain(id, rows));
    const preview = await counted(() => operations.planRewind(hub, id, { reason: "bench" }));
    const real = await counted(() => operations.rewind(hub, id, { reason: "bench" }));
    const undo = await counted(() => operations.undo(real.result.id, {}));
    for (const { result } of [real, undo])
      if (result.state !== "succeeded") throw new Error(`It is ${result.state}.`);
    runs.push({
      Rows: rows,
      Preview: preview.requests,
      "Writes in the preview": preview.writes,
      Rewind: real.requests,
      Undo: undo.requests,
    });
  }
  await proxy.stop();
  await azurite.stop();

  printTable("Storage requests to rewind a chain to its last failure", runs);
  const times = runs[1]!.Rewind / runs[0]!.Rewind;
  console.log(
    `\nTen times the rows take ${figure(times)} times the requests; at most 12: ${verdict(times <= 12)}.`,
  );
  console.log(
    `A preview writes nothing: ${verdict(runs.every((run) => run["Writes in the preview"] === 0))}.`,
  );
}
