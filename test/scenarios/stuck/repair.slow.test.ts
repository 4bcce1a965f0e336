import { QueueClient } from "@azure/storage-queue";
import { describe, expect, test } from "vitest";
import { findingKinds } from "../../../lib/api/finding-kinds.js";
import { instance, ok } from "../../support/api.js";
import type { Rule } from "../../support/storage-proxy.js";
import { waitFor } from "../../support/wait.js";
import { nothing, remainsOf, Rig } from "../rig.js";
import { faults, namesOf, stuckApp, sweep } from "./planting.js";

const rig = new Rig({
  app: stuckApp,
  proxied: true,
  leaseSeconds: 5,
  env: { RESPOOL_SWEEP_GRACE_SECONDS: "0" },
});
const day = 86_400_000;
const large = "x".repeat(40_000);
const sweepOf = (instanceIdPrefix: string, fields = {}) =>
  sweep(rig.api, { filter: { instanceIdPrefix }, ...fields });

/** The host has one poll in flight on a queue, so once that is held it takes nothing more. */
async function stopPolling(resource: string): Promise<Rule> {
  const held = rig.proxy.hold({ poll: true, resource }, { times: Infinity });
  await held.reached();
  return held;
}

/** Deletes the next such message before the host can see it. */
function lose(eventType: string): Rule {
  const matcher = { service: "queue", method: "POST", message: new RegExp(`${eventType}Event`) };
  let held: Rule;
  rig.proxy.before(matcher, async ({ resource }) => (held = await stopPolling(resource)));
  return rig.proxy.after(matcher, async ({ resource }) => {
    await new QueueClient(rig.azurite.connectionString, resource).clearMessages();
    held.release();
  });
}

describe("lost messages: the sweep names what each waits for, and a repair gets it moving", () => {
  test.for([
    ["activity", "TaskScheduled", { label: "lost", value: 7 }, "lost-task", 7],
    ["timer", "TimerFired", { timer: 1000 }, "overdue-timer", "fired"],
    [
      "child",
      "SubOrchestrationInstanceCompleted",
      { children: { kid: [{ label: "kid" }] } },
      "lost-child-result",
      [["kid"]],
    ],
    ["start", "ExecutionStarted", { label: "late", value: large }, "lost-start", large],
  ] as const)("%s", async ([type, eventType, step, kind, value]) => {
    const { api } = rig;
    const id = `lost-${type}`;
    const lost = lose(eventType);
    await api.start("steps", [step], id);
    await lost.reached();
    await rig.drained();

    await waitFor(async () => expect((await sweepOf(id)).found).toEqual([`${id} ${kind}`]));
    expect(await api.diagnose(id)).toMatchObject({ findings: [{ kind }], waitingFor: [{ type }] });
    const writes = rig.proxy.count({ writes: true, resource: /History|Instances|Operations/ });
    expect((await api.repair(id, { dryRun: true })).plan.repairs).toMatchObject([{ kind }]);
    expect(rig.proxy.count({ writes: true, resource: /History|Instances|Operations/ })).toBe(writes);

    const operation = await api.repair(id);
    expect(operation).toMatchObject({
      state: "succeeded",
      result: { repairs: [{ kind, outcome: "repaired" }] },
    });
    expect(await api.ended(id)).toMatchObject({ runtimeStatus: "Completed", output: [value] });
    expect(await api.diagnose(id)).toMatchObject({ findings: [], waitingFor: [] });
  });

  test("a child's start", async () => {
    await rig.api.start(
      "steps",
      [{ event: "Go" }, { children: { unborn: [{ label: "unborn" }] } }],
      "lost-birth",
    );
    await rig.api.reaches("lost-birth", "Running");
    const lost = lose("ExecutionStarted");
    await rig.api.raise("lost-birth", "Go", 1);
    await lost.reached();
    await rig.drained();
    const { results } = await sweepOf("lost-birth", { fix: ["lost-start"] });
    expect(results).toMatchObject([{ kind: "lost-start", repair: { outcome: "repaired" } }]);
    expect((await rig.api.ended("lost-birth")).output).toEqual([1, [["unborn"]]]);
  });
});

