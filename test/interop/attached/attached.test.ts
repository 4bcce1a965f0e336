import { describe, expect, test } from "vitest";
import { keyOf } from "../../../lib/hub/names.js";
import { largeText } from "../../recorded/recording.js";
import { instance, ok } from "../../support/api.js";
import { expectAgreement, trimmed } from "../agreement.js";
import { outOfProcessKinds } from "../peer/peer.js";
import { cases } from "../record/cases.js";
import { useRig } from "../rig.js";
import { Stage } from "../stage.js";

const children: Record<string, string> = {
  parent: "named-child",
  "parent-of-failed": "failed-child",
  "parent-of-escaped": "a/b\\c#d?e\tf",
};

describe.for(["extension", ...outOfProcessKinds] as const)("a hub that the %s runtime is running", (kind) => {
  const rig = useRig(kind);

  test.concurrent.for(Object.keys(cases))("we read %s as its own client does", async (id) => {
    await cases[id]!(rig.peer, id);
    await expectAgreement(rig.api, rig.peer, id);
    if (id in children) await expectAgreement(rig.api, rig.peer, children[id]!);
  });

  test("the listing has what its client has", async () => {
    const listed = await ok(rig.api.get("instances", { runtimeStatus: "Failed", top: 100 }));
    const ids = [
      "failed",
      "failed-after-retries",
      "failed-child",
      "failed-in-code",
      "large-failure",
      "parent-of-failed",
    ];
    expect(listed.map(({ instanceId }) => instanceId).sort()).toEqual(ids);
    for (const { instanceId, output } of listed)
      expect(trimmed(output)).toEqual(trimmed((await rig.peer.status(instanceId))!.output));
  });

  test("a sweep finds nothing wrong with them", async () => {
    const sweep = await rig.api.job("sweeps", { graceSeconds: 0 });
    expect([sweep.state, await rig.api.results(sweep.id)]).toEqual(["completed", []]);
  });

  test.concurrent("we start an instance, raise a large event, suspend and resume", async () => {
    const { api, peer } = rig;
    const id = await api.start(
      "Order",
      { steps: [{ event: "Go" }, { value: "$input" }], input: largeText },
      "ours-é",
    );
    await peer.waitForStatus(id, "Running");
    await ok(api.post(instance(id, "suspend"), undefined, { reason: "review" }));
    await peer.waitForStatus(id, "Suspended");
    await ok(api.post(instance(id, "resume")));
    await api.raise(id, "Go", largeText);
    expect((await peer.waitForEnd(id)).output).toEqual([largeText, largeText]);
    await expectAgreement(api, peer, id);
  });

  test.concurrent("we terminate a tree, and purge it", async () => {
    const { api, peer, hub } = rig;
    await new Stage(rig, "tree").start(
      { child: "Child", id: "branch", steps: { event: "Never" } },
      largeText,
    );
    await peer.waitForStatus("branch", "Running");
    await peer.waitForStatus("tree", "Running");
    await api.terminate("tree", { reason: "cancelled", recursive: true });
    for (const id of ["tree", "branch"]) {
      expect(await peer.waitForEnd(id)).toMatchObject({ runtimeStatus: "Terminated", output: "cancelled" });
    }
    await ok(api.delete(instance("tree"), { recursive: true }));
    for (const id of ["tree", "branch"])
      expect([await peer.status(id), await peer.history(id)]).toEqual([undefined, []]);
    expect((await hub.payloads.container.list("tree/")).blobs).toEqual([]);
  });

  const endings: Record<string, (stage: Stage) => Promise<unknown>> = {
    Completed: (stage) => stage.runTo("Completed", [{ status: "paid" }, { call: "A", input: largeText }]),
    Failed: (stage) => stage.runTo("Failed", [{ call: "A" }, { fail: "no such order" }]),
    Terminated: ({ peer, id }) => cases.terminated!(peer, id),
  };
  const cures: Record<string, (stage: Stage) => Promise<unknown>> = {
    "a forced replay": ({ api, id }) => api.replay(id),
    "an event": ({ api, id }) => api.post(instance(id, "raiseEvent/Any"), 1),
    "a terminate": ({ api, id }) => api.post(instance(id, "terminate")),
    "the sweep": ({ api, id }) =>
      api.job("sweeps", { fix: ["stale-status"], filter: { instanceIds: [id] }, graceSeconds: 0 }),
  };
  const staleCases = Object.keys(endings).flatMap((ending, row) =>
    Object.keys(cures).map(
      (cure, column) => [ending, (row + column) % 2 ? "Pending" : "Running", cure] as const,
    ),
  );

  test.concurrent.for(staleCases)(
    "stale status: %s shown as %s is restored by %s",
    async ([ending, shown, cure]) => {
      const { peer, hub } = rig;
      const stage = new Stage(rig, `stale ${ending} ${cure}`);
      const { id } = stage;
      await endings[ending]!(stage);
      await stage.forgetCalls();
      const [right, history] = [(await peer.state(id))!, await peer.history(id)];
      const row = (await hub.instances.table.get(keyOf(id), ""))!;
      const kept = Object.entries(row.cells).filter(([name]) => !["Output", "CompletedTime"].includes(name));
      const cells = { ...Object.fromEntries(kept), RuntimeStatus: shown };
      await hub.instances.table.write({ kind: "upsert", row: { ...row, cells } });

      await cures[cure]!(stage);
      const published = (await peer.state(id))!;
      const ended = Date.parse(history.findLast((event) => "OrchestrationStatus" in event)!.Timestamp);
      const { OrchestrationStatus, Output, Input, Status, CreatedTime, OrchestrationInstance } = right;
      expect(published).toMatchObject({
        OrchestrationStatus,
        Output,
        Input,
        Status,
        CreatedTime,
        OrchestrationInstance,
      });
      expect(Date.parse(String(published.CompletedTime))).toBe(ended);

      const { etag } = (await hub.instances.get(id))!;
      await cures[cure]!(stage);
      expect((await hub.instances.get(id))!.etag).toBe(etag);
      expect([await peer.history(id), await stage.ran()]).toEqual([history, []]);
    },
  );

  test("healing a child keeps every column that the official runtime wrote", async () => {
    const { table } = rig.hub.instances;
    const row = (await table.get("named-child", ""))!;
    await table.write({ kind: "upsert", row: { ...row, cells: { ...row.cells, RuntimeStatus: "Running" } } });
    expect((await rig.api.replay("named-child")).changed).toBe(true);
    const kept = Object.entries(row.cells).filter(([name, cell]) => !/Time$/.test(name) && cell !== "null");
    expect((await table.get("named-child", ""))!.cells).toMatchObject(Object.fromEntries(kept));
  });

  test("in all of that, we received nothing from its queues and added no table or queue to it", () => {
    expect(rig.proxy.count({ resource: /^orders-/, writes: true })).toBeGreaterThan(0);
    expect(rig.proxy.count({ resource: /^orders-/, poll: true })).toBe(0);
    const official =
      /^orders(History|Instances|Partitions|-control-\d\d|-workitems|-largemessages|-leases|-applease)$/i;
    const strange = rig.proxy.matching(
      ({ resource }) => /^orders/i.test(resource) && !official.test(resource),
    );
    expect(strange.map(({ path }) => path)).toEqual([]);
  });
});

describe("a hub whose official runtime replays ended instances", () => {
  const rig = useRig("plain", { settings: { allowReplayingTerminalInstances: true } });

  test("a late terminate adds a second ending, and a forced replay restores the first", async () => {
    const stage = new Stage(rig, "ended twice");
    await stage.runTo("Completed", { call: "A" });
    await rig.peer.terminate(stage.id, "too late");
    await rig.peer.waitForStatus(stage.id, "Terminated");
    await stage.recorded("ExecutionCompleted", 2);
    expect((await rig.api.replay(stage.id)).after.runtimeStatus).toBe("Completed");
    expect(await stage.completed()).toBe("A");
  });
});
