import { QueueClient } from "@azure/storage-queue";
import { expect } from "vitest";
import { instance } from "../../support/api.js";
import { waitFor } from "../../support/wait.js";
import type { Step } from "../peer/program.js";
import type { Stage } from "../stage.js";
import { rewind, type Scenario } from "./scenario.js";

const childOf = ({ id }: Stage) => `${id} child`;
const leafOf = ({ id }: Stage) => `${id} leaf`;

/** Three levels that fail on C. Each of the upper two has a step that succeeded first. */
export async function failFamily(stage: Stage): Promise<void> {
  const leaf: Step = { child: "Grandchild", id: leafOf(stage), steps: { call: "C" } };
  const child: Step = { child: "Child", id: childOf(stage), steps: [{ call: "B" }, leaf] };
  await stage.break("C");
  await stage.runTo("Failed", [{ child: "Shipping", steps: { call: "A" } }, child]);
  await stage.fix("C");
}

function idClash(named: boolean): Scenario {
  return {
    async arrange(stage) {
      const id = named ? childOf(stage) : undefined;
      const cleanup: Step = { child: "Cleanup", id, steps: { call: "Refund" } };
      await stage.break("A");
      await stage.runTo("Failed", [
        { try: { call: "A" }, catch: cleanup, rethrow: true },
        { child: "Shipping", id, steps: { call: "Ship" } },
      ]);
      await stage.fix("A");
    },
    async respool(stage) {
      await rewind(stage);
      expect(await stage.completed()).toEqual(["A", "Ship"]);
      expect(await stage.ran()).toEqual(["A", "Ship"]);
    },
    official: { result: "non-determinism", ran: ["A"] },
  };
}

export const familyScenarios: Record<string, Scenario> = {
  "results never heard": {
    async arrange(stage) {
      const names = ["X", "Y", "Z"] as const;
      for (const name of names) await stage.rule(name, { wait: true });
      await stage.start({
        child: "Child",
        id: childOf(stage),
        steps: { all: names.map((call) => ({ call })) },
      });
      for (const name of names) await stage.begun(name);
      await stage.recorded("TaskScheduled", 3, childOf(stage));
      await stage.peer.terminate(childOf(stage), "by mistake");
      await stage.peer.waitForStatus(stage.id, "Failed");
      await stage.peer.waitForEnd(childOf(stage));
      await stage.fix(...names);
    },
    async respool(stage) {
      const plan = await rewind(stage, { sendersStopped: true });
      expect(await stage.completed()).toEqual(["X", "Y", "Z"]);
      expect(await stage.completed(childOf(stage))).toEqual(["X", "Y", "Z"]);
      expect((await stage.ran()).sort()).toEqual(["X", "Y", "Z"]);
      const { rerun } = plan.instances.find(({ instanceId }) => instanceId === childOf(stage))!;
      expect(rerun.map(({ name }) => name)).toEqual(["X", "Y", "Z"]);
    },
    official: { result: "Pending", ran: [] },
  },

  "child id clash": idClash(false),
  "child id clash, with explicit ids": idClash(true),

  "from the root": {
    arrange: failFamily,
    async respool(stage) {
      await rewind(stage);
      expect(await stage.completed()).toEqual(["A", ["B", "C"]]);
      expect(await stage.ran()).toEqual(["C"]);
    },
    official: { result: "Completed", ran: ["C"] },
  },

  "from the leaf": {
    arrange: failFamily,
    async respool(stage) {
      await rewind(stage, {}, leafOf(stage));
      expect(await stage.completed()).toEqual(["A", ["B", "C"]]);
      expect(await stage.completed(childOf(stage))).toEqual(["B", "C"]);
      expect(await stage.completed(leafOf(stage))).toBe("C");
      expect(await stage.ran()).toEqual(["C"]);
    },
    target: leafOf,
    official: { result: "Failed", ran: ["C"] },
  },

  "children restarted": {
    arrange: failFamily,
    async respool(stage) {
      await rewind(stage, { children: "restart" });
      expect(await stage.completed()).toEqual(["A", ["B", "C"]]);
      expect(await stage.ran()).toEqual(["B", "C"]);
    },
  },

  "a running child and a finished one": {
    async arrange(stage) {
      await stage.rule("X", { wait: true });
      const running: Step = { child: "Child", id: childOf(stage), steps: { call: "X" } };
      await stage.start({ all: [running, { child: "Shipping", steps: { call: "Ship" } }] });
      await stage.recorded("SubOrchestrationInstanceCompleted");
      await stage.recorded("TaskScheduled", 1, childOf(stage));
      await stage.begun("X");
    },
    async respool(stage) {
      const index = (await stage.events()).findIndex(
        ({ type }) => type === "SubOrchestrationInstanceCompleted",
      );
      await rewind(stage, { to: { index }, keepResults: false, force: true, sendersStopped: true });
      await stage.peer.release(stage.id, "X");
      expect(await stage.completed()).toEqual(["X", "Ship"]);
      expect(await stage.ran()).toEqual([]);
    },
  },

  "undo after a child was started again under its id": {
    alone: true,
    async arrange(stage) {
      await stage.rule("B", { result: "first quote", times: 1 });
      await stage.runTo("Completed", { child: "Child", id: childOf(stage), steps: { call: "B" } });
      await stage.completed(childOf(stage));
    },
    async respool(stage) {
      const { api, peer, id } = stage;
      const history = async () =>
        (await peer.history(childOf(stage))).map((event) => ({
          ...event,
          OrchestrationInstance: null,
          ParentInstance: null,
        }));
      const before = await history();
      const operation = await api.rewind(id, { to: "start" });
      expect(await stage.completed()).toBe("B");
      await waitFor(async () => (await peer.status(childOf(stage)))?.output === "B");

      // Other scenarios have left timers there, which cannot be told from the child's start.
      const { name } = await stage.rig.hub.queues.controlQueueOf(childOf(stage));
      await new QueueClient(stage.rig.storage.connectionString, name).clearMessages();
      await api.job(`operations/${operation.id}/undo`, { force: true });
      expect([await stage.completed(), await stage.completed(childOf(stage))]).toEqual([
        "first quote",
        "first quote",
      ]);
      expect(await history()).toEqual(before);
    },
  },

  "already settled": {
    async arrange(stage) {
      const shipping: Step = { child: "Shipping", id: childOf(stage), steps: { call: "Ship" } };
      await stage.break("Ship");
      await stage.runTo("Completed", { try: shipping, catch: { call: "Refund" } });
      await stage.fix("Ship");
    },
    async respool(stage) {
      const { api, peer } = stage;
      const alone = await api.post(instance(childOf(stage), "rewind"), { reason: "test" });
      expect(alone.status).toBe(409);
      expect(alone.body.error.message).toContain(`"${stage.id}"`);

      const bulk = await api.job("rewinds", { reason: "test", filter: { instanceIds: [childOf(stage)] } });
      const [result] = await api.results(bulk.id);
      expect(result).toMatchObject({ instanceId: childOf(stage), outcome: "skipped" });
      expect(JSON.stringify(result)).toContain(`\\"${stage.id}\\"`);
      expect((await peer.status(childOf(stage)))!.runtimeStatus).toBe("Failed");
      expect(await stage.ran()).toEqual([]);
    },
    target: childOf,
    official: { result: "Completed", ran: ["Ship"] },
  },
};
