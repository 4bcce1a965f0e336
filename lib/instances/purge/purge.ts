import type { PurgeCount } from "../../api/replies/instances.js";
import type { ScanStatus } from "../../api/replies/scans.js";
import { forAll } from "../../util/concurrency.js";
import { RespoolError } from "../../util/errors.js";
import { hasEnded, isEntityId, runtimeStatuses } from "../../history/events.js";
import type { TaskHub } from "../../hub/hub.js";
import type { SystemScanRequest } from "../../scan/types.js";
import { missed } from "../descendants/descendants.js";
import { isEntity } from "../unknown-instance.js";
import type { InstanceFilter } from "../list/filter.js";
import { nextMatches, type Cursor, type RowPage } from "../list/list.js";
import { instancesAtOnce, purgeScanRequest } from "./purge-driver.js";
import type { RemoveJournals } from "./hold.js";
import { PurgeRun, type PurgeOutcome } from "./purge-instance.js";

export interface PurgesOptions {
  readonly removeJournals: RemoveJournals;
  /** Starts a scan of `purgeDriver`. */
  readonly startScan: (request: SystemScanRequest) => Promise<ScanStatus>;
  /** How long a request purges before a scan takes over. */
  readonly requestSeconds?: number;
}

export interface PurgeOptions {
  /** Also every descendant. */
  readonly recursive?: boolean;
}

export interface PurgeResult extends PurgeCount {
  /** It purges the rest, and counts them apart, as `counters.instancesDeleted`. */
  readonly scan?: ScanStatus;
}

function resultOf({ deleted, mayRemain }: PurgeRun): PurgeResult {
  return { instancesDeleted: deleted, ...missed(mayRemain) };
}

function refuse(message: string, remedy: string): never {
  throw new RespoolError("invalid", "invalid-purge-filter", message, remedy);
}

/** Pins the open end, so that a long purge does not go on to instances made after it was asked for. */
function purgeFilterOf(filter: InstanceFilter, now: Date): InstanceFilter {
  if (filter.createdTimeFrom === undefined) {
    refuse("A purge by filter needs createdTimeFrom.", "Give the earliest creation time that is to go.");
  }
  const ended = runtimeStatuses.filter(hasEnded);
  const live = filter.runtimeStatus?.find((status) => !hasEnded(status));
  if (live) {
    refuse(
      `A filter purges only instances that have ended, and ${live} ones have not.`,
      `Name any of ${ended.join(", ")}. Terminate a live instance first, or purge it by its id.`,
    );
  }
  return {
    ...filter,
    runtimeStatus: filter.runtimeStatus ?? ended,
    createdTimeTo: filter.createdTimeTo ?? now.toISOString(),
  };
}

/** Purges within a request, and leaves to a scan what would take too long for one. */
export class Purges {
  constructor(private readonly options: PurgesOptions) {}

  /** Purges it even if it is live, as the official API does. Counts 0 if there is nothing under the id. */
  async purgeOne(
    hub: TaskHub,
    instanceId: string,
    { recursive = false }: PurgeOptions = {},
  ): Promise<PurgeResult> {
    // Its rows also say what it has yet to send, and which requests it has already taken.
    if (hub.kind === "own" && isEntityId(instanceId))
      throw isEntity(instanceId, "Delete it with DELETE entities/{name}/{key}?force=true.");
    const run = new PurgeRun({ ...this.options, hub, recursive, overdue: this.clock(hub) });
    if ((await run.purge(instanceId)) !== "unfinished") return resultOf(run);
    const scan = await this.options.startScan(
      purgeScanRequest({ taskHub: hub.alias, recursive }, [instanceId]),
    );
    return { ...resultOf(run), scan };
  }

  /** Never purges a live instance, whatever its Instances row says. */
  async purgeBy(
    hub: TaskHub,
    requested: InstanceFilter,
    { recursive = false }: PurgeOptions = {},
  ): Promise<PurgeResult> {
    const filter = purgeFilterOf(requested, hub.runtime.now());
    const overdue = this.clock(hub);
    const run = new PurgeRun({ ...this.options, hub, recursive, filter, overdue });
    const purge = async (id: string): Promise<PurgeOutcome> => (overdue() ? "unfinished" : run.purge(id));
    for (let cursor: Cursor | undefined = {}; cursor;) {
      const { rows, next }: RowPage = await nextMatches(hub, filter, cursor);
      const outcomes = await forAll(rows, (row) => purge(row.instanceId), instancesAtOnce);
      cursor = next;
      if (outcomes.includes("unfinished") || (cursor && overdue())) {
        const request = purgeScanRequest({ taskHub: hub.alias, recursive, filter }, filter.instanceIds);
        return { ...resultOf(run), scan: await this.options.startScan(request) };
      }
    }
    return resultOf(run);
  }

  private clock(hub: TaskHub): () => boolean {
    const deadline = hub.runtime.now().getTime() + (this.options.requestSeconds ?? 20) * 1000;
    return () => hub.runtime.now().getTime() >= deadline;
  }
}
