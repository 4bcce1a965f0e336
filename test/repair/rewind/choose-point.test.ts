import { expect, test } from "vitest";
import type { HistoryEvent } from "../../../lib/history/events.js";
import { choosePoint } from "../../../lib/repair/rewind/choose-point.js";
import { tasksOf } from "../../../lib/history/tasks.js";
import { at, call, done, end, fail, fire, history, label, mark, timer } from "./histories.js";
import type { RewindTarget } from "../../../lib/api/rewind-options.js";

function point(
  events: HistoryEvent[],
  to: RewindTarget = "failure",
  retries: "linked" | "guessed" = "linked",
) {
  return label(events[choosePoint({ events, tasks: tasksOf(events, retries), entityCalls: [] }, to).index]);
}

const down = "Activity function 'B' failed: B is down";
const unlinkedRetries = history(
  [call(0, "A")],
  [done(0), call(1, "B")],
  [fail(1, down), timer(2, 1)],
  [fire(2), call(3, "B")],
  [fail(3, down), timer(4, 0)],
  [fire(4), call(5, "Notify")],
  [done(5), call(6, "Refund")],
  [
    done(6),
    end("Failed", `Orchestrator function 'Order' failed: The activity function 'B' failed: "B is down".`),
  ],
);

test("the default point sees through the official runtime's retries and a long catch block", () => {
  expect(point(unlinkedRetries, "failure", "guessed")).toBe("TaskFailed 1");
});

test.each([
  [
    "the earliest sibling that failed, though another's error came through",
    history(
      [call(0, "X"), call(1, "Y")],
      [fail(0), timer(2, 1, 0)],
      [fail(1)],
      [end("Failed", "", { causeTaskId: 1 })],
    ),
    "TaskFailed 0",
  ],
  [
    "not a sibling whose retry succeeded",
    history(
      [call(0, "X"), call(1, "Y")],
      [fail(0), timer(2, 1, 0)],
      [fire(2), call(3, "X", 0)],
      [done(3), fail(1), end("Failed")],
    ),
    "TaskFailed 1",
  ],
  [
    "not a failure that was handled while the cause was running",
    history(
      [call(0, "Slow"), call(1, "A")],
      [fail(1), call(2, "Fallback")],
      [done(2)],
      [fail(0), end("Failed", "fault 0")],
    ),
    "TaskFailed 0",
  ],
  [
    "the ending, if the code moved on from every failure",
    history(
      [call(0, "A")],
      [fail(0), call(1, "Fallback")],
      [done(1), call(2, "B")],
      [done(2), end("Failed", "a bug")],
    ),
    "ExecutionCompleted 99",
  ],
  [
    "the ending, if the code has changed",
    history(
      [call(0, "A")],
      [fail(0), timer(1, 5)],
      [fire(1), end("Failed", "NonDeterministicOrchestrationError")],
    ),
    "ExecutionCompleted 99",
  ],
  [
    "a terminated child, which a JavaScript app takes for changed code",
    history(
      [{ ...call(0, "Child"), type: "SubOrchestrationInstanceCreated" }],
      [
        { ...fail(0, "by mistake"), type: "SubOrchestrationInstanceFailed" },
        end("Failed", "Non-Deterministic workflow detected"),
      ],
    ),
    "SubOrchestrationInstanceFailed 0",
  ],
  [
    "the timer that ended it",
    history([timer(0, 5)], [fire(0), end("Completed", '"timed out"')]),
    "TimerFired 0",
  ],
  [
    "the termination",
    history([call(0, "A")], [fail(0), mark("ExecutionTerminated"), end("Terminated")]),
    "ExecutionTerminated",
  ],
  ["the end of a running instance", history([call(0, "A")]), "the end"],
])("the default point is %s", (_, events, expected) => {
  expect(point(events)).toBe(expected);
});

test("occurrences count calls, not attempts, and calls made together go together", () => {
  expect(point(unlinkedRetries, { activity: " b " }, "guessed")).toBe("TaskScheduled 1");
  const events = history(
    [call(0, "A")],
    [done(0), call(1, "B"), call(2, "A")],
    [done(1), done(2), call(3, "A")],
  );
  expect([1, 2, undefined].map((occurrence) => point(events, { activity: "A", occurrence }))).toEqual([
    "TaskScheduled 0",
    "TaskScheduled 1",
    "TaskScheduled 3",
  ]);
  expect(() => point(events, { activity: "A", occurrence: 4 })).toThrow("count from 1 to 3");
  expect(() => point(events, { activity: "C" })).toThrow("It calls: A, B.");
});

test("a point lies between the start and the ending", () => {
  const events = history([call(0, "A")], [done(0), end("Completed")]);
  const targets: RewindTarget[] = ["start", { index: 0 }, { time: new Date(at(-5)) }, { index: 7 }, "end"];
  expect(targets.map((to) => point(events, to))).toEqual([
    ...Array(3).fill("TaskScheduled 0"),
    ...Array(2).fill("ExecutionCompleted 99"),
  ]);
  expect(point(events, { time: new Date(at(5)) })).toBe("OrchestratorStarted");
  for (const index of [-1, 8]) expect(() => point(events, { index })).toThrow("rows 0 to 7");
  expect(() => point(events, { time: new Date(at(11)) })).toThrow("nothing at or after");
});

test.each([
  ["waits only for the calls beside a failure", [fail(0)], "TaskFailed 0"],
  ["has handled a failure and moved on", [fail(0), call(2, "Z")], "the end"],
  ["is about to retry", [fail(0), timer(2, 1, 0)], "the end"],
  ["has no open call", [fail(0), done(1)], "the end"],
])("the default point of a live instance that %s", (_, later, expected) => {
  expect(point(history([call(0, "X"), call(1, "Y")], later))).toBe(expected);
});
