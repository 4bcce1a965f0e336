// Commit 7d7374f recorded these instances, under the rules that `durable-functions` has for combining tasks.
import { beforeAll, expect, test } from "vitest";
import type { Row } from "../../lib/storage/ports.js";
import { readRecords } from "../recorded/recording.js";
import { fillTable } from "../scan/fill.js";
import { Rig } from "../scenarios/rig.js";
import { sweep } from "../scenarios/stuck/planting.js";
import { Api, instance, ok } from "../support/api.js";

const tables = readRecords<Record<string, Row[]>>(new URL("tasks-1.json", import.meta.url));
const rig = new Rig({ app: "test/formats/tasks-app.mjs", env: { RESPOOL_ATTACHED_HUBS: "Other" } });
const output = async (id: string) => (await rig.api.reaches(id, "Completed")).output;
const runs = (label: string) => rig.host.output.split(`ran: ${label}`).length - 1;

beforeAll(async () => {
  for (const hub of ["Respool", "Other"]) {
    for (const [name, rows] of Object.entries(tables))
      await fillTable(rig.hub.storage.table(hub + name), rows);
  }
});

// The tests are the steps of one story, in order.
test("a new instance gets a finished task's result again, and its activity runs once", async () => {
  expect((await rig.api.run("twice", undefined, "new")).output).toEqual([["new only"], ["new only"]]);
  expect(runs("new only")).toBe(1);
});

test("every recorded history replays", async () => {
  for (const { partitionKey: id } of tables.Instances!) {
    const { replayed, mismatch } = await rig.api.replay(id, { dryRun: true });
    expect([id, replayed, mismatch ?? undefined]).toEqual([id, true, undefined]);
  }
});

test("a sweep finds the instances that are stuck, and no other", async () => {
  const { found } = await sweep(rig.api, { kinds: ["waits-for-nothing", "half-written"] });
  expect(found).toEqual(["decided", "shared", "twice"].map((id) => `${id} waits-for-nothing`));
});

test("on an attached hub they are only suspected, where nothing at all is awaited, and have no repair", async () => {
  const request = { kinds: ["waits-for-nothing"], fix: ["waits-for-nothing"], dryRun: true };
  const { found, results } = await sweep(new Api(rig.host, "Other"), request);
  expect(found).toEqual(["shared waits-for-nothing", "twice waits-for-nothing"]);
  expect(results[0]).toMatchObject({ certainty: "suspected", repair: { outcome: "skipped" } });
});

test("a stuck instance goes on after a repair, and nothing runs again", async () => {
  const { api } = rig;
  expect(await api.diagnose("twice")).toMatchObject({
    findings: [{ kind: "waits-for-nothing", certainty: "certain" }],
    waitingFor: [],
  });
  expect((await api.repair("twice")).result.repairs).toEqual([
    { kind: "waits-for-nothing", outcome: "repaired" },
  ]);
  expect(await output("twice")).toEqual([["twice only"], ["twice only"]]);
  expect((await api.diagnose("twice")).findings).toEqual([]);

  await sweep(api, { fix: ["waits-for-nothing"] });
  expect(await output("shared")).toEqual([["shared only"], ["shared only"]]);
  expect(await output("decided")).toBe("decided only");
  expect(["twice", "shared", "decided"].map((id) => runs(id))).toEqual([0, 0, 0]);
});

test("one that is suspended goes on when it is resumed, and no sooner", async () => {
  await rig.api.raise("suspended", "unread");
  await rig.drained();
  expect((await rig.api.status("suspended")).runtimeStatus).toBe("Suspended");
  await ok(rig.api.post(instance("suspended", "resume")));
  expect(await output("suspended")).toEqual([["suspended only"], ["suspended only"]]);
});

test("the recorded part keeps the meaning that it had, and the rest takes the right one", async () => {
  await rig.api.raise("race-waiting", "go");
  expect(await output("race-waiting")).toEqual(["afterLate", "afterEarly"]);
  for (const vote of [4, 5, 6]) {
    await rig.api.raise("votes", "vote", vote);
    await rig.drained();
  }
  expect(await output("votes")).toEqual([
    [3, 2, 1],
    [4, 5, 6],
  ]);
});

test("a rewind keeps the meaning of the calls that stay, and gives the right one to the rest", async () => {
  const { api } = rig;
  await api.rewind("race-waiting", { to: "end" });
  expect(await output("race-waiting")).toEqual(["afterLate", "afterEarly"]);

  await api.rewind("race-ended", { to: { activity: "afterLate" } });
  expect(await output("race-ended")).toEqual(["afterEarly"]);

  await api.rewind("empty");
  expect(await output("empty")).toEqual(["empty only", []]);
});
