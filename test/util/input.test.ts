import { expect, test } from "vitest";
import { parseBoolean, parseChoice, parseInteger, parseList, parseTime } from "../../lib/util/input.js";

test.each([
  "2026-12-25T14:30:00Z",
  ' "2026-12-25t14:30z" ',
  "2026-12-25 14:30",
  "2026-12-25T14:30:00.0000000Z",
  "2026-12-25T15:30:00+01:00",
  "2026-12-25T15:30:00 01:00",
  "2026-12-25T09:00:00-0530",
  "2026-12-25 16:30:00 +02",
  "2026-12-25 14:30:00 UTC",
  "20261225T143000Z",
  "2026/12/25 14:30",
  "12/25/2026 2:30:00 PM",
  "12/25/2026, 2:30:00\u202fPM",
  "25.12.2026 14:30",
  "25-Dec-2026 14:30",
  "Dec 25th, 2026 at 2:30pm",
  "Friday, December 25, 2026 2:30:00 PM",
  "Fri, 25 Dec 2026 14:30:00 GMT",
  "Fri Dec 25 2026 15:30:00 GMT+0100 (Central European Standard Time)",
  "/Date(1798209000000)/",
  "\\/Date(1798209000000+0100)\\/",
])("reads the time %j", (text) => {
  expect(parseTime("from", text).toISOString()).toBe("2026-12-25T14:30:00.000Z");
});

test.each([
  ["2026-1-2", "2026-01-02T00:00:00.000Z"],
  ["20260102", "2026-01-02T00:00:00.000Z"],
  ["03/03/2026 12:05 am", "2026-03-03T00:05:00.000Z"],
  ["2028-02-29T23:59:59.9999999Z", "2028-02-29T23:59:59.999Z"],
  ["0001-01-01T00:00:00", "0001-01-01T00:00:00.000Z"],
])("reads %j as %s", (text, time) => {
  expect(parseTime("from", text).toISOString()).toBe(time);
});

test.each([
  ["01/02/2026", /the day or the month/],
  ["25/12/26", /four digits/],
  ["2026-12-25 14:30 CST", /time zone/],
  ["2026-02-30", /calendar/],
  ["2026-25-12", /calendar/],
  ["2026-12-25T24:30", /clock/],
  ["2026-12-25 14:30 pm", /clock/],
  ["25 Foo 2026", /calendar/],
  ["2026-12-25T14:3000", /not a date/],
  ["2026-12", /not a date/],
  ["1798209000", /not a date/],
  ["yesterday", /not a date/],
  ["", /not a date/],
])("refuses the time %j, naming the field and the cause", (text, cause) => {
  expect(() => parseTime("from", text)).toThrow(cause);
  expect(() => parseTime("from", text)).toThrow(/^from has /);
});

test("takes a choice in any spelling, and lists the choices for a wrong one", () => {
  const choices = ["ContinuedAsNew", "lost-task"];
  expect(parseChoice("kind", " continued_as_new ", choices)).toBe("ContinuedAsNew");
  expect(parseChoice("kind", "LostTask", choices)).toBe("lost-task");
  expect(() => parseChoice("kind", "lost", choices)).toThrow(
    'kind has "lost", which is not one of ContinuedAsNew, lost-task.',
  );
});

test("cleans a list, and refuses an endless one", () => {
  expect(parseList("ids", "\uFEFF\"a\", b c ,,\r\n\r\n'd',a,")).toEqual(["a", "b c", "d"]);
  expect(parseList("ids", '"a,b"')).toEqual(["a", "b"]);
  expect(parseList("ids", '"a","b"')).toEqual(["a", "b"]);
  expect(() => parseList("ids", Array.from({ length: 10_001 }, (_, i) => i).join())).toThrow(/limit/);
});

test("reads booleans and whole numbers, and guesses at neither", () => {
  expect(["True", " yes", "1", "FALSE", "off"].map((text) => parseBoolean("x", text))).toEqual([
    true,
    true,
    true,
    false,
    false,
  ]);
  expect(() => parseBoolean("x", "ture")).toThrow(/neither/);
  expect(parseInteger("x", " 08 ", 1, 16)).toBe(8);
  for (const text of ["", "0", "17", "1e1", "4.5", "0x4", "4s"]) {
    expect(() => parseInteger("x", text, 1, 16)).toThrow(/from 1 to 16/);
  }
});

test("never quotes a connection string", () => {
  expect(() => parseBoolean("x", "AccountName=a;AccountKey=c2VjcmV0")).toThrow(
    /^x has a value that looks like a secret/,
  );
});
