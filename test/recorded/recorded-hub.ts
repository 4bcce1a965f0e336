import type { TaskHub } from "../../lib/hub/hub.js";
import type { Row } from "../../lib/storage/ports.js";
import { openHub } from "../interop/hubs.js";
import type { Recording } from "./recording.js";

/** Puts a recording back into storage, as the official runtime left it. */
export async function restoreHub(connectionString: string, recording: Recording): Promise<TaskHub> {
  const hub = openHub(connectionString, recording.hub);
  const { instances, blobs, partitions } = recording;

  async function restoreTable(name: string, partitions: Row[][]) {
    const table = hub.storage.table(name);
    await table.create();
    for (const rows of partitions.filter((rows) => rows.length > 0)) {
      await table.transact(rows.map((row) => ({ kind: "insert", row })));
    }
  }

  await restoreTable(hub.names.partitions, [partitions.running.rows]);
  await restoreTable(
    hub.names.history,
    instances.map((instance) => instance.historyRows),
  );
  await restoreTable(
    hub.names.instances,
    instances.map((instance) => [instance.instanceRow]),
  );
  for (const [name, content] of Object.entries(blobs)) {
    await hub.payloads.container.put(name, Buffer.from(content, "base64"));
  }
  for (const { container, name, text } of partitions.running.blobs) {
    await hub.storage.container(container).put(name, Buffer.from(text));
  }
  return hub;
}
