import { expect, test } from "vitest";
import { readJson } from "../../../lib/http/request/body.js";

const read = (bytes, headers = {}) => readJson(Buffer.from(bytes), new Headers(headers), 2000);
const text = '{"name": "Zoë"}';

test.each([
  ["a form's content type", text, { "content-type": "application/x-www-form-urlencoded" }],
  ["a byte-order mark and a last line break", `\ufeff${text}\r\n`, {}],
  ["UTF-16", Buffer.from(`\ufeff${text}`, "utf16le"), {}],
  ["big-endian UTF-16", Buffer.from(`\ufeff${text}`, "utf16le").swap16(), {}],
  [
    "a declared charset",
    Buffer.from(text, "latin1"),
    { "content-type": "application/json; charset=ISO-8859-1" },
  ],
])("JSON is read with %s", (_, bytes, headers) => {
  expect(read(bytes, headers)).toEqual({ text, value: { name: "Zoë" } });
});

test("a blank body is none", () => expect(read(" \r\n")).toBeUndefined());

test("the text keeps digits that a number would lose", () => {
  expect(read("12345678901234567890").text).toBe("12345678901234567890");
});

test("nesting is limited, and brackets in text do not count", () => {
  const nested = (depth, inner = "") => "[".repeat(depth) + inner + "]".repeat(depth);
  expect(read(nested(256, JSON.stringify('\\"[[{{'))).value).toHaveLength(1);
  expect(() => read(nested(257))).toThrow("more than 256 levels");
});

test.each([
  ["invalid-encoding", Buffer.from(text, "latin1"), {}, /charset=utf-8/],
  ["invalid-json", "{reason:x}", {}, /a shell may have removed them/],
  ["invalid-json", '{"a": 1,}', {}, /one JSON value/],
  ["body-too-large", " ".repeat(2001), {}, /Send less/],
  ["length-required", "", { "transfer-encoding": "chunked" }, /Content-Length/],
])("%s", (code, bytes, headers, remedy) => {
  expect(() => read(bytes, headers)).toThrow(
    expect.objectContaining({ code, remedy: expect.stringMatching(remedy) }),
  );
});
