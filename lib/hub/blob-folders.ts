// An instance's blobs are in folders named after its id. Azure changes some names, so two ids can share a folder.
import { blobNameOnAzure } from "../storage/limits.js";
import type { Table } from "../storage/ports.js";
import { eachRow } from "../storage/rows.js";
import type { TaskHub } from "./hub.js";
import { keyOf } from "./names.js";

/** History blobs are under the escaped id and message blobs under the plain one. Azurite keeps both as written. */
export function blobFoldersOf(instanceId: string): string[] {
  const written = [keyOf(instanceId), instanceId];
  return [...new Set([...written, ...written.map(blobNameOnAzure)])];
}

async function firstKeyFrom(table: Table, key: string): Promise<string | undefined> {
  const where = [{ column: "PartitionKey", is: "ge", value: key } as const];
  for await (const row of eachRow(table, { where, select: ["ExecutionId"], top: 1 })) return row.partitionKey;
  return undefined;
}

/** The ids in the table that begin with `start`, and whose rest Azure turns into these folder names. */
async function* idsFiledAs(table: Table, start: string, names: readonly string[]): AsyncGenerator<string> {
  const [name = "", ...deeper] = names;
  for (let id = start + name; ; id += ".") {
    const key = await firstKeyFrom(table, keyOf(id));
    if (!key?.startsWith(keyOf(id))) return;
    if (deeper.length > 0) for (const slash of "/\\") yield* idsFiledAs(table, id + slash, deeper);
    else if (key === keyOf(id)) yield id;
  }
}

/** Whether another instance has rows, and may keep blobs in this one's folders. A listing then proves no owner. */
export async function sharesBlobFolder(hub: TaskHub, instanceId: string): Promise<boolean> {
  const names = blobNameOnAzure(instanceId).split("/");
  for (const table of [hub.instances.table, hub.histories.table]) {
    for await (const id of idsFiledAs(table, "", names)) if (id !== instanceId) return true;
  }
  return false;
}
