import type { MayRemain } from "../../api/replies/instances.js";
import { forAll } from "../../util/concurrency.js";
import type { TaskHub } from "../../hub/hub.js";
import { WriteConflictError } from "../../storage/errors.js";
import { Descendants, type CalledChild, type LastScan } from "../descendants/descendants.js";
import { selects, type InstanceFilter } from "../list/filter.js";
import { dropOvertakenHold } from "./overtaken-hold.js";
import { erase } from "./erase.js";
import { heldByOperation, isRefusal, readStored, takeHold, type Hold, type RemoveJournals } from "./hold.js";
import { reasonToKeep, type KeepReason, type PurgeRule, type StoredInstance } from "./keep-reasons.js";

const attempts = 8;
const childrenAtOnce = 4;

export interface PurgeRunOptions {
  readonly hub: TaskHub;
  readonly recursive: boolean;
  /** With one, only instances that have ended are purged, children too. */
  readonly filter?: InstanceFilter;
  readonly removeJournals: RemoveJournals;
  /** Once true, no further child is begun. */
  readonly overdue: () => boolean;
  readonly lastScan?: LastScan;
}

/** `unfinished` leaves the instance held, with children still to purge: purge it again. */
export type PurgeOutcome = "purged" | "absent" | "unfinished" | KeepReason;

/**
 * Purges instances so that a crash anywhere leaves one that is held, says that it has ended, and is found
 * by the same request again: children go before their parent, and the Instances row goes last.
 */
export class PurgeRun {
  /** Children count too. */
  deleted = 0;
  private readonly begun = new Set<string>();
  private readonly descendants: Descendants;

  constructor(private readonly options: PurgeRunOptions) {
    this.descendants = new Descendants(options.hub, options.lastScan);
  }

  get mayRemain(): readonly MayRemain[] {
    return this.descendants.mayRemain;
  }

  /** `waiting` are the descendants that go after it. */
  async purge(
    instanceId: string,
    rule: Partial<PurgeRule> = {},
    waiting: readonly string[] = [],
  ): Promise<PurgeOutcome> {
    const hold = await this.hold(
      instanceId,
      { endedOnly: this.options.filter !== undefined, ...rule },
      waiting,
    );
    if (typeof hold === "string") return hold;
    if (this.options.recursive && !(await this.purgeChildren(instanceId))) return "unfinished";
    await erase(this.options.hub, instanceId, hold);
    this.deleted++;
    return "purged";
  }

  private async hold(
    instanceId: string,
    rule: PurgeRule,
    waiting: readonly string[],
  ): Promise<Hold | PurgeOutcome> {
    const { hub, filter, removeJournals } = this.options;
    for (let attempt = 1; ; attempt++) {
      let stored = await readStored(hub, instanceId);
      if (await dropOvertakenHold(hub, stored.sentinel, stored.row))
        stored = await readStored(hub, instanceId);
      const { row, sentinel } = stored;
      if (!row && !sentinel && !(await hub.histories.hasEventRows(instanceId))) return "absent";
      const chosen = !filter || rule.parentId !== undefined || (row && (await selects(hub, filter, row)));
      const reason = chosen ? reasonToKeep(stored, rule) : "no-match";
      if (reason === "held" && !filter) throw heldByOperation(instanceId);
      if (reason) return reason;
      if (attempt === 1 && rule.parentId === undefined)
        await this.purgeParentFirst(stored, [...waiting, instanceId]);
      // Reached twice: as a match and as a child, or through ids that were used again in a circle.
      if (attempt === 1 && this.begun.has(instanceId)) return "absent";
      this.begun.add(instanceId);
      try {
        return await takeHold(hub, instanceId, stored, removeJournals, filter?.signature);
      } catch (error) {
        if (filter && isRefusal(error)) return "held";
        if (!(error instanceof WriteConflictError) || attempt === attempts) throw error;
      }
    }
  }

  /** A parent that failed because of its child has the child's signature only while the child is there. */
  private async purgeParentFirst({ progress }: StoredInstance, waiting: readonly string[]): Promise<void> {
    const parentId = progress?.start?.parent?.OrchestrationInstance.InstanceId;
    if (this.options.filter?.signature === undefined || parentId === undefined) return;
    if (!waiting.includes(parentId)) await this.purge(parentId, {}, waiting);
  }

  private async purgeChildren(parentId: string): Promise<boolean> {
    // A repeat passes over the children that are gone, and that alone must not use up its time.
    const purgeChild = async (child: CalledChild): Promise<PurgeOutcome> =>
      this.deleted > 0 && this.options.overdue() ? "unfinished" : this.purgeChild(child, parentId);
    const children = await this.descendants.childrenOf(parentId);
    return !(await forAll(children, purgeChild, childrenAtOnce)).includes("unfinished");
  }

  private async purgeChild(
    { instanceId, awaitedStartId, indexedStartId }: CalledChild,
    parentId: string,
  ): Promise<PurgeOutcome> {
    const { hub, filter } = this.options;
    if (awaitedStartId !== undefined && !filter && hub.kind === "own")
      await hub.receipts.keep(instanceId, [awaitedStartId]);
    const outcome = await this.purge(instanceId, { parentId });
    if (isKept(outcome)) this.descendants.noteKept(instanceId, outcome);
    const startIds = [...new Set([awaitedStartId, indexedStartId])].filter((id) => id !== undefined);
    if (startIds.length === 0 || outcome !== "absent" || this.begun.has(instanceId)) return outcome;
    if (hub.kind === "attached") {
      this.descendants.noteUnstarted(instanceId, parentId);
      return outcome;
    }
    // Its first commit may be on its way. The mark voids that start, under a filter too, so a commit that has
    // landed just before the mark must go as well.
    await hub.purgeMarks.mark(instanceId, startIds);
    return this.purge(instanceId, { parentId, endedOnly: false });
  }
}

/** Whether an instance that was meant to go has stayed. */
function isKept(outcome: PurgeOutcome): boolean {
  return ["live", "held", "unreadable", "stale-status"].includes(outcome);
}

/** Removes whatever is left of one instance, but not its children, unless it has changed since it was seen. */
export function purgeRemains(
  hub: TaskHub,
  instanceId: string,
  removeJournals: RemoveJournals,
  expected: PurgeRule["expected"],
): Promise<PurgeOutcome> {
  return new PurgeRun({ hub, recursive: false, removeJournals, overdue: () => false }).purge(instanceId, {
    expected,
  });
}
