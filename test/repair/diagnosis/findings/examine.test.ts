import { describe, expect, test } from "vitest";
import { Progress } from "../../../../lib/history/progress.js";
import { purgeHold } from "../../../../lib/hub/tables/sentinel.js";
import type { Evidence } from "../../../../lib/repair/diagnosis/evidence/evidence.js";
import { examine } from "../../../../lib/repair/diagnosis/findings/examine.js";
import { ownerOfBlob } from "../../../../lib/repair/diagnosis/findings/orphans.js";
import { waitingFor } from "../../../../lib/repair/diagnosis/waiting.js";
import { evidenceOf, justNow, nextWeek } from "../make-evidence.js";
import { activity, child, childOf, ended, episode, longAgo, result, started, timer } from "../histories.js";

const verdicts = (evidence: Evidence) =>
  examine(evidence).map(({ finding, fix }) => `${finding.kind} ${finding.certainty} ${fix?.action ?? "-"}`);

const waiting = episode(started("a"));
const working = episode(started("a"), activity(0));
const completed = episode(started("a"), ended());
const sleeping = episode(started("a"), timer(0, nextWeek));
const suspended = episode(started("a"), { type: "ExecutionSuspended", timestamp: longAgo });
const replayed = (fields = {}) => ({
  replay: { awaitedEvents: [], owesWork: false, finished: false, stalled: false, ...fields },
});
const stalled = replayed({ stalled: true });
const attached = { hubKind: "attached" } as const;
const noHistory = { history: undefined, projected: undefined, progress: new Progress() };
const pending = { runtimeStatus: "Pending", executionId: "new", startId: "new" } as const;
const heldBy = (holder: string) => ({ complete: false, checkpoint: { length: 0, heldBy: holder } });
const brokenHistory = { problem: "The history has no sentinel row.", writtenAt: longAgo };
const blob = (name: string, at = longAgo) => ({ name, modifiedAt: new Date(at) });

function withChild(found, changes = {}) {
  const events = episode(started("a"), child(0, "kid"));
  const task = Progress.of(events).open.get(0);
  return evidenceOf(events, { children: [{ task, found }], ...changes });
}

function officiallyRewound(...open) {
  const evidence = evidenceOf(
    episode(started("a"), { type: "GenericEvent", timestamp: longAgo }, ...open),
    attached,
  );
  Object.assign(evidence.history!.rows[2]!.cells, { EventId: 1 });
  return evidence;
}

const endedChild = { start: started("kid", childOf("a")), ending: ended(), writtenAt: longAgo };
const earlier = "2023-01-01T00:00:00.000Z";

describe("what is healthy is not flagged", () => {
  test.for<[string, Evidence]>([
    ["a completed instance", evidenceOf(completed)],
    ["a long wait for an event", evidenceOf(waiting)],
    ["a far timer", evidenceOf(episode(started("a"), timer(0, nextWeek)))],
    [
      "a timer that a rewind let run again",
      evidenceOf(episode(started("a"), { ...timer(0), dueAt: nextWeek })),
    ],
    ["an internal timer", evidenceOf(episode(started("a"), timer(-100)))],
    ["a timer that lost a race in an ended instance", evidenceOf(episode(started("a"), timer(0), ended()))],
    ["an answered activity", evidenceOf([...working, ...episode(result(0))])],
    ["an old activity whose row a rewind has just written", evidenceOf(working, { writtenAt: justNow })],
    [
      "a row that trails by moments",
      evidenceOf(completed, { row: { runtimeStatus: "Running" }, writtenAt: justNow }),
    ],
    ["a child's first checkpoint, before its row", evidenceOf(waiting, { row: null, writtenAt: justNow })],
    ["a checkpoint under way", evidenceOf(working, { sentinel: { complete: false, writtenAt: justNow } })],
    ["a rewind under way", evidenceOf(completed, { sentinel: { ...heldBy("op"), writtenAt: justNow } })],
    ["a fresh start", evidenceOf(waiting, { ...noHistory, row: { ...pending, writtenAt: justNow } })],
    [
      "a scheduled start",
      evidenceOf(waiting, { ...noHistory, row: { ...pending, scheduledStartTime: nextWeek } }),
    ],
    [
      "a scheduled start under a used id",
      evidenceOf(completed, { row: { ...pending, scheduledStartTime: nextWeek } }),
    ],
    [
      "a start terminated before it ran",
      evidenceOf(waiting, { ...noHistory, row: { runtimeStatus: "Terminated" } }),
    ],
    ["the same under a used id", evidenceOf(completed, { row: { ...pending, runtimeStatus: "Terminated" } })],
    ["an officially rewound parent that waits for its child", officiallyRewound(child(0, "kid"))],
    ["a running child", withChild({ ...endedChild, ending: undefined })],
    ["a child that has only just ended", withChild({ ...endedChild, writtenAt: justNow })],
    [
      "the fresh blob of a start",
      evidenceOf([], { ...noHistory, row: null, strayBlobs: [blob("a/x", justNow)] }),
    ],
    ["a wait for an event, without the code", evidenceOf(waiting)],
    ["a wait for an event, with the code", evidenceOf(waiting, replayed({ awaitedEvents: ["Go"] }))],
    ["code that has ended, with a timer open", evidenceOf(sleeping, replayed({ finished: true }))],
    ["a suspended instance that waits for nothing else", evidenceOf(suspended, replayed())],
    ["a stall that a timer will end, attached", evidenceOf(sleeping, { ...attached, ...stalled })],
    ["a fresh stall, attached", evidenceOf(waiting, { ...attached, ...stalled, writtenAt: justNow })],
    [
      "a call that waits for a resume",
      evidenceOf(episode(started("a"), { type: "ExecutionSuspended", timestamp: longAgo }), {
        replay: { awaitedEvents: [], hasUnrecordedWork: true },
      }),
    ],
  ])("%s", ([, evidence]) => expect(verdicts(evidence)).toEqual([]));
});

