import { expect, test } from "vitest";
import type { HistoryEvent } from "../../../lib/history/events.js";
import { cutHistory, foreseenCalls } from "../../../lib/repair/rewind/cut-history.js";
import { warningsFor } from "../../../lib/repair/rewind/warnings.js";
import { choosePoint } from "../../../lib/repair/rewind/choose-point.js";
import { tasksOf } from "../../../lib/history/tasks.js";
import { at, call, done, end, fail, fire, history, label, mark, raise, timer } from "./histories.js";
import type { RewindOptions } from "../../../lib/api/rewind-options.js";

const day = 86_400;

/** Cuts just before the row with that label. */
function cut(
  events: HistoryEvent[],
  before: string,
  options: RewindOptions & { damaged?: number[]; guessed?: true } = {},
) {
  const tasks = tasksOf(events, options.guessed ? "guessed" : "linked");
  const past = { events, tasks, entityCalls: [] };
  const point = choosePoint(past, { index: events.findIndex((event) => label(event) === before) });
  const request = {
    ...past,
    point,
    options,
    damaged: new Set(options.damaged),
    now: new Date(at(day)),
  };
  const made = cutHistory(request);
  return {
    ...made,
    left: made.events.map(label).filter((text) => !/^(Orchestrator|Generic|ExecutionStarted)/.test(text)),
    calls: foreseenCalls(events, made).map(({ name }) => name),
    warnings: Array.from(warningsFor(request, made), ([code]) => code),
  };
}

const siblings = (retryOf?: number) =>
  history(
    [call(0, "X"), call(1, "Y"), call(2, "Z")],
    [fail(0)],
    [fail(1), done(2), timer(3, 1, retryOf)],
    [fire(3), call(4, "Y", retryOf)],
    [done(4), end("Failed")],
  );

test("a later success is kept as the result of the attempt that was open at the point", () => {
  const { left, calls, events } = cut(siblings(1), "TaskFailed 0");
  expect([left, calls]).toEqual([
    ["TaskScheduled 1", "TaskScheduled 2", "TaskCompleted 2", "TaskCompleted 1"],
    ["X"],
  ]);
  expect(events).toHaveLength(siblings(1).length);
  expect(events).toContainEqual(expect.objectContaining({ taskId: 1, result: '"result of 4"' }));
});

test("no result is moved on a guess, on the row that was named, or in a plain cut", () => {
  expect(cut(siblings(), "TaskFailed 0", { guessed: true })).toMatchObject({
    calls: ["X", "Y"],
    warnings: ["side-effects", "retries-unlinked"],
  });
  expect(cut(siblings(1), "TaskFailed 1").calls).toEqual(["Y"]);
  expect(cut(siblings(1), "TaskCompleted 2").calls).toEqual(["Z"]);
  expect(cut(siblings(1), "TaskFailed 0", { keepResults: false }).calls).toEqual(["X", "Y", "Z"]);
});

test("a result whose blob is gone, and a repeat of a result, are not kept", () => {
  const events = history([call(0, "X"), call(1, "Y"), call(2, "Z")], [done(2), fail(0)], [done(1), done(2)]);
  const damaged = [events.findIndex((event) => label(event) === "TaskCompleted 1")];
  expect(cut(events, "TaskFailed 0", { damaged })).toMatchObject({
    left: ["TaskScheduled 2", "TaskCompleted 2"],
    calls: ["X", "Y"],
  });
});

test("only episode markers after the last call that stays take the rewind's time, also in a second rewind", () => {
  const clocks = (events: HistoryEvent[]) =>
    events.filter(({ type }) => type === "OrchestratorStarted").map((e) => e.timestamp);
  const events = history([call(0, "A")], [done(0), call(1, "B")], [fail(1), end("Failed")]);
  const once = cut(events, "TaskFailed 1").events;
  expect(clocks(once)).toEqual([at(0), at(10), at(day)]);
  expect(
    clocks(cut([...once, ...history([], [raise("late")]).slice(3)], "EventRaised").events).slice(0, 2),
  ).toEqual([at(0), at(10)]);
  expect(clocks(cut(events, "TaskScheduled 1").events)).toEqual([at(0), at(day), at(day)]);
});

test("a timer keeps a deadline that is still ahead, and otherwise runs its length again", () => {
  const events = history([timer(0, 2 * day), timer(1, 60)], [fire(1), end("Failed")]);
  expect(cut(events, "TimerFired 1").timers.map(({ fireAt, dueAt }) => [fireAt, dueAt])).toEqual([
    [at(2 * day), undefined],
    [at(60), at(day + 60)],
  ]);
  expect(cut(events, "TimerFired 1", { timers: "keep" })).toMatchObject({
    timers: [{}, { fireAt: at(60) }],
    warnings: ["timer-fires-at-once"],
  });
});

test("a timer that fired before its deadline runs its length again too", () => {
  const events = history([timer(0, day + 1)], [fire(0), end("Failed")]);
  expect(cut(events, "TimerFired 0").timers).toMatchObject([{ dueAt: at(2 * day + 1) }]);
});

test("events stay until something that they may be about is discarded", () => {
  const events = history(
    [call(0, "A"), call(1, "Quote")],
    [fail(0), raise("early")],
    [done(1)],
    [raise("approved"), call(2, "Pay")],
    [raise("late")],
  );
  const names = (before: string, options?: RewindOptions) =>
    cut(events, before, options).events.flatMap((event) => (event.type === "EventRaised" ? event.name : []));
  expect(names("TaskFailed 0")).toEqual(["early", "approved"]);
  expect(names("TaskCompleted 1")).toEqual(["early"]);
  expect(names("EventRaised")).toEqual(["approved"]);
  expect(names("TaskFailed 0", { keepEvents: false })).toEqual([]);
  expect(names("TaskScheduled 0", { keepEvents: true })).toEqual(["early", "approved", "late"]);
});

test("a suspension after the point goes, and one before it keeps its resume", () => {
  const [suspend, resume] = [mark("ExecutionSuspended"), mark("ExecutionResumed")];
  expect(
    cut(history([call(0, "A")], [suspend], [done(0)], [resume], [suspend]), "TaskCompleted 0"),
  ).toMatchObject({
    left: ["ExecutionSuspended", "ExecutionResumed"],
    warnings: ["side-effects", "suspension-lifted"],
  });
  expect(cut(history([], [suspend], [resume]), "ExecutionResumed").warnings).toEqual(["stays-suspended"]);
});

test("redoing one call of a fan-out keeps what an earlier rewind made of another", () => {
  const failed = history([call(0, "X"), call(1, "Y")], [done(0)], [fail(1), end("Failed")]);
  const rewound = [...cut(failed, "TaskFailed 1").events, ...history([], [call(1, "Y")], [done(1)]).slice(3)];
  expect(cut(rewound, "TaskCompleted 0")).toMatchObject({
    left: ["TaskScheduled 1", "TaskCompleted 1"],
    calls: ["X"],
  });
  expect(cut(rewound, "TaskScheduled 1").calls).toEqual(["Y"]);
  expect(cut(rewound, "TaskCompleted 0", { keepResults: false }).calls).toEqual(["X", "Y"]);
});
