import { beforeAll, describe, expect, test } from "vitest";
import { findingKinds } from "../../../lib/api/finding-kinds.js";
import type { TaskHub } from "../../../lib/hub/hub.js";
import { parseMessage } from "../../../lib/hub/queues/messages.js";
import { openHub } from "../../interop/hubs.js";
import { restoreHub } from "../../recorded/recorded-hub.js";
import { jsonOfMessage, loadRecording, recordingNames } from "../../recorded/recording.js";
import { activity, ended, episode, executionId, started } from "../../repair/diagnosis/histories.js";
import { Api, ok } from "../../support/api.js";
import { waitFor } from "../../support/wait.js";
import { nothing, remainsOf, Rig } from "../rig.js";
import { completedHistory, faults, namesOf, plant, stuckApp, sweep } from "./planting.js";

const recordings = recordingNames.map(loadRecording);
const [writable, readOnly] = recordings.map(({ hub }) => hub) as [string, string];
const rig = new Rig({
  app: stuckApp,
  proxied: true,
  leaseSeconds: 5,
  env: {
    RESPOOL_ATTACHED_HUBS: [...recordings.map(({ hub }) => hub), "Bare"].join(),
    RESPOOL_WRITABLE_HUBS: writable,
    RESPOOL_SWEEP_GRACE_SECONDS: "0",
  },
});
const hubs: Record<string, TaskHub> = {};
const instanceKinds = Object.keys(faults);

beforeAll(async () => {
  for (const recording of recordings) {
    const hub = (hubs[recording.hub] = await restoreHub(rig.azurite.connectionString, recording));
    for (const name of await hub.queueNames()) await hub.storage.queue(name).create();
  }
});

describe("on the own hub", () => {
  test("stale status: the sweep restores status, output and time, runs nothing, and then finds nothing", async () => {
    const { api, hub } = rig;
    await api.start("steps", [{ event: "never" }], "stale-terminated");
    await api.terminate("stale-terminated");
    const right = [
      await api.run("steps", [{ label: "once" }], "stale-completed"),
      await api.run("steps", [{ label: "broken", fails: 9 }], "stale-failed"),
      await api.ended("stale-terminated"),
    ];
    await rig.drained();
    const rows = await Promise.all(right.map(({ instanceId }) => hub.instances.get(instanceId)));
    for (const [n, row] of rows.entries()) {
      const stale = {
        runtimeStatus: n === 0 ? "Pending" : "Running",
        output: undefined,
        completedTime: undefined,
      } as const;
      await hub.instances.put({ ...row!, ...stale }, row);
    }

    expect((await sweep(api, { graceSeconds: 900, fix: ["stale-status"] })).found).toEqual([]);
    const { results, scan } = await sweep(api, { fix: ["stale-status"] });
    expect(results).toMatchObject(Array(3).fill({ kind: "stale-status", repair: { outcome: "repaired" } }));
    expect(scan.counters).toMatchObject({ findings: 3, repaired: 3 });
    for (const [n, status] of right.entries()) {
      expect(await api.status(status.instanceId)).toEqual(status);
      expect((await hub.instances.get(status.instanceId))!.completedTime).toBe(rows[n]!.completedTime);
    }
    expect([rig.runs("once"), rig.runs("broken")]).toEqual([1, 1]);
    expect((await sweep(api, { fix: ["stale-status"] })).found).toEqual([]);
  });

  test("every kind is found once, a dry run changes nothing, and the repairs leave only the missing blob", async () => {
    const { api, hub, proxy } = rig;
    for (const [kind, plantFault] of Object.entries(faults)) await plantFault(hub, `all-${kind}`);
    const planted = instanceKinds.map((kind) => `all-${kind} ${kind}`).sort();
    const filter = { instanceIdPrefix: "all-" };
    proxy.reset();
    expect((await sweep(api, { filter, fix: findingKinds, dryRun: true })).found).toEqual(planted);
    expect(
      proxy.count({ writes: true, resource: /History|Instances|Operations|control|workitems|largemessages/ }),
    ).toBe(0);
    const instanceIds = [...instanceKinds.map((kind) => `all-${kind}`), "all-nobody"];
    expect((await sweep(api, { filter: { instanceIds } })).found).toEqual(planted);
    expect((await sweep(api, { filter })).found).toEqual(
      planted.filter((name) => !/orphan|missing-status/.test(name)),
    );

    const { results } = await sweep(api, { filter, fix: findingKinds });
    expect(namesOf(results.filter(({ repair }) => repair.outcome !== "repaired"))).toEqual([
      "all-missing-blob missing-blob",
    ]);
    for (const kind of [
      "stale-status",
      "lost-start",
      "lost-task",
      "overdue-timer",
      "lost-child-result",
      "half-written",
      "waits-for-nothing",
    ]) {
      expect((await api.ended(`all-${kind}`)).runtimeStatus, kind).toBe("Completed");
    }
    expect(await remainsOf(hub, "all-orphan-history")).toEqual(nothing);
    expect((await sweep(api, { filter, kinds: findingKinds })).found).toEqual([
      "all-missing-blob missing-blob",
    ]);
  });

  test("an ended row is checked only by the pass over History, or where the filter names its status", async () => {
    await plant(rig.hub, "ended", completedHistory("ended"), { row: { runtimeStatus: "Terminated" } });
    const filter = { instanceIdPrefix: "ended" };
    rig.proxy.reset();
    expect((await sweep(rig.api, { filter })).found).toEqual([]);
    expect(rig.proxy.count({ resource: /History$/ })).toBe(0);
    expect((await sweep(rig.api, { filter, kinds: findingKinds })).found).toEqual(["ended stale-status"]);
    const byStatus = { filter: { ...filter, runtimeStatus: ["Terminated"] }, fix: ["stale-status"] };
    expect((await sweep(rig.api, byStatus)).found).toEqual(["ended stale-status"]);
    expect((await rig.api.status("ended")).runtimeStatus).toBe("Completed");
  });

  test("an instance that cannot be read hides no other", async () => {
    const { api, hub } = rig;
    for (const id of ["torn-a", "torn-b"]) await faults["stale-status"](hub, id);
    const row = { partitionKey: "torn-a", rowKey: "", cells: { Tags: "{broken" } };
    await hub.instances.table.write({ kind: "upsertMerge", row });
    const { id } = await ok(api.post("sweeps", { filter: { instanceIdPrefix: "torn-" } }));
    await waitFor(async () => expect(namesOf(await api.results(id))).toEqual(["torn-b stale-status"]));
    await hub.instances.table.delete(row);
    await ok(api.post(`scans/${id}/cancel`));
    await api.repair("torn-b");
  });
});

