import { expect, test } from "vitest";
import { instance, ok } from "../../support/api.js";
import { waitFor } from "../../support/wait.js";
import type { Rig } from "../rig.js";
import type { Scene } from "../scene.js";

const createdTimeFrom = "2020-01-01T00:00:00Z";
const large = "x".repeat(50_000);

export function managementTests(scene: Scene) {
  const { own } = scene;

  test("the status has the official body, and its history the official digest", async () => {
    const { instanceId } = await scene.api.run("chain", [{ label: own("shown"), value: { ok: 1 } }]);
    const time = expect.stringMatching(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$/);
    expect(await scene.api.status(instanceId, { showInput: false })).toEqual({
      name: "chain",
      instanceId,
      runtimeStatus: "Completed",
      input: null,
      customStatus: { done: 1 },
      output: [{ ok: 1 }],
      createdTime: time,
      lastUpdatedTime: time,
      completedTime: time,
    });

    const Timestamp = expect.any(String);
    const bare = await scene.api.status(instanceId, { showHistory: true, showInput: false });
    expect(bare.historyEvents).toEqual([
      { EventType: "ExecutionStarted", FunctionName: "chain", Generation: 0, Timestamp },
      { EventType: "TaskCompleted", FunctionName: "step", ScheduledTime: Timestamp, Timestamp },
      { EventType: "ExecutionCompleted", OrchestrationStatus: "Completed", Timestamp },
    ]);
    const full = await scene.api.status(instanceId, { showHistory: true, showHistoryOutput: true });
    expect(full.historyEvents.map(({ Result }) => Result)).toEqual([undefined, { ok: 1 }, [{ ok: 1 }]]);
    expect(full.historyEvents[0].Input).toContain(own("shown"));
  });

  test("small pages of a history add up to the whole, until it is replaced", async () => {
    await scene.api.run(
      "chain",
      [{ label: own("paged"), value: large }, { label: own("paged") }],
      own("paged"),
    );
    const whole = await scene.api.history(own("paged"));
    const page = (continuationToken?: string) =>
      scene.api.get(instance(own("paged"), "history"), { top: 2, continuationToken });
    const pages = [await ok(page())];
    while (pages.at(-1).continuationToken) pages.push(await ok(page(pages.at(-1).continuationToken)));
    expect(pages.flatMap(({ events }) => events)).toEqual(whole.events);
    expect(whole.events.map(({ index }) => index)).toEqual([...whole.events.keys()]);
    expect(whole.events.find(({ type }) => type === "TaskCompleted")).toMatchObject({
      name: "step",
      result: large,
    });

    await scene.api.run("echoes", 1, own("paged"));
    expect((await page(pages[0].continuationToken)).status).toBe(409);
    expect((await page("made-up")).status).toBe(400);
  });

  test("a scheduled start is Pending until its time", async () => {
    const startAt = new Date(Date.now() + 2000).toISOString();
    const soon = await scene.api.start("knowsItself", null, undefined, { startAt });
    const later = await scene.api.start("echoes", 1, undefined, { startAt: "2999-01-01T00:00:00Z" });
    expect((await scene.api.ended(soon)).output.first.time >= startAt).toBe(true);
    expect((await scene.api.status(later)).runtimeStatus).toBe("Pending");
    await scene.api.terminate(later);
    expect((await scene.api.ended(later)).runtimeStatus).toBe("Terminated");
  });

  test("an id is refused while it is live, and can be used again after", async () => {
    await scene.api.start("collects", 1, own("reused"));
    expect((await scene.api.post(`orchestrators/echoes/${own("reused")}`, 1)).status).toBe(409);
    await scene.api.raise(own("reused"), "item", 1);
    await scene.api.ended(own("reused"));
    expect((await scene.api.post(instance(own("reused"), "raiseEvent/item"), 2)).status).toBe(410);
    expect(await scene.api.run("echoes", "new", own("reused"))).toMatchObject({
      name: "echoes",
      output: "new",
      customStatus: null,
    });
  });

  test("a suspended instance takes nothing in until it is resumed", async () => {
    const id = await scene.api.start("chain", [
      { label: own("before pause"), gate: own("pause") },
      { label: own("after pause") },
    ]);
    await scene.begun(own("before pause"));
    await ok(scene.api.post(`instances/${id}/suspend`));
    await scene.api.reaches(id, "Suspended");
    await scene.open(own("pause"));
    await waitFor(async () => (await scene.events(id, "TaskCompleted")).length === 1);
    expect(await scene.events(id, "TaskScheduled")).toHaveLength(1);
    await ok(scene.api.post(`instances/${id}/resume`));
    expect((await scene.api.ended(id)).output).toEqual([own("before pause"), own("after pause")]);
  });

  test("a recursive purge takes the family, and a plain one only the instance", async () => {
    const tree = { widths: [2, 1, 1], leaf: { label: own("family"), value: large } };
    await scene.api.run("tree", tree, own("family"));
    expect(await ok(scene.api.delete(instance(own("family.1.0"))))).toEqual({ instancesDeleted: 1 });
    expect(await ok(scene.api.delete(instance(own("family")), { recursive: true }))).toEqual({
      instancesDeleted: 4,
    });
    for (const id of ["family", "family.0", "family.0.0", "family.1"]) {
      expect(await scene.isGone(own(id)), id).toBe(true);
    }
    expect((await scene.api.delete(instance(own("family")))).status).toBe(404);
  });

  test("a parent hears when the child that it waits for is purged", async () => {
    const parent = await scene.api.start("parent", { name: "collects", input: 1, id: own("doomed") });
    await scene.api.reaches(own("doomed"), "Running");
    await ok(scene.api.delete(instance(own("doomed"))));
    expect((await scene.api.ended(parent)).output).toMatch(/^caught: .*Purged/s);
  });

  test("mistyped filter: any letter case is understood, a misspelling is refused, and nothing live goes", async () => {
    await scene.api.run("echoes", 1, own("typo-done"));
    await scene.api.run("throws", 1, own("typo-failed"));
    await scene.api.reaches(await scene.api.start("collects", 1, own("typo-live")), "Running");
    const purge = (query) =>
      scene.api.delete("instances", { createdTimeFrom, instanceIdPrefix: own("typo-"), ...query });

    for (const query of [
      { runtimeStatus: "Complted" },
      { runtimeStatus: "Running" },
      { createdTimeTo: "then" },
    ]) {
      expect((await purge(query)).status).toBe(400);
    }
    expect((await purge({ runtimeStatus: "completed" })).body).toEqual({ instancesDeleted: 1 });
    expect(await scene.isGone(own("typo-done"))).toBe(true);
    expect((await purge({})).body).toEqual({ instancesDeleted: 1 });
    expect((await purge({})).status).toBe(404);
    expect((await scene.api.status(own("typo-live"))).runtimeStatus).toBe("Running");
  });
}

