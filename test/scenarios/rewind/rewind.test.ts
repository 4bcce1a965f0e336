import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { instance } from "../../support/api.js";
import { waitFor } from "../../support/wait.js";
import { Rig } from "../rig.js";

const rig = new Rig({ app: "test/scenarios/rewind/app.js" });

const runs = (id: string, ...labels: string[]) => labels.map((label) => rig.runs(`${id} ${label}`));
const running = (id: string, ...labels: string[]) => waitFor(() => runs(id, ...labels).every((n) => n > 0));
const warning = (plan, code: string) => plan.warnings.find((each) => each.code === code)?.message;
const post = (id: string, fields = {}, headers?) =>
  rig.api.post(instance(id, "rewind"), { reason: "test", ...fields }, {}, headers);
const refusal = ({ status, body }) => [status, body.error?.code];
const operationsOf = async (id: string) =>
  (await rig.api.get("operations", { instanceId: id })).body.operations;

async function failed(name: string, id: string, input?: object) {
  expect((await rig.api.run(name, input, id)).runtimeStatus).toBe("Failed");
}

/** Rewinds, and expects the instance to complete. */
async function rewound(id: string, fields?: object) {
  const { plan, state } = await rig.api.rewind(id, fields);
  const status = await rig.api.ended(id);
  expect([state, status.runtimeStatus], JSON.stringify(status.output)).toEqual(["succeeded", "Completed"]);
  return { plan, output: status.output };
}

describe.concurrent("one instance", () => {
  test("retries start afresh, and what succeeded does not run again", async () => {
    await failed("retries", "retries");
    const { plan, output } = await rewound("retries");
    expect([output, runs("retries", "A", "B")]).toEqual([
      ["A", "B"],
      [1, 5],
    ]);
    expect(plan.instances).toMatchObject([{ replayed: true, rerun: [{ type: "activity", taskId: 1 }] }]);
  });

  test.for([false, true])("a catch block is discarded, with a warning (new error: %s)", async (wraps) => {
    const id = `catch-${wraps}`;
    await failed("catchBlock", id, { wraps });
    const { plan, output } = await rewound(id);
    expect([output, runs(id, "A", "Notify", "Ship")]).toEqual([
      ["A", "Ship"],
      [2, 1, 1],
    ]);
    expect(warning(plan, "side-effects")).toMatch(/Already ran: step\. The rewind does not undo that/);
    expect(warning(plan, "point-guessed") !== undefined).toBe(wraps);
  });

  test("a failure that was handled long ago is left alone", async () => {
    await failed("handled", "handled");
    expect((await rewound("handled")).output).toEqual(["Fallback", "B", "C"]);
    expect(runs("handled", "A", "Fallback", "B", "C")).toEqual([1, 1, 1, 2]);
  });

  test.for([true, false])("a fan-out redoes only what it must (keepResults: %s)", async (keepResults) => {
    const id = `items-${keepResults}`;
    const labels = Array.from({ length: 100 }, (_, n) => String(n));
    await rig.api.start("items", undefined, id);
    await waitFor(async () => (await rig.events(id, "TaskFailed")).length > 0, { intervalMs: 300 });
    rig.open(`${id} late`);
    expect((await rig.api.ended(id)).runtimeStatus).toBe("Failed");
    const { events } = await rig.api.history(id);
    const before = runs(id, ...labels);

    const { plan, output } = await rewound(id, { keepResults });
    const again = labels.filter((label, n) => rig.runs(`${id} ${label}`) > before[n]!);
    const early = events
      .slice(0, plan.instances[0].point.index)
      .filter(({ type }) => type === "TaskCompleted");
    const late = labels.filter((label) => !early.some(({ taskId }) => String(taskId) === label));
    expect([output, again]).toEqual([100, keepResults ? ["3", "57"] : late]);
    expect(plan.instances[0].rerun.map(({ taskId }) => String(taskId))).toEqual(again);
  });

  test("the late result of a discarded call is not taken for the call that has its task id", async () => {
    await rig.api.start("replaced", undefined, "late");
    await running("late", "B");
    rig.open("late deployed");
    expect(refusal(await post("late"))).toEqual([409, "still-running"]);
    await rig.api.rewind("late", { force: true });
    await running("late", "C");
    rig.open("late B");
    await sleep(500);
    rig.open("late C");
    expect((await rig.api.ended("late")).output).toBe("C");
  });

  test("a timer that won a race gets its full length again", async () => {
    await failed("timeout", "approval", { seconds: 3 });
    const began = Date.now();
    const { plan } = await rig.api.rewind("approval", { dryRun: true });
    expect(Date.parse(plan.instances[0].rerun[0].dueAt)).toBeGreaterThanOrEqual(began + 3000);
    const kept = await rig.api.rewind("approval", { timers: "keep" });
    expect(warning(kept.plan, "timer-fires-at-once")).toBeDefined();
    // On a slow machine the timer can win again, which only calls for another rewind.
    await waitFor(async () => {
      if ((await rig.api.ended("approval")).runtimeStatus === "Completed") return true;
      await rig.api.rewind("approval");
      await rig.api.post(instance("approval", "raiseEvent/Approved"), "yes");
      return false;
    });
    expect((await rig.api.status("approval")).output).toBe("yes");
  });

  test("the kept past keeps its clock and its GUIDs", async () => {
    const until = Date.now() + 3000;
    await failed("clock", "clock", { until });
    await sleep(until - Date.now());
    const [first, second] = (await rewound("clock")).output;
    expect(second).toBe(first);
  });

  test("an instance terminated by mistake carries on", async () => {
    await rig.api.start("growing", { gate: "mistake" }, "mistake");
    await running("mistake", "B");
    await rig.api.terminate("mistake");
    await rig.api.reaches("mistake", "Terminated");
    rig.open("mistake");
    const { plan, output } = await rewound("mistake");
    expect([output, runs("mistake", "A", "B")]).toEqual([
      ["A", "B"],
      [1, 2],
    ]);
    expect(warning(plan, "work-in-flight")).toBeDefined();
  });

  test("a completed instance takes the step that its code has gained", async () => {
    await rig.api.run("growing", undefined, "grown");
    expect(warning((await rig.api.rewind("grown", { dryRun: true })).plan, "ends-again")).toBeDefined();
    rig.open("grown deployed");
    expect([(await rewound("grown")).output, runs("grown", "A", "B")]).toEqual([
      ["A", "B", "Last"],
      [1, 1],
    ]);
  });

  test("an old approval does not pay a new quote, unless events are kept", async () => {
    const quote = async (old?: number) =>
      waitFor(async () => {
        const { customStatus } = await rig.api.status("quoted");
        return customStatus?.quote !== old && customStatus?.quote;
      });
    await rig.api.start("quoted", undefined, "quoted");
    const bad = await quote();
    await rig.api.raise("quoted", "Approved", "first");
    await rig.api.ended("quoted");

    const { plan } = await rig.api.rewind("quoted", { to: { activity: "QUOTE" } });
    expect(warning(plan, "events-dropped")).toMatch(/Approved/);
    const good = await quote(bad);
    await rig.api.raise("quoted", "Approved", "second");
    expect((await rig.api.ended("quoted")).output).toEqual({ quote: good, approval: "second" });

    const { output } = await rewound("quoted", { to: { activity: "quote" }, keepEvents: true });
    expect([output, runs("quoted", "A")]).toEqual([{ quote: good + 1, approval: "second" }, [1]]);
  });

  test("a history that the code would not replay is refused, and an earlier point is not", async () => {
    await failed("renamed", "renamed");
    rig.open("renamed deployed");
    const reply = await post("renamed");
    expect([...refusal(reply), reply.body.error.message]).toEqual([
      409,
      "replay-mismatch",
      expect.stringMatching(/Row 2 .*echo/),
    ]);
    expect((await rewound("renamed", { to: "start" })).output[1]).toBe("B");
  });
});

