// The official worker runs the entities, and Respool reads and repairs them.
import { describe, expect, test } from "vitest";
import { largeText } from "../../recorded/recording.js";
import { instance, ok } from "../../support/api.js";
import { waitFor } from "../../support/wait.js";
import type { Step } from "../peer/program.js";
import { rewind, warning } from "../rewind/scenario.js";
import { useRig } from "../rig.js";
import { Stage } from "../stage.js";
import {
  atGate,
  becomes,
  entityKinds,
  gate,
  get,
  idOf,
  outputOf,
  post,
  push,
  queues,
  storedAt,
} from "./steps.js";

describe.for(entityKinds)("entities on an attached hub of the %s runtime", (kind) => {
  const app = kind === "javascript" ? "test/interop/javascript/on-respool.js" : undefined;
  const rig = useRig(kind, { options: { app } });

  async function started(id: string, steps: Step): Promise<Stage> {
    const stage = new Stage(rig, id);
    await stage.start(steps);
    return stage;
  }

  async function paused(id: string, steps: Step): Promise<Stage> {
    const stage = await started(id, steps);
    await atGate(rig.peer, id);
    return stage;
  }

  /** The activity B fails once. */
  async function failed(id: string, steps: Step): Promise<Stage> {
    const stage = new Stage(rig, id);
    await stage.rule("B", { fail: "B is down", times: 1 });
    await stage.runTo("Failed", steps);
    return stage;
  }

  async function terminate({ id }: Stage): Promise<void> {
    await rig.peer.terminate(id, "test");
    await rig.peer.waitForStatus(id, "Terminated");
  }

  const output = ({ id }: Stage) => outputOf(rig.peer, id);
  const forced = { to: "start", force: true, sendersStopped: true };

  test("the routes signal, read, list and delete as the official ones do", async () => {
    const { api, peer, hub } = rig;
    const read = async (path: string) => {
      const [ours, theirs] = [await api.get(path), await peer.http("GET", path)];
      expect(ours.status).toBe(theirs.status);
      return [ours.body, theirs.body];
    };
    const values = [{ n: 1.5 }, 0, "Größe", largeText];
    for (const [n, value] of values.entries()) {
      await ok(api.post("entities/Counter/ours", value, { op: "push" }));
      await peer.http("POST", "entities/Counter/theirs?op=push", value);
      for (const key of ["ours", "theirs"]) await becomes(hub, key, values.slice(0, n + 1));
    }
    for (const key of ["ours", "theirs"])
      expect(await read(`entities/COUNTER/${key}`)).toEqual([values, values]);
    for (const key of ["Small", "gone"]) await peer.signal(key, "set", 7);
    await becomes(hub, "gone", 7);
    await ok(api.delete("entities/counter/gone"));
    await peer.http("DELETE", "entities/counter/theirs");

    await waitFor(async () => {
      const [ours, theirs] = await read("entities/Counter?fetchState=true");
      expect(ours.map(({ entityId }) => entityId.key)).toEqual(["Small", "ours"]);
      const outline = ({ entityId, state, lastOperationTime }) => [
        entityId,
        state,
        Date.parse(lastOperationTime),
      ];
      return expect(ours.map(outline)).toEqual(theirs.map(outline));
    });
    for (const key of ["gone", "theirs", "small"]) {
      const path = `entities/counter/${key}`;
      expect([(await api.get(path)).status, (await peer.http("GET", path)).status]).toEqual([404, 404]);
    }
  });

  test.concurrent("stuck lock: diagnosis shows who holds and who waits, and a sweep frees it", async () => {
    const { api, hub } = rig;
    const sweep = async (fields = {}) => {
      const filter = { instanceIdPrefix: idOf("stuck") };
      return api.results(
        (await api.job("sweeps", { kinds: ["orphan-lock"], graceSeconds: 0, filter, ...fields })).id,
      );
    };
    const holder = await paused("stuck holder", { lock: ["stuck"], do: [push("stuck", 1), gate] });
    const waiter = await started("stuck waiter", [push("stuck", 2), get("stuck")]);
    await queues(hub, "stuck", 1);
    await waiter.recorded("EventSent");
    const locks = [
      { lockedBy: holder.id, holderStatus: "Running", waiting: [{ instanceId: waiter.id, name: "push" }] },
    ];
    expect(await api.diagnose(waiter.id, { graceSeconds: 0 })).toMatchObject({
      findings: [],
      waitingFor: [{ type: "entity", name: "push", instanceId: idOf("stuck"), lockedBy: holder.id }],
      locks,
    });
    expect(await api.diagnose(idOf("stuck"), { graceSeconds: 0 })).toMatchObject({ findings: [], locks });
    expect(await sweep()).toEqual([]);

    // The official runtime releases no lock of an instance that it terminates.
    await terminate(holder);
    const finding = { kind: "orphan-lock", instanceId: idOf("stuck"), certainty: "certain" };
    await waitFor(async () => expect(await sweep()).toMatchObject([finding]));
    expect(await sweep({ fix: ["orphan-lock"] })).toMatchObject([
      { ...finding, repair: { outcome: "repaired" } },
    ]);
    expect(await output(waiter)).toEqual([2, [1, 2]]);
  });

  test.concurrent(
    "rewind in a lock: the lock is taken again first, and the plan lists the calls that repeat",
    async () => {
      const lock = ["again", "again-b"];
      const stage = await failed("again", [
        { lock, do: push("again", "kept") },
        { lock, do: [push("again", "repeated"), { call: "B" }, get("again")] },
      ]);
      const plan = await rewind(stage);
      expect(plan.instances[0]!.rerun).toMatchObject([
        { type: "entity", name: "lock", instanceId: idOf("again") },
      ]);
      expect(warning(plan, "entity-calls-repeat")).toContain(`push of ${idOf("again")}`);
      expect(await output(stage)).toEqual([1, [3, "B", ["kept", "repeated", "repeated"]]]);
      for (const key of lock)
        await waitFor(async () => (await storedAt(rig.hub, key)).lockedBy === undefined);
    },
  );

  test.concurrent(
    "a rewind repeats the calls and signals after its point once, and none before it",
    async () => {
      const key = "through";
      const steps = [
        post(key, 1),
        push(key, 2),
        { call: "A" },
        post(key, 3),
        push(key, 4),
        { call: "B" },
        get(key),
      ];
      const stage = await failed(key, steps as Step);
      await rewind(stage, { to: { activity: "A" } });
      expect((await output(stage))![6]).toEqual([1, 2, 3, 4, 3, 4]);
    },
  );

  test.concurrent("a failed call runs again, with a large state", async () => {
    const key = "failing";
    await rig.peer.signal(key, "push", largeText);
    await becomes(rig.hub, key, [largeText]);
    const stage = await failed(key, [push(key, 1), { counter: key, op: "fail", input: 2 }]);
    await rig.peer.signal(key, "push", "between");
    const plan = await rewind(stage);
    expect(plan.instances[0]!.rerun).toMatchObject([{ type: "entity", name: "fail" }]);
    await rig.peer.waitForStatus(key, "Failed");
    const kept = kind === "javascript" ? [2] : [];
    await becomes(rig.hub, key, [largeText, 1, ...kept, "between", ...kept]);
  });

  test.concurrent("a rewind reaches an entity whose rows have been purged", async () => {
    const key = "purged";
    const stage = await failed(key, [push(key, 1), { call: "A" }, push(key, 2), { call: "B" }, get(key)]);
    await waitFor(async () => expect(await rig.hub.instances.get(idOf(key))).toBeDefined());
    await rig.peer.purge(idOf(key));
    await rewind(stage, { to: { activity: "A" } });
    expect(await output(stage)).toEqual([1, "A", 1, "B", [2]]);
  });

  test.concurrent(
    "a forced rewind of a holder releases its lock, and an undo cannot go back into it",
    async () => {
      const { api, peer, hub } = rig;
      const holder = await started("holder", [
        { event: "Begin" },
        { lock: ["held"], do: [push("held", 1), gate] },
      ]);
      await peer.raise(holder.id, "Begin");
      await atGate(peer, holder.id);
      const waiter = await started("held waiter", push("held", 2));
      await queues(hub, "held", 1);
      const operation = await api.rewind(holder.id, { ...forced, keepEvents: false });
      expect(warning(operation.plan, "lock-released")).toContain(idOf("held"));
      expect(await output(waiter)).toBe(2);

      const undo = await api.post(`operations/${operation.id}/undo`, { force: true, sendersStopped: true });
      expect(undo).toMatchObject({ status: 409, body: { error: { code: "lock-is-gone" } } });
      for (const name of ["Begin", "Go"]) await peer.raise(holder.id, name);
      expect(await output(holder)).toEqual([null, [3, [null, null]]]);
    },
  );

  test.concurrent("after an undo, the old history goes on calling its entity", async () => {
    const { api, peer } = rig;
    const key = "undone";
    const stage = await paused(key, [
      { lock: [key], do: push(key, 1) },
      post(key, 2),
      gate,
      push(key, 3),
      get(key),
    ]);
    await becomes(rig.hub, key, [1, 2]);
    const operation = await api.rewind(key, forced);
    await becomes(rig.hub, key, [1, 2, 1, 2]);
    await atGate(peer, key);
    const undo = await api.job(`operations/${operation.id}/undo`, { force: true, sendersStopped: true });
    expect(undo.state).toBe("succeeded");
    await peer.raise(key, "Go");
    expect(await output(stage)).toEqual([1, null, [null, null], 5, [1, 2, 1, 2, 3]]);
  });

  test("a rewind is refused while a request waits in an entity, and the lock that it then gets is found", async () => {
    const { api, peer, hub } = rig;
    const key = "contested";
    const holder = await paused("first", { lock: [key], do: gate });
    const rewound = await started("second", { lock: [key], do: push(key, "second") });
    await queues(hub, key, 1);
    const other = await started("third", push(key, "third"));
    await queues(hub, key, 2);
    await terminate(rewound);
    await waitFor(async () => {
      const { body } = await api.post(instance(rewound.id, "rewind"), { reason: "test", dryRun: true });
      return expect(body.error).toMatchObject({
        code: "events-at-risk",
        remedy: expect.stringContaining(idOf(key)),
      });
    });

    // The entity grants the old request, and the new one waits behind the other caller.
    await api.rewind(rewound.id, { sendersStopped: true });
    await rewound.recorded("EventSent");
    await queues(hub, key, 3);
    await peer.raise(holder.id, "Go");
    await queues(hub, key, 2);
    await waitFor(async () =>
      expect((await api.diagnose(other.id, { graceSeconds: 0 })).findings).toMatchObject([
        { kind: "orphan-lock" },
      ]),
    );
    expect(await api.repair(idOf(key), { graceSeconds: 0 })).toMatchObject({ state: "succeeded" });
    expect([await output(other), await output(rewound)]).toEqual([1, 2]);
  });
});
