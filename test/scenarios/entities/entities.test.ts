import { describe, expect, test } from "vitest";
import { Progress } from "../../../lib/history/progress.js";
import { unsentMessages } from "../../../lib/instances/entities/unsent.js";
import { respool } from "../../cli/run.js";
import { instance, ok } from "../../support/api.js";
import { waitFor } from "../../support/wait.js";
import { Rig } from "../rig.js";
import { add, becomes, counterState, entityApp, get, range } from "./helpers.js";

const rig = new Rig({ app: entityApp, hosts: 2 });
const signal = (path: string, op: string, input?: unknown, via = 0) =>
  ok(rig.via(via).post(`entities/${path}`, input, { op }));
const client = async (method: string, ...args: unknown[]) =>
  (await ok(rig.api.post(`client/${method}`, args))).result;

describe("operations", () => {
  test("an orchestrator signals and calls, and the client signals and reads", async () => {
    const counter = { name: "COUNTER", key: "Basic" };
    expect(await client("readEntityState", counter)).toEqual({ entityExists: false });
    await client("signalEntity", counter, "add", 5);
    const { output } = await rig.api.run("steps", [{ signal: "add", key: "Basic", input: 2 }, get("Basic")]);
    expect(output).toEqual([7]);
    expect(await client("readEntityState", counter)).toEqual({ entityExists: true, entityState: 7 });
  });

  test("signals that are sent in turn through two hosts run in that order", async () => {
    for (const n of range(40)) await signal("list/client", "push", n, n);
    await becomes(rig, "list/client", range(40));
  });

  test("an orchestration's signals keep their order across continue-as-new", async () => {
    await rig.api.run("lists", { key: "generations", from: 0, to: 45 });
    await becomes(rig, "list/generations", range(45));
  });

  test("an entity signals another, even with an input of 0", async () => {
    await signal("counter/target", "set", 9);
    await signal("counter/source", "pass", { to: "target", value: 0 });
    await becomes(rig, "counter/target", 0);
  });

  test("a failed operation keeps the state that it set, and its caller gets its error", async () => {
    const status = await rig.api.run("steps", [{ call: "flaky", key: "fails", input: 9 }]);
    expect(status).toMatchObject({ runtimeStatus: "Failed", output: "RangeError: not yet" });
    await becomes(rig, "counter/fails", 1);
  });

  test("a slow operation runs on one host only, however many are woken", async () => {
    await signal("counter/slow", "slow", "slow gate");
    await rig.begun("slow");
    for (const n of range(10)) await signal("counter/slow", "add", 1, n);
    rig.open("slow gate");
    await becomes(rig, "counter/slow", 11);
    expect(rig.runs("slow")).toBe(1);
  });

  test("a large value goes through input, state and result", async () => {
    const large = "é".repeat(100_000);
    const { output } = await rig.api.run("steps", [
      { call: "set", key: "large", input: large },
      get("large"),
    ]);
    expect(output[1] === large).toBe(true);
    const listed = await ok(rig.api.get("entities/counter", { fetchState: true }));
    expect(listed.find(({ entityId }) => entityId.key === "large").state === large).toBe(true);
  });
});

describe("locks", () => {
  test("transfer: no deadlock, the total never changes, and no lock is left", async () => {
    const accounts = range(5).map((n) => `account${n}`);
    const transfers = range(24).map((n) => ({
      from: accounts[n % 5],
      to: accounts[(n + 1 + (n % 4)) % 5],
      throws: n % 6 === 0,
    }));
    const ended = await Promise.all(transfers.map((each, n) => rig.via(n).run("transfer", each)));
    expect(ended.map(({ runtimeStatus }) => runtimeStatus)).toEqual(
      transfers.map(({ throws }) => (throws ? "Failed" : "Completed")),
    );
    const done = transfers.filter(({ throws }) => !throws);
    const expected = accounts.map((key) =>
      done.reduce((sum, { from, to }) => sum + (to === key ? 7 : 0) - (from === key ? 7 : 0), 0),
    );
    expect((await rig.api.run("steps", accounts.map(get))).output).toEqual(expected);
    for (const key of accounts) expect((await counterState(rig, key)).lockedBy).toBeUndefined();
  });

  test.for([
    ["terminated", (id) => rig.api.terminate(id)],
    ["purged", (id) => ok(rig.api.delete(instance(id)))],
  ] as const)("others wait for a lock, until its holder is %s", async ([how, end]) => {
    const holder = await rig.api.start("steps", [{ lock: [how], inside: [add(how), { event: "never" }] }]);
    await rig.says(holder, "never");
    const waiter = await rig.api.start("steps", [add(how), get(how)]);
    await waitFor(async () => (await counterState(rig, how)).queue);
    const lock = {
      lockedBy: holder,
      holderStatus: "Running",
      waiting: [{ instanceId: waiter, name: "add" }],
    };
    expect(await rig.api.diagnose(waiter, { graceSeconds: 0 })).toMatchObject({
      findings: [],
      waitingFor: [{ type: "entity", name: "add", instanceId: `@counter@${how}`, lockedBy: holder }],
      locks: [lock],
    });
    expect(await rig.api.diagnose(`@counter@${how}`, { graceSeconds: 0 })).toMatchObject({
      findings: [],
      locks: [lock],
    });
    await end(holder);
    expect((await rig.api.ended(waiter)).output).toEqual([null, 2]);
  });

  test.for([
    ["calls an entity that it has not locked", [get("other")]],
    ["signals an entity that it has locked", [{ signal: "add", key: "rules" }]],
    ["locks again", [{ lock: ["other"], inside: [] }]],
  ] as const)("an orchestrator fails if, inside a lock, it %s", async ([, inside]) => {
    const { output } = await rig.api.run("steps", [{ lock: ["rules"], inside, holds: true }]);
    expect(output).toMatch(/^LockingRulesViolationError/);
  });
});

