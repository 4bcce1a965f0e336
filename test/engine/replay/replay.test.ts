import { expect, test } from "vitest";
import { Registry } from "../../../lib/engine/registry.js";
import { replayHistory } from "../../../lib/engine/replay/replay.js";
import { registryOf, Run } from "../run.js";

const chain = (...names) =>
  function* ({ df }) {
    for (const name of names) {
      df.setCustomStatus(name);
      yield df.callActivity(name);
    }
  };

function finished() {
  const run = new Run(chain("a", "b"));
  run.complete(0);
  run.complete(1);
  return run.events;
}

test("the same code, in any letter case, fits and recovers the custom status", () => {
  expect(replayHistory(registryOf(chain("A", "b")), finished())).toEqual({
    customStatus: '"b"',
    unrecorded: [],
    awaitedEvents: [],
    cancelledTimers: [],
    recorded: expect.objectContaining({ size: 2 }),
    finished: true,
    stalled: false,
  });
});

test.each([
  [
    ["a", "c"],
    'Row 6 of the history records the activity "b" as task 1, but there the code asks for the activity "c"',
  ],
  [
    ["a"],
    'Row 6 of the history records the activity "b" as task 1, but there the code has ended as Completed',
  ],
  [
    ["a", "b", "c"],
    'Row 10 of the history records the ending Completed, but there the code asks for the activity "c"',
  ],
])("code that calls %j does not fit", (names, mismatch) => {
  expect(replayHistory(registryOf(chain(...names)), finished()).mismatch).toContain(mismatch);
});

test("an app without the code replays nothing", () => {
  expect(replayHistory(new Registry(), finished())).toBeUndefined();
});

test("a task whose row was blanked is asked for again", () => {
  const events = new Run(chain("a")).events.map((event) =>
    event.type === "TaskScheduled" ? { type: "GenericEvent", timestamp: event.timestamp } : event,
  );
  expect(replayHistory(registryOf(chain("a")), events).unrecorded).toMatchObject([{ taskId: 0, name: "a" }]);
});

test("an event that lost a race is no longer awaited", () => {
  const handler = function* ({ df }) {
    yield df.Task.any([df.waitForExternalEvent("early"), df.callActivity("a")]);
    yield df.waitForExternalEvent("late");
  };
  const run = new Run(handler);
  expect(replayHistory(registryOf(handler), run.events).awaitedEvents).toEqual(["early"]);
  run.complete(0);
  expect(replayHistory(registryOf(handler), run.events).awaitedEvents).toEqual(["late"]);
});

test("a failure that an official app recorded reads as it did there", () => {
  const run = new Run(function* ({ df }) {
    try {
      yield df.callActivity("a");
    } catch ({ name, message }) {
      return [name, message];
    }
  });
  run.give({ type: "TaskFailed", taskId: 0, reason: "Activity function 'a' failed: down", details: "{}" });
  expect(run.output).toEqual(["Error", "Activity function 'a' failed: down \n {}"]);
});
