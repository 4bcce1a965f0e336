import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { instance } from "../../support/api.js";
import { waitFor } from "../../support/wait.js";
import type { Scene } from "../scene.js";
import { helpersOf, refusal, warning } from "./helpers.js";

export function instanceTests(scene: Scene) {
  const { own } = scene;
  const { runs, running, failed, rewound } = helpersOf(scene);

  test("retries start afresh, and what succeeded does not run again", async () => {
    const id = own("retries");
    await failed("retries", id);
    const { plan, output } = await rewound(id);
    expect([output, await runs(id, "A", "B")]).toEqual([
      ["A", "B"],
      [1, 5],
    ]);
    expect(plan.instances).toMatchObject([{ replayed: true, rerun: [{ type: "activity", taskId: 1 }] }]);
  });

  test.for([false, true])("a catch block is discarded, with a warning (new error: %s)", async (wraps) => {
    const id = own(`catch-${wraps}`);
    await failed("catchBlock", id, { wraps });
    const { plan, output } = await rewound(id);
    expect([output, await runs(id, "A", "Notify", "Ship")]).toEqual([
      ["A", "Ship"],
      [2, 1, 1],
    ]);
    expect(warning(plan, "side-effects")).toMatch(/Already ran: step\. The rewind does not undo that/);
    expect(warning(plan, "point-guessed") !== undefined).toBe(wraps);
  });

  test("a failure that was handled long ago is left alone", async () => {
    const id = own("handled");
    await failed("handled", id);
    expect((await rewound(id)).output).toEqual(["Fallback", "B", "C"]);
    expect(await runs(id, "A", "Fallback", "B", "C")).toEqual([1, 1, 1, 2]);
  });

  test("a timer that won a race gets its full length again", async () => {
    const id = own("approval");
    await failed("timeout", id, { seconds: 3 });
    const endedAt = Date.parse((await scene.api.history(id)).events.at(-1).timestamp);
    const { plan } = await scene.api.rewind(id, { dryRun: true });
    expect(Date.parse(plan.instances[0].rerun[0].dueAt)).toBeGreaterThanOrEqual(endedAt + 3000);
    const kept = await scene.api.rewind(id, { timers: "keep" });
    expect(warning(kept.plan, "timer-fires-at-once")).toBeDefined();
    // On a slow machine the timer can win again, which only calls for another rewind.
    await waitFor(async () => {
      if ((await scene.api.ended(id)).runtimeStatus === "Completed") return true;
      await scene.api.rewind(id);
      await scene.api.post(instance(id, "raiseEvent/Approved"), "yes");
      return false;
    });
    expect((await scene.api.status(id)).output).toBe("yes");
  });

  test("the kept past keeps its clock and its GUIDs", async () => {
    const id = own("clock");
    const until = Date.now() + 3000;
    await failed("clock", id, { until });
    const first = (await scene.api.status(id)).output;
    await sleep(until - Date.now());
    const [passed, computed] = (await rewound(id)).output;
    expect([first, passed]).toEqual([expect.stringContaining(computed), computed]);
  });

  test("an instance terminated by mistake carries on", async () => {
    const id = own("mistake");
    await scene.api.start("growing", { gate: id }, id);
    await running(id, "B");
    await scene.api.terminate(id);
    await scene.api.reaches(id, "Terminated");
    await scene.open(id);
    const { plan, output } = await rewound(id);
    expect([output, await runs(id, "A", "B")]).toEqual([
      ["A", "B"],
      [1, 2],
    ]);
    expect(warning(plan, "work-in-flight")).toBeDefined();
  });

  test("an old approval does not pay a new quote, unless events are kept", async () => {
    const id = own("quoted");
    const quote = async (old?: number) =>
      waitFor(async () => {
        const { customStatus } = await scene.api.status(id);
        return customStatus?.quote !== old && customStatus?.quote;
      });
    await scene.api.start("quoted", undefined, id);
    const bad = await quote();
    await scene.api.raise(id, "Approved", "first");
    await scene.api.ended(id);

    const { plan } = await scene.api.rewind(id, { to: { activity: "QUOTE" } });
    expect(warning(plan, "events-dropped")).toMatch(/Approved/);
    const good = await quote(bad);
    await scene.api.raise(id, "Approved", "second");
    expect((await scene.api.ended(id)).output).toEqual({ quote: good, approval: "second" });

    const { output } = await rewound(id, { to: { activity: "quote" }, keepEvents: true });
    expect([output, await runs(id, "A")]).toEqual([{ quote: good + 1, approval: "second" }, [1]]);
  });

  test("a discarded call's late result is not taken for the call that a new result leads to", async () => {
    const id = await scene.api.start("requoted");
    await running(id, "B");
    await scene.api.rewind(id, { to: { activity: "quote" }, force: true });
    await running(id, "C");
    await scene.open(`${id} B`);
    // Nothing shows that a result was dropped, so B's only gets a head start.
    await sleep(1000);
    await scene.open(`${id} C`);
    expect((await scene.api.ended(id)).output).toBe("C");
  });
}

