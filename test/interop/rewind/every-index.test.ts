import { describe, expect, test } from "vitest";
import { size } from "../../support/size.js";
import { outOfProcessKinds } from "../peer/peer.js";
import type { Json, Step } from "../peer/program.js";
import { useRig } from "../rig.js";
import { Stage } from "../stage.js";

/** Z always fails and B fails once, so every way through a program gives the same output. */
const programs: [string, (id: string) => Step, Json][] = [
  [
    "a retry, a catch and a child",
    () => [
      { call: "B", retry: { attempts: 2 } },
      { try: { call: "Z" }, catch: { child: "Cleanup", steps: { call: "Refund" } } },
    ],
    ["B", "Refund"],
  ],
  [
    "a fan-out, a named child and a timer",
    (id) => [
      { all: [{ call: "A" }, { child: "Child", id: `${id} child`, steps: { call: "C" } }, { timer: 1 }] },
      { call: "D", input: "$last" },
    ],
    [["A", "C", null], 'D(["A","C",null])'],
  ],
  [
    "a retried child that runs out of attempts",
    () => [
      { try: { child: "Child", retry: { attempts: 2 }, steps: { call: "Z" } }, catch: { call: "Fallback" } },
      { fanOut: 2, do: { call: "Item", input: "$item" } },
    ],
    ["Fallback", ["Item(0)", "Item(1)"]],
  ],
];

describe.for(outOfProcessKinds)("a rewind to every index, on the %s worker", (kind) => {
  const rig = useRig(kind);

  test.for(programs.slice(0, size({ usual: 1, full: programs.length })))(
    "%s",
    async ([title, stepsOf, output]) => {
      async function completed(index: number) {
        const stage = new Stage(rig, `${title} ${index}`);
        await stage.break("Z");
        await stage.rule("B", { fail: "B is busy", times: 1 });
        await stage.runTo("Completed", stepsOf(stage.id));
        return stage;
      }

      /** Results can share an episode, so each run has its own length. Tells whether this one had the row. */
      async function rewindsTo(index: number) {
        const stage = await completed(index);
        const { executionId, events } = await rig.api.history(stage.id);
        if (index > events.findIndex(({ type }) => type === "ExecutionCompleted")) return false;
        await rig.api.rewind(stage.id, { to: { index }, sendersStopped: true });
        expect(await stage.completed(), `index ${index}`).toEqual(output);
        expect((await rig.api.history(stage.id)).executionId).not.toBe(executionId);
        return true;
      }

      // The first two rows are the start.
      let index = 2;
      while ((await Promise.all([0, 1, 2, 3, 4, 5].map(() => rewindsTo(index++)))).every(Boolean));
      expect(index).toBeGreaterThan(14);
    },
  );
});
