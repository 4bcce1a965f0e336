import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { hasEnded, isEntityId, type HistoryEvent } from "../../lib/history/events.js";
import { Progress } from "../../lib/history/progress.js";
import { agrees, project } from "../../lib/history/projection.js";
import { eventRow } from "../../lib/hub/tables/event-rows.js";
import type { TaskHub } from "../../lib/hub/hub.js";
import { messageText } from "../../lib/hub/queues/messages.js";
import { keyOf } from "../../lib/hub/names.js";
import { readPartitions } from "../../lib/hub/queues/partitions.js";
import type { OfficialEvent } from "../interop/peer/official.js";
import { startAzurite, type TestStorage } from "../support/azurite.js";
import { restoreHub } from "./recorded-hub.js";
import { jsonOfMessage, loadRecording, recordingNames } from "./recording.js";

let storage: TestStorage;
beforeAll(async () => void (storage = await startAzurite()));
afterAll(() => storage.stop());

/** .NET leaves out a time's trailing zeros, and spells "none" as null. */
const trimmed = (time: unknown) =>
  String(time)
    .replace(/(\.\d*?)0+Z$/, "$1Z")
    .replace(".Z", "Z");

function comparable(event: object): Record<string, unknown> {
  const fields = Object.entries(event).map(([name, value]) => [
    name,
    /^(Timestamp|FireAt|ScheduledStartTime)$/.test(name) && value ? trimmed(value) : value,
  ]);
  return JSON.parse(
    JSON.stringify(Object.fromEntries(fields), (key, value) =>
      key === "$type" ? undefined : (value ?? undefined),
    ),
  );
}

/** What the official runtime has and we have no use for. Everything else must come through. */
const unused = ["IsPlayed", "GenerateNewTrace", "ParentTraceContext", "ClientSpanId"];

function expectSameEvent(ours: HistoryEvent, official: OfficialEvent) {
  const text = messageText({ id: "0".repeat(32), instanceId: "any", event: ours });
  const [written, wanted] = [JSON.parse(text).TaskMessage.Event, official].map(comparable);
  const ignored = [...unused, "RespoolSignalId"];
  // A blanked row keeps the id of what it was.
  if (ours.type === "GenericEvent") ignored.push("EventId");
  // A message numbers the status, and no ending is ever sent.
  if ("status" in ours)
    written!.OrchestrationStatus = [
      "Running",
      "Completed",
      "ContinuedAsNew",
      "Failed",
      "Canceled",
      "Terminated",
    ].indexOf(ours.status);
  for (const name of ignored) for (const side of [written!, wanted!]) delete side[name];
  expect(written).toEqual(wanted);
}

describe.for(recordingNames)("what the official runtime wrote (%s)", (name) => {
  const recording = loadRecording(name);
  const orchestrations = recording.instances.filter(({ id }) => !isEntityId(id));
  const started = orchestrations.filter(({ historyRows }) => historyRows.length > 0);
  let hub: TaskHub;
  beforeAll(async () => void (hub = await restoreHub(storage.connectionString, recording)));

  test.for(orchestrations)("the status of $id is what its own client said", async ({ id, client }) => {
    const row = (await hub.instances.get(id))!;
    expect(client.state).toMatchObject({
      OrchestrationInstance: { InstanceId: row.instanceId, ExecutionId: row.executionId },
      Name: row.name,
      OrchestrationStatus: row.runtimeStatus,
      CreatedTime: trimmed(row.createdTime),
      LastUpdatedTime: trimmed(row.lastUpdatedTime),
      Input: (await hub.instances.inputOf(row)) ?? null,
      Output: (await hub.payloads.read(row.output)) ?? null,
      Status: row.customStatus ?? null,
    });
  });

  test.for(started)("the history of $id is what its own client said", async ({ id, client }) => {
    const events = await hub.payloads.loadAll((await hub.histories.read(id))!.events);
    expect(events).toHaveLength(client.history.length);
    events.forEach((event, index) => expectSameEvent(event, client.history[index]!));
  });

  test.for(started)("our projection of $id agrees with its Instances row", async ({ id }) => {
    const { events, sentinel } = (await hub.histories.read(id))!;
    const row = (await hub.instances.get(id))!;
    const projected = project(Progress.of(events), { ...sentinel, customStatus: row.customStatus })!;
    expect(projected.runtimeStatus).toBe(row.runtimeStatus);
    if (hasEnded(row.runtimeStatus)) expect(projected.output).toEqual(row.output);
    expect(agrees(row, projected)).toBe(true);
  });

  test.for(started)("we would write the rows of $id with the same keys and cells", async ({ id }) => {
    const { events, rows, sentinel } = (await hub.histories.read(id))!;
    events.forEach((event, index) => {
      if (event.type === "GenericEvent") return;
      const { partitionKey, rowKey, cells } = eventRow(id, sentinel.executionId, index, event);
      const official = rows[index]!;
      expect(official).toMatchObject({ partitionKey, rowKey });
      for (const [column, cell] of Object.entries(cells)) {
        if (column !== "IsPlayed") expect([column, cell]).toEqual([column, official.cells[column]]);
      }
    });
  });

  test("ids are escaped as it escapes them", () => {
    const keys = recording.instances.map(({ instanceRow }) => instanceRow.partitionKey);
    expect(recording.instances.map(({ id }) => keyOf(id))).toEqual(keys);
  });

  test("each kind of message is read whole, and we would route it to the same queue", async () => {
    expect(recording.messages.length).toBeGreaterThan(3);
    for (const { queue, body } of recording.messages) {
      const envelope = jsonOfMessage(body);
      const { message, blob } = (await hub.queues.open(envelope))!;
      const { Event, OrchestrationInstance } = (blob ? JSON.parse(await hub.payloads.get(blob)) : envelope)
        .TaskMessage;
      expectSameEvent(message.event, Event);
      expect(message.executionId ?? null).toBe(OrchestrationInstance.ExecutionId);
      const control = await hub.queues.controlQueueOf(message.instanceId);
      expect(message.event.type === "TaskScheduled" ? hub.names.activities : control.name).toBe(queue);
    }
  });

  test("the partition count is found", async () => {
    expect(await hub.partitionCount()).toBe(recording.partitionCount);
  });
});

test("a partition is owned until its row expires or its worker stops", async () => {
  const recording = { ...loadRecording("plain"), hub: "Ownership", instances: [], blobs: {} };
  const { running, stopped } = recording.partitions;
  const hub = await restoreHub(storage.connectionString, recording);
  const renewed = Date.parse((running.rows[0]!.cells.LastRenewal as { value: string }).value);
  const owned = async (afterMs: number) =>
    (await readPartitions(hub.storage, hub.name, new Date(renewed + afterMs))).map((each) => each.owned);

  expect(await owned(0)).toEqual([true, true, true, true]);
  expect(await owned(120_000)).toEqual([false, false, false, false]);
  await hub.storage
    .table(hub.names.partitions)
    .transact(stopped.rows.map((row) => ({ kind: "upsert", row })));
  expect(await owned(0)).toEqual([false, false, false, false]);
});