export function familyTests(scene: Scene) {
  const { own } = scene;
  const { runs, running, post, operationsOf, failed, rewound } = helpersOf(scene);

  test("results that a terminated child never heard are asked for again", async () => {
    const id = own("unheard");
    await scene.api.start("overThree", undefined, id);
    await running(id, "X", "Y", "Z");
    await scene.api.terminate(`${id}-child`);
    await scene.api.reaches(id, "Failed");
    await scene.open(id);
    const { plan, output } = await rewound(id);
    expect([output, await runs(id, "X", "Y", "Z")]).toEqual([
      ["X", "Y", "Z"],
      [2, 2, 2],
    ]);
    expect(plan.instances.map(({ instanceId, rerun }) => [instanceId, rerun.length])).toEqual([
      [id, 1],
      [`${id}-child`, 3],
    ]);
  });

  test.for([undefined, "clash-child"])(
    "a discarded child's result is not taken for a new one (id: %s)",
    async (childId) => {
      const id = own(`clash-${childId}-parent`);
      await failed("clash", id, { childId: childId && own(childId) });
      expect([(await rewound(id)).output, await runs(id, "Cleanup", "Ship")]).toEqual(["Ship", [1, 1]]);
    },
  );

  test("rewinding a leaf takes its ancestors along, and no sibling", async () => {
    const id = own("tree");
    await failed("level", id, { depth: 2 });
    const { plan } = await rewound(`${id}-0`);
    expect(plan.instances.map(({ instanceId }) => instanceId)).toEqual([`${id}-0`, id, `${id}-1`]);
    expect((await scene.api.ended(id)).output).toEqual(["sibling 2", ["sibling 1", ["before", "leaf"]]]);
    expect(await runs(id, "sibling 2", "sibling 1", "before", "leaf")).toEqual([1, 1, 1, 2]);
  });

  test("children can be made to run from their start", async () => {
    const id = own("anew");
    await failed("level", id, { depth: 1 });
    await rewound(id, { children: "restart" });
    expect(await runs(id, "before", "leaf")).toEqual([2, 2]);
  });

  test("a child whose parent has settled is refused without force, and nothing ships", async () => {
    const id = own("settled");
    expect((await scene.api.run("settled", undefined, id)).output).toBe("Refund");
    const reply = await post(`${id}-child`);
    expect([...refusal(reply), reply.body.error.message]).toEqual([
      409,
      "ancestor-settled",
      expect.stringContaining(`"${id}"`),
    ]);
    expect([await operationsOf(`${id}-child`), await runs(id, "Pay", "Ship")]).toEqual([[], [1, 0]]);
    await rewound(`${id}-child`, { force: true });
    expect((await scene.api.ended(id)).output).toBe("Ship");
  });

  test("a purged child starts afresh, and a purged parent is named", async () => {
    const [bereft, orphan] = [own("bereft"), own("orphan")];
    // Once its parent is gone, only an id of our own leads to the sibling.
    const siblingId = own("orphan-sibling");
    await Promise.all([
      failed("level", bereft, { depth: 1 }),
      failed("level", orphan, { depth: 1, siblingId }),
    ]);
    await Promise.all([scene.api.delete(instance(`${bereft}-0`)), scene.api.delete(instance(orphan))]);
    expect(warning((await rewound(bereft)).plan, "child-missing")).toContain(`${bereft}-0`);
    expect(warning((await rewound(`${orphan}-0`)).plan, "parent-missing")).toContain(`"${orphan}"`);
  });
}

