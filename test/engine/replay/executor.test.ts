import { EntityId, RetryOptions } from "durable-functions";
import { describe, expect, test } from "vitest";
import { callableActivity, callableOrchestration } from "../../../lib/engine/replay/package-internals.js";
import { Run, startTime } from "../run.js";

const after = (milliseconds) => new Date(startTime + milliseconds).toISOString();
const day = 86_400_000;

describe("tasks", () => {
  test.each([["text"], ['"quoted"'], ["12"], [12], [{ a: [1] }], [false]])(
    "the input %j arrives as it is",
    (input) => {
      const run = new Run(function* ({ df }) {
        yield df.Task.all([df.callActivity("a", input), df.callSubOrchestrator("c", input)]);
      });
      expect(run.first.map((task) => JSON.parse(task.input))).toEqual([[input], input]);
    },
  );

  test("the context knows its input, version and clock, and callable values schedule tasks", () => {
    const run = new Run(function* ({ df }) {
      const paid = yield callableActivity("pay")(df.getInput());
      yield callableOrchestration("ship")(paid, "parcel");
      return [df.version, df.currentUtcDateTime.toISOString(), df.isReplaying];
    }, 5);
    expect(run.first).toMatchObject([{ taskId: 0, name: "pay", input: "[5]" }]);
    expect(run.complete(0, "ok")).toMatchObject([{ taskId: 1, instanceId: "parcel", input: '"ok"' }]);
    run.now += 7;
    run.give({ type: "SubOrchestrationInstanceCompleted", taskId: 1, result: "1" });
    expect(run.output).toEqual(["2", after(7), false]);
  });

  test("an instance fails only once the rest of Task.all is in, retries included", () => {
    const run = new Run(function* ({ df }) {
      yield df.Task.all([df.callActivity("a"), df.callActivityWithRetry("b", new RetryOptions(1000, 2))]);
    });
    run.fail(0, "first");
    expect(run.fail(1)).toMatchObject([{ type: "TimerCreated", taskId: 2, retryOf: 1 }]);
    expect(run.progress.ending).toBeUndefined();
    expect(run.fire(2)).toMatchObject([{ name: "b", taskId: 3, retryOf: 1 }]);
    run.complete(3);
    expect(run.progress.ending).toMatchObject({ status: "Failed", result: "Error: first", causeTaskId: 0 });
  });

  test("the loser of a race is waited for, but not tried again, and a result after the end keeps the output", () => {
    const run = new Run(function* ({ df }) {
      yield df.Task.any([df.callActivity("a"), df.callActivityWithRetry("b", new RetryOptions(1000, 3))]);
      return "won";
    });
    run.complete(0);
    expect(run.progress.ending).toBeUndefined();
    expect(run.fail(1)).toEqual([]);
    expect(run.output).toBe("won");
  });

  test("a timer over six days goes in hops", () => {
    const run = new Run(function* ({ df }) {
      yield df.createTimer(new Date(startTime + 10 * day));
      return df.currentUtcDateTime;
    });
    const hops = [...run.first, ...run.fire(0), ...run.fire(1), ...run.fire(2)];
    expect(hops.map((timer) => timer.fireAt)).toEqual([3, 6, 10].map((days) => after(days * day)));
    expect(run.output).toBe(after(10 * day));
  });
});

describe("retries", () => {
  const retried = (options) =>
    new Run(function* ({ df }) {
      yield df.callActivityWithRetry("a", Object.assign(new RetryOptions(1000, 4), options));
    });
  const pausesOf = (run) => {
    const pauses = [];
    for (let id = 0; !run.progress.ending; id += 2) {
      pauses.push(Date.parse(run.fail(id)[0].fireAt) - run.now);
      run.fire(id + 1);
    }
    return pauses;
  };

  test.each([
    [{}, [1000, 1000, 1000, 0]],
    [{ backoffCoefficient: 3, maxRetryIntervalInMilliseconds: 5000 }, [1000, 3000, 5000, 0]],
    [{ retryTimeoutInMilliseconds: 1500 }, [1000, 1000, 0]],
  ])("with %j the pauses are %j", (options, pauses) => {
    expect(pausesOf(retried(options))).toEqual(pauses);
  });

  test("each attempt of a child gets an id of its own", () => {
    const run = new Run(function* ({ df }) {
      yield df.callSubOrchestratorWithRetry("c", new RetryOptions(1000, 2));
    });
    run.give({ type: "SubOrchestrationInstanceFailed", taskId: 0, reason: "no" });
    expect([...run.first, ...run.fire(1)].map((task) => task.instanceId)).toEqual(["e1:0", "e1:2"]);
  });
});

