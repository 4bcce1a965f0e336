import { describe, expect, test } from "vitest";
import { respool } from "../../cli/run.js";
import { instance, ok } from "../../support/api.js";
import { Rig } from "../rig.js";

const rig = new Rig({ app: "test/scenarios/rewind/amend-app.js" });
const run = (...args: string[]) => respool([...args, "--url", rig.host.url]);
const runs = (id: string) => ["charge", "label", "ship"].map((name) => rig.runs(`${id} ${name}`));
const output = async (id: string) => (await rig.api.reaches(id, "Completed")).output;
const steps = (id: string) => ok(rig.api.get(instance(id, "steps")));
const undo = ({ id }) => rig.api.job(`operations/${id}/undo`, { force: true });
const refusal = async (id: string, fields: object) => {
  const { status, body } = await rig.api.post(instance(id, "rewind"), { reason: "test", ...fields });
  return `${status} ${body.error?.code}: ${body.error?.message}`;
};

async function failed(id: string, input = {}) {
  const status = await rig.api.run("order", { address: "nowhere", ...input }, id);
  expect(status.runtimeStatus).toBe("Failed");
  return status;
}

describe.concurrent("a supplied outcome", () => {
  test("paid by phone: the instance completes with the result, and its steps say who decided", async () => {
    const before = await failed("phone");
    const { plan } = await rig.api.rewind("phone", { result: "by hand", dryRun: true });
    expect(plan).toMatchObject({ warnings: [] });
    expect(plan.instances[0]).toMatchObject({
      amendments: ["ship gets the supplied result, and does not run"],
      inWords: {
        keeps: "the result of charge, the result of label",
        drops: "the failure of ship (3 times), the ending as Failed",
        runsAgain: "nothing",
      },
    });
    const operation = await rig.api.rewind("phone", { result: "by hand", reason: "Sent by courier" });
    expect(await output("phone")).toEqual({ paid: 12, label: "nowhere", parcel: "by hand" });
    expect(runs("phone")).toEqual([1, 1, 3]);
    expect(await rig.events("phone", "TaskCompleted")).toMatchObject([
      {},
      {},
      { supplied: "Sent by courier" },
    ]);

    const tag = `\\[${operation.id.slice(0, 8)}\\]`;
    expect((await run("history", "phone")).out.trimEnd().split("\n").slice(1)).toEqual(
      [
        /start order$/,
        /activity charge .* succeeded$/,
        /activity label .* succeeded$/,
        `activity ship .*\\(discarded\\) failed, 3 attempts +RangeError: No such address. +${tag}$`,
        /activity ship .* succeeded +supplied by an operator: Sent by courier$/,
        `end .*\\(discarded\\) Failed +RangeError: No such address. +${tag}$`,
        /end +Completed$/,
        `^${tag} rewind ${operation.id} at .*: Sent by courier`,
      ].map((line) => expect.stringMatching(line)),
    );

    const undone = await undo(operation);
    expect(undone.plan.instances[0].inWords.drops).toBe("the result of ship, the ending as Completed");
    expect(await rig.api.status("phone")).toMatchObject({ runtimeStatus: "Failed", output: before.output });
    const gone = (await steps("phone")).steps.filter(({ discardedBy }) => discardedBy);
    expect(gone).toMatchObject([
      { name: "ship", supplied: "Sent by courier", discardedBy: undone.id },
      { name: "Completed", discardedBy: undone.id },
    ]);
  });

  test("null, every digit and a large value all arrive", async () => {
    await Promise.all(["null", "digits", "large"].map((id) => failed(id)));
    await rig.api.rewind("null", { result: null });
    expect((await output("null")).parcel).toBeNull();
    await run("rewind", "digits", "--reason", "test", "--result", "9007199254740993", "--yes");
    expect((await rig.api.get(instance("digits", "history"))).text).toContain('"result":9007199254740993');
    const large = "é".repeat(100_000);
    await rig.api.rewind("large", { result: large, to: { activity: "SHIP" } });
    expect((await output("large")).parcel).toBe(large);
  });

  test("an error reaches the catch block, with no further attempt, while the task is still running", async () => {
    await rig.api.start("order", { address: "slow", catches: true, gate: "hung gate" }, "hung");
    await rig.begun("hung ship");
    await run("rewind", "hung", "--reason", "test", "--fail-with", "Lost at sea.", "--force", "--yes");
    expect(await output("hung")).toBe("OperatorError: Lost at sea.");
    rig.open("hung gate");
    expect(runs("hung")).toEqual([1, 1, 1]);
  });

  test("a parent's call gets it if the parent is named, and the child's task if the child is", async () => {
    await Promise.all(["above", "below"].map((id) => failed(id, { byChild: true })));
    await rig.api.rewind("above", { result: 1 });
    await rig.api.rewind("below-child", { result: 1 });
    expect([(await output("above")).parcel, (await output("below")).parcel]).toEqual([1, { shipped: 1 }]);
    expect((await rig.api.status("above-child")).runtimeStatus).toBe("Failed");
  });

  test("in bulk, it goes to the task that failed in each child that matches", async () => {
    await rig.api.run("parcels", null, "bulk");
    const filter = { instanceIdPrefix: "bulk", runtimeStatus: "Failed" };
    const large = "x".repeat(80_000);
    const dry = await rig.api.job("rewinds", { filter, reason: "test", result: large, dryRun: true });
    expect((await rig.api.post("rewinds", { fromScan: dry.id, reason: "test", result: 2 })).status).toBe(409);
    await rig.api.job("rewinds", { fromScan: dry.id, reason: "test" });
    expect(await output("bulk")).toEqual([{ shipped: large }, { shipped: large }]);
    expect(rig.runs("bulk ship")).toBe(2);
  });

  test("bad requests change nothing", async () => {
    await failed("bad");
    const { version } = await rig.api.history("bad");
    expect(await refusal("bad", { result: null, error: "x" })).toMatch(/^400 .* both result and error/);
    expect(await refusal("bad", { error: "" })).toMatch(/^400 .* must not be empty/);
    expect(await refusal("bad", { result: 1, to: "start" })).toMatch(/^400 no-task-at-point/);
    expect((await run("rewind", "bad", "--reason", "x", "--result", "yes")).err).toContain(
      "--result is not JSON",
    );
    expect((await run("rewind", "bad", "--reason", "x", "--error", "no")).err).toContain("--fail-with");
    expect((await rig.api.history("bad")).version).toBe(version);
  });
});