describe("each fault has its kind, certainty and fix", () => {
  const stale = "stale-status certain rewrite-status";
  const waitsForNothing = "waits-for-nothing certain wake";
  const missingBlobs = [{ index: 1, type: "TaskScheduled", column: "Input", blob: "a/b" }] as const;

  test.for<[string, Evidence, ...string[]]>([
    ["Running over Completed", evidenceOf(completed, { row: { runtimeStatus: "Running" } }), stale],
    ["a late Pending of the same start", evidenceOf(completed, { row: { runtimeStatus: "Pending" } }), stale],
    ["Terminated over Running", evidenceOf(waiting, { row: { runtimeStatus: "Terminated" } }), stale],
    ["a wrong output", evidenceOf(completed, { row: { output: "2" } }), stale],
    [
      "an ending whose checkpoint stopped",
      evidenceOf(completed, { row: { runtimeStatus: "Running" }, sentinel: { complete: false } }),
      stale,
    ],
    ["no row", evidenceOf(completed, { row: null }), "missing-status certain rewrite-status"],
    [
      "no row, attached",
      evidenceOf(waiting, { ...attached, row: null }),
      "missing-status suspected rewrite-status",
    ],
    ["a lost start", evidenceOf(waiting, { ...noHistory, row: pending }), "lost-start suspected send-start"],
    [
      "a lost start under a used id",
      evidenceOf(completed, { row: pending }),
      "lost-start suspected send-start",
    ],
    ["a lost activity", evidenceOf(working), "lost-task suspected send-tasks"],
    ["a lost activity, attached", evidenceOf(working, attached), "lost-task suspected reschedule"],
    [
      "a lost timer",
      evidenceOf(episode(started("a"), timer(0)), attached),
      "overdue-timer certain send-tasks",
    ],
    ["a lost report", withChild(endedChild), "lost-child-result certain send-child-results"],
    [
      "a lost report to a rewound parent",
      withChild({ ...endedChild, start: started("kid", childOf("a", 0, "old")) }),
      "lost-child-result suspected send-child-results",
    ],
    [
      "the child of an earlier generation, whose result must not be taken",
      withChild({ ...endedChild, start: started("kid", { ...childOf("a", 0, "old"), timestamp: earlier }) }),
      "lost-start suspected send-tasks",
    ],
    ["a child's lost start", withChild(undefined, attached), "lost-start suspected reschedule"],
    [
      "a child's id in use",
      withChild({ start: started("kid"), writtenAt: longAgo }, attached),
      "lost-start suspected -",
    ],
    [
      "a stopped checkpoint",
      evidenceOf(waiting, { sentinel: { complete: false } }),
      "half-written certain wake",
    ],
    [
      "a step without its end",
      evidenceOf(working.slice(0, -1)),
      "half-written certain wake",
      "lost-task suspected send-tasks",
    ],
    [
      "a lost wake-up",
      evidenceOf(waiting, { replay: { awaitedEvents: [], hasUnrecordedWork: true } }),
      "half-written certain wake",
    ],
    ["a fresh stall", evidenceOf(waiting, { ...stalled, writtenAt: justNow }), waitsForNothing],
    ["a stall beside an open timer", evidenceOf(sleeping, stalled), waitsForNothing],
    ["code that waits for nothing at all", evidenceOf(waiting, replayed()), waitsForNothing],
    ["a stall, attached", evidenceOf(waiting, { ...attached, ...stalled }), "waits-for-nothing suspected -"],
    ["an official rewind that never ran", officiallyRewound(), "half-written certain wake"],
    [
      "a missing blob, which explains the wait",
      evidenceOf(working, { missingBlobs }),
      "missing-blob certain -",
    ],
  ])("%s", ([, evidence, ...expected]) => expect(verdicts(evidence)).toEqual(expected));

  test("one finding stands for a whole fan-out, and its fix covers every task", () => {
    const tasks = Array.from({ length: 300 }, (_, n) => activity(n));
    const [fault, ...others] = examine(evidenceOf(episode(started("a"), ...tasks, result(0))));
    expect(others).toEqual([]);
    expect(fault!.finding.evidence).toMatchObject({ count: 299, tasks: { length: 20 } });
    expect(fault!.fix).toMatchObject({ taskIds: tasks.slice(1).map(({ taskId }) => taskId) });
  });
});

