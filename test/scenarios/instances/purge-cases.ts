import { expect, test } from "vitest";
import { RespoolError } from "../../../lib/util/errors.js";
import { purgeDriver } from "../../../lib/instances/purge/purge-driver.js";
import { purgeRemains } from "../../../lib/instances/purge/purge-instance.js";
import { Purges, type PurgesOptions } from "../../../lib/instances/purge/purge.js";
import { startInstance } from "../../../lib/instances/start.js";
import type { TaskHub } from "../../../lib/hub/hub.js";
import { ownNames, rowKeyOf } from "../../../lib/hub/names.js";
import { DriverRegistry } from "../../../lib/scan/drivers/driver-registry.js";
import { Scans } from "../../../lib/scan/scans.js";
import { waitFor } from "../../support/wait.js";
import { nothing, remainsOf } from "../rig.js";
import { intercepted, seed, type useHubs } from "./hubs.js";

const everything = { createdTimeFrom: "2020-01-01T00:00:00Z" };
const removeJournals = async () => {};
const purgesWith = (options: Partial<PurgesOptions> = {}) =>
  new Purges({
    removeJournals,
    startScan: () => Promise.reject(new Error("No scan is needed.")),
    requestSeconds: 600,
    ...options,
  });
const purges = purgesWith();

async function edit(hub: TaskHub, id: string, changes: object) {
  const row = (await hub.instances.get(id))!;
  await hub.instances.put({ ...row, ...changes }, row);
}

/** Purges that leave all they can to a scan, and a function that runs one to its end. */
async function withScans(hub: TaskHub) {
  const { queues, tables, containers } = ownNames(hub.name);
  const scans = new Scans({
    runtime: hub.runtime,
    storage: hub.storage,
    names: { queue: queues.scans, table: tables.scans, container: containers.scans },
    access: { source: () => undefined, destination: () => undefined, isProtected: () => true },
    drivers: new DriverRegistry(),
    countParked: async () => 0,
  });
  scans.register(purgeDriver({ hubNamed: () => hub, removeJournals }));
  await scans.prepare();
  const queue = hub.storage.queue(queues.scans);
  const finish = (id: string) =>
    waitFor(async () => {
      for (const message of await queue.receive(32, 60)) {
        await scans.handle(Buffer.from(message.body, "base64").toString(), message);
        await queue.delete(message);
      }
      const status = await scans.status(id);
      return status.state !== "running" && status;
    });
  return {
    scans,
    finish,
    hasty: purgesWith({ requestSeconds: 0, startScan: (request) => scans.startSystem(request) }),
  };
}

