import { RetryOptions } from "durable-functions";
import { expect, test } from "vitest";
import { quietEpisode } from "../../../lib/engine/episodes/episode.js";
import { Run } from "../run.js";

const calls = (df, count) => Array.from({ length: count }, () => df.callActivity("a"));
const retried = (df) => df.callActivityWithRetry("a", new RetryOptions(1000, 3));
const timer = (df) => df.createTimer(new Date(df.currentUtcDateTime.getTime() + 1000));

/** Whether these successes are recorded without the code. If so, the code must agree that the rows are all. */
function isQuiet(run: Run, ...taskIds: number[]): boolean {
  const now = new Date(run.now);
  const timestamp = now.toISOString();
  const inputs = taskIds.map(
    (taskId) => ({ type: "TaskCompleted", timestamp, taskId, result: "1" }) as const,
  );
  const quiet = quietEpisode({ progress: run.progress, replay: run.replay, inputs, sourceIds: ["m"], now });
  const from = run.events.length;
  run.give(...inputs);
  if (quiet) expect(run.events.slice(from)).toEqual(quiet);
  return quiet !== undefined;
}

/** Once what it yields has ended in any way, it calls one more activity. */
function waitingFor(make: (df) => unknown): Run {
  return new Run(function* ({ df }) {
    try {
      yield make(df);
    } finally {
      yield df.callActivity("next");
    }
  });
}

test("the results of a Task.all are quiet, but for those that complete it", () => {
  const run = waitingFor((df) => df.Task.all(calls(df, 5)));
  expect([isQuiet(run, 4), isQuiet(run, 0, 1), isQuiet(run, 2, 3)]).toEqual([true, true, false]);
});

test.each([
  ["a single call", (df) => df.callActivity("a"), false],
  ["a race", (df) => df.Task.any(calls(df, 3)), false],
  ["a race within a Task.all", (df) => df.Task.all([df.Task.any(calls(df, 2)), ...calls(df, 1)]), false],
  ["a Task.all within a race", (df) => df.Task.any([df.Task.all(calls(df, 2)), timer(df)]), true],
  [
    "the last of a Task.all within a race",
    (df) => df.Task.any([df.Task.all(calls(df, 1)), ...calls(df, 1)]),
    false,
  ],
  ["a retried call alone", retried, false],
  ["retried calls in a Task.all", (df) => df.Task.all([retried(df), retried(df)]), true],
  ["a Task.all whose rest is a timer", (df) => df.Task.all([...calls(df, 1), timer(df)]), false],
])("the first result of %s", (_, make, quiet) => {
  expect(isQuiet(waitingFor(make), 0)).toBe(quiet);
});

test("a result is not quiet if the code waits for that very task", () => {
  const run = new Run(function* ({ df }) {
    const tasks = calls(df, 3);
    yield df.Task.any([df.Task.all(tasks), timer(df)]);
    yield tasks[1];
    yield df.callActivity("next");
  });
  run.fire(3);
  expect([isQuiet(run, 0), isQuiet(run, 1)]).toEqual([true, false]);
});

test("after the code has failed, the last result still ends the instance", () => {
  const run = new Run(function* ({ df }) {
    yield df.Task.all([...calls(df, 3), timer(df)]);
  });
  run.fail(0);
  expect([isQuiet(run, 1), isQuiet(run, 2)]).toEqual([true, false]);
  expect(run.progress.status).toBe("Failed");
});
