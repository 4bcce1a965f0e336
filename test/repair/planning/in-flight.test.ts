import type { OrchestrationContext } from "durable-functions";
import { expect, test } from "vitest";
import { Registry } from "../../../lib/engine/registry.js";
import { sendSignal } from "../../../lib/instances/signals.js";
import { startInstance } from "../../../lib/instances/start.js";
import { Rig } from "../../simulation/rewind/rig.js";
import { noFaults, World } from "../../simulation/world.js";
import type { RewindRequest } from "../../../lib/api/rewind-options.js";

const minute = 60_000;
type Step = "slow" | "timer" | "event" | "fail" | number | { child: Step[] };

/** "top" on an attached hub, soon after its start. Its slow activity and its cancelled timer take four minutes. */
async function started(steps: Step[], kind: "own" | "attached" = "attached") {
  const world = new World(1, noFaults);
  const registry = () => {
    const app = new Registry();
    app.addOrchestration("steps", function* ({ df }: OrchestrationContext) {
      for (const step of df.getInput<Step[]>()) {
        if (step === "fail") throw new Error("It failed.");
        else if (step === "slow") yield df.callActivity("work", 4 * minute);
        else if (step === "event") yield df.waitForExternalEvent("go");
        else if (step === "timer") {
          const timer = df.createTimer(new Date(df.currentUtcDateTime.getTime() + 4 * minute));
          yield df.Task.any([timer, df.callActivity("work", 0)]);
          timer.cancel();
        } else if (typeof step === "number") for (let n = 0; n < step; n++) yield df.callActivity("work", 0);
        else yield df.callSubOrchestrator("steps", step.child, "child");
      }
    });
    app.addActivity("work", (milliseconds: number) => world.runtime.sleep(milliseconds));
    return app;
  };
  const rig = await Rig.start(world, { registry, kind });
  const { own, hub, operations } = rig.direct;
  await startInstance(own, { name: "steps", instanceId: "top", input: JSON.stringify(steps) });
  await world.run(20_000);
  const signal = async (type: "ExecutionSuspended" | "ExecutionTerminated", id = "top") => {
    await sendSignal(own, id, { type });
    await world.run(1000);
  };
  /** What it is told, or "allowed". */
  const answer = (fields: Partial<RewindRequest> = {}, id = "top") =>
    operations.planRewind(hub, id, { reason: "test", to: "end", force: true, ...fields }).then(
      () => "allowed",
      ({ code, message, remedy }) => `${code}: ${message.split(". ")[0]}. ${remedy.split(". ")[0]}`,
    );
  return { world, signal, answer, ...rig.direct };
}

const running = (id: string) =>
  expect.stringMatching(`^events-at-risk: Instance "${id}" is Running. Suspend "${id}"`);

test("a running instance must be suspended, and its activity answered", async () => {
  const { world, signal, answer } = await started(["slow", "event"]);
  expect([await answer(), await answer({ sendersStopped: true })]).toEqual([running("top"), "allowed"]);
  await signal("ExecutionSuspended");
  expect(await answer()).toMatch(/the activity work. Wait until its history has that answer/);
  await world.run(4 * minute);
  expect(await answer()).toBe("allowed");
});

test("Respool's own hub needs none of that", async () => {
  expect(await (await started(["slow"], "own")).answer()).toBe("allowed");
});

test("a terminated instance waits until its activity has left the queues", async () => {
  const { world, signal, answer } = await started(["slow"]);
  await signal("ExecutionTerminated");
  expect(await answer()).toMatch(/the activity work. Wait until 2030-01-02T00:00/);
  await world.run(4 * minute);
  expect(await answer()).toBe("allowed");
});

test("a failed instance waits for its cancelled timer, and for workers that are behind", async () => {
  const { world, hub, answer } = await started(["timer", "fail"]);
  expect(await answer()).toMatch(/a timer. Wait until 2030-01-01T00:10/);
  world.clock.now += 20 * minute;
  expect(await answer()).toContain(`caught up with the queue ${hub.names.control(0)}`);
  await world.run(minute);
  expect(await answer()).toBe("allowed");
});

test("a child that could report to the old execution must be suspended too", async () => {
  const { signal, answer } = await started([{ child: ["event"] }]);
  await signal("ExecutionSuspended");
  expect([await answer(), await answer({ to: "start" })]).toEqual([running("child"), running("child")]);
  await signal("ExecutionSuspended", "child");
  expect([await answer(), await answer({ to: "start" })]).toEqual(["allowed", "allowed"]);
});

test("so must an ancestor that is rewound with its child", async () => {
  const { answer } = await started([{ child: [1] }, "event"]);
  expect(await answer({}, "child")).toEqual(running("top"));
});

test("the old timer of a child counts if the child may be started again under its id", async () => {
  const { answer } = await started([{ child: ["timer"] }, "fail"]);
  expect([await answer(), await answer({ to: "start" })]).toEqual([
    "allowed",
    expect.stringContaining('"child" may still get a message from a timer'),
  ]);
});

test("a suspended history of more than one page is refused", async () => {
  const { signal, answer } = await started([250, "event"]);
  await signal("ExecutionSuspended");
  expect(await answer()).toContain("more than one request to read");
});

test("an undo is held to the same rule", async () => {
  const { world, hub, operations } = await started([1, "event"]);
  const { id } = await operations.rewind(hub, "top", {
    reason: "test",
    to: "start",
    force: true,
    sendersStopped: true,
  });
  await world.run(1000);
  await expect(operations.undo(id, { force: true })).rejects.toMatchObject({ code: "events-at-risk" });
  expect((await operations.undo(id, { force: true, sendersStopped: true })).state).toBe("succeeded");
});