describe("the routes", () => {
  test("a body is text unless it is labelled as JSON, and any key can be reached", async () => {
    await ok(
      rig.host.request("POST", "entities/list/$?op=push", {
        body: " 5",
        headers: { "content-type": "text/plain" },
      }),
    );
    await becomes(rig, "list/$", [" 5"]);
    await ok(rig.api.post("entities/list/-", 1, { op: "push", entityKey: "a/../b%2F?#@" }));
    await waitFor(
      async () => (await rig.api.get("entities/list/-", { entityKey: "a/../b%2F?#@" })).status === 200,
    );
  });

  test("the list pages, filters by name and time, and leaves out what is deleted", async () => {
    const from = new Date().toISOString();
    for (const key of ["p1", "p2", "p3", "p4"]) await signal(`counter/${key}`, "add", 1);
    for (const key of ["p1", "p2", "p3", "p4"]) await becomes(rig, `counter/${key}`, 1);
    await ok(rig.api.delete("entities/counter/p2"));
    const query = { lastOperationTimeFrom: from, fetchState: true };
    const keys = ({ body }) => body.map(({ entityId }) => entityId.key).filter((key) => key.length === 2);
    await waitFor(async () => keys(await rig.api.get("entities", query)).join() === "p1,p3,p4");
    const first = await rig.api.get("entities/Counter", { ...query, top: 2 });
    const continuationToken = first.headers.get("x-ms-continuation-token")!;
    const second = await rig.api.get("entities/Counter", { ...query, continuationToken });
    expect([...keys(first), ...keys(second)]).toEqual(["p1", "p3", "p4"]);
    expect(first.body[0]).toMatchObject({
      entityId: { name: "counter" },
      lastOperationTime: expect.any(String),
    });
    expect((await rig.api.get("entities/counter/p2")).status).toBe(404);
    expect(await rig.api.list({ instanceIdPrefix: "@" })).toEqual([]);
  });

  test.for([
    ["POST", "entities/nobody/a?op=add", 400, "unknown-entity-name"],
    ["POST", "entities/counter/a%0Ab?op=add", 400, "invalid-entity-id"],
    ["GET", "entities/counter/nobody", 404, "unknown-entity"],
    ["DELETE", instance("@counter@Basic"), 409, "is-entity"],
    ["POST", instance("@counter@Basic", "terminate"), 409, "is-entity"],
    ["POST", instance("@counter@Basic", "rewind?reason=test"), 409, "is-entity"],
  ] as const)("%s %s is refused", async ([method, path, status, code]) => {
    expect(await rig.host.request(method, path)).toMatchObject({ status, body: { error: { code } } });
  });

  test("the commands signal, show, list and delete", async () => {
    const run = (line: string) => respool(line, { env: { RESPOOL_URL: rig.host.url } });
    expect((await run("signal List typed --op push --input 1")).code).toBe(3);
    expect((await run("signal List typed --op push --input 2 --yes")).code).toBe(0);
    await becomes(rig, "list/typed", [2]);
    expect((await run("entity @list@typed --json")).json).toEqual([2]);
    expect(await run("diagnose @List@typed --json")).toMatchObject({ json: { instanceId: "@list@typed" } });
    await waitFor(async () => /list +typed .*\[2\]/.test((await run("entities list --state")).out));
    expect(await run("delete-entity list typed --force --yes")).toMatchObject({ code: 0 });
    expect(await run("entity list typed")).toMatchObject({
      code: 1,
      err: expect.stringContaining("does not exist"),
    });
  });
});

