/** Decides whether retention may take a family. It only reads. */
import { hasEnded, isEntityId, type RuntimeStatus } from "../../history/events.js";
import type { InstanceState } from "../../history/projection.js";
import type { TaskHub } from "../../hub/hub.js";
import { forAll } from "../../util/concurrency.js";
import { Descendants, type LastScan } from "../../instances/descendants/descendants.js";
import { readStored } from "../../instances/purge/hold.js";
import {
  reasonToKeep,
  type KeepReason,
  type PurgeRule,
  type StoredInstance,
} from "../../instances/purge/keep-reasons.js";

const membersAtOnce = 4;

/** By the status of a family's root: the time, in milliseconds, before which all of the family must have ended. */
export type Cutoffs = Readonly<Partial<Record<RuntimeStatus, number>>>;

export interface FamilyCheck {
  readonly hub: TaskHub;
  readonly cutoffs: Cutoffs;
  /** Whether an operation has the instance. */
  readonly isLocked: (instanceId: string) => Promise<boolean>;
  readonly lastScan: LastScan;
}

export type FamilyVerdict =
  | { readonly members: number; readonly expected: PurgeRule["expected"] }
  /** `because` is the member that keeps it. */
  | { readonly kept: KeepReason | "recent"; readonly because: string };

/** Older official runtimes write no CompletedTime for a termination. */
function endedBefore({ completedTime, lastUpdatedTime }: InstanceState, cutoff: number | undefined): boolean {
  return cutoff !== undefined && Date.parse(completedTime ?? lastUpdatedTime) < cutoff;
}

export function isExpired(row: InstanceState, cutoffs: Cutoffs): boolean {
  return (
    !isEntityId(row.instanceId) && hasEnded(row.runtimeStatus) && endedBefore(row, cutoffs[row.runtimeStatus])
  );
}

async function exists(hub: TaskHub, instanceId: string | undefined): Promise<boolean> {
  if (instanceId === undefined) return false;
  return ((await hub.instances.get(instanceId)) ?? (await hub.histories.sentinel(instanceId))) !== undefined;
}

function parentOf({ row, progress }: StoredInstance): string | undefined {
  return progress?.start?.parent?.OrchestrationInstance.InstanceId ?? row?.parentInstanceId;
}

/** Nothing unless the instance is a root that has expired. A child goes with its parent, or counts as a root without one. */
export async function checkFamily(
  check: FamilyCheck,
  listed: InstanceState,
): Promise<FamilyVerdict | undefined> {
  const { hub, cutoffs, isLocked, lastScan } = check;
  if (await exists(hub, listed.parentInstanceId)) return undefined;
  const root = await readStored(hub, listed.instanceId);
  if (!root.row || !isExpired(root.row, cutoffs) || (await exists(hub, parentOf(root)))) return undefined;
  const cutoff = cutoffs[root.row.runtimeStatus];
  const descendants = new Descendants(hub, lastScan);
  const members = new Set<string>();
  let obstacle: FamilyVerdict | undefined;

  async function visit(instanceId: string, stored: StoredInstance, parentId?: string): Promise<void> {
    const { row, sentinel } = stored;
    const reason = reasonToKeep(stored, { endedOnly: true, parentId });
    if ((!row && !sentinel) || reason === "other-parent" || members.has(instanceId)) return;
    members.add(instanceId);
    const recent = row && !endedBefore(row, cutoff) ? "recent" : undefined;
    const kept = reason ?? ((await isLocked(instanceId)) ? "held" : recent);
    if (kept) obstacle ??= { kept, because: instanceId };
    if (obstacle) return;
    const visitChild = async ({ instanceId: id }: { instanceId: string }): Promise<void> =>
      obstacle ? undefined : visit(id, await readStored(hub, id), instanceId);
    await forAll(await descendants.childrenOf(instanceId), visitChild, membersAtOnce);
  }

  await visit(listed.instanceId, root);
  return (
    obstacle ?? {
      members: members.size,
      expected: { rowEtag: root.row.etag, sentinelEtag: root.sentinel?.etag },
    }
  );
}
