import { RetryOptions } from "durable-functions";
import { describe, expect, test } from "vitest";
import { replayHistory } from "../../../../lib/engine/replay/replay.js";
import { registryOf, Run, startTime } from "../../run.js";

const inDays = (df, days) => df.createTimer(new Date(df.currentUtcDateTime.getTime() + days * 86_400_000));

describe("tasks that have finished", () => {
  test("give their results again, and run once", () => {
    const run = new Run(function* ({ df }) {
      const task = df.callActivity("a");
      return [yield df.Task.all([task]), yield df.Task.all([task, task]), yield df.Task.all([])];
    });
    expect(run.complete(0, 7)).toEqual([]);
    expect(run.output).toEqual([[7], [7, 7], []]);
  });

  test("win a race in the order of their finishing, and its other tasks still start", () => {
    const run = new Run(function* ({ df }) {
      const [a, b] = [df.callActivity("a"), df.callActivity("b")];
      yield df.Task.all([a, b]);
      return (yield df.Task.any([df.callActivity("c"), a, b])).result;
    });
    run.complete(1, "b");
    expect(run.complete(0, "a")).toMatchObject([{ name: "c" }]);
    run.complete(2, "c");
    expect(run.output).toBe("b");
  });

  test("fail a Task.all with their own error, whose other retries run on", () => {
    const run = new Run(function* ({ df }) {
      const failed = yield df.Task.any([df.callActivity("a")]);
      yield df.Task.all([df.callActivityWithRetry("b", new RetryOptions(1000, 2)), failed]);
    });
    run.fail(0, "first");
    run.fail(1);
    expect(run.fire(2)).toMatchObject([{ name: "b" }]);
    run.complete(3);
    expect(run.progress.ending).toMatchObject({ result: "Error: first", causeTaskId: 0 });
  });

  test("cannot hold the process in a race that never waits", () => {
    const run = new Run(function* ({ df }) {
      const task = df.callActivity("a");
      while (!task.isCompleted) yield df.Task.any([task]);
    });
    run.fail(0);
    expect(run.progress.ending!.result).toMatch(/Take each winner out of the list/);
  });
});

test("combinations nest to any depth, and share parts without repeating work", () => {
  const run = new Run(function* ({ df }) {
    let task = df.callActivity("a");
    for (let depth = 0; depth < 20_000; depth++) task = df.Task.any([task, task]);
    yield task;
    return "done";
  });
  run.complete(0);
  expect(run.output).toBe("done");
});

test.each([
  ["a race of none", (df) => df.Task.any([]), /at least one task/],
  ["a list with a value in it", (df) => df.Task.all([df.callActivity("a"), 1]), /takes an array of tasks/],
  ["a task that is in no list", (df) => df.Task.all(df.callActivity("a")), /takes an array of tasks/],
])("%s is refused", (_, make, message) => {
  const run = new Run(function* ({ df }) {
    yield make(df);
  });
  expect(run.progress.ending!.result).toMatch(message);
});

describe("a cancelled timer", () => {
  test("wins no race, and takes no further hop", () => {
    const run = new Run(function* ({ df }) {
      const timer = inDays(df, 10);
      yield df.Task.any([timer, df.callActivity("a")]);
      timer.cancel();
      return (yield df.Task.any([timer, df.callActivity("b")])).result;
    });
    run.complete(1);
    expect(run.fire(0)).toEqual([]);
    run.complete(2, "b");
    expect(run.output).toBe("b");
  });

  test("throws where the code cannot go on without it", () => {
    const run = new Run(function* ({ df }) {
      const timer = inDays(df, 1);
      timer.cancel();
      yield df.Task.all([timer]);
    });
    expect(run.progress.ending!.result).toMatch(/timer that it has cancelled/);
  });
});

describe("events", () => {
  test.each(["before", "after"])("that come %s the waits fill a Task.all in their order", (when) => {
    const run = new Run(function* ({ df }) {
      yield df.callActivity("a");
      return yield df.Task.all([1, 2, 3].map(() => df.waitForExternalEvent("e")));
    });
    if (when === "after") run.complete(0);
    for (const value of [1, 2, 3]) run.raise("e", value);
    if (when === "before") run.complete(0);
    expect(run.output).toEqual([1, 2, 3]);
  });

  test("of several names win races in their order, and none is lost to a loser", () => {
    const run = new Run(function* ({ df }) {
      const seen = [];
      while (seen.length < 4) {
        const [a, b] = [df.waitForExternalEvent("a"), df.waitForExternalEvent("b")];
        yield df.Task.any([a, b]);
        seen.push(a.isCompleted ? a.result : b.result);
        yield df.callActivity("handle");
      }
      return seen;
    });
    for (const [value, name] of ["a", "b", "a", "b"].entries()) run.raise(name, value);
    for (const taskId of [0, 1, 2, 3]) run.complete(taskId);
    expect(run.output).toEqual([0, 1, 2, 3]);
  });

  test("reach a wait that lost a race, once the code reads it", () => {
    const run = new Run(function* ({ df }) {
      const stop = df.waitForExternalEvent("stop");
      yield df.Task.any([stop, df.callActivity("a")]);
      yield df.callActivity("b");
      return stop.isCompleted && stop.result;
    });
    run.complete(0);
    run.raise("stop", "now");
    run.complete(1);
    expect(run.output).toBe("now");
  });

  test("that come after their wait lost a race go on to the next generation", () => {
    const run = new Run(function* ({ df }) {
      yield df.Task.any([df.waitForExternalEvent("e"), inDays(df, 1)]);
      yield df.callActivity("remind");
      df.continueAsNew(undefined);
    });
    run.fire(0);
    run.raise("e", 1);
    run.complete(1);
    expect(run.replay.unconsumedEvents()).toMatchObject([{ input: "1" }]);
  });
});

test("a history that the official runtime has carried on is replayed by its rules from the start", () => {
  const handler = function* ({ df }) {
    const [early, late] = [df.callActivity("early"), df.callActivity("late")];
    yield early;
    yield df.callActivity((yield df.Task.any([early, late])) === late ? "afterLate" : "afterEarly");
  };
  const timestamp = new Date(startTime).toISOString();
  const official = [
    { type: "OrchestratorStarted" },
    { type: "TaskCompleted", taskId: 0 },
    { type: "TaskScheduled", taskId: 1, name: "late" },
    { type: "OrchestratorStarted" },
    { type: "TaskCompleted", taskId: 1 },
    { type: "TaskScheduled", taskId: 2, name: "afterLate" },
  ].map((event) => ({ ...event, timestamp }));
  const replayed = replayHistory(registryOf(handler), [...new Run(handler).events, ...official]);
  expect(replayed).toMatchObject({ mismatch: undefined, unrecorded: [], stalled: false });
});