/** These make instances whose ids the app chooses, or count on a page being full, which Azure does not promise. */
export function localManagementTests(rig: Rig) {
  test("a listing pages by its header, and filters", async () => {
    const ids = ["list-a", "list-b", "list-c", "list-d'é"];
    await Promise.all(ids.map((id, n) => rig.api.run(n === 1 ? "usesEntity" : "echoes", n, id)));
    const first = await rig.api.get("instances", { instanceIdPrefix: "list-", top: 3 });
    const token = { "x-ms-continuation-token": first.headers.get("x-ms-continuation-token")! };
    const second = await rig.host.get("instances?instanceIdPrefix=list-&top=3", token);
    expect([...first.body, ...second.body].map(({ instanceId }) => instanceId)).toEqual(ids);
    expect(second.headers.has("x-ms-continuation-token")).toBe(false);
    const failed = await rig.api.get("instances", {
      instanceIdPrefix: "list-",
      runtimeStatus: "Failed,Pending",
    });
    expect(failed.body).toMatchObject([{ instanceId: "list-b", input: 1 }]);
  });

  test("a restart takes the stored input, however large", async () => {
    const { instanceId } = await rig.api.run("echoes", large);
    const { id } = await ok(rig.api.post(`instances/${instanceId}/restart`));
    expect([id === instanceId, (await rig.api.ended(id)).output === large]).toEqual([false, true]);
    expect((await rig.api.post("instances/nobody/restart")).status).toBe(400);
  });

  test("a repeated Idempotency-Key starts, raises and purges once", async () => {
    const twice = async (key, send) => [
      await send({ "Idempotency-Key": key }),
      await send({ "Idempotency-Key": key }),
    ];
    const starts = await twice("start", (key) => rig.api.post("orchestrators/collects", 2, {}, key));
    const { id } = starts[0].body;
    expect(starts[1].body.id).toBe(id);
    await twice("raise", (key) => ok(rig.api.post(`instances/${id}/raiseEvent/item`, "a", {}, key)));
    await rig.says(id, "a");
    await rig.api.raise(id, "item", "b");
    expect((await rig.api.ended(id)).output).toEqual(["a", "b"]);
    const purges = await twice("purge", (key) => ok(rig.api.delete(`instances/${id}`, {}, key)));
    expect(purges).toEqual([{ instancesDeleted: 1 }, { instancesDeleted: 1 }]);
  });
}