/** `loseBlobs` deletes an instance's large values, where the test can reach storage. */
export function operationTests(scene: Scene, loseBlobs?: (id: string) => Promise<unknown>) {
  const { own } = scene;
  const { runs, running, post, operationsOf, failed } = helpersOf(scene);

  test.for([undefined, "incident-1"])(
    "a request sent twice is one rewind (idempotency key: %s)",
    async (key) => {
      const id = own(`twice-${key}`);
      const headers = key && { "Idempotency-Key": own(key) };
      await scene.api.run("growing", undefined, id);
      const send = () => post(id, { to: { activity: "step" } }, headers);
      const replies = await Promise.all([send(), send()]);
      await waitFor(async () => (await runs(id, "B"))[0] > 1 && (await scene.api.ended(id)));
      replies.push(await send());
      const operations = await operationsOf(id);
      expect(replies.map(({ body }) => body.id)).toEqual(Array(3).fill(operations[0].id));
      expect([operations.length, await runs(id, "A", "B")]).toEqual([1, [1, 2]]);
    },
  );

  test("of two different rewinds at once, one gets a conflict", async () => {
    const id = own("race");
    await scene.api.start("growing", { gate: id }, id);
    await running(id, "B");
    await scene.api.terminate(id);
    await scene.api.reaches(id, "Terminated");
    const replies = await Promise.all([post(id), post(id, { to: "start" })]);
    await scene.open(id);
    expect(replies.map(({ status }) => status).sort()).toEqual([202, 409]);
    expect(await operationsOf(id)).toMatchObject([{ state: "succeeded", reason: "test" }]);
  });

  test("an undo with force brings back history and status, large values too", async () => {
    const id = own("undone");
    await failed("long", id, { steps: 2, padding: 40_000 });
    const look = async () => [
      await scene.api.status(id, { showHistory: true, showHistoryOutput: true }),
      (await scene.api.history(id)).events.map(({ type, timestamp, taskId }) => [type, timestamp, taskId]),
    ];
    const before = await look();
    const rewind = await scene.api.rewind(id, { to: "start" });
    await scene.api.reaches(id, "Completed");
    await loseBlobs?.(id);

    expect(refusal(await scene.api.post(`operations/${rewind.id}/undo`, {}))).toEqual([409, "new-results"]);
    const { plan } = await scene.api.job(`operations/${rewind.id}/undo`, { dryRun: true });
    expect(plan.instances[0].discarded.map(({ name, type }) => name ?? type)).toEqual([
      "echo",
      "echo",
      "step",
      "ExecutionCompleted",
    ]);
    await scene.api.job(`operations/${rewind.id}/undo`, { force: true });
    expect(await look()).toEqual(before);
    expect((await operationsOf(id)).map(({ kind }) => kind)).toEqual(["undo", "rewind"]);
  });

  test("a purge removes the journal, and rules out an undo", async () => {
    const id = own("purged");
    await failed("handled", id);
    const rewind = await scene.api.rewind(id);
    await scene.api.ended(id);
    await scene.api.delete(instance(id));
    expect([await operationsOf(id), (await scene.api.get(`operations/${rewind.id}`)).status]).toEqual([
      [],
      404,
    ]);
    expect(refusal(await scene.api.post(`operations/${rewind.id}/undo`, { force: true }))).toEqual([
      409,
      "instance-replaced",
    ]);
  });

  test("a bad request changes nothing, and the official form works", async () => {
    const id = own("checked");
    await failed("handled", id);
    const history = await scene.api.history(id);
    const replies = await Promise.all([
      post(own("nobody")),
      post(id, { to: { index: history.events.length } }),
      post(id, { to: { activity: "charge" } }),
      post(id, { to: { activity: "step", occurrence: 5 } }),
      post(id, { to: { time: "2999-01-01T00:00:00Z" } }),
      post(id, { expectedVersion: "0123456789abcdef" }),
      post(id, { dryRun: true, expectedVersion: history.version }),
    ]);
    expect(replies.map(({ status }) => status)).toEqual([404, 400, 400, 400, 400, 412, 200]);
    expect([await scene.api.history(id), await operationsOf(id)]).toEqual([history, []]);
    await scene.api.post(instance(id, "rewind"), undefined, { reason: "fixed" });
    expect((await scene.api.ended(id)).runtimeStatus).toBe("Completed");
  });
}