test("backlog: the hub is named as the cause, and nothing is sent again", async () => {
  const { api, hub } = rig;
  const behind = await stopPolling(hub.names.activities);
  await api.start("steps", [{ label: "queued" }], "backlog");
  await api.reaches("backlog", "Running");
  const sent = () => rig.proxy.count({ message: /TaskScheduledEvent.*"backlog"/, status: 201 });
  await waitFor(() => sent() === 1);
  expect(namesOf((await api.diagnose("backlog")).findings)).toEqual(["backlog queue-backlog"]);

  const { found, scan } = await sweepOf("backlog", { fix: ["lost-task"] });
  expect(found).toEqual(["hub queue-backlog"]);
  expect(scan.counters).toMatchObject({ waitingOnHub: 1 });
  expect((await api.repair("backlog")).plan).toMatchObject({ repairs: [], skipped: [{ kind: "lost-task" }] });
  expect(sent()).toBe(1);
  behind.release();
  await api.ended("backlog");
  expect(rig.runs("queued")).toBe(1);
});

test("healthy waits are not flagged, even with no grace at all", async () => {
  const { api } = rig;
  await api.start("steps", [{ event: "Approved" }], "healthy-event");
  await api.start("steps", [{ timer: 30 * day }], "healthy-timer");
  await api.start("steps", [{ children: { "healthy-kid": [{ event: "Go" }] } }], "healthy-child");
  await api.start("steps", [], "healthy-start", { startAt: new Date(Date.now() + day).toISOString() });
  for (const id of ["event", "timer", "child", "kid"]) await api.reaches(`healthy-${id}`, "Running");
  await rig.drained();

  expect((await sweepOf("healthy", { kinds: findingKinds })).found).toEqual([]);
  for (const type of ["event", "timer", "child", "start"]) {
    expect(await api.diagnose(`healthy-${type}`)).toMatchObject({ findings: [], waitingFor: [{ type }] });
  }
  expect((await api.diagnose("healthy-event")).waitingFor[0].name).toBe("Approved");
});

test("healthy waits: an instance in mid-checkpoint is not flagged", async () => {
  const items = Array.from({ length: 100 }, (_, n) => ({ label: `wide-${n}` }));
  const secondBatch = rig.proxy.hold(
    { resource: /History$/, writes: true, body: /mid-checkpoint/ },
    { skip: 1 },
  );
  await rig.api.start("fanOut", items, "mid-checkpoint");
  await secondBatch.reached();
  const filter = { instanceIds: ["mid-checkpoint"] };
  const { found, scan } = await sweep(rig.api, { filter, graceSeconds: 900 });
  expect([found, scan.counters.examined]).toEqual([[], 1]);
  secondBatch.release();
  await rig.api.ended("mid-checkpoint");
});

test("missing blob: it is reported with its row, retries stop, and a rewind to before that row works", async () => {
  const { api, hub } = rig;
  await api.start("steps", [{ label: "big", value: large }, { event: "Go" }], "blob");
  await waitFor(async () => (await rig.events("blob", "TaskCompleted")).length > 0);
  await rig.drained();
  const { events } = (await hub.histories.read("blob"))!;
  const index = events.findIndex((event) => event.type === "TaskCompleted");
  const blob = events[index]!.blobs!.Result!;
  await hub.payloads.remove([blob]);
  // The running host has the value in memory.
  await rig.host.restart();
  await api.raise("blob", "Go", 1);
  await rig.drained();

  const { results } = await sweepOf("blob", { fix: ["missing-blob"] });
  expect(results).toMatchObject([
    { kind: "missing-blob", evidence: { index, blob }, repair: { outcome: "skipped" } },
  ]);
  // The event could not be recorded. It has waited in the inbox, and reaches the instance after the rewind.
  expect((await hub.histories.read("blob"))!.events.map(({ type }) => type)).not.toContain("EventRaised");
  expect(await api.rewind("blob", { to: { index }, force: true })).toMatchObject({ state: "succeeded" });
  expect(await api.ended("blob")).toMatchObject({ runtimeStatus: "Completed", output: [large, 1] });
});

