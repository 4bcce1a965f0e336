import { z } from "zod";
import { MissingResourceError } from "../../storage/errors.js";
import type { Storage } from "../../storage/ports.js";
import { eachBlob, eachRow, textIn, timeIn } from "../../storage/rows.js";
import { hubNames } from "../names.js";
import { conflict } from "../../util/errors.js";

/** A control queue as the official runtime's partition manager records it. */
export interface Partition {
  readonly queue: string;
  /** Whether an official worker holds it now. */
  readonly owned: boolean;
}

const infoBlob = "taskhub.json";
const infoSchema = z.object({ PartitionCount: z.int().min(1).max(16) });

async function tablePartitions(storage: Storage, hub: string, now: Date): Promise<Partition[]> {
  const partitions: Partition[] = [];
  try {
    for await (const { rowKey, cells } of eachRow(storage.table(hubNames(hub).partitions), {})) {
      const unexpired = Date.parse(timeIn(cells, "ExpiresAt") ?? "") > now.getTime();
      partitions.push({ queue: rowKey, owned: unexpired && Boolean(textIn(cells, "CurrentOwner")) });
    }
  } catch (error) {
    if (!(error instanceof MissingResourceError)) throw error;
  }
  return partitions;
}

async function blobPartitions(storage: Storage, hub: string): Promise<Partition[]> {
  const container = storage.container(hubNames(hub).leases);
  const partitions: Partition[] = [];
  for await (const { name, leased } of eachBlob(container, "")) {
    const queue = /^(?:ownership|default)\/(.+)$/.exec(name)?.[1];
    if (queue !== undefined) partitions.push({ queue, owned: leased });
  }
  return partitions;
}

/** By either partition manager: a hub that changed managers keeps the records of both. */
export async function readPartitions(storage: Storage, hub: string, now: Date): Promise<Partition[]> {
  const found = await Promise.all([tablePartitions(storage, hub, now), blobPartitions(storage, hub)]);
  const owned = new Map<string, boolean>();
  for (const partition of found.flat()) {
    owned.set(partition.queue, partition.owned || owned.get(partition.queue) === true);
  }
  return Array.from(owned, ([queue, isOwned]) => ({ queue, owned: isOwned }));
}

/** Each count that the hub has on record, without repeats. */
export async function recordedCounts(storage: Storage, hub: string, now: Date): Promise<number[]> {
  const [rows, info] = await Promise.all([
    tablePartitions(storage, hub, now),
    storage.container(hubNames(hub).leases).get(infoBlob),
  ]);
  const inBlob = info ? infoSchema.parse(JSON.parse(new TextDecoder().decode(info))).PartitionCount : 0;
  return [...new Set([rows.length, inBlob])].filter((count) => count > 0);
}

/** A wrong count would send messages to a queue whose worker does not own the instance, so it is never guessed. */
export async function readPartitionCount(
  storage: Storage,
  hub: string,
  now: Date,
  fallback?: number,
): Promise<number> {
  const [count, other] = await recordedCounts(storage, hub, now);
  if (count !== undefined && other === undefined) return count;
  if (fallback !== undefined) return fallback;
  throw conflict(
    "unknown-partition-count",
    count === undefined
      ? `Hub ${hub} has no record of its partition count.`
      : `Hub ${hub} has ${count} partitions by its table and ${other ?? 0} by its ${infoBlob}.`,
    `Set RESPOOL_ATTACHED_PARTITIONS=${hub}=N to the partitionCount in that app's host.json.`,
  );
}

/** Records our own hub's count where official tools, and another Respool that attaches it, look for it. */
export async function recordPartitionCount(
  storage: Storage,
  hub: string,
  count: number,
  now: Date,
): Promise<void> {
  const info = { TaskHubName: hub, CreatedAt: now.toISOString(), PartitionCount: count };
  await storage.container(hubNames(hub).leases).put(infoBlob, Buffer.from(JSON.stringify(info)));
}
