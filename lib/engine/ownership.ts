import { conflict, type RespoolError } from "../util/errors.js";
import type { TaskHub } from "../hub/hub.js";
import { readPartitions, recordedCounts, recordPartitionCount } from "../hub/queues/partitions.js";

/** The official worker relies on being the only reader of its queues, and sends before it commits. */
export async function officialClaim(hub: TaskHub): Promise<RespoolError | undefined> {
  const owned = (await readPartitions(hub.storage, hub.name, hub.runtime.now())).filter((p) => p.owned);
  if (owned.length === 0) return undefined;
  return conflict(
    "hub-in-use",
    `The official runtime holds ${owned.length} of the partitions of hub ${hub.name}, and two engines on one hub would damage it.`,
    `Give Respool another RESPOOL_HUB and name ${hub.name} in RESPOOL_ATTACHED_HUBS, or stop that app and let its leases run out.`,
  );
}

/** With fewer partitions than the hub was made with, the messages in the other queues would never be read. */
export async function settlePartitionCount(hub: TaskHub): Promise<void> {
  const count = await hub.partitionCount();
  const now = hub.runtime.now();
  const recorded = await recordedCounts(hub.storage, hub.name, now);
  const other = recorded.find((found) => found !== count);
  if (other !== undefined) {
    throw conflict(
      "partition-count-changed",
      `Hub ${hub.name} was made with ${other} partitions, and RESPOOL_PARTITIONS is ${count}.`,
      `Set RESPOOL_PARTITIONS=${other}, or use a new hub.`,
    );
  }
  if (recorded.length === 0) await recordPartitionCount(hub.storage, hub.name, count, now);
}