describe("on attached hubs", () => {
  const on = (name: string) => new Api(rig.host, name);

  test.for(recordings)(
    "what the official runtime wrote to $hub is not flagged, but for its lost starts",
    async ({ hub, instances }) => {
      const filter = { instanceIds: instances.map(({ id }) => id) };
      for (const fields of [{ filter }, {}]) {
        const { results } = await sweep(on(hub), { kinds: instanceKinds, ...fields });
        // Timers and scheduled starts come due as the recordings age.
        const lasting = results.filter(
          ({ instanceId }) => !["scheduled", "waiting-for-timer"].includes(instanceId),
        );
        expect(namesOf(lasting)).toEqual(["pending lost-start", "pending-large lost-start"]);
      }
    },
  );

  test("partitions that no worker holds are reported", async () => {
    const table = hubs[readOnly]!.storage.table(hubs[readOnly]!.names.partitions);
    for (const row of recordings[1]!.partitions.stopped.rows) await table.write({ kind: "upsert", row });
    const { results } = await sweep(on(readOnly), { kinds: ["partition-unowned"] });
    expect(results).toMatchObject(
      Array(4).fill({ kind: "partition-unowned", certainty: "suspected", taskHub: readOnly }),
    );
  });

  test("a lost activity has its row blanked and the instance woken, also if the process dies in between", async () => {
    const hub = hubs[writable]!;
    await plant(hub, "blanked", episode(started("blanked"), activity(0, "Charge")));
    const crash = rig.proxy.before({ resource: /-control-/, method: "POST" }, () => rig.host.kill());
    await on(writable)
      .repair("blanked")
      .catch(() => crash.reached());
    await rig.host.restart();

    const [operation] = (await ok(on(writable).get("operations", { instanceId: "blanked" }))).operations;
    expect((await rig.api.finished(operation)).result.repairs).toEqual([
      { kind: "lost-task", outcome: "repaired" },
    ]);
    const { events, sentinel } = (await hub.histories.read("blanked"))!;
    expect([events[2]!.type, events.length, sentinel.executionId]).toEqual(["GenericEvent", 4, executionId]);
    const queued = await (await hub.queues.controlQueueOf("blanked")).peek(32);
    expect(queued.map(({ body }) => parseMessage(jsonOfMessage(body)))).toMatchObject([
      { instanceId: "blanked", executionId, event: { type: "GenericEvent" } },
    ]);
  });

  test("what an official purge left is never revived, and goes only when its kinds are named", async () => {
    const hub = hubs[writable]!;
    await plant(hub, "cut-whole", episode(started("cut-whole"), ended("Failed")), { row: null });
    await plant(hub, "cut-headless", completedHistory("cut-headless"), { row: null });
    await hub.histories.table.delete({ partitionKey: "cut-headless", rowKey: "sentinel" });
    await faults["orphan-blobs"](hub, "cut-blobs");
    const request = { filter: { instanceIdPrefix: "cut-" }, kinds: instanceKinds };
    const { found } = await sweep(on(writable), { ...request, fix: ["missing-status", "stale-status"] });
    expect(found).toEqual([
      "cut-blobs orphan-blobs",
      "cut-headless orphan-history",
      "cut-whole orphan-history",
    ]);
    expect(await remainsOf(hub, "cut-whole")).toMatchObject({ rows: 5, status: undefined });

    await sweep(on(writable), { ...request, fix: ["orphan-history", "orphan-blobs"] });
    for (const id of ["cut-whole", "cut-headless", "cut-blobs"])
      expect(await remainsOf(hub, id)).toEqual(nothing);
  });

  test("a hub with no queues and no record of its partitions is still swept", async () => {
    const hub = openHub(rig.azurite.connectionString, "Bare");
    await Promise.all([hub.histories.table.create(), hub.instances.table.create()]);
    await faults["lost-task"](hub, "bare");
    expect((await sweep(on("Bare"))).found).toEqual(["bare lost-task"]);
  });

  test("a read-only hub refuses a fix, and allows its dry run", async () => {
    await faults["stale-status"](hubs[readOnly]!, "frozen");
    const request = { filter: { instanceIds: ["frozen"] }, kinds: ["stale-status"], fix: ["stale-status"] };
    expect((await on(readOnly).post("sweeps", request)).status).toBe(403);
    const { results } = await sweep(on(readOnly), { ...request, dryRun: true });
    expect(results).toMatchObject([{ repair: { outcome: "planned" } }]);
  });
});

