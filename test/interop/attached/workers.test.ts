// What the isolated .NET worker and a JavaScript app put into a history, and an in-process app does not.
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { describe, expect, onTestFinished, test } from "vitest";
import { respool } from "../../cli/run.js";
import { outOfProcessKinds } from "../peer/peer.js";
import type { Step } from "../peer/program.js";
import { rewind } from "../rewind/scenario.js";
import { attachedHub, useRig } from "../rig.js";
import { Stage } from "../stage.js";

const day = 86_400_000;

/** Answers the first request with a 202, the poll that follows with "ready", and counts both. */
async function startSlowService() {
  const paths: string[] = [];
  const server = createServer(({ url }, response) => {
    paths.push(url!);
    if (url === "/poll") response.end("ready");
    else response.writeHead(202, { Location: `${address}/poll`, "Retry-After": "1" }).end();
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close());
  const address = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { address, paths };
}

describe.for(outOfProcessKinds)("a hub of the %s worker", (kind) => {
  const rig = useRig(kind);
  const run = async (...args: string[]) =>
    (await respool(args, { env: { RESPOOL_URL: rig.host.url, RESPOOL_TASK_HUB: attachedHub } })).out;

  test.concurrent.for<[string, Step, string]>([
    ["activity", { call: "Ship" }, "TaskFailed of Ship"],
    ["retries", { call: "Ship", retry: { attempts: 2 } }, "TaskFailed of Ship"],
    ["fan-out", { all: [{ call: "A" }, { call: "Ship" }] }, "TaskFailed of Ship"],
    [
      "grandchild",
      { child: "Child", steps: { child: "Grandchild", steps: { call: "Ship" } } },
      "TaskFailed of Ship",
    ],
    ["code", { fail: "Ship is down" }, "ExecutionCompleted"],
  ])("an error in the %s reads well in the list, the history and the plan", async ([where, steps, point]) => {
    const stage = new Stage(rig, `error-${where}`);
    await stage.break("Ship");
    await stage.runTo("Failed", steps);
    const list = await run("list", "--prefix", stage.id, "--status", "failed");
    const history = await run("history", stage.id, "--rows");
    const plan = await run("rewind", stage.id, "--reason", "test", "--dry-run");
    expect(list).toMatch(/Z {2}[\w.]+: Ship is down\n$/);
    const failures = history.split("\n").filter((line) => line.includes("Failed"));
    expect(failures).not.toEqual([]);
    for (const line of failures) expect(line).toMatch(/( {2}|Failed )(\w+: )?Ship is down$/);
    expect(await run("history", stage.id)).toMatch(/ end +Failed +([\w.]+: )*Ship is down\n$/);
    expect(plan).toContain(`, ${point}\n`);
  });

  test.concurrent("a long timer is no finding, and starts again in full after a rewind", async () => {
    const stage = new Stage(rig, "long timer");
    await stage.rule("B", { fail: "B is down", times: 1 });
    await stage.start([{ race: [{ event: "Approved" }, { timer: 30 * day }] }, { call: "B" }]);
    await stage.recorded("TimerCreated");
    const diagnosis = await rig.api.diagnose(stage.id, { graceSeconds: 0 });
    expect(diagnosis).toMatchObject({ findings: [], waitingFor: [{ type: "timer" }] });
    await stage.peer.raise(stage.id, "Approved", "first");
    await stage.peer.waitForStatus(stage.id, "Failed");

    const index = (await stage.events()).findIndex(({ type }) => type === "EventRaised");
    const plan = await rewind(stage, { to: { index }, sendersStopped: true });
    expect(Date.parse(plan.instances[0]!.rerun[0]!.dueAt!) - Date.now()).toBeGreaterThan(2 * day);
    await rig.api.raise(stage.id, "Approved", "second");
    expect(await stage.completed()).toEqual([{ winner: 0, value: "second" }, "B"]);
  });

  test("a rewind keeps an HTTP call with its poll, or makes both again", async () => {
    const { address, paths } = await startSlowService();
    const stage = new Stage(rig, "http");
    await stage.rule("B", { fail: "B is down", times: 1 });
    await stage.runTo("Failed", [{ http: `${address}/job` }, { call: "B" }]);
    await rewind(stage);
    expect([await stage.completed(), paths]).toEqual([
      ["ready", "B"],
      ["/job", "/poll"],
    ]);
    await rewind(stage, { to: { activity: "BuiltIn::HttpActivity", occurrence: 1 } });
    expect([await stage.completed(), paths]).toEqual([
      ["ready", "B"],
      ["/job", "/poll", "/job", "/poll"],
    ]);
  });

  test.concurrent.for(["resume", "restart"])(
    "a child keeps its version and tags through a %s",
    async (children) => {
      const stage = new Stage(rig, `labels ${children}`);
      const id = `${stage.id} child`;
      const labels = async () => {
        const { Version, Tags } = (await stage.peer.state(id))!;
        return { Version, Tags };
      };
      await stage.rule("B", { fail: "B is down", times: 1 });
      await stage.runTo("Failed", {
        child: "Child",
        id,
        version: "2.1",
        tags: { team: "pay" },
        steps: { call: "B" },
      });
      await stage.peer.waitForEnd(id);
      const before = await labels();
      expect(before).toMatchObject({ Version: "2.1", ...(kind === "isolated" && { Tags: { team: "pay" } }) });
      await rewind(stage, { children });
      expect([await stage.completed(), await labels()]).toEqual(["B", before]);
    },
  );

  test("a bulk rewind finds instances by their error, and goes through their children", async () => {
    const programs: Step[] = [
      { call: "X", retry: { attempts: 2 } },
      { child: "Child", steps: { call: "X" } },
    ];
    const stages = Array.from({ length: 6 }, (_, index) => new Stage(rig, `bulk-${index}`));
    await Promise.all(
      stages.map(async (stage, index) => {
        await stage.rule("X", { fail: index < 4 ? "the bank is closed" : "another fault" });
        await stage.runTo("Failed", [{ call: "A" }, programs[index % 2]!]);
        await stage.fix("X");
        await stage.forgetCalls();
      }),
    );
    await run("rewind", "--error", "bank is closed", "--reason", "test", "--yes");
    for (const stage of stages.slice(0, 4))
      expect([await stage.completed(), await stage.ran()]).toEqual([["A", "X"], ["X"]]);
    for (const stage of stages.slice(4)) expect(await stage.ran()).toEqual([]);
  });
});
