import { readdirSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { launchAzurite, type Azurite } from "../../lib/local/azurite/azurite-process.js";
import { connectStorage } from "../../lib/storage/connect.js";
import type { Row } from "../../lib/storage/ports.js";
import { readRows } from "../interop/record/raw-storage.js";
import { largeText, readRecords } from "../recorded/recording.js";
import { Api, instance, ok } from "../support/api.js";
import { startHost } from "../support/host.js";
import { waitFor } from "../support/wait.js";
import { clockAt, restoreAccount, snapshotFile, type Snapshot } from "./snapshot.js";
import { keyedEvent, settings } from "./story.js";

const hourMs = 3_600_000;
const formats = readdirSync(new URL(".", import.meta.url)).flatMap(
  (file) => /^format-(\d+)\.json$/.exec(file)?.slice(1).map(Number) ?? [],
);

const rowsOf = (snapshot: Snapshot, table: string) =>
  snapshot.tables.find(({ name }) => name === table)!.rows;
const isEvent = ({ rowKey }: Row) => rowKey !== "sentinel";

test("the hub of format 1 holds a message of every kind, and half a rewind", () => {
  const snapshot = readRecords<Snapshot>(snapshotFile(1));
  const described = (json) =>
    json.CompressedBlobName
      ? `${json.CompressedBlobName.split("/")[0]} in a blob`
      : `${json.TaskMessage.OrchestrationInstance.InstanceId} ${/(\w+)Event$/.exec(json.TaskMessage.Event.$type)![1]}`;
  const decoded = (base64) => Buffer.from(base64, "base64").toString();
  const queued = snapshot.queues.flatMap(({ messages }) => messages).filter((json) => "TaskMessage" in json);
  const waiting = rowsOf(snapshot, "RespoolTimers").map(({ cells }) => decoded(cells.Message!["value"]));
  const parked = rowsOf(snapshot, "RespoolPoison").map(({ cells }) => decoded(decoded(cells.Body!["value"])));

  expect(queued.map(described).sort()).toEqual([
    "event EventRaised",
    "large-event in a blob",
    "large-start in a blob",
    "near-timer TimerFired",
    "queued-activity TaskScheduled",
    "report SubOrchestrationInstanceCompleted",
    "result TaskCompleted",
    "resume ExecutionResumed",
    "start ExecutionStarted",
    "suspend ExecutionSuspended",
    "terminate ExecutionTerminated",
  ]);
  expect(waiting.map((text) => described(JSON.parse(text))).sort()).toEqual([
    "far-timer TimerFired",
    "scheduled EventRaised",
    "scheduled EventRaised",
    "scheduled ExecutionStarted",
    "timer-not-due TimerFired",
  ]);
  expect(parked.map((text) => described(JSON.parse(text)))).toEqual(["parked TaskScheduled"]);
  expect(rowsOf(snapshot, "RespoolHistory").filter(({ cells }) => "RespoolHeldBy" in cells)).toHaveLength(1);
});

// The tests of one format are the steps of one story, in order.
describe.for(formats)("a hub of format %i", (format) => {
  const snapshot = readRecords<Snapshot>(snapshotFile(format));
  let azurite: Azurite;
  let api: Api;
  const rows = (table: string) => readRows(azurite.connectionString, table);
  const output = async (id: string) => (await api.reaches(id, "Completed")).output;
  const waited = (id: string, event: string) => [
    `${id} before`.toUpperCase(),
    event,
    `${id} after`.toUpperCase(),
  ];

  beforeAll(async () => {
    // Whatever today's date, the hub opens an hour or two after it was left, just before the hourly maintenance.
    const hour = Math.ceil(Date.parse(snapshot.recordedTime) / hourMs) + 1;
    const clock = clockAt(new Date(hour * hourMs - 10_000));
    azurite = await launchAzurite(undefined, [clock]);
    await restoreAccount(azurite.connectionString, snapshot);
    const env = { ...settings, NODE_OPTIONS: clock };
    api = new Api(await startHost({ storage: azurite, app: "test/formats/app.mjs", env }));
  });

  afterAll(async () => {
    await api?.host.kill();
    await azurite?.stop();
  });

  test("takes the messages in its queues", async () => {
    expect(await output("start")).toEqual([1, "START ONLY"]);
    expect(await output("large-start")).toEqual([largeText, "LARGE-START ONLY"]);
    expect(await output("queued-activity")).toEqual([1, "QUEUED-ACTIVITY ONLY"]);
    expect(await output("result")).toEqual([1, "RESULT ONLY"]);
    expect(await output("report")).toEqual({ child: ["from parent", "REPORT-CHILD ONLY"] });
    expect(await output("near-timer")).toBe("NEAR-TIMER WOKE");
    expect(await output("event")).toEqual(waited("event", "in flight"));
    expect(await output("large-event")).toEqual(waited("large-event", largeText));
    expect(await output("resume")).toEqual(waited("resume", "while suspended"));
    expect((await api.reaches("terminate", "Terminated")).output).toBe("in flight");
    await api.reaches("suspend", "Suspended");
  });

  test("keeps its ended and waiting instances, which go on when asked", async () => {
    expect(await api.status("completed")).toMatchObject({
      input: largeText,
      output: [largeText, "COMPLETED ONLY"],
    });
    expect((await api.status("suspended")).runtimeStatus).toBe("Suspended");
    for (const id of ["suspend", "suspended"]) await ok(api.post(instance(id, "resume")));
    for (const id of ["suspend", "family-child"]) await api.raise(id, "go", "today");
    expect(await output("suspend")).toEqual(waited("suspend", "today"));
    expect(await output("suspended")).toEqual(waited("suspended", "while suspended"));
    expect(await output("family")).toEqual({ child: waited("family-child", "today") });
  });

  test("continues as new again, and knows a repeated request", async () => {
    expect((await api.status("continued")).customStatus).toEqual({ total: 3 });
    await keyedEvent(api);
    await api.raise("continued", "add", 4);
    await waitFor(async () => (await api.status("continued")).customStatus?.total >= 7);
    await api.raise("continued", "add", 0);
    expect(await output("continued")).toBe(7);
  });

  test("sends its parked message again", async () => {
    const { messages } = await ok(api.get("poison"));
    expect(await ok(api.post("poison/resend"))).toEqual({ resent: [messages[0].id], more: false });
    expect(await output("parked")).toEqual([1, "PARKED ONLY"]);
  });

  test("finishes the rewind and the scans that were under way", async () => {
    expect(await output("rewinding")).toEqual({
      child: ["REWINDING-CHILD SOUND", "REWINDING-CHILD FRAGILE"],
    });
    expect(await output("bulk")).toEqual(["BULK SOUND", "BULK FRAGILE"]);
    const { auditScan, bulkRewind } = snapshot.ids;
    const scan = (id: string) => api.finished({ statusUri: `${api.host.url}/scans/${id}` });
    expect(await scan(bulkRewind)).toMatchObject({ state: "completed", results: 1 });
    expect(await scan(auditScan)).toMatchObject({
      state: "completed",
      rows: 4,
      steps: { done: 5, failed: 0 },
    });
    expect((await api.results(auditScan)).sort()).toEqual(["early-1", "early-2", "late-1", "late-2"]);
  });

  test("releases the timers and the scheduled start that have come due, and no other", async () => {
    // The app's own timer does this once a minute.
    await waitFor(async () => (await rows("RespoolTimers")).length <= 1, { timeoutMs: 100_000 });
    expect(await output("far-timer")).toBe("FAR-TIMER WOKE");
    expect(await output("scheduled")).toEqual([1, 2]);
    const notDue = rowsOf(snapshot, "RespoolTimers").filter(
      ({ cells }) => cells.InstanceId === "timer-not-due",
    );
    expect(await rows("RespoolTimers")).toEqual(notDue);
  });

  test("undoes a finished rewind from its journal", async () => {
    expect(await output("undone")).toEqual(["UNDONE SOUND", "UNDONE FRAGILE"]);
    const undo = await api.job(`operations/${snapshot.ids.finishedRewind}/undo`, { force: true });
    expect(undo.state).toBe("succeeded");
    expect((await api.reaches("undone", "Failed")).output).toContain("carrier is down");

    // An undo gives the history a new execution id, and so has to note the id of its start.
    const newIds = { ExecutionId: "", OrchestrationInstance: "", RespoolStartId: "" };
    const events = (history: Row[]) =>
      history
        .filter((row) => row.partitionKey === "undone" && isEvent(row))
        .map(({ rowKey, cells }) => ({ rowKey, ...cells, ...newIds }));
    expect(events(await rows("RespoolHistory"))).toEqual(events(snapshot.beforeRewind));
  });

  test("ends with all work done once, and no row lost", async () => {
    const storage = connectStorage("Storage", { Storage: azurite.connectionString });
    for (const { name } of snapshot.queues) {
      await waitFor(async () => (await storage.queue(name).approximateCount()) === 0, {
        what: `${name} to drain`,
      });
    }
    expect((await ok(api.get("poison"))).messages).toEqual([]);
    expect(Array.from(api.host.output.matchAll(/^ran: (.*)$/gm), ([, label]) => label).sort()).toEqual([
      ...["audit late-1", "audit late-2", "bulk fragile", "event after", "family-child after"],
      ...["far-timer woke", "large-event after", "large-start only", "near-timer woke", "parked only"],
      ...["queued-activity only", "resume after", "rewinding-child fragile", "start only"],
      ...["suspend after", "suspended after"],
    ]);

    const { operations } = await ok(api.get("operations"));
    expect(operations.map(({ kind, instanceId, state }) => `${kind} ${instanceId} ${state}`)).toEqual([
      "undo undone succeeded",
      "rewind bulk succeeded",
      "rewind rewinding succeeded",
      "rewind undone succeeded",
    ]);

    const instances = await ok(api.get("instances"));
    const ids = rowsOf(snapshot, "RespoolInstances").map(({ partitionKey }) => partitionKey);
    expect(instances.map(({ instanceId }) => instanceId)).toEqual(ids);
    const others = instances.filter(({ runtimeStatus }) => runtimeStatus !== "Completed");
    expect(others.map(({ instanceId, runtimeStatus }) => `${instanceId} ${runtimeStatus}`)).toEqual([
      "terminate Terminated",
      "timer-not-due Running",
      "undone Failed",
    ]);
    for (const id of ids) expect((await api.diagnose(id)).findings, id).toEqual([]);

    // Only a rewind, an undo or continue-as-new may change an event that has been recorded.
    const rewritten = ["bulk", "rewinding", "rewinding-child", "undone", "continued"];
    const history = await rows("RespoolHistory");
    const now = ({ partitionKey, rowKey }: Row) =>
      history.find((row) => row.partitionKey === partitionKey && row.rowKey === rowKey);
    const kept = rowsOf(snapshot, "RespoolHistory").filter(
      (row) => isEvent(row) && !rewritten.includes(row.partitionKey),
    );
    expect(kept.map(now)).toEqual(kept);
    expect(await rows("RespoolReceipts")).toEqual(
      expect.arrayContaining(rowsOf(snapshot, "RespoolReceipts")),
    );
    expect(await rows("Orders")).toEqual(rowsOf(snapshot, "Orders"));
  });
});