describe("what a purge left is never revived", () => {
  const rowless = { ...noHistory, row: null };
  test.for<[string, Evidence, string]>([
    [
      "our own purge",
      evidenceOf(working, { sentinel: heldBy(purgeHold) }),
      "orphan-history certain finish-purge",
    ],
    [
      "our own purge, beside a new start",
      evidenceOf(working, { sentinel: heldBy(purgeHold), row: pending }),
      "orphan-history suspected finish-purge",
    ],
    [
      "an operation's hold",
      evidenceOf(working, { sentinel: heldBy("op"), row: null }),
      "half-written suspected -",
    ],
    [
      "a whole history",
      evidenceOf(completed, { ...attached, row: null }),
      "orphan-history suspected finish-purge",
    ],
    [
      "rows without a sentinel",
      evidenceOf([], { ...rowless, brokenHistory }),
      "orphan-history certain finish-purge",
    ],
    [
      "a row and broken history",
      evidenceOf(waiting, { ...noHistory, brokenHistory }),
      "half-written certain -",
    ],
    ["a Completed row alone", evidenceOf(completed, noHistory), "half-written certain -"],
    [
      "an ended row and broken history, within the grace",
      evidenceOf(completed, { ...noHistory, brokenHistory, cutoff: 0 }),
      "half-written certain -",
    ],
    ["a Running row alone", evidenceOf(waiting, noHistory), "half-written certain -"],
    [
      "history blobs",
      evidenceOf([], { ...rowless, strayBlobs: [blob("a/history-1.json.gz")] }),
      "orphan-blobs certain delete-blobs",
    ],
    [
      "a message's blob, which may be queued",
      evidenceOf([], { ...rowless, strayBlobs: [blob("a/message-1.json.gz")] }),
      "orphan-blobs suspected delete-blobs",
    ],
  ])("%s", ([, evidence, expected]) => expect(verdicts(evidence)).toEqual([expected]));

  test.for([
    ["a^0b/history-0-Input.json.gz", "a/b"],
    ["a/b/message-1-EventRaised.json.gz", "a/b"],
    ["a^^/message-1-EventRaised.json.gz", "a^^"],
    ["a/notes.txt", undefined],
    ["loose.json.gz", undefined],
  ])("the blob %s belongs to %s", ([name, owner]) => expect(ownerOfBlob(name!)).toBe(owner));
});

describe("waitingFor", () => {
  const request = (input: object) =>
    ({
      type: "EventSent",
      timestamp: longAgo,
      taskId: 0,
      instanceId: "@counter@x",
      name: "op",
      input: JSON.stringify(input),
    }) as const;

  test("names activities, timers, children and the events that the code awaits", () => {
    const forgotten = { ...child(3, "other"), tags: { FireAndForget: "" } };
    const events = episode(
      started("a"),
      activity(0, "charge"),
      timer(1, nextWeek),
      child(2, "kid"),
      forgotten,
    );
    expect(
      waitingFor(evidenceOf(events, { replay: { awaitedEvents: ["Approved"], hasUnrecordedWork: false } })),
    ).toMatchObject([
      { type: "event", name: "Approved" },
      { type: "activity", name: "charge", taskId: 0 },
      { type: "timer", dueTime: nextWeek },
      { type: "child", instanceId: "kid" },
    ]);
  });

  test("names a call to an entity until it is answered, and never flags it", () => {
    const id = "6fb3c1de-0a52-5c0e-9d41-7a3b8e2f4c10";
    const calling = episode(
      started("a"),
      request({ id, op: "get" }),
      request({ id: "2", op: "add", signal: true }),
    );
    expect(waitingFor(evidenceOf(calling))).toMatchObject([
      { type: "entity", name: "get", instanceId: "@counter@x" },
    ]);
    expect(verdicts(evidenceOf(calling))).toEqual([]);
    const answered = [...calling, ...episode({ type: "EventRaised", timestamp: longAgo, name: id })];
    expect(waitingFor(evidenceOf(answered))).toEqual([{ type: "event", since: longAgo }]);
  });

  test("is empty once the instance has ended", () => {
    expect(waitingFor(evidenceOf(episode(started("a"), timer(0), ended())))).toEqual([]);
  });
});
