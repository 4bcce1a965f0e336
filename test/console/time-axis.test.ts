import { expect, test } from "vitest";
import { timeAxis } from "../../lib/console/browser/views/instance/time-axis.js";

const day = 86_400_000;

test("even steps are drawn to scale, and one moment has a place too", () => {
  const { place, breaks } = timeAxis([0, 5000, 10_000, 20_000]);
  expect([place(5000), place(20_000), breaks, timeAxis([7]).place(7)]).toEqual([0.25, 1, [], 0]);
});

test("long pauses are shortened, and the steps around them keep their order and proportions", () => {
  const times = [0, 100, 300, day, day + 100, 3 * day, 3 * day + 400];
  const { place, breaks } = timeAxis(times);
  expect(breaks.map(({ length }) => length).sort((a, b) => a - b)).toEqual([day - 300, 2 * day - 100]);
  expect(times.map(place)).toEqual(
    [0, 0.105, 0.315, 0.395, 0.5, 0.58, 1].map((share) => expect.closeTo(share, 5)),
  );
});
