import { afterAll, beforeAll } from "vitest";
import { systemRuntime } from "../../../lib/util/runtime.js";
import type { HistoryEvent, ParentInstance, RuntimeStatus } from "../../../lib/history/events.js";
import { Progress } from "../../../lib/history/progress.js";
import { project } from "../../../lib/history/projection.js";
import { eventRow } from "../../../lib/hub/tables/event-rows.js";
import { packCommits } from "../../../lib/hub/tables/histories.js";
import { TaskHub } from "../../../lib/hub/hub.js";
import { ownNames } from "../../../lib/hub/names.js";
import type { Sentinel } from "../../../lib/hub/tables/sentinel.js";
import { connectStorage } from "../../../lib/storage/connect.js";
import type { Storage } from "../../../lib/storage/ports.js";
import { startAzurite, type TestStorage } from "../../support/azurite.js";

/** Gives a maker of empty hubs on one Azurite. No engine runs them, so a test decides every write. */
export function useHubs(): (kind?: TaskHub["kind"]) => Promise<TaskHub> {
  let azurite: TestStorage;
  let made = 0;
  beforeAll(async () => void (azurite = await startAzurite()));
  afterAll(() => azurite.stop());
  return async (kind = "own") => {
    const name = `Hub${made++}`;
    const storage = connectStorage("Storage", { Storage: azurite.connectionString });
    const options = { name, alias: name, connection: "Storage", writable: true, partitionCount: 1 };
    const hub = new TaskHub({ ...options, runtime: systemRuntime(), storage, kind });
    const { receipts, timers, inbox, children } = ownNames(name).tables;
    const tables = [
      hub.names.history,
      hub.names.instances,
      ...(kind === "own" ? [receipts, timers, inbox, children] : []),
    ];
    await Promise.all([
      ...tables.map((table) => storage.table(table).create()),
      storage.queue(hub.names.control(0)).create(),
    ]);
    return hub;
  };
}

export interface StorageCall {
  readonly resource: string;
  readonly method: string;
  readonly args: unknown[];
}

/** The same hub, with every storage call made through `around`. */
export function intercepted(
  hub: TaskHub,
  around: (call: StorageCall, proceed: () => Promise<unknown>) => unknown,
): TaskHub {
  const wrap = <Port extends { name: string }>(port: Port): Port =>
    new Proxy(port, {
      get: (target, method: string) =>
        typeof target[method] !== "function" || method === "url"
          ? (target[method]?.bind?.(target) ?? target[method])
          : (...args) => around({ resource: target.name, method, args }, () => target[method](...args)),
    });
  const storage: Storage = {
    account: hub.storage.account,
    table: (name) => wrap(hub.storage.table(name)),
    queue: (name) => wrap(hub.storage.queue(name)),
    container: (name) => wrap(hub.storage.container(name)),
  };
  return new TaskHub({ ...hub, storage, partitionCount: 1 });
}

export interface Seed {
  readonly status?: RuntimeStatus;
  readonly parent?: string;
  readonly children?: string[];
  /** Events raised, each one row. */
  readonly signals?: number;
  readonly large?: boolean;
}

/** Writes an instance as the engine would have left it. */
export async function seed(hub: TaskHub, id: string, options: Seed = {}): Promise<void> {
  const { status = "Completed", children = [], signals = 0 } = options;
  const timestamp = "2025-01-01T00:00:00.000Z";
  const address = (InstanceId: string) => ({
    InstanceId,
    ExecutionId: `${Buffer.from(InstanceId).toString("hex")}-run`,
  });
  const parent: ParentInstance | undefined = options.parent
    ? { OrchestrationInstance: address(options.parent), TaskScheduleId: 0 }
    : undefined;
  const value = JSON.stringify(options.large ? "x".repeat(40_000) : "x");
  const events: HistoryEvent[] = [
    { type: "OrchestratorStarted", timestamp },
    { type: "ExecutionStarted", timestamp, name: "order", input: value, instance: address(id), parent },
    ...children.map((instanceId, taskId) => ({
      type: "SubOrchestrationInstanceCreated" as const,
      timestamp,
      name: "order",
      instanceId,
      taskId,
    })),
    ...Array.from({ length: signals }, (_, n) => ({
      type: "EventRaised" as const,
      timestamp,
      name: "e",
      signalId: `signal-${n}`,
    })),
    ...(status === "Running"
      ? []
      : [{ type: "ExecutionCompleted" as const, timestamp, taskId: children.length, status, result: value }]),
  ];
  const stored = await Promise.all(events.map((event, index) => hub.payloads.moveOut(id, index, event)));
  const state = {
    executionId: address(id).ExecutionId,
    revision: 1,
    takeovers: 0,
    checkpoint: { length: events.length },
  };
  const writes = stored.map((event, index) => ({
    kind: "upsert" as const,
    row: eventRow(id, state.executionId, index, event),
  }));
  let sentinel: Sentinel | undefined;
  for (const batch of packCommits(writes)) sentinel = await hub.histories.commit(id, batch, sentinel, state);
  await hub.instances.put(project(Progress.of(stored), state)!, undefined);
}
