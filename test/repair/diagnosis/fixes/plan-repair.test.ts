import { describe, expect, test } from "vitest";
import { messageText } from "../../../../lib/hub/queues/messages.js";
import { partitionOf } from "../../../../lib/hub/names.js";
import { examine } from "../../../../lib/repair/diagnosis/findings/examine.js";
import {
  hubFindings,
  explainByHub,
  type QueueEvidence,
} from "../../../../lib/repair/diagnosis/findings/hub-health.js";
import { inOrder, planRepair, stillNeeded } from "../../../../lib/repair/diagnosis/fixes/plan-repair.js";
import { cutoff, evidenceOf, justNow } from "../make-evidence.js";
import { activity, ended, episode, longAgo, result, started, timer } from "../histories.js";

const message = (insertedAt: string, body = "", dequeueCount = 0) => ({
  id: "",
  body,
  insertedAt: new Date(insertedAt),
  dequeueCount,
});
const backlog = { approximateMessages: 9, visible: [message(longAgo)] };
const ownQueue = partitionOf("a", 4);

function hubWith(queues: Record<number | string, Partial<QueueEvidence>> = {}) {
  const queue = (name) => ({
    name: String(name),
    approximateMessages: 0,
    visible: [],
    unowned: false,
    ...queues[name],
  });
  return { control: [0, 1, 2, 3].map(queue), activities: queue("work"), partitionCount: 4, cutoff };
}

const stuck = evidenceOf(episode(started("a"), activity(0), activity(1), timer(2)), {
  row: { runtimeStatus: "Pending" },
});
const explained = (hub = hubWith(), evidence = stuck) => explainByHub(examine(evidence), async () => hub);
const kindsIn = (items) => items.map(({ kind }) => kind);

describe("the hub", () => {
  const firing = (fireAt: string) =>
    messageText({
      id: "0".repeat(32),
      instanceId: "a",
      event: { type: "TimerFired", timestamp: longAgo, taskId: 0, fireAt },
    });

  test.for<[string, Partial<QueueEvidence>, ...string[]]>([
    ["an old message", backlog, "queue-backlog certain"],
    ["many young ones", { approximateMessages: 9000, visible: [message(justNow)] }],
    ["only hidden ones", { approximateMessages: 9000 }],
    ["an old timer that has just come due", { visible: [message(longAgo, firing(justNow))] }],
    ["the same in base64", { visible: [message(longAgo, btoa(firing(justNow)))] }],
    ["a timer long due", { visible: [message(longAgo, firing(longAgo))] }, "queue-backlog certain"],
    ["a message between tries", { visible: [message(longAgo, "", 3)] }, "queue-backlog suspected"],
    ["no owner, and idle", { unowned: true }, "partition-unowned suspected"],
    ["no owner, and work", { unowned: true, visible: [message(justNow)] }, "partition-unowned certain"],
  ])("a queue with %s", ([, queue, ...expected]) => {
    expect(hubFindings(hubWith({ 1: queue })).map(({ kind, certainty }) => `${kind} ${certainty}`)).toEqual(
      expected,
    );
  });

  test.for<[string, object, ...string[]]>([
    ["idle queues", {}, "stale-status", "lost-task", "overdue-timer"],
    ["an activity backlog", { work: backlog }, "stale-status", "overdue-timer"],
    ["a backlog on its control queue", { [ownQueue]: backlog }, "stale-status"],
    ["a backlog on another", { [(ownQueue + 1) % 4]: backlog }, "stale-status", "lost-task", "overdue-timer"],
    [
      "an unowned partition with messages",
      { [ownQueue]: { unowned: true, approximateMessages: 1 } },
      "stale-status",
    ],
    [
      "an unowned, empty one",
      { [ownQueue]: { unowned: true } },
      "stale-status",
      "lost-task",
      "overdue-timer",
    ],
  ])("with %s, a repair leaves alone what that explains", async ([, queues, ...expected]) => {
    expect(kindsIn(planRepair("a", await explained(hubWith(queues)), {}).repairs)).toEqual(expected);
  });
});

describe("a repair's plan", () => {
  test("holds only the kinds asked for, and says why the others stay", async () => {
    const plan = planRepair("a", await explained(), { kinds: ["overdue-timer"] });
    expect(plan.repairs).toMatchObject([{ kind: "overdue-timer", taskIds: [2] }]);
    expect(kindsIn(plan.skipped)).toEqual(["stale-status", "lost-task"]);
  });

  test("leaves what is only suspected to a person", async () => {
    const plan = planRepair("a", await explained(), {
      kinds: ["lost-task", "stale-status"],
      certainOnly: true,
    });
    expect(kindsIn(plan.repairs)).toEqual(["stale-status"]);
  });

  test("deletes only where the kind is named", async () => {
    const orphan = await explained(
      hubWith(),
      evidenceOf(episode(started("a"), ended()), { hubKind: "attached", row: null }),
    );
    expect(planRepair("a", orphan, {}).repairs).toEqual([]);
    expect(planRepair("a", orphan, { kinds: ["missing-status"] }).repairs).toEqual([]);
    expect(planRepair("a", orphan, { kinds: ["orphan-history"] }).repairs).toMatchObject([
      { action: "finish-purge" },
    ]);
  });

  test("shrinks at the second diagnosis, and never grows", async () => {
    const { repairs } = planRepair("a", await explained(), {});
    const later = evidenceOf(episode(started("a"), activity(0), activity(1), result(0), activity(3)));
    const now = planRepair("a", await explained(hubWith(), later), {});
    expect(repairs.map((planned) => stillNeeded(planned, now))).toMatchObject([
      undefined,
      { taskIds: [1] },
      undefined,
    ]);
  });

  test("blanks rows once, and last", () => {
    const timers = { action: "send-tasks", taskIds: [2] } as const;
    expect(
      inOrder([
        { action: "wake" },
        { action: "reschedule", taskIds: [0] },
        timers,
        { action: "reschedule", taskIds: [1] },
      ]),
    ).toEqual([timers, { action: "reschedule", taskIds: [0, 1] }]);
  });
});
