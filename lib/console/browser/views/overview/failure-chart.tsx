import { useState, type ReactNode } from "react";
import { hrefOf } from "../../data/address.js";
import type { HubSummary } from "../../data/summary.js";
import { Card, counted, Quiet, utc } from "../../parts/basics.js";

const minute = 60_000;
/** The number of bars, and the length of each. */
const ranges = {
  "1 hour": [30, 2 * minute],
  "24 hours": [24, 60 * minute],
  "7 days": [28, 360 * minute],
  "30 days": [30, 1440 * minute],
} as const;
type Range = keyof typeof ranges;

function barsOf(
  failures: HubSummary["failures"],
  range: Range,
  now: number,
): { from: number; count: number }[] {
  const [length, size] = ranges[range];
  const first = Math.floor(now / size) - length + 1;
  const bars = Array.from({ length }, (_, n) => ({ from: (first + n) * size, count: 0 }));
  for (const [time, count = 0] of Object.entries(failures)) {
    // The app's clock can be ahead of this one.
    const bar = bars[Math.min(length - 1, Math.floor(Date.parse(time) / size) - first)];
    if (bar) bar.count += count;
  }
  return bars;
}

export function FailureChart({
  failures,
  now,
}: {
  failures: HubSummary["failures"];
  now: number;
}): ReactNode {
  const names = Object.keys(ranges) as Range[];
  const totalIn = (range: Range): number =>
    barsOf(failures, range, now).reduce((sum, { count }) => sum + count, 0);
  const [chosen, setChosen] = useState<Range>();
  const range = chosen ?? names.find((each) => totalIn(each) > 0) ?? "24 hours";
  const bars = barsOf(failures, range, now);
  const most = Math.max(...bars.map(({ count }) => count));
  const picker = (
    <div className="segments" role="group" aria-label="Period">
      {names.map((name) => (
        <button key={name} aria-pressed={name === range} onClick={() => setChosen(name)}>
          {name}
        </button>
      ))}
    </div>
  );
  return (
    <Card title="Failures over time" tools={picker}>
      {most === 0 ? (
        <Quiet>None of the instances that are counted above failed in the last {range}.</Quiet>
      ) : (
        <>
          <div className="chart">
            {bars.map(({ from, count }) => {
              if (count === 0) return <span key={from} />;
              const [completedTimeFrom, completedTimeTo] = [from, from + ranges[range][1] - 1].map((time) =>
                new Date(time).toISOString(),
              );
              const label = `${counted(count, "failure")} from ${utc(from).slice(0, 16)}`;
              return (
                <a
                  key={from}
                  href={hrefOf("instances", { runtimeStatus: "Failed", completedTimeFrom, completedTimeTo })}
                  aria-label={label}
                  title={label}
                >
                  <span style={{ height: `${(100 * count) / most}%` }} />
                </a>
              );
            })}
          </div>
          <div className="chart-axis quiet">
            <span>{utc(bars[0]?.from ?? now).slice(0, 16)} UTC</span>
            <span>
              {counted(totalIn(range), "failure")}, and {most} in the tallest bar
            </span>
            <span>Now</span>
          </div>
        </>
      )}
    </Card>
  );
}
