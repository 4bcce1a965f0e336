import { expect, test } from "vitest";
import { bindingDataOf, filled, filledFilter } from "../../../lib/local/bindings/expressions.js";

const common = { functionName: "work", now: new Date("2026-03-04T05:06:07.089Z") };
const message = {
  ID: "mine",
  yes: true,
  at: "2026-01-02T03:04:05Z",
  to: { City: "O'Hare" },
  n: 2,
  list: [1],
};
const data = bindingDataOf({
  ...common,
  value: { string: JSON.stringify(message) },
  metadata: { Id: { string: "the queue's" }, DequeueCount: { json: "3" } },
});

test.for([
  ["{id}/{dequeueCount}/{to.city}/{{n}}", "mine/3/O'Hare/{n}"],
  ["{yes} {at}", "True 01/02/2026 03:04:05"],
  ["{sys.methodName} {datetime} {sys.utcNow:yyyy/MM}", "work 2026-03-04T05-06-07Z 2026/03"],
] as const)("%s is filled as the real host fills it", ([template, text]) => {
  expect(filled(template, data)).toBe(text);
});

test("each use of a random id is a new one", () => {
  const [first, second] = filled("{rand-guid:N} {rand-guid:N}", data).split(" ");
  expect(first).toMatch(/^[\da-f]{32}$/);
  expect(second).not.toBe(first);
});

test("a name with no value, or a format that the local host does not know, is an error", () => {
  expect(() => filled("{list}", data)).toThrow("no value for {list}");
  expect(() => filled("{datetime:MMM}", data)).toThrow('"MMM"');
});

test("in a filter, text must be in quotes, and cannot leave them", () => {
  expect(filledFilter("City eq '{to.city}' and N lt {n}", data)).toBe("City eq 'O''Hare' and N lt 2");
  expect(() => filledFilter("City eq {id}", data)).toThrow("outside quotes");
});

test("a request's route wins over its query, and that over its body, and its key is no data", () => {
  const http = {
    ...{ method: "POST", url: "", headers: { host: "h" }, params: { a: "route" } },
    query: { a: "query", b: "query", code: "key" },
    body: { bytes: Buffer.from('{"a":"body","b":"body","c":"body"}') },
  };
  const fromRequest = bindingDataOf({ ...common, value: { http }, metadata: {} });
  expect(filled("{a} {b} {c} {headers.host}", fromRequest)).toBe("route query body h");
  expect(() => filled("{code}", fromRequest)).toThrow("no value");
});
