import { expect, test } from "vitest";
import { activityBindings, returnName } from "../../../lib/engine/bindings/activity-bindings.js";
import { outputValues, valueOfOutput } from "../../../lib/engine/bindings/output-values.js";

function written(set: Record<string, unknown>, result?: unknown, hasReturn = false): object {
  const outputs = ["a", "b"].map((name) => ({ type: "blob", name }));
  const declared = { triggerName: "in", inputs: [], outputs, returned: hasReturn ? outputs[0] : undefined };
  const extraOutputs = { get: (name) => set[name], set: () => undefined };
  const values = outputValues(activityBindings("save", declared, {})!, extraOutputs, result);
  return Object.fromEntries(values.map((value) => [value.name, valueOfOutput(value)]));
}

test("bytes stay bytes, text stays text, and null sets nothing", () => {
  expect(written({ a: Uint8Array.of(0, 255, 1).subarray(1), b: "" })).toEqual({
    a: Buffer.of(255, 1),
    b: "",
  });
  expect(written({ a: null, b: "[1]", undeclared: 1 })).toEqual({ b: "[1]" });
});

test("a result goes whole to a return binding, and otherwise by field to the outputs of those names", () => {
  expect(written({ b: 2 }, { a: 1 }, true)).toEqual({ [returnName]: { a: 1 }, b: 2 });
  expect(written({ b: 2 }, { a: 1 })).toEqual({ a: 1, b: 2 });
});

test("outputs past the limit are refused", () => {
  expect(() => written({ a: Buffer.allocUnsafe(64 * 2 ** 20 + 1) })).toThrow("limit of 64 MiB");
});
