import { expect, test } from "vitest";
import { simulateFanIn } from "./fan-in.js";
import { simulate } from "./index.js";

test("the engine keeps its promises on 300 seeds, which between them meet every fault and every kind of row", async () => {
  const met = new Set<string>();
  for (let seed = 1; seed <= 300; seed++) {
    const counts = await simulate(seed).catch((cause: unknown) => {
      throw new Error(`Fails: npm run simulate -- engine --seeds 1 --from ${seed} --trace`, { cause });
    });
    for (const what in counts) met.add(what);
  }
  const faults =
    "crashBefore crashAfter unavailable lostResponse repeated landsLate shortPage duplicate lapsedLease";
  const rows =
    "EventRaised ExecutionResumed ExecutionTerminated SubOrchestrationInstanceFailed TaskFailed TimerFired";
  const wanted = [...faults.split(" "), ...rows.split(" ").map((row) => `row ${row}`), "blob put"];
  expect(wanted.filter((what) => !met.has(what))).toEqual([]);
});

test("a seed gives the same run twice", async () => {
  expect(await simulate(7)).toEqual(await simulate(7));
});

test("hosts that contend for one fan-in keep their live code, and more of them finish sooner", async () => {
  const fanIn = { width: 1500, activityMs: 1000, requestMs: 10 };
  const [one, four] = [
    await simulateFanIn({ ...fanIn, hosts: 1 }),
    await simulateFanIn({ ...fanIn, hosts: 4 }),
  ];
  expect(four.conflicts).toBeGreaterThan(100);
  expect(four.runsFromTheStart).toBe(4);
  expect(four.activityRuns).toBe(1500);
  expect(four.seconds).toBeLessThan(one.seconds / 2.5);
});
