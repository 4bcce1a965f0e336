import { z } from "zod";
import type { Finding } from "../../../api/replies/diagnosis.js";
import { forAll } from "../../../util/concurrency.js";
import { RespoolError } from "../../../util/errors.js";
import type { Runtime } from "../../../util/runtime.js";
import type { TaskHub } from "../../../hub/hub.js";
import { activityQueues, partitionOf } from "../../../hub/names.js";
import { readPartitions } from "../../../hub/queues/partitions.js";
import { queueLength } from "../../../scan/lanes/scan-queue.js";
import type { Queue, QueuedMessage } from "../../../storage/ports.js";
import type { ExplainedFault, Fault } from "./finding.js";

export interface QueueEvidence {
  readonly name: string;
  /** Delayed and leased ones too. */
  readonly approximateMessages: number;
  /** The first few that could be received now. */
  readonly visible: readonly QueuedMessage[];
  /** No official worker holds its partition. */
  readonly unowned: boolean;
}

export interface HubEvidence {
  readonly control: readonly QueueEvidence[];
  readonly activities?: QueueEvidence;
  /** The queues of activities with bindings, and the name of the hub that they are named after. */
  readonly bound?: { readonly hub: string; readonly queues: readonly QueueEvidence[] };
  /** Left out if the hub does not tell. Any control queue may then be an instance's. */
  readonly partitionCount?: number;
  readonly cutoff: number;
}

const mostPartitions = 16;
export const peekedMessages = 32;
const secondLookMs = 3000;
/** The longest that a healthy worker's polling leaves a message waiting. */
const longestPollMs = 60_000;

/** With a short grace period, a message that only awaits the next poll looks late, so it must be seen twice. */
async function waitingIn(queue: Queue, runtime: Runtime, cutoff: number): Promise<QueuedMessage[]> {
  const first = await queue.peek(peekedMessages);
  const oldest = Math.min(...first.map(waitingSince));
  if (oldest > cutoff || oldest < runtime.now().getTime() - longestPollMs) return first;
  await runtime.sleep(secondLookMs);
  return (await queue.peek(peekedMessages)).filter(({ id }) => first.some((earlier) => earlier.id === id));
}

async function knownPartitionCount(hub: TaskHub): Promise<number | undefined> {
  try {
    return await hub.partitionCount();
  } catch (error) {
    if (error instanceof RespoolError && error.code === "unknown-partition-count") return undefined;
    throw error;
  }
}

/** Only peeks, since receiving would raise the dequeue counts that the official runtime acts on. */
export async function readHubEvidence(hub: TaskHub, cutoff: number): Promise<HubEvidence> {
  const { storage, runtime, names } = hub;
  const partitions = hub.kind === "own" ? [] : await readPartitions(storage, hub.name, runtime.now());
  const partitionCount = await knownPartitionCount(hub);
  const control = Array.from({ length: partitionCount ?? mostPartitions }, (_, n) => names.control(n));
  const bound = hub.kind === "own" ? await hub.bindingQueues.names() : [];
  const queues = await forAll([...control, names.activities, ...bound], async (name) => {
    const queue = storage.queue(name);
    const approximateMessages = await queueLength(queue);
    const visible = approximateMessages > 0 ? await waitingIn(queue, runtime, cutoff) : [];
    const unowned = partitions.some((partition) => partition.queue === name && !partition.owned);
    return { name, approximateMessages, visible, unowned };
  });
  return {
    control: queues.slice(0, control.length),
    activities: queues[control.length],
    bound: { hub: hub.name, queues: queues.slice(control.length + 1) },
    partitionCount,
    cutoff,
  };
}

const delayed = z.object({
  TaskMessage: z.object({
    Event: z.object({ FireAt: z.string().nullish(), ScheduledStartTime: z.string().nullish() }),
  }),
});

/** A timer is put on its queue when it is created, and has waited only since it came due. */
export function waitingSince({ body, insertedAt }: QueuedMessage): number {
  try {
    const json: unknown = JSON.parse(body.startsWith("{") ? body : Buffer.from(body, "base64").toString());
    const { FireAt, ScheduledStartTime } = delayed.parse(json).TaskMessage.Event;
    return Math.max(insertedAt.getTime(), Date.parse(FireAt ?? ScheduledStartTime ?? "") || 0);
  } catch {
    return insertedAt.getTime();
  }
}

function backlog({ name, approximateMessages, visible }: QueueEvidence, cutoff: number): Finding[] {
  const late = visible.filter((message) => waitingSince(message) <= cutoff);
  if (late.length === 0) return [];
  const oldest = new Date(Math.min(...late.map(waitingSince))).toISOString();
  return [
    {
      kind: "queue-backlog",
      // A message that was taken before may be between two tries.
      certainty: late.some((message) => message.dequeueCount === 0) ? "certain" : "suspected",
      message: `Queue ${name} holds about ${approximateMessages} messages, and one has waited since ${oldest}.`,
      evidence: { queue: name, approximateMessages, waitingSince: oldest },
      remedy: "Start the hub's workers or add more. The work is not lost, so do not send it again.",
    },
  ];
}

function unownedPartition({ name, approximateMessages, visible, unowned }: QueueEvidence): Finding[] {
  if (!unowned) return [];
  return [
    {
      kind: "partition-unowned",
      // An idle app that has scaled to zero owns no partition either.
      certainty: visible.length > 0 ? "certain" : "suspected",
      message: `No worker holds the partition of ${name}, so none of its instances can advance.`,
      evidence: { queue: name, approximateMessages },
      remedy: "Start or restart the app that runs this hub, unless it is idle and has scaled to zero.",
    },
  ];
}

export function hubFindings({ control, activities, bound, cutoff }: HubEvidence): Finding[] {
  return [...control, ...(activities ? [activities] : []), ...(bound?.queues ?? [])].flatMap((queue) => [
    ...backlog(queue, cutoff),
    ...unownedPartition(queue),
  ]);
}

/** The hub's findings that account for a fault. An empty queue accounts for nothing, whoever owns it. */
function explanationsOf({ mayWaitIn }: Fault, hub: HubEvidence): Finding[] {
  if (!mayWaitIn) return [];
  const { control, activities, bound, partitionCount, cutoff } = hub;
  const ids = mayWaitIn.controlQueuesOf;
  const partitions = new Set(
    partitionCount && ids !== "any" ? ids.map((id) => partitionOf(id, partitionCount)) : control.keys(),
  );
  const holding = (queue: QueueEvidence | undefined): queue is QueueEvidence =>
    queue !== undefined && queue.approximateMessages > 0;
  const own = (mayWaitIn.activities ?? []).flatMap((name) =>
    Object.values(activityQueues(bound?.hub ?? "", name)),
  );
  return hubFindings({
    control: control.filter((queue, partition) => partitions.has(partition) && holding(queue)),
    activities: mayWaitIn.activityQueue && holding(activities) ? activities : undefined,
    bound: bound && { ...bound, queues: bound.queues.filter(({ name }) => own.includes(name)) },
    cutoff,
  });
}

/** The hub is read only if it could account for one of the faults. */
export async function explainByHub(
  faults: readonly Fault[],
  readHub: () => Promise<HubEvidence>,
): Promise<ExplainedFault[]> {
  const hub = faults.some((fault) => fault.mayWaitIn) ? await readHub() : undefined;
  return faults.map((fault) => ({ ...fault, explainedBy: hub ? explanationsOf(fault, hub) : [] }));
}
