import { expect, test } from "vitest";
import { matches, type InstanceFilter } from "../../../lib/instances/list/filter.js";
import { listInstances, type ListRequest } from "../../../lib/instances/list/list.js";
import { getHistory } from "../../../lib/instances/status/history-page.js";
import { getStatus } from "../../../lib/instances/status/status.js";
import { runtimeStatuses } from "../../../lib/history/events.js";
import type { InstanceState } from "../../../lib/history/projection.js";
import type { TaskHub } from "../../../lib/hub/hub.js";
import type { Query } from "../../../lib/storage/ports.js";
import { intercepted, seed, type useHubs } from "./hubs.js";

export function stateOf(instanceId: string, fields: Partial<InstanceState> = {}): InstanceState {
  const time = "2025-01-01T00:00:00.0000000Z";
  const ids = { instanceId, executionId: "e", startId: "e", revision: 1 };
  return {
    ...ids,
    name: "order",
    version: "",
    runtimeStatus: "Running",
    createdTime: time,
    lastUpdatedTime: time,
    ...fields,
  };
}

export async function pagesOf(hub: TaskHub, request: ListRequest): Promise<string[][]> {
  const pages: string[][] = [];
  let continuationToken: string | undefined;
  do {
    const page = await listInstances(hub, { ...request, continuationToken });
    pages.push(page.instances.map(({ instanceId }) => instanceId));
    continuationToken = page.continuationToken;
  } while (continuationToken);
  return pages;
}

const noon = "2025-02-01T12:00:00.000Z";
const rows = [
  stateOf("@counter@a"),
  stateOf("a"),
  stateOf("a^b", { name: "Refund", createdTime: "2025-02-01T12:00:00.0004567Z" }),
  stateOf("b", { runtimeStatus: "Failed", output: "Error: Carrier is down", completedTime: noon }),
  stateOf("c", {
    runtimeStatus: "Completed",
    output: '"carrier"',
    completedTime: "2025-03-01T00:00:00.000Z",
  }),
  stateOf("o'😀"),
];

const filters: [InstanceFilter, string[]][] = [
  [{}, ["a", "a^b", "b", "c", "o'😀"]],
  [{ instanceIdPrefix: "a" }, ["a", "a^b"]],
  [{ instanceIdPrefix: "a^" }, ["a^b"]],
  [{ instanceIdPrefix: "o'" }, ["o'😀"]],
  [{ instanceIds: ["c", "nobody", "a", "c", "b"], runtimeStatus: ["Running", "Completed"] }, ["a", "c"]],
  [{ instanceIds: [] }, []],
  [{ runtimeStatus: [] }, []],
  [{ name: "REFUND" }, ["a^b"]],
  [{ errorContains: "CARRIER" }, ["b"]],
  [{ createdTimeFrom: noon, createdTimeTo: noon }, ["a^b"]],
  [{ completedTimeTo: noon }, ["b"]],
  [{ completedTimeFrom: noon }, ["b", "c"]],
  // The most that a filter can ask of one query.
  [
    {
      instanceIdPrefix: "b",
      runtimeStatus: runtimeStatuses,
      ...{
        createdTimeFrom: "2020-01-01",
        createdTimeTo: noon,
        completedTimeFrom: noon,
        completedTimeTo: noon,
      },
    },
    ["b"],
  ],
];

export function listingTests(newHub: ReturnType<typeof useHubs>) {
  test("storage and the matcher agree on every filter, in pages of any size", async () => {
    const hub = await newHub();
    await Promise.all(rows.map((row) => hub.instances.put(row, undefined)));
    for (const [filter, ids] of filters) {
      expect(rows.filter((row) => matches(filter, row)).map(({ instanceId }) => instanceId)).toEqual(ids);
      for (const top of [1, 100])
        expect((await pagesOf(hub, { filter, top })).flat(), JSON.stringify(filter)).toEqual(ids);
    }
  });

  test("a page is filled across short and empty pages of storage, and ends with a token when time is up", async () => {
    const hub = await newHub();
    await Promise.all(rows.map((row) => hub.instances.put(row, undefined)));
    let clock = 0;
    const sparse = (millisecondsEach: number) => {
      const slow = intercepted(
        { ...hub, runtime: { ...hub.runtime, now: () => new Date(clock) } } as TaskHub,
        async ({ args }) => {
          const { continuation = "", ...query } = args[0] as Query;
          clock += millisecondsEach;
          if (!continuation.startsWith("!")) return { rows: [], continuation: `!${continuation}` };
          return hub.instances.table.query({
            ...query,
            top: 1,
            continuation: continuation.slice(1) || undefined,
          });
        },
      );
      return pagesOf(slow, { top: 3 });
    };
    expect(await sparse(0)).toEqual([
      ["a", "a^b", "b"],
      ["c", "o'😀"],
    ]);
    const hurried = await sparse(60_000);
    expect([hurried[0], hurried.flat()]).toEqual([[], ["a", "a^b", "b", "c", "o'😀"]]);
  });

  test("a page ends early when its values are large", async () => {
    const hub = await newHub();
    await hub.payloads.put("a/big.json.gz", JSON.stringify("x".repeat(16 * 1024 * 1024 - 2)));
    await hub.instances.put(stateOf("a", { input: { blob: "a/big.json.gz" } }), undefined);
    await hub.instances.put(stateOf("b"), undefined);
    expect(await pagesOf(hub, {})).toEqual([["a"], ["b"]]);
    expect(await pagesOf(hub, { showInput: false })).toEqual([["a", "b"]]);
  });

  test("a status whose blob is replaced while it is read is read again", async () => {
    const hub = await newHub();
    const old = await hub.instances.put(
      stateOf("a", { customStatus: { blob: "a/deleted.json.gz" } }),
      undefined,
    );
    const racing = intercepted(hub, async ({ resource }, proceed) => {
      if (resource === hub.names.payloads) await hub.instances.put(stateOf("a", { customStatus: "2" }), old);
      return proceed();
    });
    expect((await getStatus(racing, "a")).customStatus).toEqual({ text: "2" });
  });

  test("an instance whose blobs are lost can still be seen", async () => {
    const hub = await newHub();
    await seed(hub, "damaged", { large: true });
    const blobs = (await hub.payloads.container.list("")).blobs.map(({ name }) => name);
    await hub.payloads.remove(blobs);
    const { input, output } = await getStatus(hub, "damaged", { showHistory: true, showHistoryOutput: true });
    expect([input, output]).toEqual(blobs.map((blob) => hub.payloads.container.url(blob)));
    expect((await getHistory(hub, "damaged")).events.map(({ missingBlob }) => missingBlob)).toEqual([
      undefined,
      ...blobs,
    ]);
  });
}
