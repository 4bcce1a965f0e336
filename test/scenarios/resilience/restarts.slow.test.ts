import { expect, test } from "vitest";
import { ok } from "../../support/api.js";
import { waitFor } from "../../support/wait.js";
import { nothing, remainsOf, Rig } from "../rig.js";

// Four messages at a time, so that the rest stay in their queue.
const narrow = {
  AzureFunctionsJobHost__extensions__queues__batchSize: "4",
  AzureFunctionsJobHost__extensions__queues__newBatchThreshold: "0",
};
const rig = new Rig({ proxied: true, leaseSeconds: 2, env: narrow });

test("terminate a tree: all end, and work that had not started never starts", async () => {
  await rig.api.start("tree", { widths: [2, 2, 50], leaf: { label: "leaf", gate: "leaves" } }, "tree");
  const activities = rig.hub.storage.queue(rig.hub.names.activities);
  await waitFor(async () => (await activities.approximateCount()) >= 200 && rig.runs("leaf") >= 4);
  await rig.api.terminate("tree", { reason: "felled", recursive: true });
  for (const id of ["tree", "tree.0", "tree.1", "tree.0.0", "tree.0.1", "tree.1.0", "tree.1.1"]) {
    expect(await rig.api.ended(id)).toMatchObject({
      runtimeStatus: "Terminated",
      output: expect.stringContaining("felled"),
    });
  }
  const started = rig.runs("leaf");
  rig.open("leaves");
  await rig.drained();
  expect([rig.runs("leaf"), started < 200]).toEqual([started, true]);
});

test("half a step: a fan-out of 250 cut after its first batch has each task once", async () => {
  const values = Array.from({ length: 250 }, (_, n) => n);
  const first = rig.proxy.holdResponse({ resource: "RespoolHistory", writes: true, body: /TaskScheduled/ });
  await rig.api.start(
    "fanOut",
    values.map((value) => ({ label: "half", value })),
    "half",
  );
  await first.reached();
  await rig.host.kill();
  first.release();
  expect((await rig.hub.histories.read("half"))!.events.length).toBeLessThan(100);
  await rig.host.restart();
  expect((await rig.api.ended("half")).output).toEqual(values);
  for (const type of ["TaskScheduled", "TaskCompleted"]) {
    expect((await rig.events("half", type)).map(({ taskId }) => taskId).sort((a, b) => a - b)).toEqual(
      values,
    );
  }
});

test("purge cut short: after a crash it looks ended, a sweep leaves it so, and a repeat removes the rest", async () => {
  await Promise.all(["a", "ab"].map((id) => rig.api.run("echoes", "x".repeat(50_000), id)));
  await waitFor(async () => (await rig.hub.storage.queue(rig.hub.names.activities).approximateCount()) === 0);
  const crash = rig.proxy.after({ resource: "RespoolHistory", body: /DELETE http/ }, () => rig.host.kill());
  await expect(rig.api.delete("instances/a")).rejects.toThrow();
  await crash.reached();
  await rig.host.restart({ env: { SCENARIO_CODE: "as before" } });

  expect((await rig.api.post("orchestrators/echoes/a", 1)).status).toBe(409);
  expect(
    (await rig.api.post("instances/a/rewind", { reason: "test", force: true })).status,
  ).toBeGreaterThanOrEqual(400);
  const fix = ["stale-status", "missing-status", "lost-start", "lost-task"];
  await rig.api.job("sweeps", { fix, graceSeconds: 0, filter: { instanceIdPrefix: "a" } });
  expect(await remainsOf(rig.hub, "a")).toEqual({ rows: 1, blobs: 0, status: "Completed" });

  expect(await ok(rig.api.delete("instances/a"))).toEqual({ instancesDeleted: 1 });
  expect(await remainsOf(rig.hub, "a")).toEqual(nothing);
  expect(await rig.api.status("ab")).toMatchObject({ input: "x".repeat(50_000), output: "x".repeat(50_000) });
});

test("changed code: it fails naming the place and both sides, and a rewind resumes it once restored", async () => {
  const [renamed, intact] = [await rig.api.start("changes"), await rig.api.start("replays")];
  await Promise.all([rig.says(renamed, "waiting"), rig.says(intact, "waiting")]);
  await rig.host.restart({ env: { SCENARIO_CODE: "changed" } });
  await Promise.all([rig.api.raise(renamed, "go"), rig.api.raise(intact, "go")]);
  expect((await rig.api.ended(intact)).output).toEqual({ before: true, after: false });

  const [{ index }] = await rig.events(renamed, "TaskScheduled");
  const { runtimeStatus, output } = await rig.api.ended(renamed);
  expect(runtimeStatus).toBe("Failed");
  for (const part of [new RegExp(`\\b${index}\\b`), /"step"/, /"renamed"/]) expect(output).toMatch(part);

  await rig.host.restart({ env: { SCENARIO_CODE: "restored" } });
  await rig.api.rewind(renamed);
  expect((await rig.api.reaches(renamed, "Completed")).output).toBe(renamed);
  expect(rig.runs(renamed)).toBe(1);
});
