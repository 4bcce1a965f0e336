import { describe, expect, test } from "vitest";
import { instance, ok } from "../../support/api.js";
import { peerKinds } from "../peer/peer.js";
import { useRig } from "../rig.js";
import { Stage } from "../stage.js";
import { rewind } from "./scenario.js";

describe.for(peerKinds)("an incident on the official runtime (%s)", (kind) => {
  const rig = useRig(kind, { options: { env: { RESPOOL_RETENTION: "Orders:Completed=1d" } } });

  async function failed(id: string, steps, input?) {
    const stage = new Stage(rig, id);
    await stage.break("Ship");
    await stage.runTo("Failed", steps, input);
    await stage.forgetCalls();
    return stage;
  }

  describe.concurrent("amendments", () => {
    test("a supplied result stands in for a task and its retries, and an undo takes it back", async () => {
      const stage = await failed("result", [
        { call: "A" },
        { call: "Ship", retry: { attempts: 2 } },
        { call: "B" },
      ]);
      const operation = await rig.api.rewind(stage.id, { result: "by hand", reason: "phoned" });
      expect([await stage.completed(), await stage.ran()]).toEqual([["A", "by hand", "B"], ["B"]]);
      const { steps } = await ok(rig.api.get(instance(stage.id, "steps")));
      expect(steps.filter(({ name }) => name === "Ship")).toMatchObject([
        {
          outcome: "failed",
          discardedBy: operation.id,
          error: expect.stringContaining("Ship is down"),
          attempts: { length: 2 },
        },
        { outcome: "succeeded", supplied: "phoned" },
      ]);
      await rig.api.job(`operations/${operation.id}/undo`, { force: true });
      expect((await rig.peer.status(stage.id))?.runtimeStatus).toBe("Failed");
    });

    test("a supplied error reaches the catch block", async () => {
      const stage = new Stage(rig, "error");
      await stage.runTo("Completed", {
        try: { call: "Ship" },
        catch: [{ value: "$error" }, { call: "Refund" }],
      });
      await stage.forgetCalls();
      await rewind(stage, { to: { activity: "Ship" }, error: "Lost at sea" });
      expect([await stage.completed(), await stage.ran()]).toEqual([
        [expect.stringContaining("Lost at sea"), "Refund"],
        ["Refund"],
      ]);
    });

    test("a corrected input needs force without the code, and a suspended rewind waits for its resume", async () => {
      const steps = [
        { call: "A", input: "$input" },
        { call: "Ship", input: "$input" },
      ];
      const stage = await failed("input", steps, 1);
      await stage.fix("Ship");
      const fields = { reason: "test", input: { steps, input: 2 }, suspended: true };
      expect((await rig.api.post(instance(stage.id, "rewind"), fields)).body.error.code).toBe(
        "input-unchecked",
      );
      await rewind(stage, { ...fields, force: true });
      await rig.peer.waitForStatus(stage.id, "Suspended");
      await rig.peer.raise(stage.id, "Nudge", 1);
      await stage.recorded("EventRaised");
      expect(await stage.ran()).toEqual([]);
      await rig.peer.resume(stage.id, "go");
      expect([await stage.completed(), await stage.ran()]).toEqual([["A(1)", "Ship(2)"], ["Ship"]]);
    });
  });

  test("triage puts a family under its innermost task, and an export of it can be imported", async () => {
    const stage = await failed("family", {
      child: "Child",
      steps: { child: "Grandchild", steps: { call: "Ship" } },
    });
    const all = await rig.api.results((await rig.api.job("triage")).id);
    expect(all.filter(({ name }) => name === "Grandchild")).toMatchObject([
      { task: "Ship", count: 3, message: expect.stringMatching(/Ship is down$/) },
    ]);
    const document = await ok(rig.api.get(instance(stage.id, "export")));
    expect((await rig.host.post("imports?wait=60", document)).body).toMatchObject({
      state: "succeeded",
      plan: { instances: { length: 3 } },
    });
    expect((await rig.host.get(instance(stage.id))).body.runtimeStatus).toBe("Failed");
    expect((await rig.api.post("imports", document)).body.error.code).toBe("own-hub-only");
  });

  test("retention takes an old family, and no child without its parent", async () => {
    for (const id of ["old", "new"])
      await new Stage(rig, id).runTo("Completed", {
        child: "Child",
        id: `${id}-child`,
        steps: { call: "A" },
      });
    for (const partitionKey of ["old", "old-child", "new-child"]) {
      const cells = { CompletedTime: { type: "DateTime", value: "2020-01-01T00:00:00.0000000Z" } } as const;
      await rig.hub.instances.table.write({ kind: "upsertMerge", row: { partitionKey, rowKey: "", cells } });
    }
    expect((await rig.api.job("retention", {})).counters).toEqual({ instancesDeleted: 2 });
    expect([await rig.hub.instances.get("old"), (await rig.peer.status("new-child"))?.runtimeStatus]).toEqual(
      [undefined, "Completed"],
    );
  });
});
