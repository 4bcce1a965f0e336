import { afterEach, expect, test } from "vitest";
import { activityQueues } from "../../../lib/hub/names.js";
import { waitFor } from "../../support/wait.js";
import { BindingsRig, call } from "./helpers.js";

const rig = new BindingsRig();
afterEach(() => rig.proxy.reset());

const queues = activityQueues("Respool", "save");
const blobWrite = (id: string): object => ({
  service: "blob",
  writes: true,
  path: new RegExp(`/${id}\\.txt`),
});
const save = (id: string): Promise<string> => rig.api.start("calls", [call("save", { id })], id);

function deploy(bindings: string | undefined, disabled?: "run" | "write"): Promise<void> {
  const off = (step: string): string => String(step === disabled);
  return rig.host.restart({
    env: {
      BINDINGS: bindings,
      "AzureWebJobs.respool_run_save.Disabled": off("run"),
      "AzureWebJobs.respool_write_save.Disabled": off("write"),
    },
  });
}

test("a result is not recorded while one output is unwritten, however long that takes", async () => {
  const held = rig.proxy.hold(blobWrite("slow"));
  const id = await save("slow");
  await held.reached();
  await rig.holds("notices-slow", 2);
  await waitFor(() => rig.proxy.count({ resource: rig.hub.names.activities, message: /pendingResult/ }) > 0);
  expect(await rig.events(id, "TaskCompleted")).toEqual([]);

  held.release();
  expect((await rig.api.ended(id)).output).toEqual(["slow"]);
  expect([await rig.blob("reports", "slow.txt"), rig.runs("slow")]).toEqual(["slow", 1]);
  await waitFor(async () => expect(await rig.workBlobs(id)).toEqual([]));
});

test("an output that fails once is written by the next delivery, and the activity runs once", async () => {
  rig.proxy.fail(blobWrite("refused"), 403);
  expect((await rig.api.ended(await save("refused"))).output).toEqual(["refused"]);
  expect([await rig.blob("reports", "refused.txt"), rig.runs("refused")]).toEqual(["refused", 1]);
});

test("a crash before an output is written leaves one result, and the output", async () => {
  const held = rig.proxy.fail(blobWrite("crash"), 503, { times: Infinity });
  const id = await save("crash");
  await held.reached();
  await rig.host.kill();
  held.release();
  expect(await rig.blob("reports", "crash.txt")).toBeUndefined();

  await rig.host.restart();
  expect((await rig.api.ended(id)).output).toEqual(["crash"]);
  expect(await rig.blob("reports", "crash.txt")).toBe("crash");
  expect(await rig.events(id, "TaskCompleted")).toHaveLength(1);
});

test("a call that waits in its own queue is a backlog and not lost, and does not start after a terminate", async () => {
  await deploy(undefined, "run");
  const id = await save("ended");
  await rig.holds(queues.run, 1);
  const { findings } = await rig.api.diagnose(id, { graceSeconds: 0 });
  expect(findings).toMatchObject([{ kind: "queue-backlog", evidence: { queue: queues.run } }]);

  await rig.api.terminate(id);
  await rig.api.ended(id);
  await deploy(undefined);
  await rig.holds(queues.run, 0);
  expect(rig.runs("ended")).toBe(0);
});

test.for([
  ["removes", "run", "none", 1],
  ["removes", "write", "none", 2],
  ["changes", "run", "moved", 1],
  ["changes", "write", "moved", 2],
] as const)(
  "a deployment that %s the bindings takes over a message that waits for the %s function",
  async ([, step, bindings, runs]) => {
    const id = `${bindings}-${step}`;
    await deploy(undefined, step);
    await save(id);
    await rig.holds(queues[step], 1);
    await deploy(bindings);

    expect(await rig.tended(id)).toEqual([id]);
    expect([
      await rig.blob("reports", `${id}.txt`),
      await rig.blob("moved", `${id}.txt`),
      rig.runs(id),
    ]).toEqual([undefined, bindings === "moved" ? id : undefined, runs]);
  },
);

test("a deployment that adds bindings gives them to a call that was already running", async () => {
  await deploy("none");
  const id = await rig.api.start("calls", [call("save", { id: "added", gate: "added" })]);
  await rig.begun("added");
  await rig.host.kill();
  rig.open("added");
  await deploy(undefined);
  expect((await rig.api.ended(id)).output).toEqual(["added"]);
  expect(await rig.blob("reports", "added.txt")).toBe("added");
});

test.for(["run", "write"] as const)("a stranger's message on the %s queue is parked", async (step) => {
  const queue = queues[step];
  await rig.hub.storage.queue(queue).send('{"id":"stranger"}');
  await waitFor(async () => {
    await rig.api.post("tend");
    return expect((await rig.api.get("poison", { queue })).body.messages).toMatchObject([{ queue }]);
  });
  expect(rig.runs("stranger")).toBe(0);
});
