import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { waitFor } from "../../support/wait.js";
import type { Rig } from "../rig.js";
import type { Scene } from "../scene.js";

const large = randomBytes(60_000).toString("hex");

export function modelTests(scene: Scene) {
  const { own } = scene;

  test("a chain runs each activity once, in order", async () => {
    const labels = ["chain a", "chain b", "chain c"].map(own);
    const status = await scene.api.run(
      "CHAIN",
      labels.map((label) => ({ label })),
    );
    expect(status).toMatchObject({
      name: "chain",
      runtimeStatus: "Completed",
      output: labels,
      customStatus: { done: 3 },
    });
    expect(await scene.runsOf(...labels)).toEqual([1, 1, 1]);
  });

  test("values come back as they went in, even text that looks like JSON", async () => {
    const values = [0, false, "", "12", '{"a":1}', "null", [[1]], [], { é: "😀\u0000" }, null];
    const statuses = await Promise.all(values.map((value) => scene.api.run("echoes", value)));
    expect(statuses.map(({ input, output }) => [input, output])).toEqual(
      values.map((value) => [value, value]),
    );
  });

  test("a fan-out over both hosts records each result once", async () => {
    const values = Array.from({ length: 40 }, (_, n) => n);
    const { output } = await scene.api.run(
      "fanOut",
      values.map((value) => ({ label: own("wide"), value })),
      own("wide"),
    );
    expect(output).toEqual(values);
    expect(await scene.events(own("wide"), "TaskCompleted")).toHaveLength(40);
    expect(await scene.runsOf(own("wide"))).toEqual([40]);
  });

  test("a failed fan-out ends only once its other activities have", async () => {
    await scene.api.start(
      "fanOut",
      [
        { label: own("bad"), fails: 1 },
        { label: own("slow"), gate: own("siblings") },
      ],
      own("siblings"),
    );
    await waitFor(async () => (await scene.events(own("siblings"), "TaskFailed")).length === 1);
    expect((await scene.api.status(own("siblings"))).runtimeStatus).not.toBe("Failed");
    await scene.open(own("siblings"));
    expect(await scene.api.ended(own("siblings"))).toMatchObject({
      runtimeStatus: "Failed",
      output: expect.stringContaining("bad failed"),
    });
    expect(await scene.events(own("siblings"), "TaskCompleted")).toHaveLength(1);
  });

  test("retries stop at the first success, or at the last attempt", async () => {
    const [lucky, unlucky] = await Promise.all([
      scene.api.run("retried", { label: own("lucky"), fails: 2, attempts: 4 }),
      scene.api.run("retried", { label: own("unlucky"), fails: 9, attempts: 2 }),
    ]);
    expect([lucky.output, ...(await scene.runsOf(own("lucky")))]).toEqual([own("lucky"), 3]);
    expect([unlucky.runtimeStatus, ...(await scene.runsOf(own("unlucky")))]).toEqual(["Failed", 2]);
  });

  test("a failure is caught as a TaskFailedError, with its type and properties", async () => {
    expect((await scene.api.run("catches", { label: own("caught"), fails: 1 })).output).toEqual({
      isTaskFailed: true,
      errorType: "OutOfStock",
      errorMessage: own("caught failed"),
      properties: { sku: "B-7" },
    });
  });

  test("an unknown activity or child fails in a way that can be caught", async () => {
    expect((await scene.api.run("catches", { activity: "nowhere" })).output.errorMessage).toContain(
      "nowhere",
    );
    expect((await scene.api.run("parent", { name: "nobody" })).output).toMatch(/^caught: .*nobody/s);
  });

  test("a timer wins a race, and not before its time", async () => {
    expect((await scene.api.run("approval", 1500, own("late"))).output).toBe("timed out");
    const [[created], [ending]] = [
      await scene.events(own("late"), "TimerCreated"),
      await scene.events(own("late"), "ExecutionCompleted"),
    ];
    expect(Date.parse(ending.timestamp)).toBeGreaterThanOrEqual(Date.parse(created.fireAt));
  });

  test("an event beats a timer of a year, which is cancelled", async () => {
    const id = await scene.api.start("approval", 365 * 86_400_000);
    await scene.says(id, "waiting");
    await scene.api.raise(id, "answer", { by: "finance" });
    expect((await scene.api.ended(id)).output).toEqual({ by: "finance" });
  });

  test("events raised at once through both hosts, right after the start, each arrive once", async () => {
    const id = await scene.api.start("collects", 12);
    const items = Array.from({ length: 12 }, (_, n) => n);
    await Promise.all(items.map((n) => scene.via(n).raise(id, "item", n)));
    expect((await scene.api.ended(id)).output.sort((a, b) => a - b)).toEqual(items);
  });

  test("continue-as-new loses no event", async () => {
    const id = await scene.api.start("counter");
    await Promise.all(["a", "b", "c", "d", "e", "f"].map((item) => scene.api.raise(id, "item", item)));
    await waitFor(async () => (await scene.api.status(id)).input?.length === 6);
    await scene.api.raise(id, "item", "stop");
    expect((await scene.api.ended(id)).output.sort().join("")).toBe("abcdef");
  });

  test("a child gets its id, version and parent", async () => {
    const { output } = await scene.api.run(
      "parent",
      { name: "knowsItself", id: own("named child"), version: "2.1" },
      own("elder"),
    );
    expect(output).toMatchObject({ version: "2.1", parentInstanceId: own("elder") });
    expect(await scene.api.ended(own("named child"))).toMatchObject({ output, version: "2.1" });
  });

  test("a failed child is caught, or retried under the same explicit id", async () => {
    const failing = (label) => ({ name: "chain", id: label, input: [{ label, fails: 1 }] });
    expect((await scene.api.run("parent", failing(own("once")))).output).toMatch(/^caught: .*once failed/s);
    expect((await scene.api.run("parent", { ...failing(own("twice")), attempts: 2 })).output).toEqual([
      own("twice"),
    ]);
  });

  test("what registration returns can be called, with and without retry", async () => {
    expect((await scene.api.run("callables")).output).toEqual([1, [2], [3]]);
  });

  test("the clock and newGuid are the same on replay", async () => {
    const id = await scene.api.start("knowsItself", "wait", undefined, { version: "7" });
    await waitFor(async () => (await scene.events(id, "TaskCompleted")).length === 1);
    await scene.api.raise(id, "go");
    const { output } = await scene.api.ended(id);
    expect(output).toMatchObject({ recorded: output.first, version: "7", isReplaying: false });
    expect(output.second).not.toBe(output.first.guid);
    expect(await scene.api.replay(id)).toMatchObject({ replayed: true, changed: false });
  });

  test("a large value goes through input, activity, child and output", async () => {
    const status = await scene.api.run("parent", { name: "echoes", input: large });
    expect([status.input.input === large, status.output === large]).toEqual([true, true]);
  });

  test("a large event and custom status arrive whole", async () => {
    const id = await scene.api.start("collects", 2);
    await scene.api.raise(id, "item", large);
    await scene.says(id, large);
    await scene.api.raise(id, "item", 1);
    expect((await scene.api.ended(id)).output[0] === large).toBe(true);
  });

  test("a large failure arrives whole, and a filter finds its last words", async () => {
    const input = { fails: 1, message: `${large} The Very End` };
    const caught = await scene.api.run("catches", { ...input, label: own("large caught") });
    expect(caught.output.errorMessage === input.message).toBe(true);
    const failed = await scene.api.run("chain", [{ ...input, label: own("large uncaught") }], own("large"));
    const found = await scene.api.list({ instanceIdPrefix: own("large"), errorContains: "the very end" });
    expect(found.map(({ instanceId }) => instanceId)).toEqual([failed.instanceId]);
  });
}

