import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { largeText } from "../../recorded/recording.js";
import { waitFor } from "../../support/wait.js";
import type { Stage } from "../stage.js";
import { rewind, warning, type Scenario } from "./scenario.js";

async function itemsRun(stage: Stage): Promise<number[]> {
  return (await stage.calls()).map((call) => Number(call.input)).sort((a, b) => a - b);
}

/** Items 3 and 57 run out of attempts. After 3 has first failed, 80 fails once and 90 returns. */
async function failFanOut(stage: Stage): Promise<void> {
  for (const input of [3, 57]) await stage.rule("Item", { input, fail: "no stock" });
  await stage.rule("Item", { input: 80, times: 1, wait: true, fail: "busy" });
  await stage.rule("Item", { input: 90, wait: true });
  await stage.start({ fanOut: 100, do: { call: "Item", input: "$item", retry: { attempts: 2 } } });
  await stage.recorded("TaskFailed", 4);
  await stage.peer.release(stage.id, "Item");
  await stage.peer.waitForStatus(stage.id, "Failed");
  await stage.fix("Item");
}

const allItems = Array.from({ length: 100 }, (_, item) => `Item(${item})`);
const approvalMs = 12_000;

export const failureScenarios: Record<string, Scenario> = {
  "one failed step": {
    async arrange(stage) {
      await stage.break("B");
      await stage.runTo("Failed", [{ call: "A" }, { call: "B" }, { call: "C" }]);
      await stage.fix("B");
    },
    async respool(stage) {
      const plan = await rewind(stage);
      expect(await stage.completed()).toEqual(["A", "B", "C"]);
      expect(await stage.ran()).toEqual(["B", "C"]);
      expect(plan.instances[0]).toMatchObject({ replayed: false, rerun: [{ type: "activity", name: "B" }] });
    },
    official: { result: "Completed", ran: ["B", "C"] },
  },

  retries: {
    async arrange(stage) {
      await stage.break("B");
      await stage.runTo("Failed", [{ call: "A" }, { call: "B", retry: { attempts: 3 } }]);
      await stage.fix("B");
      await stage.rule("B", { fail: "B is still down", times: 2 });
    },
    async respool(stage) {
      await rewind(stage);
      expect(await stage.completed()).toEqual(["A", "B"]);
      expect(await stage.ran()).toEqual(["B", "B", "B"]);
    },
    official: { result: "non-determinism", ran: ["B"] },
  },

  "catch block": {
    async arrange(stage) {
      await stage.break("A");
      const guarded = { try: { call: "A" }, catch: { call: "Notify" }, rethrow: true } as const;
      await stage.runTo("Failed", [guarded, { call: "Ship" }]);
      await stage.fix("A");
    },
    async respool(stage) {
      const plan = await rewind(stage);
      expect(await stage.completed()).toEqual(["A", "Ship"]);
      expect(await stage.ran()).toEqual(["A", "Ship"]);
      expect(warning(plan, "side-effects")).toContain("Notify");
    },
    official: { result: "non-determinism", ran: ["A"] },
  },

  "handled long ago": {
    async arrange(stage) {
      await stage.break("A", "C");
      await stage.runTo("Failed", [
        { try: { call: "A" }, catch: { call: "Fallback" } },
        { call: "B" },
        { call: "C" },
      ]);
      await stage.fix("A", "C");
    },
    async respool(stage) {
      await rewind(stage);
      expect(await stage.completed()).toEqual(["Fallback", "B", "C"]);
      expect(await stage.ran()).toEqual(["C"]);
    },
    official: { result: "non-determinism", ran: ["A"] },
  },

  "fan-out": {
    alone: true,
    arrange: failFanOut,
    async respool(stage) {
      const plan = await rewind(stage);
      expect(await stage.completed()).toEqual(allItems);
      // Official rows do not link a retry to its first attempt, so the success of item 80 cannot be kept.
      expect(await itemsRun(stage)).toEqual([3, 57, 80]);
      expect(warning(plan, "retries-unlinked")).not.toBe("");
    },
    official: { result: "non-determinism", ran: ["Item"] },
  },

  "fan-out, without keeping results": {
    alone: true,
    arrange: failFanOut,
    async respool(stage) {
      const events = await stage.events();
      const point = events.findIndex((event) => event.type === "TaskFailed");
      const done = events
        .slice(0, point)
        .flatMap((event) => (event.type === "TaskCompleted" ? event.taskId : []));
      await rewind(stage, { keepResults: false });
      expect(await stage.completed()).toEqual(allItems);
      expect(await itemsRun(stage)).toEqual([...allItems.keys()].filter((item) => !done.includes(item)));
      expect(await itemsRun(stage)).toContain(90);
    },
  },

  "approval timeout": {
    async arrange(stage) {
      const timeout = [{ timer: approvalMs }, { fail: "nobody approved" }];
      await stage.runTo("Failed", [{ call: "A" }, { race: [{ event: "Approved" }, timeout] }]);
    },
    async respool(stage) {
      const asked = Date.now();
      const plan = await rewind(stage);
      await stage.api.raise(stage.id, "Approved", "yes");
      expect(await stage.completed()).toEqual(["A", { winner: 0, value: "yes" }]);
      // The timer was recorded a moment after the clock reading that its deadline counts from.
      expect(Date.parse(plan.instances[0]!.rerun[0]!.dueAt!) - asked).toBeGreaterThan(approvalMs / 2);
    },
    afterOfficial: (stage) => stage.peer.raise(stage.id, "Approved", "yes").catch(() => undefined),
    official: { result: "Failed", ran: [] },
  },

  clock: {
    async arrange(stage) {
      const clockBeforeMs = Date.now() + 15_000;
      await stage.break("B");
      await stage.runTo("Failed", {
        if: { clockBeforeMs },
        then: { call: "B", input: "$guid" },
        else: { call: "D" },
      });
      await stage.fix("B");
      await sleep(clockBeforeMs - Date.now());
    },
    async respool(stage) {
      await rewind(stage);
      const output = await stage.completed();
      const [first, second] = await stage.peer.calls(stage.id);
      expect(second).toEqual(first);
      expect(output).toBe(`B("${first!.input}")`);
    },
    official: { result: "Completed", ran: ["B"] },
  },

  "a history of over 250 rows": {
    alone: true,
    async arrange(stage) {
      await stage.break("B");
      await stage.runTo("Failed", [{ fanOut: 125, do: { call: "A" } }, { call: "B" }]);
      await stage.fix("B");
    },
    async respool(stage) {
      const plan = await rewind(stage);
      expect(plan.instances[0]!.point.index).toBeGreaterThan(250);
      expect(await stage.completed()).toEqual([Array(125).fill("A"), "B"]);
      expect(await stage.ran()).toEqual(["B"]);
    },
    official: { result: "Completed", ran: ["B"] },
  },

  "large payloads": {
    async arrange(stage) {
      await stage.rule("A", { result: largeText });
      await stage.rule("B", { fail: largeText });
      await stage.runTo("Failed", [{ call: "A" }, { call: "B", input: "$input" }], largeText);
      await stage.fix("B");
    },
    async respool(stage) {
      await rewind(stage);
      expect(await stage.completed()).toEqual([largeText, `B("${largeText}")`]);
      expect(await stage.ran()).toEqual(["B"]);
      expect((await stage.peer.status(stage.id))!.input).toMatchObject({ input: largeText });
    },
  },

  "continued as new": {
    async arrange(stage) {
      await stage.break("B");
      const first = [{ repeat: 4, do: { call: "A" } }, { continueAsNew: null }] as const;
      await stage.runTo("Failed", { if: { generationBelow: 1 }, then: first, else: { call: "B" } });
      await stage.fix("B");
    },
    async respool(stage) {
      await rewind(stage);
      expect(await stage.completed()).toBe("B");
      await waitFor(async () => expect((await stage.api.diagnose(stage.id)).findings).toEqual([]));
    },
    official: { result: "Failed", ran: [] },
  },
};
