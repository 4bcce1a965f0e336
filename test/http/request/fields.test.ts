import { describe, expect, test } from "vitest";
import { fields, parseFields } from "../../../lib/http/request/fields.js";
import { checkedFilter, filterBody, filterQuery } from "../../../lib/http/request/filter.js";
import { rewindFields } from "../../../lib/http/request/rewind-options.js";

const schema = fields({ ...rewindFields, filter: filterBody.optional() });
const read = (body) => parseFields(schema, body, "The body");

function refusal(body) {
  try {
    read(body);
  } catch (error) {
    return `${error.kind} ${error.code}: ${error.message} ${error.remedy}`;
  }
  throw new Error("It was accepted.");
}

describe("input as people type it", () => {
  test.each([
    [
      { Reason: "x", DRYRUN: "True", Timers: " Keep " },
      { reason: "x", dryRun: true, timers: "keep" },
    ],
    [{ to: "START", force: null }, { to: "start" }],
    [{ to: { Index: "12" } }, { to: { index: 12 } }],
    [{ to: { occurrence: 2, activity: " charge" } }, { to: { activity: "charge", occurrence: 2 } }],
    [{ to: { time: "2026-01-02 03:00 +01:00" } }, { to: { time: "2026-01-02T02:00:00.000Z" } }],
    [
      { filter: { runtimeStatus: "failed, TERMINATED" } },
      { filter: { runtimeStatus: ["Failed", "Terminated"] } },
    ],
    [{ filter: { instanceIds: "a, b" } }, { filter: { instanceIds: ["a, b"] } }],
    [{ filter: { instanceIds: [1042, " c"] } }, { filter: { instanceIds: ["1042", " c"] } }],
  ])("%j", (given, clean) => expect(read(given)).toEqual(clean));

  test("what Windows PowerShell's ConvertTo-Json makes of a switch, a date and a file's lines", () => {
    const line = (value) => ({ value, PSPath: "C:\\ids.txt", ReadCount: 1 });
    const filter = {
      CreatedTimeFrom: {
        value: "/Date(1767225600000)/",
        DisplayHint: 2,
        DateTime: "Thursday, January 1, 2026",
      },
      InstanceIds: { value: [line("a"), line("b")], Count: 2 },
    };
    expect(read({ DryRun: { IsPresent: true }, Filter: filter })).toEqual({
      dryRun: true,
      filter: { createdTimeFrom: "2026-01-01T00:00:00.000Z", instanceIds: ["a", "b"] },
    });
  });

  test("a query splits lists at commas, and its offset has lost its plus", () => {
    const query = { instanceids: "a, b", createdTimeTo: "2026-01-02T03:00:00 01:00" };
    expect(parseFields(fields(filterQuery), query, "The query")).toEqual({
      instanceIds: ["a", "b"],
      createdTimeTo: "2026-01-02T02:00:00.000Z",
    });
  });
});

describe("a refusal names the field and the cause", () => {
  test.each([
    [{ dryRn: true }, /unknown-field: The body has "dryRn", which is not known here\. Use only .*dryRun/],
    [JSON.parse('{"__proto__": {"force": true}}'), /unknown-field: The body has "__proto__"/],
    [{ force: true, Force: false }, /repeated-field: The body has force twice/],
    [[], /The body must be a JSON object/],
    [{ force: "maybe" }, /force has "maybe", which is neither true nor false/],
    [{ to: 12 }, /to must name one point/],
    [{ to: {} }, /to must name one point/],
    [{ to: { index: 1, activity: "a" } }, /to must name one point/],
    [{ to: { occurrence: 1 } }, /to must name one point/],
    [{ to: "begin" }, /to must name one point/],
    [{ to: { index: -1 } }, /index must be at least 0/],
    [{ to: { index: 1.5 } }, /index must be a whole number/],
    [{ to: { time: "03/04/2026" } }, /time has "03\/04\/2026", which is ambiguous/],
    [{ filter: "System.Collections.Hashtable" }, /filter was cut off by ConvertTo-Json\. Give it -Depth/],
    [{ filter: { runtimeStatus: ["Complted"] } }, /filter\.runtimeStatus\[0\] has "Complted"/],
    [
      { filter: { instanceIds: Array(10_001).fill("a") } },
      /^too-large .*has 10001 items; the limit is 10000/,
    ],
    [{ filter: { instanceIdPrefix: "🙂".slice(0, 1) } }, /instanceIdPrefix has half of a character/],
    [{ reason: "x".repeat(2001) }, /reason must be at most 2000 characters/],
  ])("%#", (given, expected) => expect(refusal(given)).toMatch(expected));

  test.each([
    { name: null },
    { name: " " },
    { instanceIdPrefix: "" },
    { instanceIds: [] },
    { runtimeStatus: " , " },
  ])("an unset variable never widens a filter: %j", (filter) =>
    expect(refusal({ filter })).toMatch(`invalid-value: filter.${Object.keys(filter)[0]} must`),
  );

  test("a key that stands where a name belongs is not repeated", () => {
    const key = "c2VjcmV0".repeat(7);
    expect(refusal({ [key]: "" })).not.toContain(key.slice(0, 8));
  });

  test("a range that runs backwards", () => {
    const filter = { completedTimeFrom: "2026-02-01T00:00:00Z", completedTimeTo: "2026-01-01T00:00:00Z" };
    expect(() => checkedFilter(filter)).toThrow("completedTimeFrom is after completedTimeTo");
  });
});
