// The in-memory store spells blob names as Azure does. Azurite keeps the dots.
import { expect, test } from "vitest";
import { pendingState } from "../../lib/history/projection.js";
import { sharesBlobFolder } from "../../lib/hub/blob-folders.js";
import type { TaskHub } from "../../lib/hub/hub.js";
import { PurgeRun } from "../../lib/instances/purge/purge-instance.js";
import { startInstance } from "../../lib/instances/start.js";
import { readEvidence } from "../../lib/repair/diagnosis/evidence/read-evidence.js";
import { examine } from "../../lib/repair/diagnosis/findings/examine.js";
import { large, purging, registry, stage } from "../engine/stage.js";
import { started } from "../repair/diagnosis/histories.js";

async function withLargeValues(...ids: string[]) {
  const { hub, work, output } = await stage();
  for (const instanceId of ids) await startInstance(hub, { name: "echo", instanceId, input: large });
  await work();
  return {
    hub,
    output,
    purge: (id: string) => new PurgeRun({ ...purging, hub }).purge(id),
    blobs: async () => (await hub.payloads.container.list("")).blobs.map(({ name }) => name),
  };
}

async function faultsOf(hub: TaskHub, id: string) {
  return examine(await readEvidence(hub, id, { registry, cutoff: Infinity, statusCutoff: Infinity }));
}

test("the blobs of an id that ends in a dot are no orphans of the id without it", async () => {
  const { hub, blobs } = await withLargeValues("Acme Inc.");
  expect(new Set((await blobs()).map((name) => name.split("/")[0]))).toEqual(new Set(["Acme Inc"]));
  expect(await faultsOf(hub, "Acme Inc")).toEqual([]);
  expect(await faultsOf(hub, "Acme Inc.")).toEqual([]);
});

test("a message's blob without rows may belong to a start in any control queue", async () => {
  const { hub } = await withLargeValues();
  await hub.payloads.put("Acme Inc./message-1-ExecutionStarted.json.gz", "1");
  expect(await faultsOf(hub, "Acme Inc")).toMatchObject([{ mayWaitIn: { controlQueuesOf: "any" } }]);
});

test("a purge finds the blobs of an id that ends in a dot", async () => {
  const { purge, blobs } = await withLargeValues("Acme Inc.");
  await purge("Acme Inc.");
  expect(await blobs()).toEqual([]);
});

test.for([
  ["Acme", "Acme."],
  ["Acme.", "Acme"],
  ["Acme.", "Acme..."],
] as const)("a purge of %s deletes its own blobs, and none of %s", async ([purged, kept]) => {
  const { hub, purge, blobs, output } = await withLargeValues(purged, kept);
  const before = await blobs();
  await purge(purged);
  expect(await blobs()).toHaveLength(before.length / 2);
  expect(await output(kept)).toBe(large);
  expect(await faultsOf(hub, kept)).toEqual([]);
  await purge(kept);
  expect(await blobs()).toEqual([]);
});

test.for([
  ["a", ["a", "a-", "a.1", "a..1", "ab", "a/"], false],
  ["a", ["a-", "a.-", "a.."], true],
  ["a/b", ["a", "a/b", "a/b/c", "a\\c"], false],
  ["a/b", ["a\\b"], true],
  ["a\\b", ["a./b."], true],
] as const)("whether %s shares its folder among %j", async ([id, ids, shares]) => {
  const { hub } = await stage();
  for (const each of ids) await hub.instances.put(pendingState(started(each), 1), undefined);
  expect(await sharesBlobFolder(hub, id)).toBe(shares);
});
