import { expect, test } from "vitest";
import { activityBindings } from "../../../lib/engine/bindings/activity-bindings.js";
import { bindingData } from "../../../lib/engine/bindings/binding-data.js";

function dataFor(path: string, input: unknown): unknown {
  const declared = { triggerName: "city", inputs: [{ type: "blob", name: "in", path }], outputs: [] };
  const bindings = activityBindings("look", declared, { FOLDER: "c/{shelf}" })!;
  return bindingData(bindings, bindings.inputs, { instanceId: "i-1", input: JSON.stringify([input]) });
}

test.for<[string, unknown, object]>([
  ["c/{Name}-{instanceId}", { name: "a", id: 1, other: "b" }, { name: "a", instanceid: "i-1" }],
  ["c/{city}/{data}", "Oslo", { city: "Oslo", data: "Oslo" }],
  ["c/{city}", { a: 1 }, { city: '{"a":1}' }],
  ["c/{name}", '{"name":"a"}', { name: "a" }],
  ["c/{instanceId}/{data}", { instanceId: "mine", data: false }, { instanceid: "mine", data: false }],
  ["c/{data.to.id}/{to.Id}", { to: { id: 7, more: 8 } }, { data: { to: { id: 7 } }, to: { Id: 7 } }],
  ["%FOLDER%/{{name}}/{rand-guid}/{datetime:yyyy}/{sys.utcNow}", { shelf: 2 }, { shelf: 2 }],
  ["c/{dateTime}", { datetime: "then" }, { datetime: "then" }],
])("%s takes only what it names from %j", ([path, input, data]) => {
  expect(dataFor(path, input)).toEqual(data);
});

test.for<[string, unknown]>([
  ["{id}", {}],
  ["{id}", { id: null }],
  ["{id}", { id: [1] }],
  ["{id}", { id: { a: 1 } }],
  ["{city}", null],
  ["{data.constructor.name}", {}],
])("%s has no value in %j", ([path, input]) => {
  expect(() => dataFor(path, input)).toThrow(`The blob binding of "look" needs ${path}`);
});

test("values that no queue message could hold are refused", () => {
  expect(() => dataFor("{city}", "x".repeat(40_000))).toThrow("the limit is 32768");
});
