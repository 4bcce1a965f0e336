import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { taskLetter } from "../../lib/engine/letters.js";
import { Progress } from "../../lib/history/progress.js";
import { ok } from "../support/api.js";
import { waitFor } from "../support/wait.js";
import { nothing, remainsOf, Rig } from "./engine-rig.js";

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

test("eternal: rows and blobs stay bounded", async () => {
  const state = randomBytes(50_000).toString("hex");
  const run = async (id: string, left: number) => {
    expect((await rig.api.run("eternal", { left, state }, id)).output).toBe(state.length);
    await rig.drained();
    return remainsOf(rig.hub, id);
  };
  expect(await run("twelve generations", 11)).toEqual(await run("two generations", 1));
});

test("old generation: a timer from before continue-as-new is dropped, and the result beside it counts", async () => {
  const first = rig.proxy.holdResponse({ resource: "RespoolHistory", writes: true, body: /TimerCreated/ });
  await rig.api.start("generations", "first", "generations");
  await first.reached();
  const { events, sentinel } = (await rig.hub.histories.read("generations"))!;
  first.release();
  await waitFor(() => rig.runs("generations true") === 1);

  const { start, open } = Progress.of(events);
  const { message } = taskLetter(rig.hub.runtime.newId(), start!, sentinel.executionId, open.get(0)!.event);
  const [before, hasArrived] = [await rig.queued(), async () => (await rig.queued()) <= before];
  await rig.hub.mail.send(message);
  await waitFor(hasArrived);
  rig.open("generations");
  expect((await rig.api.ended("generations")).output).toBe("activity");
  expect(await rig.events("generations", "TimerFired")).toEqual([]);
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

test("poison: garbage is parked, listed and can be sent again", async () => {
  await rig.hub.storage.queue(rig.hub.names.control(0)).send("not a message");
  const parked = async () => (await ok(rig.api.get("poison"))).messages;
  const [message] = await waitFor(async () => (await parked()).length === 1 && parked());
  expect(message.queue).toBe("respool-control-00");
  expect((await rig.api.run("echoes", "healthy")).output).toBe("healthy");

  rig.proxy.reset();
  await ok(rig.api.post("poison/resend", {}));
  expect(rig.proxy.count({ resource: "respool-control-00", message: "not a message" })).toBe(1);
});
