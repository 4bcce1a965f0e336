import { hasEnded } from "../../history/events.js";
import type { Progress } from "../../history/progress.js";
import type { InstanceRow } from "../../hub/tables/instances.js";
import { isHeld, isHeldByPurge, type Sentinel } from "../../hub/tables/sentinel.js";

/** What storage holds of one instance. */
export interface StoredInstance {
  readonly row?: InstanceRow;
  readonly sentinel?: Sentinel;
  /** Missing if there is no history, or it cannot be read. */
  readonly progress?: Progress;
}

export interface PurgeRule {
  /** Both tables must say that it has ended. */
  readonly endedOnly: boolean;
  /** It must be this instance's child: an explicit id may have been used again by another. */
  readonly parentId?: string;
  /** It must be just as the caller saw it. An ETag that is left out means that there is no such row. */
  readonly expected?: { readonly rowEtag?: string; readonly sentinelEtag?: string };
}

export type KeepReason =
  "live" | "held" | "unreadable" | "stale-status" | "other-parent" | "no-match" | "changed";

/** Why the instance must stay, if it must. */
export function reasonToKeep(
  { row, sentinel, progress }: StoredInstance,
  rule: PurgeRule,
): KeepReason | undefined {
  if (isHeldByPurge(sentinel)) return undefined;
  if (isHeld(sentinel)) return "held";
  const { expected } = rule;
  if (expected && (expected.rowEtag !== row?.etag || expected.sentinelEtag !== sentinel?.etag))
    return "changed";

  if (rule.parentId !== undefined) {
    const parentId = progress?.start?.parent?.OrchestrationInstance.InstanceId;
    if (progress?.start && parentId !== rule.parentId) return "other-parent";
    // A child gets no row before its first episode, so this one is of a client's start.
    if (row?.runtimeStatus === "Pending" && row.executionId !== sentinel?.executionId) return "other-parent";
  }

  if (!rule.endedOnly) return undefined;
  if (row && !hasEnded(row.runtimeStatus)) return "live";
  if (!sentinel) return undefined;
  if (!progress) return "unreadable";
  if (progress.isLive) return "live";
  // A filter chose by the row, so the row must be telling the truth.
  return row && progress.ending && progress.status !== row.runtimeStatus ? "stale-status" : undefined;
}
