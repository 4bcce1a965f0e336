// Speed and the bill are counts of round trips, so the counts are held here.
import { expect, test } from "vitest";
import { ok } from "../../support/api.js";
import type { StorageRequest } from "../../support/storage-proxy.js";
import { Rig } from "../rig.js";

const rig = new Rig({ proxied: true });

function nameOf({ service, resource, writes }: StorageRequest): string {
  if (service === "queue") return "send";
  return `${writes ? "write" : "read"} ${resource.replace("Respool", "")}`;
}

/** The requests that name the instance: those of its start, and those of the engine. */
async function requestsOf(path: string, input: unknown, headers?: Record<string, string>) {
  const { proxy, hub } = rig;
  // Otherwise the engine might race the client to the Pending row.
  const polls = proxy.holdResponse({ poll: true, resource: /control/ }, { times: Infinity });
  await polls.reached(await hub.partitionCount());
  const { id } = await ok(rig.api.post(`orchestrators/${path}`, input, undefined, headers));
  const named = () => proxy.matching((each) => (each.path + each.body + each.message).includes(id));
  const start = named().map(nameOf);
  polls.release();
  await rig.drained();
  const row = (await hub.instances.get(id))!;
  expect(row.runtimeStatus).toBe("Completed");
  const mostRenewals = Math.floor((Date.parse(row.lastUpdatedTime) - Date.parse(row.createdTime)) / 10_000);
  return { start, engine: named().slice(start.length).map(nameOf), mostRenewals };
}

const countOf = (names: string[], name: string) => names.filter((each) => each === name).length;

test("a start reads only what it cannot know", async () => {
  const writes = ["send", "write Instances"];
  expect((await requestsOf("counts", 0)).start).toEqual(writes);
  expect((await requestsOf("counts/chosen-id", 0)).start).toEqual(["read Instances", ...writes]);
  const { start } = await requestsOf("counts", 0, { "idempotency-key": "one" });
  expect(start.slice(0, 4)).toEqual(["read Instances", "read Receipts", ...writes]);
});

test.each([5, 50])("a chain of %i costs one transaction a step, and no more besides", async (steps) => {
  const { engine, mostRenewals } = await requestsOf("counts", steps);
  expect(engine.filter((name) => name !== "write Instances")).toEqual([
    ...["read Instances", "write History", "read Receipts", "send", "read History"],
    ...Array(steps).fill("write History"),
  ]);
  expect(countOf(engine, "write Instances")).toBeLessThanOrEqual(2 + mostRenewals);
});

test("the calls of a wide fan-out share their messages, and its results their commits", async () => {
  const { engine } = await requestsOf("echoesAll", 200);
  expect(countOf(engine, "send")).toBe(67);
  expect(countOf(engine, "write History")).toBeLessThan(100);
});
