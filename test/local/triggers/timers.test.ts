import { afterEach, expect, test, vi } from "vitest";
import { systemRuntime } from "../../../lib/util/runtime.js";
import { parseSchedule } from "../../../lib/settings/ncrontab.js";
import { listenToTimer } from "../../../lib/local/triggers/timer-listener.js";

afterEach(() => vi.useRealTimers());

test.each([
  ["*/15 * * * * *", "2026-01-01T00:00:15"],
  ["30 9 * * *", "2026-01-01T09:30:00"],
  ["0 0 * * * *", "2026-01-01T01:00:00"],
  ["0 0 6 * February Monday-tue", "2026-02-02T06:00:00"],
  ["0 0 0 * * 0", "2026-01-04T00:00:00"],
  ["* * * 13 * Fri", "2026-02-13T00:00:00"],
])("after New Year 2026, %s comes at %s", (schedule, time) => {
  expect(parseSchedule(schedule)(new Date("2026-01-01T00:00:00Z"))).toEqual(new Date(`${time}Z`));
});

test.each(["", "* * * *", "@hourly", "0 0 0 L * *", "H * * * * *", "60 * * * * *", "0 0 0 30 2 *"])(
  "%j is refused",
  (schedule) => expect(() => parseSchedule(schedule)).toThrow(/not NCRONTAB/),
);

test.each([
  [false, [10, 40, 70]],
  [true, [0, 30, 60]],
])("runs of 25 s, due every 10 s, never overlap (runOnStartup: %s)", async (runOnStartup, expected) => {
  vi.useFakeTimers({ now: 0 });
  const sleep = (ms) => new Promise<void>((resolve) => setTimeout(resolve, ms));
  const starts: number[] = [];
  const listener = listenToTimer(
    { target: undefined!, schedule: parseSchedule("*/10 * * * * *"), runOnStartup },
    async () => {
      starts.push(Date.now() / 1000);
      await sleep(25_000);
      return undefined;
    },
    { ...systemRuntime(), sleep },
  );
  await vi.advanceTimersByTimeAsync(75_000);
  await Promise.all([listener.drain(), vi.advanceTimersByTimeAsync(100_000)]);
  expect(starts).toEqual(expected);
});