test("purge cut short: wherever it stops, the full sweep does not revive the instance, and removes the rest", async () => {
  const { api, hub, proxy } = rig;
  const resource = /History|Instances|largemessages/;
  await api.run("steps", [{ label: "kept", value: large }], "purged-0b");
  await rig.drained();
  const whole = await remainsOf(hub, "purged-0b");
  const ids: string[] = [];
  for (let cutShort = true; cutShort;) {
    const id = `purged-${ids.length}`;
    await api.run("steps", [{ label: id, value: large }], id);
    await rig.drained();
    const refusal = proxy.fail({ resource, writes: true }, 403, { skip: ids.length + 1, times: Infinity });
    cutShort = (await api.delete(instance(id))).status !== 200;
    refusal.release();
    ids.push(id);
  }
  expect(ids.length).toBeGreaterThan(4);

  const deletingNothing = findingKinds.filter((kind) => !kind.startsWith("orphan"));
  const before = await Promise.all(ids.map((id) => remainsOf(hub, id)));
  const { results } = await sweepOf("purged", { kinds: findingKinds, fix: deletingNothing });
  expect(new Set(results.map(({ kind }) => kind))).toEqual(new Set(["orphan-history"]));
  expect(await Promise.all(ids.map((id) => remainsOf(hub, id)))).toEqual(before);

  await sweepOf("purged", { fix: findingKinds });
  for (const id of ids) expect(await remainsOf(hub, id)).toMatchObject({ rows: 0, blobs: 0 });
  expect(await remainsOf(hub, "purged-0b")).toEqual(whole);
  expect(ids.map((id) => rig.runs(id))).toEqual(ids.map(() => 1));
});

describe("a repair", () => {
  test("looks again before it writes, and leaves an instance that has moved on", async () => {
    const { api, hub } = rig;
    await faults["orphan-blobs"](hub, "reused");
    const journalled = rig.proxy.holdResponse({ resource: /Operations$/, writes: true });
    const repair = api.repair("reused", { kinds: ["orphan-blobs"] });
    await journalled.reached();
    await api.run("steps", [], "reused");
    journalled.release();
    expect((await repair).result.repairs).toEqual([{ kind: "orphan-blobs", outcome: "not-needed" }]);
    expect((await remainsOf(hub, "reused")).blobs).toBe(1);
  });

  test.for(["orphan-history", "orphan-blobs"] as const)(
    "deletes %s only when that kind is named",
    async (kind) => {
      await faults[kind](rig.hub, kind);
      const before = await remainsOf(rig.hub, kind);
      expect((await rig.api.repair(kind)).plan).toMatchObject({ repairs: [], skipped: [{ kind }] });
      expect(await remainsOf(rig.hub, kind)).toEqual(before);
      expect(await rig.api.repair(kind, { kinds: [kind] })).toMatchObject({ state: "succeeded" });
      expect(await remainsOf(rig.hub, kind)).toEqual(nothing);
    },
  );

  test("of a stale status does not wait for the grace, is made once under one key, and can be undone", async () => {
    const { api } = rig;
    await faults["stale-status"](rig.hub, "fresh");
    expect((await api.diagnose("fresh", { graceSeconds: 900 })).findings).toMatchObject([
      { kind: "stale-status" },
    ]);
    const post = () =>
      ok(api.post(instance("fresh", "repair"), {}, { wait: 60 }, { "Idempotency-Key": "once" }));
    const { id } = await post();
    expect(await post()).toMatchObject({ id, plan: { repairs: [{ kind: "stale-status" }] } });
    expect((await api.status("fresh")).runtimeStatus).toBe("Completed");
    expect(await api.job(`operations/${id}/undo`)).toMatchObject({ state: "succeeded" });
    expect((await rig.hub.instances.get("fresh"))!.runtimeStatus).toBe("Running");
  });

  test("or a diagnosis of an unknown instance, or of an unknown kind, is refused", async () => {
    expect((await rig.api.get(instance("nobody", "diagnosis"))).status).toBe(404);
    expect((await rig.api.post(instance("nobody", "repair"))).status).toBe(404);
    expect((await rig.api.post("sweeps", { fix: ["stale"] })).status).toBe(400);
    expect(
      (await rig.api.post("sweeps", { kinds: ["orphan-blobs"], filter: { name: "steps" } })).status,
    ).toBe(400);
  });
});