describe.concurrent("families", () => {
  test("results that a terminated child never heard are asked for again", async () => {
    await rig.api.start("overThree", undefined, "unheard");
    await running("unheard", "X", "Y", "Z");
    await rig.api.terminate("unheard-child");
    await rig.api.reaches("unheard", "Failed");
    rig.open("unheard");
    const { plan, output } = await rewound("unheard");
    expect([output, runs("unheard", "X", "Y", "Z")]).toEqual([
      ["X", "Y", "Z"],
      [2, 2, 2],
    ]);
    expect(plan.instances.map(({ instanceId, rerun }) => [instanceId, rerun.length])).toEqual([
      ["unheard", 1],
      ["unheard-child", 3],
    ]);
  });

  test.for([undefined, "clash-child"])(
    "a discarded child's result is not taken for a new one (id: %s)",
    async (childId) => {
      const id = `clash-${childId}-parent`;
      await failed("clash", id, { childId });
      expect([(await rewound(id)).output, runs(id, "Cleanup", "Ship")]).toEqual(["Ship", [1, 1]]);
    },
  );

  test("rewinding a leaf takes its ancestors along, and no sibling", async () => {
    await failed("level", "tree", { depth: 2 });
    const { plan } = await rewound("tree-0");
    expect(plan.instances.map(({ instanceId }) => instanceId)).toEqual(["tree-0", "tree", "tree-1"]);
    expect((await rig.api.ended("tree")).output).toEqual(["sibling 2", ["sibling 1", ["before", "leaf"]]]);
    expect(runs("tree", "sibling 2", "sibling 1", "before", "leaf")).toEqual([1, 1, 1, 2]);
  });

  test("children can be made to run from their start", async () => {
    await failed("level", "anew", { depth: 1 });
    await rewound("anew", { children: "restart" });
    expect(runs("anew", "before", "leaf")).toEqual([2, 2]);
  });

  test("a child whose parent has settled is refused without force, and nothing ships", async () => {
    expect((await rig.api.run("settled", undefined, "settled")).output).toBe("Refund");
    const reply = await post("settled-child");
    expect([...refusal(reply), reply.body.error.message]).toEqual([
      409,
      "ancestor-settled",
      expect.stringContaining('"settled"'),
    ]);
    expect([await operationsOf("settled-child"), runs("settled", "Pay", "Ship")]).toEqual([[], [1, 0]]);
    await rewound("settled-child", { force: true });
    expect((await rig.api.ended("settled")).output).toBe("Ship");
  });

  test("a purged child starts afresh, and a purged parent is named", async () => {
    await Promise.all([failed("level", "bereft", { depth: 1 }), failed("level", "orphan", { depth: 1 })]);
    await Promise.all([rig.api.delete(instance("bereft-0")), rig.api.delete(instance("orphan"))]);
    expect(warning((await rewound("bereft")).plan, "child-missing")).toContain("bereft-0");
    expect(warning((await rewound("orphan-0")).plan, "parent-missing")).toContain('"orphan"');
  });
});