describe("rewind", () => {
  const codes = ({ warnings }) => warnings.map(({ code }) => code);

  test("rewind in a lock: the lock is taken again first, and the plan lists the calls that repeat", async () => {
    const inside = [add("again"), { activity: { label: "in a lock", fails: 1 } }, get("again")];
    const steps = [
      { lock: ["again"], inside: [add("again", 100)] },
      { lock: ["again"], inside },
    ];
    const { instanceId } = await rig.api.run("steps", steps);
    const { plan } = await rig.api.rewind(instanceId);
    expect(plan.instances[0].rerun).toMatchObject([
      { type: "entity", name: "lock", instanceId: "@counter@again" },
    ]);
    expect(codes(plan)).toEqual(["entity-calls-repeat", "lock-taken-again"]);
    expect(plan.instances[0].point.description).toMatch(/row \d+, lock of @counter@again$/);
    expect(plan.instances[0].inWords.drops).toContain("the result of add of @counter@again");
    expect(plan.warnings[0].message).toContain("entities: add of @counter@again.");
    expect((await rig.api.reaches(instanceId, "Completed")).output).toEqual([null, null, 102]);
  });

  test("a failed call runs again, and the calls before it do not", async () => {
    const { instanceId } = await rig.api.run("steps", [
      add("flaky", 10),
      { call: "flaky", key: "flaky", input: 1 },
    ]);
    const { plan } = await rig.api.rewind(instanceId);
    expect(plan.instances[0].rerun).toMatchObject([{ type: "entity", name: "flaky" }]);
    await rig.api.reaches(instanceId, "Completed");
    await becomes(rig, "counter/flaky", 12);
  });

  test("a lock that is held now is released, and an undo cannot go back into it", async () => {
    const id = await rig.api.start("steps", [
      { event: "go" },
      { lock: ["held"], inside: [{ event: "never" }] },
    ]);
    await rig.api.raise(id, "go");
    await rig.says(id, "never");
    const operation = await rig.api.rewind(id, { to: "start", force: true, keepEvents: false });
    expect(codes(operation.plan)).toContain("lock-released");
    expect((await rig.api.run("steps", [get("held")])).output).toEqual([0]);
    const undo = await rig.api.post(`operations/${operation.id}/undo`, { force: true });
    expect(undo).toMatchObject({ status: 409, body: { error: { code: "lock-is-gone" } } });
  });
});

test("stuck lock: a sweep finds the lock of an instance that is gone, and repair lets the waiting calls run", async () => {
  const holder = await rig.api.start("steps", [{ lock: ["stuck"], inside: [{ event: "never" }] }]);
  await rig.says(holder, "never");
  const waiter = await rig.api.start("steps", [add("stuck"), get("stuck")]);
  const sweep = async (fields = {}) =>
    rig.api.results((await rig.api.job("sweeps", { kinds: ["orphan-lock"], graceSeconds: 0, ...fields })).id);
  await waitFor(async () => (await counterState(rig, "stuck")).queue);
  expect(await sweep()).toEqual([]);

  // As someone would who deletes an instance's rows by hand.
  await rig.hub.histories.erase(holder, (await rig.hub.histories.sentinel(holder))!);
  await rig.hub.instances.remove((await rig.hub.instances.get(holder))!);
  const finding = { kind: "orphan-lock", instanceId: "@counter@stuck", certainty: "certain" };
  expect((await rig.api.diagnose(waiter)).findings).toMatchObject([finding]);
  expect(await sweep({ fix: ["orphan-lock"] })).toMatchObject([
    { ...finding, repair: { outcome: "repaired" } },
  ]);
  expect((await rig.api.ended(waiter)).output).toEqual([null, 1]);
});

test("a history that is back after its purge asks for no lock", async () => {
  await rig.says(
    await rig.api.start("steps", [{ lock: ["late"], inside: [{ event: "never" }] }], "late"),
    "never",
  );
  const { events } = (await rig.hub.histories.read("late"))!;
  const firstEpisode = Progress.of(events.slice(0, 4));
  expect(await unsentMessages(rig.hub, firstEpisode)).toMatchObject([{ instanceId: "@counter@late" }]);
  await ok(rig.api.delete(instance("late")));
  expect(await unsentMessages(rig.hub, firstEpisode)).toEqual([]);
});
