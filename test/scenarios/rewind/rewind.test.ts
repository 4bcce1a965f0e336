import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { waitFor } from "../../support/wait.js";
import { Rig } from "../rig.js";
import { helpersOf, refusal, warning } from "./helpers.js";
import { familyTests, instanceTests, operationTests } from "./rewind-cases.js";

const rig = new Rig({ app: "test/scenarios/rewind/app.js" });
const { runs, running, post, failed, rewound } = helpersOf(rig);

async function loseBlobs(id: string) {
  const { blobs } = await rig.hub.payloads.container.list(`${id}/`);
  await rig.hub.payloads.remove(blobs.map(({ name }) => name));
}

describe.concurrent("one instance", () => {
  instanceTests(rig);

  test.for([true, false])("a fan-out redoes only what it must (keepResults: %s)", async (keepResults) => {
    const id = `items-${keepResults}`;
    const labels = Array.from({ length: 100 }, (_, n) => String(n));
    await rig.api.start("items", undefined, id);
    await waitFor(async () => (await rig.events(id, "TaskFailed")).length > 0, { intervalMs: 300 });
    rig.open(`${id} late`);
    expect((await rig.api.ended(id)).runtimeStatus).toBe("Failed");
    const { events } = await rig.api.history(id);
    const before = await runs(id, ...labels);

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

  test("a completed instance takes the step that its code has gained", async () => {
    await rig.api.run("growing", undefined, "grown");
    expect(warning((await rig.api.rewind("grown", { dryRun: true })).plan, "ends-again")).toBeDefined();
    rig.open("grown deployed");
    expect([(await rewound("grown")).output, await runs("grown", "A", "B")]).toEqual([
      ["A", "B", "Last"],
      [1, 1],
    ]);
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

describe.concurrent("families", () => familyTests(rig));
describe.concurrent("operations", () => operationTests(rig, loseBlobs));