describe.concurrent("operations", () => {
  test.for([{}, { "Idempotency-Key": "incident-1" }])(
    "a request sent twice is one rewind (%o)",
    async (headers) => {
      const id = `twice-${Object.keys(headers).length}`;
      await rig.api.run("growing", undefined, id);
      const send = () => post(id, { to: { activity: "step" } }, headers);
      const replies = await Promise.all([send(), send()]);
      await waitFor(async () => rig.runs(`${id} B`) > 1 && (await rig.api.ended(id)));
      replies.push(await send());
      const operations = await operationsOf(id);
      expect(replies.map(({ body }) => body.id)).toEqual(Array(3).fill(operations[0].id));
      expect([operations.length, runs(id, "A", "B")]).toEqual([1, [1, 2]]);
    },
  );

  test("of two different rewinds at once, one gets a conflict", async () => {
    await rig.api.start("growing", { gate: "race" }, "race");
    await running("race", "B");
    await rig.api.terminate("race");
    await rig.api.reaches("race", "Terminated");
    const replies = await Promise.all([post("race"), post("race", { to: "start" })]);
    rig.open("race");
    expect(replies.map(({ status }) => status).sort()).toEqual([202, 409]);
    expect(await operationsOf("race")).toMatchObject([{ state: "succeeded", reason: "test" }]);
  });

  test("an undo with force brings back history and status, large values too", async () => {
    await failed("long", "undone", { steps: 2, padding: 40_000 });
    const look = async () => [
      await rig.api.status("undone", { showHistory: true, showHistoryOutput: true }),
      (await rig.api.history("undone")).events.map(({ type, timestamp, taskId }) => [
        type,
        timestamp,
        taskId,
      ]),
    ];
    const before = await look();
    const { id } = await rig.api.rewind("undone", { to: "start" });
    await rig.api.reaches("undone", "Completed");
    const { blobs } = await rig.hub.payloads.container.list("undone/");
    await rig.hub.payloads.remove(blobs.map(({ name }) => name));

    expect(refusal(await rig.api.post(`operations/${id}/undo`, {}))).toEqual([409, "new-results"]);
    const { plan } = await rig.api.job(`operations/${id}/undo`, { dryRun: true });
    expect(plan.instances[0].discarded.map(({ name }) => name)).toEqual(["echo", "echo", "step"]);
    await rig.api.job(`operations/${id}/undo`, { force: true });
    expect(await look()).toEqual(before);
    expect((await operationsOf("undone")).map(({ kind }) => kind)).toEqual(["undo", "rewind"]);
  });

  test("a purge removes the journal, and rules out an undo", async () => {
    await failed("handled", "purged");
    const { id } = await rig.api.rewind("purged");
    await rig.api.ended("purged");
    await rig.api.delete(instance("purged"));
    expect([await operationsOf("purged"), (await rig.api.get(`operations/${id}`)).status]).toEqual([[], 404]);
    expect(refusal(await rig.api.post(`operations/${id}/undo`, { force: true }))).toEqual([
      409,
      "instance-replaced",
    ]);
  });

  test("a bad request changes nothing, and the official form works", async () => {
    await failed("handled", "checked");
    const history = await rig.api.history("checked");
    const replies = await Promise.all([
      post("nobody"),
      post("checked", { to: { index: history.events.length } }),
      post("checked", { to: { activity: "charge" } }),
      post("checked", { to: { activity: "step", occurrence: 5 } }),
      post("checked", { to: { time: "2999-01-01T00:00:00Z" } }),
      post("checked", { expectedVersion: "0123456789abcdef" }),
      post("checked", { dryRun: true, expectedVersion: history.version }),
    ]);
    expect(replies.map(({ status }) => status)).toEqual([404, 400, 400, 400, 400, 412, 200]);
    expect([await rig.api.history("checked"), await operationsOf("checked")]).toEqual([history, []]);
    await rig.api.post(instance("checked", "rewind"), undefined, { reason: "fixed" });
    expect((await rig.api.ended("checked")).runtimeStatus).toBe("Completed");
  });
});
