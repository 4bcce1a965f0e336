import { expect, test } from "vitest";
import { gapsOf } from "../../lib/api/sweep-gaps.js";

const thorough = { state: "completed", partial: false, graceSeconds: 0, counters: { examined: 3 } };

test("a whole sweep with no grace leaves no gap", () => {
  expect(gapsOf(thorough)).toEqual([]);
});

test.each([
  [{ state: "cancelled" }, "ended as cancelled"],
  [{ state: "failed" }, "ended as failed"],
  [{ partial: true }, "only at some"],
  [{ graceSeconds: 900 }, "900 seconds"],
  [{ counters: { passedOver: 2 } }, "could not read: 2"],
  [{ counters: { waitingOnHub: 4 } }, "trouble: 4"],
])("a sweep with %j says so", (difference, words) => {
  expect(gapsOf({ ...thorough, ...difference })).toEqual([expect.stringContaining(words)]);
});