export function purgeTests(newHub: ReturnType<typeof useHubs>) {
  test.for(["own", "attached"] as const)(
    "cut short after any write on an %s hub, it is finished by a repeat",
    async (kind) => {
      const hub = await newHub(kind);
      await seed(hub, "ab", { large: true });
      const whole = await remainsOf(hub, "ab");
      let cuts = 0;
      for (let done = false; !done; cuts++) {
        await seed(hub, "a", { large: true, children: ["a-child"] });
        await seed(hub, "a-child", { parent: "a" });
        let writes = 0;
        const dying = intercepted(hub, ({ method }, proceed) =>
          ["get", "query", "list"].includes(method) || writes++ < cuts
            ? proceed()
            : Promise.reject(new Error("crash")),
        );
        const filter = { ...everything, instanceIds: ["a"] };
        done = await purges.purgeBy(dying, filter, { recursive: true }).then(
          () => true,
          (error) => (expect(error.message).toBe("crash"), false),
        );

        // Whole, or held, or with no history at all: never a part that could run.
        for (const id of ["a", "a-child"]) {
          const { events = [] } = (await hub.histories.read(id)) ?? {};
          expect(events.at(-1)?.type).toBeOneOf([undefined, "ExecutionCompleted"]);
          await hub.payloads.loadAll(events);
          expect((await remainsOf(hub, id)).status).toBeOneOf([undefined, "Completed"]);
        }
        await purges.purgeBy(hub, filter, { recursive: true });
        expect([await remainsOf(hub, "a"), await remainsOf(hub, "a-child")]).toEqual([nothing, nothing]);
      }
      expect(cuts).toBeGreaterThan(10);
      expect(await remainsOf(hub, "ab")).toEqual(whole);
    },
  );

  test("a long history goes whole, and the ids of its start and signals are kept", async () => {
    const hub = await newHub();
    await seed(hub, "long", { signals: 120 });
    const { startId } = (await hub.instances.get("long"))!;
    expect(await purges.purgeOne(hub, "long")).toEqual({ instancesDeleted: 1 });
    expect(await remainsOf(hub, "long")).toEqual(nothing);
    for (const id of [startId, "signal-0", "signal-119"])
      expect(await hub.receipts.has("long", id)).toBe(true);
  });

  test("an id whose escaped form is another id takes only its own blobs", async () => {
    const hub = await newHub();
    const blobs = [
      "a^^/history-1.json.gz",
      "a^/message-1.json.gz",
      "a^^^^/history-2.json.gz",
      "a^^/message-2.json.gz",
    ];
    await Promise.all([seed(hub, "a^"), ...blobs.map((blob) => hub.payloads.put(blob, "x"))]);
    await purges.purgeOne(hub, "a^");
    expect((await hub.payloads.container.list("")).blobs.map(({ name }) => name).sort()).toEqual(
      blobs.slice(2).sort(),
    );
  });

  test("a filter believes History, not the row", async () => {
    const hub = await newHub();
    await seed(hub, "live", { status: "Running" });
    await seed(hub, "failed", { status: "Failed" });
    for (const id of ["live", "failed"]) await edit(hub, id, { runtimeStatus: "Completed" });
    await seed(hub, "parent", { children: ["live child", "another's"] });
    await seed(hub, "live child", { parent: "parent", status: "Running" });
    await seed(hub, "another's", { parent: "someone", status: "Terminated" });
    const filter = { ...everything, runtimeStatus: ["Completed" as const] };
    expect(await purges.purgeBy(hub, filter, { recursive: true })).toEqual({
      instancesDeleted: 1,
      mayRemain: [{ instanceId: "live child", message: expect.stringContaining("kept as live") }],
    });
    expect(await remainsOf(hub, "parent")).toEqual(nothing);
  });

  test("a start that takes the id while a filter is taking its hold is left to run", async () => {
    const hub = await newHub();
    await seed(hub, "reused");
    let raced = false;
    const racing = intercepted(hub, async ({ resource, method }, proceed) => {
      if (resource === hub.names.history && method === "transact" && !raced) {
        raced = true;
        await startInstance(hub, {
          name: "order",
          instanceId: "reused",
          input: JSON.stringify("y".repeat(50_000)),
        });
      }
      return proceed();
    });
    expect(await purges.purgeBy(racing, everything)).toEqual({ instancesDeleted: 0 });
    expect(await remainsOf(hub, "reused")).toEqual({ rows: 4, blobs: 2, status: "Pending" });
    expect((await hub.histories.sentinel("reused"))?.checkpoint?.heldBy).toBeUndefined();
  });

  test("an instance that an operation has is refused by id, skipped by a filter, and left whole", async () => {
    const hub = await newHub();
    await seed(hub, "busy");
    const busy = purgesWith({
      removeJournals: () => Promise.reject(new RespoolError("conflict", "instance-busy", "", "")),
    });
    await expect(busy.purgeOne(hub, "busy")).rejects.toMatchObject({ code: "instance-busy" });
    expect(await busy.purgeBy(hub, everything)).toEqual({ instancesDeleted: 0 });
    expect((await hub.histories.read("busy"))?.events).toHaveLength(3);
  });

  test("a live instance purged by id says that it has ended before anything is deleted", async () => {
    const hub = await newHub();
    await seed(hub, "live", { status: "Running", large: true });
    const dying = intercepted(hub, ({ method }, proceed) =>
      method === "delete" ? Promise.reject(new Error("crash")) : proceed(),
    );
    await expect(purges.purgeOne(dying, "live")).rejects.toThrow("crash");
    expect(await remainsOf(hub, "live")).toEqual({ rows: 3, blobs: 1, status: "Terminated" });
  });

  test("a purged start that was scheduled for later never comes", async () => {
    const hub = await newHub();
    await startInstance(hub, {
      name: "order",
      instanceId: "later",
      startAt: new Date("2999-01-01"),
      startId: "0".repeat(32),
    });
    await purges.purgeOne(hub, "later");
    expect((await hub.storage.table(ownNames(hub.name).tables.timers).query({})).rows).toEqual([]);
    expect(await hub.receipts.has("later", "0".repeat(32))).toBe(true);
  });

  test("a child's result goes to its waiting parent again, but not to one that has ended", async () => {
    const hub = await newHub();
    for (const [parent, status] of [
      ["waiting", "Running"],
      ["over", "Failed"],
    ] as const) {
      await seed(hub, parent, { status, children: [`${parent} child`] });
      await seed(hub, `${parent} child`, { parent });
      await purges.purgeOne(hub, `${parent} child`);
    }
    const messages = await hub.storage.queue(hub.names.control(0)).peek(32);
    expect(messages.map(({ body }) => JSON.parse(atob(body)).TaskMessage)).toMatchObject([
      { OrchestrationInstance: { InstanceId: "waiting" }, Event: { EventType: 8, Result: '"x"' } },
    ]);
  });

  test("damaged remains go too, unless they have changed since they were seen", async () => {
    const hub = await newHub();
    await Promise.all(["gap", "bare"].map((id) => seed(hub, id)));
    await hub.histories.table.delete({ partitionKey: "gap", rowKey: rowKeyOf(1) });
    await hub.histories.table.delete({ partitionKey: "bare", rowKey: "sentinel" });
    await hub.instances.remove((await hub.instances.get("bare"))!);
    expect(await purgeRemains(hub, "gap", removeJournals, {})).toBe("changed");
    expect(await purgeRemains(hub, "bare", removeJournals, {})).toBe("purged");
    expect(await purges.purgeOne(hub, "gap")).toEqual({ instancesDeleted: 1 });
    expect([await remainsOf(hub, "gap"), await remainsOf(hub, "bare")]).toEqual([nothing, nothing]);
  });

  test("a scan takes over a filter that is too long for its request, and names what had to stay", async () => {
    const hub = await newHub();
    const { hasty, finish, scans } = await withScans(hub);
    await Promise.all(Array.from({ length: 10 }, (_, n) => seed(hub, `old-${n}`)));
    await Promise.all([seed(hub, "other"), seed(hub, "old-live", { status: "Running" })]);
    await edit(hub, "old-live", { runtimeStatus: "Completed" });
    const { instancesDeleted, scan } = await hasty.purgeBy(hub, { ...everything, instanceIdPrefix: "old-" });
    expect(await finish(scan!.id)).toMatchObject({
      state: "completed",
      counters: { instancesDeleted: 10 - instancesDeleted },
    });
    expect((await scans.results(scan!.id, {})).results).toEqual([{ instanceId: "old-live", kept: "live" }]);
    expect((await hub.instances.table.query({})).rows.map(({ partitionKey }) => partitionKey)).toEqual([
      "old-live",
      "other",
    ]);
  });

  test("a scan takes over a family that is too large for its request", async () => {
    const hub = await newHub();
    const { hasty, finish } = await withScans(hub);
    const children = Array.from({ length: 9 }, (_, n) => `child-${n}`);
    await Promise.all([
      seed(hub, "root", { children }),
      ...children.map((id) => seed(hub, id, { parent: "root" })),
    ]);
    const { instancesDeleted, scan } = await hasty.purgeOne(hub, "root", { recursive: true });
    expect((await finish(scan!.id)).counters).toEqual({ instancesDeleted: 10 - instancesDeleted });
    expect((await hub.histories.table.query({})).rows).toEqual([]);
  });
}
