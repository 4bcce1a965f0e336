import { expect, test } from "vitest";
import { planCopy } from "../../../lib/scan/drivers/copy.js";
import { DriverRegistry } from "../../../lib/scan/drivers/driver-registry.js";
import { plainRow } from "../../../lib/scan/drivers/plain-rows.js";
import { checkTransaction } from "../../../lib/storage/checks.js";
import type { Cells } from "../../../lib/storage/ports.js";

const segment = () => undefined;
const row = (partitionKey: string, rowKey: string, cells: Cells = {}) => ({
  partitionKey,
  rowKey,
  cells,
  etag: "tag",
  timestamp: "time",
});

test.each([
  ["", { segment }, "needs a name"],
  [" audit2", { segment }, "needs a name"],
  ["Copy", { segment }, "built-in"],
  ["AUDIT", { segment }, "twice"],
  ["other", undefined, "needs a segment"],
  ["other", { followUp: segment }, "needs a segment"],
  ["other", { segment, followUp: "later" }, "no function"],
  ["other", { segment, select: "Amount" }, "list of columns"],
])("the driver %j, %j is refused: %s", (name, driver, fault) => {
  const drivers = new DriverRegistry();
  drivers.add("audit", { segment });
  expect(() => drivers.add(name, driver as never)).toThrow(fault);
  expect(drivers.names()).toEqual(["audit"]);
});

test("a user's driver gets plain values, and no column hides a key", () => {
  const cells: Cells = {
    Text: "a",
    Big: { type: "Int64", value: "9223372036854775807" },
    Whole: { type: "Double", value: "2" },
    Endless: { type: "Double", value: "-Infinity" },
    When: { type: "DateTime", value: "2024-01-02T03:04:05.6789012Z" },
    Bytes: { type: "Binary", value: "AP8=" },
    partitionKey: "a column",
    etag: "a column",
  };
  expect(plainRow(row("p", "r", cells))).toEqual({
    partitionKey: "p",
    rowKey: "r",
    timestamp: "time",
    etag: "a column",
    Text: "a",
    Big: 9223372036854775807n,
    Whole: 2,
    Endless: -Infinity,
    When: new Date("2024-01-02T03:04:05.678Z"),
    Bytes: Buffer.from([0, 255]),
  });
});

test("a time keeps its seven decimals in JSON, until the driver changes it", () => {
  const value = "2024-01-02T03:04:05.6789012Z";
  const when = plainRow(row("p", "r", { When: { type: "DateTime", value } })).When as Date;
  expect(JSON.stringify(when)).toBe(`"${value}"`);
  when.setUTCFullYear(2025);
  expect(JSON.stringify(when)).toBe('"2025-01-02T03:04:05.678Z"');
});

test("a copy packs transactions by partition, by count and by size, in key order", () => {
  const wide = Object.fromEntries(Array.from({ length: 15 }, (_, n) => [`C${n}`, "x".repeat(32_000)]));
  const rows = [
    ...Array.from({ length: 230 }, (_, n) => row("a", String(n))),
    row("b", ""),
    ...Array.from({ length: 12 }, (_, n) => row("c", String(n), wide)),
  ];
  const batches = planCopy(rows);
  expect(batches.map((writes) => writes.length)).toEqual([100, 100, 30, 1, 8, 4]);
  batches.forEach(checkTransaction);
  expect(batches.flat().map((write) => write.row.rowKey)).toEqual(rows.map(({ rowKey }) => rowKey));
});