describe("events", () => {
  test("an event named 0 is not the result of task 0", () => {
    const run = new Run(function* ({ df }) {
      return [yield df.callActivity("a"), yield df.waitForExternalEvent("0")];
    });
    run.raise("0", "event");
    run.complete(0, "result");
    expect(run.output).toEqual(["result", "event"]);
  });

  test("20,000 buffered events come in order", () => {
    const run = new Run(function* ({ df }) {
      yield df.callActivity("a");
      for (let i = 0; i < 20_000; i++) if ((yield df.waitForExternalEvent("e")) !== i) return i;
      return "all";
    });
    for (let i = 0; i < 20_000; i++) run.raise("e", i);
    run.complete(0);
    expect(run.output).toBe("all");
  });

  test("continue-as-new leaves the events that the code did not take", () => {
    const run = new Run(function* ({ df }) {
      df.continueAsNew(yield df.waitForExternalEvent("e"));
    });
    run.give(...["other", "e", "e"].map((name, i) => ({ type: "EventRaised", name, input: `"${i}"` })));
    expect(run.replay.executor.outcome).toEqual({ status: "ContinuedAsNew", result: '"1"' });
    expect(run.replay.unconsumedEvents().map((event) => event.input)).toEqual(['"0"', '"2"']);
  });

  test("nothing reaches suspended code until it is resumed", () => {
    const run = new Run(function* ({ df }) {
      return yield df.callActivity("a");
    });
    run.give({ type: "ExecutionSuspended" });
    run.complete(0, 1);
    expect(run.progress.status).toBe("Suspended");
    run.give({ type: "ExecutionResumed" });
    expect(run.output).toBe(1);
  });
});

describe("callHttp", () => {
  const call = () =>
    new Run(function* ({ df }) {
      const headers = { authorization: "secret" };
      return (yield df.callHttp({ method: "POST", url: "https://a.test/jobs", body: "x", headers })).content;
    });

  test.each([
    ["/jobs/1", "5", { uri: "https://a.test/jobs/1", headers: { authorization: "secret" } }],
    ["https://b.test/1", new Date(startTime + 5000).toUTCString(), { uri: "https://b.test/1" }],
  ])("a 202 that names %s is polled with GET, after its pause", (Location, pause, expected) => {
    const run = call();
    const timers = run.complete(0, { statusCode: 202, headers: { Location, "Retry-After": pause } });
    expect(timers).toMatchObject([{ type: "TimerCreated", fireAt: after(5000) }]);
    expect(JSON.parse(run.fire(1)[0].input)).toEqual([{ method: "GET", ...expected }]);
    run.complete(2, { statusCode: 200, content: "done", headers: {} });
    expect(run.output).toBe("done");
  });
});

describe("faults in the code fail the instance with the cause", () => {
  const circular = {};
  circular.self = circular;

  test.each([
    ["async", async () => Promise.reject(new Error("late")), /must be a generator/],
    [
      "throws undefined",
      function* () {
        throw undefined;
      },
      /threw undefined/,
    ],
    [
      "yields a number",
      function* () {
        yield 1;
      },
      /yielded data of type number/,
    ],
    [
      "calls an entity that cannot be stored",
      function* ({ df }) {
        yield df.callEntity(new EntityId("a", "b\n"), "get");
      },
      /control character/,
    ],
    [
      "passes a cycle",
      function* ({ df }) {
        yield df.callActivity("a", circular);
      },
      /circular/,
    ],
    [
      "returns a cycle",
      function* () {
        return circular;
      },
      /circular/,
    ],
    [
      "sets a cycle as its status",
      function* ({ df }) {
        df.setCustomStatus(circular);
      },
      /circular/,
    ],
    [
      "names a bad child",
      function* ({ df }) {
        yield df.callSubOrchestrator("c", 1, "a/b");
      },
      /instance id/,
    ],
    [
      "sets an invalid timer",
      function* ({ df }) {
        yield df.createTimer(new Date(NaN));
      },
      /invalid date/,
    ],
    [
      "returns too much",
      function* () {
        return "x".repeat(17 * 2 ** 20);
      },
      /16 MiB/,
    ],
  ])("code that %s", (_, handler, message) => {
    expect(new Run(handler).progress.ending).toMatchObject({
      status: "Failed",
      result: expect.stringMatching(message),
    });
  });
});
