import { conflict, messageOf, type RespoolError } from "../util/errors.js";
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

const claimLifeMilliseconds = 60_000;

/**
 * Each process looks for an official worker itself, at most once a minute. A timer cannot do it for them: Azure
 * runs a timer in one process only, and on Flex Consumption that one reads no queue.
 */
export class ClaimWatch {
  private claim?: RespoolError;
  private looking?: Promise<void>;
  private freshUntil: number;

  /** The engine's `prepare` takes the first look. */
  constructor(private readonly hub: TaskHub) {
    this.freshUntil = hub.runtime.now().getTime() + claimLifeMilliseconds;
  }

  /** Throws while the official runtime holds the hub. */
  async check(): Promise<void> {
    if (this.hub.runtime.now().getTime() >= this.freshUntil) await (this.looking ??= this.look());
    if (this.claim) throw this.claim;
  }

  /** If storage does not answer, the last answer stands, so that an outage uses up no deliveries. */
  private async look(): Promise<void> {
    const { runtime } = this.hub;
    try {
      this.claim = await officialClaim(this.hub);
    } catch (error) {
      runtime.log.warn(`Could not look for an official worker on the hub: ${messageOf(error)}`);
    }
    this.freshUntil = runtime.now().getTime() + claimLifeMilliseconds;
    this.looking = undefined;
  }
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