describe.concurrent("a corrected input", () => {
  test("wrong address: the steps that are done stay, and the one that failed gets the new value", async () => {
    const before = await failed("address", { note: "x".repeat(40_000) });
    const input = { address: "home" };
    const { plan, ...operation } = await rig.api.rewind("address", { input });
    expect(plan.instances[0].inputDiffers).toMatchObject([{ type: "TaskScheduled", name: "label" }]);
    expect(plan.warnings).toMatchObject([{ code: "input-differs" }]);
    expect(await output("address")).toEqual({ paid: 12, label: "nowhere", parcel: "home" });
    expect([(await rig.api.status("address")).input, runs("address")]).toEqual([input, [1, 1, 4]]);
    await undo(operation);
    expect(await rig.api.status("address")).toMatchObject({ runtimeStatus: "Failed", input: before.input });
  });

  test("a failed child gets the new value too", async () => {
    await failed("passed", { byChild: true });
    const input = { address: "h".repeat(40_000), byChild: true };
    await rig.api.rewind("passed", { input });
    expect((await output("passed")).parcel).toEqual({ shipped: input.address });
    expect((await rig.api.status("passed")).input).toEqual(input);
  });

  test("other branch: it is refused with the row, unless the rewind goes back before that", async () => {
    await failed("branch");
    const { version } = await rig.api.history("branch");
    const input = { address: "home", gift: true };
    expect(await refusal("branch", { input })).toMatch(/^409 history-mismatch: .*Row 2 .*"charge".* a timer/);
    expect((await rig.api.history("branch")).version).toBe(version);
    await rig.api.rewind("branch", { input, to: "start" });
    expect(await output("branch")).toEqual({ label: "home", parcel: "home" });
  });
});

test("not yet: a family that is rewound suspended runs nothing, and one resume lets it all go on", async () => {
  await failed("later", { byChild: true });
  await rig.api.rewind("later", { input: { address: "home", byChild: true }, suspended: true });
  await rig.drained();
  for (const id of ["later", "later-child"]) {
    expect((await rig.api.status(id)).runtimeStatus).toBe("Suspended");
    expect((await rig.api.diagnose(id, { graceSeconds: 0 })).findings).toEqual([]);
  }
  expect(runs("later")).toEqual([1, 1, 1]);
  await ok(rig.api.post(instance("later", "resume")));
  expect((await output("later")).parcel).toEqual({ shipped: "home" });
});
