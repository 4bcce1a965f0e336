import { afterEach, describe, expect, test } from "vitest";
import type { RuntimeStatus } from "../../../lib/history/events.js";
import { Rig } from "../rig.js";
import { leftoverTests } from "./leftover-cases.js";

const rig = new Rig({ proxied: true, leaseSeconds: 3 });
afterEach(() => rig.proxy.reset());

const historyWrite = (body: RegExp) => ({ resource: "RespoolHistory", writes: true, body });
const rowWrite = (body: RegExp) => ({ resource: "RespoolInstances", writes: true, body });

async function makeStale(id: string, runtimeStatus: RuntimeStatus) {
  const row = (await rig.hub.instances.get(id))!;
  await rig.hub.instances.put({ ...row, runtimeStatus, output: undefined, completedTime: undefined }, row);
}

const remedies = {
  "a forced replay": async (id) => (await rig.api.replay(id)).changed,
  "an event": (id) => rig.api.post(`instances/${id}/raiseEvent/item`, 1),
  "a terminate": (id) => rig.api.post(`instances/${id}/terminate`),
  "the sweep": (id) =>
    rig.api.job("sweeps", { fix: ["stale-status"], graceSeconds: 0, filter: { instanceIds: [id] } }),
};

test.for(Object.keys(remedies))(
  "stale status: %s restores the row, and a second changes nothing",
  async (remedy) => {
    const terminated = await rig.api.reaches(await rig.api.start("collects", 1), "Running");
    await rig.api.terminate(terminated.instanceId, { reason: "stopped" });
    const truths = await Promise.all([
      rig.api.run("chain", [{ label: remedy }]),
      rig.api.run("chain", [{ label: `${remedy} fails`, fails: 1 }]),
      rig.api.ended(terminated.instanceId),
    ]);
    const ids = truths.map(({ instanceId }) => instanceId);
    const each = (act) => Promise.all(ids.map(act));
    await rig.drained();
    const histories = await each((id) => rig.api.history(id));

    for (const stale of ["Running", "Pending"] as const) {
      await each((id) => makeStale(id, stale));
      expect((await rig.api.status(ids[0])).runtimeStatus).toBe(stale);
      await each(remedies[remedy]);
      expect(await each((id) => rig.api.ended(id))).toEqual(truths);
      await rig.drained();
    }

    const rows = await each((id) => rig.hub.instances.get(id));
    await each(remedies[remedy]);
    await rig.drained();
    expect(await each((id) => rig.hub.instances.get(id))).toEqual(rows);
    expect(await each((id) => rig.api.history(id))).toEqual(histories);
    expect([rig.runs(remedy), rig.runs(`${remedy} fails`)]).toEqual([1, 1]);
  },
);

test("late Pending: the starter's write lands after the end, and the status stays", async () => {
  const late = rig.proxy.hold(rowWrite(/"Pending"/));
  const starting = rig.api.start("chain", [{ label: "late" }], "late");
  await late.reached();
  await rig.api.reaches("late", "Completed");
  late.release();
  await starting;
  await rig.drained();
  expect(await rig.api.status("late")).toMatchObject({ runtimeStatus: "Completed", output: ["late"] });
  expect(rig.runs("late")).toBe(1);
});

test("storage outage: the row is right once storage is back, and nothing is parked", async () => {
  const outage = rig.proxy.fail(rowWrite(/"Completed"/), 503, { times: Infinity });
  await rig.api.start("chain", [{ label: "outage" }], "outage");
  // More tries than one call makes, so the message itself has failed at least once.
  await outage.reached(7);
  expect((await rig.api.status("outage")).runtimeStatus).not.toBe("Completed");
  outage.release();
  expect((await rig.api.ended("outage")).output).toEqual(["outage"]);
  await rig.drained();
  expect(rig.proxy.count({ resource: /poison/i, method: "POST", body: /outage|MessageText/ })).toBe(0);
  expect(rig.runs("outage")).toBe(1);
});

test("lost response: the instance goes on, and no step is recorded twice", async () => {
  const lost = rig.proxy.dropResponse(historyWrite(/TaskCompleted/));
  const { output } = await rig.api.run("chain", [{ label: "lost a" }, { label: "lost b" }], "lost");
  await rig.drained();
  expect([
    lost.hits.length,
    rig.proxy.count((request) => request.conflict && /History/.test(request.resource)),
  ]).toEqual([1, 1]);
  expect(output).toEqual(["lost a", "lost b"]);
  expect((await rig.events("lost", "TaskCompleted")).map(({ taskId }) => taskId)).toEqual([0, 1]);
  expect([rig.runs("lost a"), rig.runs("lost b")]).toEqual([1, 1]);
});

test("crash between tables: redelivery alone puts the row right", async () => {
  await rig.api.start("chain", [{ label: "between", gate: "between" }], "between");
  const crash = rig.proxy.after(historyWrite(/ExecutionCompleted/), () => rig.host.kill());
  rig.open("between");
  await crash.reached();
  expect((await rig.hub.instances.get("between"))?.runtimeStatus).not.toBe("Completed");
  await rig.host.restart();
  expect((await rig.api.ended("between")).output).toEqual(["between"]);
  expect(await rig.events("between", "TaskCompleted")).toHaveLength(1);
});

test("endless replay: with changed or deleted code, history is unchanged and nothing is queued", async () => {
  const id = await rig.api.start("changes");
  await rig.api.raise(id, "go");
  const status = await rig.api.ended(id);
  await rig.drained();
  const history = await rig.hub.histories.read(id);

  for (const SCENARIO_CODE of ["changed", "deleted"]) {
    await rig.host.restart({ env: { SCENARIO_CODE, RESPOOL_ALLOW_REPLAYING_TERMINAL_INSTANCES: "true" } });
    rig.proxy.reset();
    const report =
      SCENARIO_CODE === "changed"
        ? { replayed: true, mismatch: expect.stringMatching(/step.*renamed/s) }
        : { replayed: false };
    for (let n = 0; n < 10; n++)
      expect(await rig.api.replay(id)).toMatchObject({ changed: false, ...report });
    const sent = () => rig.proxy.matching({ message: new RegExp(id) }).map(({ message }) => message);
    expect(sent()).toEqual([]);

    // With the setting on, an ended instance takes an event, and is replayed by it. Its wake-up is all that is sent.
    await rig.api.raise(id, "go");
    await rig.drained();
    expect(sent()).toEqual([expect.stringContaining('"inbox":"signal"')]);
    expect(await rig.hub.histories.read(id)).toEqual(history);
    expect(await rig.api.status(id)).toEqual(status);
  }
});

// They share this file's host to save starting another, and come last because they leave a timer queued.
describe("leftovers", () => leftoverTests(rig));
