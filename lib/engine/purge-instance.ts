import { forAll } from "../basics/concurrency.js";
import { packCommits } from "../hub/histories.js";
import type { TaskHub } from "../hub/hub.js";
import { keyOf, sentinelKey } from "../hub/names.js";
import { Receipts } from "../hub/receipts.js";
import { purgeHold } from "../hub/sentinel.js";
import type { Sentinel } from "../hub/sentinel.js";
import { WriteConflictError } from "../storage/errors.js";
import type { Condition, TransactionWrite } from "../storage/ports.js";
import { eachRow, equals, textIn } from "../storage/rows.js";
import { childExecutionId } from "./letters.js";
import { selects } from "./listing-filter.js";
import type { InstanceFilter } from "./listing-filter.js";
import { dropOvertakenHold } from "./overtaken-hold.js";
import { heldByOperation, isRefusal, readRemains, takeHold } from "./purge-hold.js";
import type { Hold, RemoveJournals } from "./purge-hold.js";
import { reasonToKeep } from "./purge-verdict.js";
import type { KeepReason, PurgeRule, Remains } from "./purge-verdict.js";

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
}

/** `unfinished` leaves the instance held, with children still to purge: purge it again. */
export type PurgeOutcome = "purged" | "absent" | "unfinished" | KeepReason;

function eventRowsOf(instanceId: string): Condition[] {
  return [equals("PartitionKey", keyOf(instanceId)), { column: "RowKey", is: "lt", value: sentinelKey }];
}

/**
 * Purges instances so that a crash anywhere leaves one that is held, says that it has ended, and is found
 * by the same request again: children go before their parent, and the Instances row goes last.
 */
export class PurgeRun {
  /** Children count too. */
  deleted = 0;
  private readonly begun = new Set<string>();

  constructor(private readonly options: PurgeRunOptions) {}

  async purge(instanceId: string, rule: Omit<PurgeRule, "endedOnly"> = {}): Promise<PurgeOutcome> {
    const hold = await this.hold(instanceId, { ...rule, endedOnly: this.options.filter !== undefined });
    if (typeof hold === "string") return hold;
    if (this.options.recursive && !(await this.purgeChildren(instanceId))) return "unfinished";
    await this.erase(instanceId, hold);
    this.deleted++;
    return "purged";
  }

  private async hold(instanceId: string, rule: PurgeRule): Promise<Hold | PurgeOutcome> {
    const { hub, filter, removeJournals } = this.options;
    for (let attempt = 1; ; attempt++) {
      let remains = await readRemains(hub, instanceId);
      if (await dropOvertakenHold(hub, remains.sentinel, remains.row))
        remains = await readRemains(hub, instanceId);
      const { row, sentinel } = remains;
      if (!row && !sentinel && !(await this.hasEventRows(instanceId))) return "absent";
      const chosen = !filter || rule.parentId !== undefined || (row && (await selects(hub, filter, row)));
      const reason = chosen ? reasonToKeep(remains, rule) : "no-match";
      if (reason === "held" && !filter) throw heldByOperation(instanceId);
      if (reason) return reason;
      // Reached twice: as a match and as a child, or through ids that were used again in a circle.
      if (attempt === 1 && this.begun.has(instanceId)) return "absent";
      this.begun.add(instanceId);
      try {
        const hold = await takeHold(hub, instanceId, remains, removeJournals);
        await this.stopUnstartedChildren(remains);
        return hold;
      } catch (error) {
        if (filter && isRefusal(error)) return "held";
        if (!(error instanceof WriteConflictError) || attempt === attempts) throw error;
      }
    }
  }

  private async hasEventRows(instanceId: string): Promise<boolean> {
    const query = { where: eventRowsOf(instanceId), select: ["EventType"], top: 1 };
    return !(await eachRow(this.options.hub.histories.table, query).next()).done;
  }

  /** A child whose start is still queued has nothing to purge yet. */
  private async stopUnstartedChildren({ progress, sentinel }: Remains): Promise<void> {
    const { hub, recursive, filter } = this.options;
    if (!recursive || filter || hub.kind !== "own" || !progress || !sentinel) return;
    await forAll(progress.open.values(), async ({ event }) => {
      if (event.type !== "SubOrchestrationInstanceCreated") return;
      await new Receipts(hub).keep(event.instanceId, [childExecutionId(sentinel.executionId, event.taskId)]);
    });
  }

  private async purgeChildren(parentId: string): Promise<boolean> {
    const { hub, overdue } = this.options;
    const where = [...eventRowsOf(parentId), equals("EventType", "SubOrchestrationInstanceCreated")];
    const children = new Set<string>();
    for await (const { cells } of eachRow(hub.histories.table, { where, select: ["InstanceId"] })) {
      children.add(textIn(cells, "InstanceId") ?? parentId);
    }
    // A repeat passes over the children that are gone, and that alone must not use up its time.
    const purgeChild = async (id: string): Promise<PurgeOutcome> =>
      this.deleted > 0 && overdue() ? "unfinished" : this.purge(id, { parentId });
    return !(await forAll(children, purgeChild, childrenAtOnce)).includes("unfinished");
  }

  private async erase(instanceId: string, hold: Hold): Promise<void> {
    const { hub } = this.options;
    const { histories, payloads } = hub;
    let held: Sentinel = hold.sentinel;
    const whileHeld = async (writes: readonly TransactionWrite[]): Promise<void> => {
      held = await histories.commit(instanceId, writes, held, held);
    };

    try {
      // History blobs are under the escaped id and message blobs under the plain one.
      for (const prefix of new Set([keyOf(instanceId), instanceId])) {
        let continuation: string | undefined;
        do {
          const page = await payloads.container.list(`${prefix}/`, continuation);
          const own = page.blobs.map(({ name }) => name).filter((name) => isBlobOf(instanceId, prefix, name));
          // Still held after the listing, so none of these belongs to a later start under this id.
          if (own.length > 0) await whileHeld([]);
          await payloads.remove(own);
          continuation = page.continuation;
        } while (continuation !== undefined);
      }

      let continuation: string | undefined;
      do {
        const page = await histories.table.query({
          where: eventRowsOf(instanceId),
          select: ["EventId"],
          continuation,
        });
        const deletes = page.rows.map(
          ({ partitionKey, rowKey }) => ({ kind: "delete", row: { partitionKey, rowKey } }) as const,
        );
        for (const batch of packCommits(deletes)) await whileHeld(batch);
        continuation = page.continuation;
      } while (continuation !== undefined);

      await histories.table.delete({ partitionKey: keyOf(instanceId), rowKey: sentinelKey }, held.etag);
      if (hold.row) await hub.instances.remove(hold.row);
    } catch (error) {
      if (!(error instanceof WriteConflictError)) throw error;
      // Another purge has taken over and may yet be cut short, so the caller must try again. With the hold
      // gone, though, this instance is gone, and whatever stands under its id is a new one.
      if ((await histories.sentinel(instanceId))?.checkpoint?.heldBy === purgeHold) throw error;
    }
  }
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

/** The escaped id of "a^" is the plain id of "a^^", and ids from elsewhere can hold a slash. */
function isBlobOf(instanceId: string, prefix: string, name: string): boolean {
  const rest = name.slice(prefix.length + 1);
  return !rest.includes("/") && prefix === (rest.startsWith("message-") ? instanceId : keyOf(instanceId));
}
