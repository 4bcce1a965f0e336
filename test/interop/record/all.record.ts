import { afterAll, beforeAll, expect, test } from "vitest";
import type { RecordedInstance, RecordedPartitions, RecordingName } from "../../recorded/recording.js";
import { jsonOfMessage, loadRecording, saveRecording } from "../../recorded/recording.js";
import { startAzurite, type TestStorage } from "../../support/azurite.js";
import { startStorageProxy, type StorageRequest } from "../../support/storage-proxy.js";
import { defaultSettings, type PeerSettings } from "../peer/peer-settings.js";
import { startPeer, type Peer, type PeerKind } from "../peer/peer.js";
import { cases, casesWithoutWorker, entityCases } from "./cases.js";
import { readBlobs, readRows } from "./raw-storage.js";

interface Plan {
  name: RecordingName;
  kind: PeerKind;
  settings?: Partial<PeerSettings>;
  cases: typeof cases;
}

const plans: Plan[] = [
  { name: "plain", kind: "plain", cases },
  { name: "extension", kind: "extension", cases: { ...cases, ...entityCases } },
  {
    name: "old-settings",
    kind: "plain",
    settings: { partitionManager: "blob", base64Messages: true, failureDetails: false, storeInputs: true },
    cases: { completed: cases.completed!, failed: cases.failed! },
  },
];

let storage: TestStorage;
beforeAll(async () => void (storage = await startAzurite()));
afterAll(() => storage.stop());

test.for(plans)("record $name", async (plan, { onTestFinished }) => {
  const tap = await startStorageProxy(storage.connectionString);
  const hub = `Recorded${plans.indexOf(plan)}`;
  const peer = await startPeer(plan.kind, { connectionString: tap.connectionString, hub, ...plan.settings });
  onTestFinished(() => peer.kill().finally(() => tap.stop()));
  const runAll = (all: typeof cases) => Promise.all(Object.entries(all).map(([id, run]) => run(peer, id)));

  await runAll(plan.cases);
  const running = await readPartitions(hub);
  await peer.stopWorker();
  const stopped = await readPartitions(hub);
  await runAll(casesWithoutWorker);

  const blobs = await readBlobs(storage.connectionString, `${hub.toLowerCase()}-largemessages`);
  saveRecording(plan.name, {
    versions: await peer.versions(),
    hub,
    partitionCount: defaultSettings.partitions,
    instances: await readInstances(peer),
    blobs: Object.fromEntries(blobs.map((blob) => [blob.name, blob.content.toString("base64")])),
    messages: firstOfEachShape(tap.matching({ service: "queue", method: "POST" }).map(messageIn)),
    partitions: { running, stopped },
  });

  const recordedIds = loadRecording(plan.name).instances.map((instance) => instance.id);
  expect(recordedIds).toEqual(expect.arrayContaining(Object.keys(plan.cases)));
});

async function readInstances(peer: Peer): Promise<RecordedInstance[]> {
  const history = await readRows(storage.connectionString, `${peer.hub}History`);
  const instances = [];
  for (const instanceRow of await readRows(storage.connectionString, `${peer.hub}Instances`)) {
    const historyRows = history.filter((row) => row.partitionKey === instanceRow.partitionKey);
    // Only children have ids that need escaping, and a child's history holds its id as given.
    const started = historyRows.find((row) => row.cells.EventType === "ExecutionStarted");
    const id: string = started
      ? JSON.parse(started.cells.OrchestrationInstance as string).InstanceId
      : instanceRow.partitionKey;
    const status = id.startsWith("@") ? undefined : await peer.status(id);
    const client = { status, state: await peer.state(id), history: await peer.history(id) };
    instances.push({ id, instanceRow, historyRows, client });
  }
  return instances;
}

async function readPartitions(hub: string): Promise<RecordedPartitions> {
  const read = (suffix: string) => readBlobs(storage.connectionString, `${hub.toLowerCase()}-${suffix}`);
  const blobs = [...(await read("leases")), ...(await read("applease"))];
  return {
    rows: await readRows(storage.connectionString, `${hub}Partitions`),
    blobs: blobs.map(({ content, ...blob }) => ({ ...blob, text: content.toString() })),
  };
}

const xmlEntities: Record<string, string> = { quot: '"', apos: "'", lt: "<", gt: ">", amp: "&" };

/** Messages are taken on their way to the queue, since a worker soon deletes them. */
function messageIn({ resource, body }: StorageRequest) {
  const text = /<MessageText>(.*)<\/MessageText>/s.exec(body)![1]!;
  return { queue: resource, body: text.replace(/&(\w+);/g, (_, name) => xmlEntities[name]!) };
}

/** Two messages have one shape if they have the same classes and fields, and the same fields are null. */
function firstOfEachShape<T extends { body: string }>(messages: T[]): T[] {
  const shapes = new Map<string, T>();
  for (const message of messages) {
    const shape = JSON.stringify(jsonOfMessage(message.body), (key, value) =>
      key === "$type" || typeof value === "object" ? value : 0,
    );
    if (!shapes.has(shape)) shapes.set(shape, message);
  }
  return [...shapes.values()];
}