test("the timed sweep covers every hub, never overlaps, caps its repairs, and leaves suspicions and read-only hubs alone", async () => {
  const { hub, host, proxy } = rig;
  await faults["stale-status"](hub, "timed-1");
  await faults["stale-status"](hubs[writable]!, "timed-2");
  await faults["stale-status"](hubs[readOnly]!, "timed-3");
  await faults["stale-status"](hub, "timed-4");
  await faults["lost-task"](hub, "timed-slow");
  await faults["lost-start"](hub, "timed-start");
  proxy.reset();
  const slowPage = proxy.hold({ resource: `${readOnly}Instances` });
  const env = { RESPOOL_SWEEP_FIX: "stale-status, lost-task, lost-start", RESPOOL_SWEEP_MAX_REPAIRS: "2" };
  await host.restart({ env: { ...env, RESPOOL_SWEEP_SCHEDULE: "* * * * * *" } });
  await waitFor(() => host.output.includes("is still going"));
  const timed = (await ok(rig.api.get("scans"))).scans.filter((scan) => scan.timed);
  expect(timed).toHaveLength(1);
  slowPage.release();

  const { id, state } = await rig.api.finished(timed[0]);
  const results = await rig.api.results(id);
  const repairOf = (instanceId: string) => results.find((result) => result.instanceId === instanceId).repair;
  expect(state).toBe("completed");
  expect([1, 2, 4].map((n) => repairOf(`timed-${n}`).outcome).sort()).toEqual([
    "repaired",
    "repaired",
    "skipped",
  ]);
  expect(repairOf("timed-3")).toEqual({ outcome: "skipped", reason: "The hub is read-only." });
  expect(repairOf("timed-slow").reason).toMatch(/only suspected/);
  expect(repairOf("timed-start").reason).toMatch(/only suspected/);
  expect(proxy.count({ writes: true, resource: new RegExp(`^${readOnly}`, "i") })).toBe(0);
  expect(rig.runs("timed-slow")).toBe(0);
  await waitFor(() =>
    expect(host.output.match(new RegExp(`Sweep ${id} of .* completed`, "g"))).toHaveLength(1),
  );
});
