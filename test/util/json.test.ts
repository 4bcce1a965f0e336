import fc from "fast-check";
import { expect, test } from "vitest";
import { indented, inOneLine, JsonText, parseExact, plainOf, stringifyExact } from "../../lib/util/json.js";

const seeded = { seed: 1, numRuns: 500 };

const string = fc.string({ unit: "binary" }).map((text) => JSON.stringify(text));
const key = fc.oneof(
  string,
  fc.constantFrom('"a"', '"1"', '"2"', '"__proto__"', '"toJSON"', '"text"', '"$&"'),
);
const { value: jsonText } = fc.letrec<{ value: string }>((tie) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    fc.stringMatching(/^-?(0|[1-9]\d{0,24})(\.\d{1,24})?([eE][+-]?\d{1,3})?$/),
    fc.oneof(string, fc.constantFrom("null", "true", "false")),
    fc.array(tie("value"), { maxLength: 4 }).map((items) => `[${items.join()}]`),
    fc
      .array(fc.tuple(key, tie("value")), { maxLength: 4 })
      .map((pairs) => `{${pairs.map((pair) => pair.join(":")).join()}}`),
  ),
}));

test("any value in a reply is written as it was read, at any depth", () => {
  fc.assert(
    fc.property(jsonText, fc.constantFrom(1, 2, undefined), (text, depth) => {
      const reply = `{"input":${text},"list":[${text}]}`;
      expect(stringifyExact(parseExact(reply, depth))).toBe(reply);
      expect(JSON.stringify(plainOf(parseExact(reply, depth)))).toBe(JSON.stringify(JSON.parse(reply)));
    }),
    seeded,
  );
});

test("what JavaScript can hold is read, written and indented as JSON does it", () => {
  fc.assert(
    fc.property(fc.jsonValue({ stringUnit: "binary", maxDepth: 6 }), (value) => {
      const text = JSON.stringify(value);
      expect(parseExact(text)).toEqual(JSON.parse(text));
      expect(stringifyExact(value)).toBe(text);
      expect(indented(text)).toBe(JSON.stringify(value, undefined, 2));
      expect(inOneLine(JSON.stringify(value, undefined, "\t"))).not.toMatch(/[\t\n]/);
    }),
    seeded,
  );
});

test("indenting changes only the space between tokens", () => {
  expect(indented('{\r\n\t"a b" : [ 1.10,-0 ],"a b":{ }\r\n}')).toBe(
    '{\n  "a b": [\n    1.10,\n    -0\n  ],\n  "a b": {}\n}',
  );
});

test("a value that is nested thousands deep passes", () => {
  const deep = `${"[".repeat(3000)}1.10${"]".repeat(3000)}`;
  expect(stringifyExact(parseExact(deep))).toBe(deep);
  const deeper = `${"[".repeat(100_000)}${"]".repeat(100_000)}`;
  expect(stringifyExact({ input: new JsonText(deeper) })).toBe(`{"input":${deeper}}`);
});

test.each(["", "{", "[1,]", "01", "/**/1", "1 2"])("%j is refused", (text) => {
  expect(() => parseExact(text)).toThrow(SyntaxError);
});
