import fc from "fast-check";
import { expect, test } from "vitest";
import { rangeConditions, isWellFormed, type KeyRange } from "../../../lib/scan/ranges/key-range.js";
import { splitRange } from "../../../lib/scan/ranges/split.js";
import { timeSpaceOf } from "../../../lib/scan/ranges/time-space.js";
import type { RowKeys } from "../../../lib/storage/ports.js";
import { awkwardCharacters, inKeyOrder, keyShapes } from "./key-shapes.js";

function within(rows: RowKeys[], range: KeyRange): RowKeys[] {
  const tests = rangeConditions(range).map((condition) => {
    const { column, is, value } = condition as { column: string; is: string; value: string };
    expect(isWellFormed(value)).toBe(true);
    return (row: RowKeys) => {
      const key = column === "RowKey" ? row.rowKey : row.partitionKey;
      return { eq: key === value, ge: key >= value, gt: key > value, lt: key < value }[is];
    };
  });
  return rows.filter((row) => tests.every((holds) => holds(row)));
}

async function walk(rows: RowKeys[], range: KeyRange, pageSize: number, lanes: number): Promise<RowKeys[]> {
  const mine = within(rows, range);
  if (mine.length <= pageSize) return mine;
  const page = mine.slice(0, pageSize);
  const split = await splitRange(
    range,
    page,
    { lanes, queries: 99 },
    async (probed) => within(rows, probed)[0],
  );
  if (!split) return mine;
  expect(split.kept).toBeGreaterThan(0);
  expect(split.pieces.length).toBeLessThanOrEqual(lanes + 2);
  const rest = await Promise.all(split.pieces.map((piece) => walk(rows, piece, pageSize, lanes)));
  return [...page.slice(0, split.kept), ...rest.flat()];
}

test("the pieces of any split hold every row once, in order", async () => {
  const key = fc.string({ unit: fc.constantFrom(...awkwardCharacters), maxLength: 3 });
  const partitionKey = fc.oneof(key, fc.constantFrom("", "big", "big😀"));
  const table = fc.uniqueArray(fc.record({ partitionKey, rowKey: key }), {
    selector: (row) => JSON.stringify(row),
    maxLength: 40,
    size: "max",
  });
  const sizes = [fc.integer({ min: 1, max: 8 }), fc.integer({ min: 0, max: 8 })] as const;
  const property = fc.asyncProperty(table, ...sizes, async (rows, pageSize, lanes) => {
    expect(await walk(rows.sort(inKeyOrder), {}, pageSize, lanes)).toEqual(rows);
  });
  await fc.assert(property, { seed: 3, numRuns: 200 });
});

test.each([
  "GUID partition keys",
  "40 shared characters and a GUID",
  "one partition",
  "three families",
  "times",
  "reversed ticks",
] as const)("the first page of a table with %s is enough to cut it evenly", async (shape) => {
  const rows = Array.from({ length: 10_000 }, (_, n) => keyShapes[shape](n)).sort(inKeyOrder);
  const holds = (range: KeyRange) => within(rows, range);
  const split = await splitRange({}, rows.slice(0, 200), { lanes: 9, queries: 99 }, async (r) => holds(r)[0]);
  const sizes = split!.pieces.map((piece) => holds(piece).length);
  expect(Math.max(...sizes)).toBeLessThan(1400);
});

test("keys of the greatest length, far apart, are cut without loss", async () => {
  const rows = ["1", "5", "9"].flatMap((digit) =>
    Array.from({ length: 200 }, (_, n) => ({ partitionKey: digit.repeat(1021) + (100 + n), rowKey: "" })),
  );
  expect(await walk(rows, {}, 40, 8)).toEqual(rows);
});

test.each([
  ["2024-02-28T10:00:00Z", "2024-03-01T10:00:00Z", "2024-02-29T10:00:00"],
  ["log_20231231", "log_20240102", "log_20240101"],
  ["2024.01.31 23", "2024.02.01 01", "2024.02.01 00"],
])("halfway from %s to %s is %s", (first, last, middle) => {
  const space = timeSpaceOf(first, last)!;
  expect(space.keyOf((space.numberOf(first) + space.numberOf(last)) / 2n)).toBe(middle);
});

test.each([
  ["20241399", "20241400"],
  ["2024-01-01_a", "2024-01-01_b"],
  ["a2024-01-01", "b2024-01-02"],
])("%s and %s do not differ in a date", (first, last) => {
  expect(timeSpaceOf(first, last)).toBeUndefined();
});
