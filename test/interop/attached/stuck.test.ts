import { QueueClient } from "@azure/storage-queue";
import { describe, expect, test } from "vitest";
import { largeText } from "../../recorded/recording.js";
import { ok } from "../../support/api.js";
import type { Rule, StorageRequest } from "../../support/storage-proxy.js";
import { waitFor } from "../../support/wait.js";
import { outOfProcessKinds } from "../peer/peer.js";
import type { Step } from "../peer/program.js";
import { useRig } from "../rig.js";
import { Stage } from "../stage.js";
import { damageTests } from "./damage-cases.js";

const day = 86_400_000;

describe.for(["extension", ...outOfProcessKinds] as const)("stuck instances on the %s runtime", (kind) => {
  const app = kind === "javascript" ? "test/interop/javascript/on-respool.js" : undefined;
  const rig = useRig(kind, {
    proxyWorker: true,
    options: { app, env: { RESPOOL_SWEEP_GRACE_SECONDS: "0" } },
  });

  async function sweep(instanceIdPrefix: string, fields: object = {}) {
    const scan = await rig.api.job("sweeps", { filter: { instanceIdPrefix }, ...fields });
    expect(scan.state).toBe("completed");
    return rig.api.results(scan.id);
  }

  /** The worker has one poll in flight on a queue, so once that is held it takes nothing more. */
  async function stopPolling(resource: string): Promise<Rule> {
    const held = rig.proxy.hold({ poll: true, resource }, { times: Infinity });
    await held.reached();
    return held;
  }

  /** Deletes the next message of that class before the worker can see it. */
  function lose(eventClass: string): Rule {
    // The pointer to a large message names no class, but its blob's name does.
    const named = new RegExp(`${eventClass}(Event|\\.json)`);
    const matcher = ({ service, method, body, message }: StorageRequest) =>
      service === "queue" && method === "POST" && named.test(body + message);
    let held: Rule;
    rig.proxy.before(matcher, async ({ resource }) => (held = await stopPolling(resource)));
    return rig.proxy.after(matcher, async ({ resource }) => {
      await new QueueClient(rig.storage.connectionString, resource).clearMessages();
      held.release();
    });
  }

  const child: Step = { child: "Child", steps: { value: 1 } };
  test.for<[string, string, Step, string, object, unknown]>([
    [
      "an activity",
      "TaskScheduled",
      { call: "A", input: 7 },
      "lost-task",
      { type: "activity", name: "A" },
      "A(7)",
    ],
    ["a timer", "TimerFired", { timer: 1 }, "overdue-timer", { type: "timer" }, null],
    [
      "a child's report",
      "SubOrchestrationInstanceCompleted",
      child,
      "lost-child-result",
      { type: "child" },
      1,
    ],
    ["a start", "ExecutionStarted", { value: "$input" }, "lost-start", { type: "start" }, largeText],
  ])("the lost message of %s is named, and a repair gets it moving", async (row) => {
    const [what, eventClass, step, kind, wait, value] = row;
    const stage = new Stage(rig, `lost ${what}`);
    const lost = lose(eventClass);
    await stage.start([step], largeText);
    await lost.reached();

    await waitFor(async () => expect(await sweep(stage.id)).toMatchObject([{ kind, instanceId: stage.id }]));
    expect((await rig.api.diagnose(stage.id)).waitingFor).toMatchObject([wait]);
    expect(await rig.api.repair(stage.id)).toMatchObject({ state: "succeeded" });
    expect(await stage.completed()).toEqual([value]);
    expect(await sweep(stage.id)).toEqual([]);
  });

  test("an official rewind that lost its message is named, and a repair finishes it", async () => {
    const stage = new Stage(rig, "half rewound");
    await stage.rule("B", { fail: "B is down", times: 1 });
    await stage.runTo("Failed", [{ call: "A" }, { call: "B" }]);
    const lost = lose("Generic");
    await rig.peer.rewind(stage.id, "test");
    await lost.reached();

    // That rewind also sets the status to Pending.
    const findings = [{ kind: "stale-status" }, { kind: "half-written" }];
    await waitFor(async () => expect(await sweep(stage.id)).toMatchObject(findings));
    expect(await rig.api.repair(stage.id)).toMatchObject({ state: "succeeded" });
    expect([await stage.completed(), await stage.ran()]).toEqual([
      ["A", "B"],
      ["A", "B", "B"],
    ]);
  });

  damageTests(rig, kind);

  test("healthy waits are not flagged, however long they have lasted", async () => {
    const waits: Record<string, Step> = { event: { event: "Approved" }, timer: { timer: 5 * day } };
    for (const [id, steps] of Object.entries(waits)) {
      await rig.peer.waitForStatus(
        await rig.peer.start("Order", { steps }, { id: `healthy ${id}` }),
        "Running",
      );
    }
    await rig.peer.start("Order", { steps: [] }, { id: "healthy start", at: new Date(Date.now() + day) });
    expect(await sweep("healthy")).toEqual([]);
    for (const type of ["event", "timer", "start"]) {
      expect((await rig.api.diagnose(`healthy ${type}`)).waitingFor).toMatchObject([{ type }]);
    }
  });

  test("an instance in mid-checkpoint is not flagged", async () => {
    const stage = new Stage(rig, "checkpoint");
    const secondBatch = rig.proxy.hold(
      { resource: /History$/, writes: true, body: /checkpoint/ },
      { skip: 1 },
    );
    await stage.start({ fanOut: 120, do: { timer: day } });
    await secondBatch.reached();
    expect((await rig.hub.histories.sentinel(stage.id))!.complete).toBe(false);
    expect(await sweep(stage.id, { graceSeconds: 900 })).toEqual([]);
    secondBatch.release();
    await stage.recorded("TimerCreated", 120);
  });

  test("a missing blob is reported with its row, and the worker's retries stop only after a rewind", async () => {
    const { api, peer, hub } = rig;
    const stage = new Stage(rig, "missing blob");
    await stage.rule("A", { result: largeText, times: 1 });
    await stage.rule("B", { wait: true });
    await stage.start([{ call: "A" }, { call: "B" }]);
    await stage.recorded("TaskScheduled", 2);
    const events = await stage.events();
    const index = events.findIndex((event) => event.blobs);
    const blob = events[index]!.blobs!.Result!;
    await hub.payloads.remove([blob]);
    await peer.release(stage.id, "B");

    const isMiss = ({ path, status }: StorageRequest) =>
      status === 404 && decodeURIComponent(path).endsWith(blob);
    await waitFor(() => rig.proxy.count(isMiss) >= 2);
    expect(await sweep(stage.id)).toMatchObject([{ kind: "missing-blob", evidence: { index, blob } }]);
    expect(await api.rewind(stage.id, { to: { index }, force: true, sendersStopped: true })).toMatchObject({
      state: "succeeded",
    });
    expect(await stage.completed()).toEqual(["A", "B"]);
  });

  test("a backlog is named as the cause, and no timed repair sends anything again", async () => {
    const { api, host, hub, peer } = rig;
    const stage = new Stage(rig, "backlog");
    const behind = await stopPolling(hub.names.activities);
    await stage.start({ call: "A" });
    await stage.recorded("TaskScheduled");
    const kinds = (findings) => findings.map((finding) => finding.kind);
    expect(kinds((await api.diagnose(stage.id)).findings)).toEqual(["queue-backlog"]);

    const earlier = new Set((await ok(api.get("scans"))).scans.map(({ id }) => id));
    await host.restart({ env: { RESPOOL_SWEEP_SCHEDULE: "*/2 * * * * *", RESPOOL_SWEEP_FIX: "lost-task" } });
    const timed = await waitFor(async () =>
      (await ok(api.get("scans"))).scans.find(({ id, state }) => !earlier.has(id) && state === "completed"),
    );
    expect(kinds(await api.results(timed.id))).toContain("queue-backlog");
    await host.restart({ env: { RESPOOL_SWEEP_SCHEDULE: "off" } });
    expect(await hub.storage.queue(hub.names.activities).approximateCount()).toBe(1);

    behind.release();
    await stage.completed();
    expect(await peer.callNames(stage.id)).toEqual(["A"]);
  });

  test("with the worker stopped, a waiting start is put down to its unowned partition", async () => {
    const stage = new Stage(rig, "no worker");
    await rig.peer.stopWorker();
    await stage.start({ call: "A" });
    const found = (await rig.api.diagnose(stage.id)).findings.map((finding) => finding.kind);
    expect(found.sort()).toEqual(["partition-unowned", "queue-backlog"]);
  });
});
