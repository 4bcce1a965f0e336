import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { Api } from "../../support/api.js";
import { waitFor } from "../../support/wait.js";
import type { Rig } from "../rig.js";

const large = randomBytes(60_000).toString("hex");

export function modelTests(rig: Rig) {
  test("a chain runs each activity once, in order", async () => {
    const labels = ["chain a", "chain b", "chain c"];
    const status = await rig.api.run(
      "CHAIN",
      labels.map((label) => ({ label })),
    );
    expect(status).toMatchObject({
      name: "chain",
      runtimeStatus: "Completed",
      output: labels,
      customStatus: { done: 3 },
    });
    expect(labels.map((label) => rig.runs(label))).toEqual([1, 1, 1]);
  });

  test("values come back as they went in, even text that looks like JSON", async () => {
    const values = [0, false, "", "12", '{"a":1}', "null", [[1]], [], { é: "😀\u0000" }, null];
    const statuses = await Promise.all(values.map((value) => rig.api.run("echoes", value)));
    expect(statuses.map(({ input, output }) => [input, output])).toEqual(
      values.map((value) => [value, value]),
    );
  });

  test("a fan-out over both hosts records each result once", async () => {
    const values = Array.from({ length: 40 }, (_, n) => n);
    const { output } = await rig.api.run(
      "fanOut",
      values.map((value) => ({ label: "wide", value })),
      "wide",
    );
    expect(output).toEqual(values);
    expect(await rig.events("wide", "TaskCompleted")).toHaveLength(40);
    expect(rig.runs("wide")).toBe(40);
  });

  test("a failed fan-out ends only once its other activities have", async () => {
    await rig.api.start(
      "fanOut",
      [
        { label: "bad", fails: 1 },
        { label: "slow", gate: "siblings" },
      ],
      "siblings",
    );
    await waitFor(async () => (await rig.events("siblings", "TaskFailed")).length === 1);
    expect((await rig.api.status("siblings")).runtimeStatus).not.toBe("Failed");
    rig.open("siblings");
    expect(await rig.api.ended("siblings")).toMatchObject({
      runtimeStatus: "Failed",
      output: expect.stringContaining("bad failed"),
    });
    expect(await rig.events("siblings", "TaskCompleted")).toHaveLength(1);
  });

  test("retries stop at the first success, or at the last attempt", async () => {
    const [lucky, unlucky] = await Promise.all([
      rig.api.run("retried", { label: "lucky", fails: 2, attempts: 4 }),
      rig.api.run("retried", { label: "unlucky", fails: 9, attempts: 2 }),
    ]);
    expect([lucky.output, rig.runs("lucky")]).toEqual(["lucky", 3]);
    expect([unlucky.runtimeStatus, rig.runs("unlucky")]).toEqual(["Failed", 2]);
  });

  test("a failure is caught as a TaskFailedError, with its type and properties", async () => {
    expect((await rig.api.run("catches", { label: "caught", fails: 1 })).output).toEqual({
      isTaskFailed: true,
      errorType: "OutOfStock",
      errorMessage: "caught failed",
      properties: { sku: "B-7" },
    });
  });

  test("an unknown activity or child fails in a way that can be caught", async () => {
    expect((await rig.api.run("catches", { activity: "nowhere" })).output.errorMessage).toContain("nowhere");
    expect((await rig.api.run("parent", { name: "nobody" })).output).toMatch(/^caught: .*nobody/s);
  });

  test("a timer wins a race, and not before its time", async () => {
    expect((await rig.api.run("approval", 1500, "late")).output).toBe("timed out");
    const [[created], [ending]] = [
      await rig.events("late", "TimerCreated"),
      await rig.events("late", "ExecutionCompleted"),
    ];
    expect(Date.parse(ending.timestamp)).toBeGreaterThanOrEqual(Date.parse(created.fireAt));
  });

  test("an event beats a timer of a year, which is cancelled", async () => {
    const id = await rig.api.start("approval", 365 * 86_400_000);
    await rig.says(id, "waiting");
    await rig.api.raise(id, "answer", { by: "finance" });
    expect((await rig.api.ended(id)).output).toEqual({ by: "finance" });
  });

  test("events raised at once through both hosts, right after the start, each arrive once", async () => {
    const id = await rig.api.start("collects", 12);
    const items = Array.from({ length: 12 }, (_, n) => n);
    await Promise.all(items.map((n) => new Api(rig.hosts[n % 2]!).raise(id, "item", n)));
    expect((await rig.api.ended(id)).output.sort((a, b) => a - b)).toEqual(items);
  });

  test("continue-as-new loses no event", async () => {
    const id = await rig.api.start("counter");
    await Promise.all(["a", "b", "c", "d", "e", "f"].map((item) => rig.api.raise(id, "item", item)));
    await waitFor(async () => (await rig.api.status(id)).input?.length === 6);
    await rig.api.raise(id, "item", "stop");
    expect((await rig.api.ended(id)).output.sort().join("")).toBe("abcdef");
  });

  test("a child gets its id, version and parent", async () => {
    const { output } = await rig.api.run(
      "parent",
      { name: "knowsItself", id: "named child", version: "2.1" },
      "elder",
    );
    expect(output).toMatchObject({ version: "2.1", parentInstanceId: "elder" });
    expect(await rig.api.ended("named child")).toMatchObject({ output, version: "2.1" });
  });

  test("a failed child is caught, or retried under the same explicit id", async () => {
    const failing = (label) => ({ name: "chain", id: label, input: [{ label, fails: 1 }] });
    expect((await rig.api.run("parent", failing("once"))).output).toMatch(/^caught: .*once failed/s);
    expect((await rig.api.run("parent", { ...failing("twice"), attempts: 2 })).output).toEqual(["twice"]);
  });

  test("what registration returns can be called, with and without retry", async () => {
    expect((await rig.api.run("callables")).output).toEqual([1, [2], [3]]);
  });

  test("the clock and newGuid are the same on replay", async () => {
    const id = await rig.api.start("knowsItself", "wait", undefined, { version: "7" });
    await waitFor(async () => (await rig.events(id, "TaskCompleted")).length === 1);
    await rig.api.raise(id, "go");
    const { output } = await rig.api.ended(id);
    expect(output).toMatchObject({ recorded: output.first, version: "7", isReplaying: false });
    expect(output.second).not.toBe(output.first.guid);
    expect(await rig.api.replay(id)).toMatchObject({ replayed: true, changed: false });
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

  test("an entity call fails the instance, and says why", async () => {
    expect(await rig.api.run("usesEntity")).toMatchObject({
      runtimeStatus: "Failed",
      output: expect.stringContaining("entities"),
    });
  });

  test("a large value goes through input, activity, child and output", async () => {
    const status = await rig.api.run("parent", { name: "echoes", input: large });
    expect([status.input.input === large, status.output === large]).toEqual([true, true]);
  });

  test("a large event and custom status arrive whole", async () => {
    const id = await rig.api.start("collects", 2);
    await rig.api.raise(id, "item", large);
    await rig.says(id, large);
    await rig.api.raise(id, "item", 1);
    expect((await rig.api.ended(id)).output[0] === large).toBe(true);
  });

  test("a large failure arrives whole, and a filter finds its last words", async () => {
    const input = { fails: 1, message: `${large} The Very End` };
    const caught = await rig.api.run("catches", { ...input, label: "large caught" });
    expect(caught.output.errorMessage === input.message).toBe(true);
    const failed = await rig.api.run("chain", [{ ...input, label: "large uncaught" }]);
    const { body } = await rig.api.get("instances", { errorContains: "the very end", showInput: false });
    expect(body.map(({ instanceId }) => instanceId)).toEqual([failed.instanceId]);
  });

  test("an input past the limit is refused, and nothing starts", async () => {
    const reply = await rig.api.post("orchestrators/echoes/huge", "x".repeat(16 * 1024 * 1024));
    expect([reply.status, (await rig.api.get("instances/huge")).status]).toEqual([413, 404]);
  });
}