/** These need a server beside the hosts, or send too much for a real network. */
export function localModelTests(rig: Rig) {
  test("a call of an entity that the app lacks fails, and says why", async () => {
    expect(await rig.api.run("usesEntity")).toMatchObject({
      runtimeStatus: "Failed",
      output: expect.stringContaining("EntityNotFoundError"),
    });
  });

  test("callHttp follows a 202 to its end", async ({ onTestFinished }) => {
    const seen: string[] = [];
    const server = createServer(async (request, response) => {
      seen.push(`${request.method} ${request.url} ${await text(request)}`);
      if (seen.length < 3) response.writeHead(202, { location: `${origin}/poll`, "retry-after": "1" }).end();
      else response.end("done");
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void server.close());
    const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    const { output } = await rig.api.run("calls", { method: "POST", url: `${origin}/job`, body: { n: 1 } });
    expect(output).toEqual({ statusCode: 200, content: "done" });
    expect(seen).toEqual(['POST /job {"n":1}', "GET /poll ", "GET /poll "]);
  });

  test("an input past the limit is refused, and nothing starts", async () => {
    const reply = await rig.api.post("orchestrators/echoes/huge", "x".repeat(16 * 1024 * 1024));
    expect([reply.status, (await rig.api.get("instances/huge")).status]).toEqual([413, 404]);
  });
}
