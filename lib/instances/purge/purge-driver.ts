import { LRUCache } from "lru-cache";
import { forAll } from "../../util/concurrency.js";
import type { TaskHub } from "../../hub/hub.js";
import type { SystemDriver, SystemStep } from "../../scan/drivers/driver.js";
import type { SystemScanRequest } from "../../scan/types.js";
import type { LastScan } from "../descendants/descendants.js";
import { conditionsOf, keyPrefixOf, selects, type InstanceFilter } from "../list/filter.js";
import type { RemoveJournals } from "./hold.js";
import { PurgeRun } from "./purge-instance.js";

export const instancesAtOnce = 8;

const driverName = "purge";

/** About what a small instance takes. */
const requestsPerInstance = 10;

export interface PurgeParameters {
  readonly taskHub: string;
  readonly recursive: boolean;
  readonly filter?: InstanceFilter;
}

export interface PurgeDriverOptions {
  readonly hubNamed: (alias: string) => TaskHub;
  readonly removeJournals: RemoveJournals;
}

/** Over these instances, or else over the Instances table. */
export function purgeScanRequest(
  parameters: PurgeParameters,
  instanceIds?: readonly string[],
): SystemScanRequest {
  const table = { source: "instances", prefix: keyPrefixOf(parameters.filter ?? {}) };
  return {
    driver: driverName,
    parameters,
    labels: { taskHub: parameters.taskHub },
    ...(instanceIds ? { followUps: [...new Set(instanceIds)] } : { tables: [table] }),
  };
}

/** Its results name the matches that had to stay, and the descendants that may have, and why. */
export function purgeDriver({
  hubNamed,
  removeJournals,
}: PurgeDriverOptions): SystemDriver<string, PurgeParameters> {
  const lastScans = new LRUCache<string, LastScan>({
    max: 4,
    ttl: 10 * 60_000,
    ttlAutopurge: true,
    memoMethod: () => ({}),
  });

  /** Gives the instances that need another turn. */
  async function purgeAll(
    ids: readonly string[],
    step: SystemStep<string, PurgeParameters>,
  ): Promise<string[]> {
    const { taskHub, recursive, filter } = step.parameters;
    const hub = hubNamed(taskHub);
    const lastScan = lastScans.memo(taskHub);
    const run = new PurgeRun({
      hub,
      recursive,
      filter,
      removeJournals,
      lastScan,
      overdue: () => step.overdue,
    });
    await step.spend(ids.length * requestsPerInstance);
    const outcomes = await forAll(ids, async (id) => [id, await run.purge(id)] as const);
    step.count("instancesDeleted", run.deleted);
    for (const { instanceId, message } of run.mayRemain) step.emit({ instanceId, mayRemain: message });
    if (run.mayRemain.length > 0) step.count("mayRemain", run.mayRemain.length);
    const unfinished: string[] = [];
    for (const [instanceId, outcome] of outcomes) {
      if (outcome === "unfinished") unfinished.push(instanceId);
      else if (!["purged", "absent", "no-match"].includes(outcome)) step.emit({ instanceId, kept: outcome });
    }
    return unfinished;
  }

  return {
    name: driverName,

    open: (_, { taskHub, filter = {} }) => ({
      table: hubNamed(taskHub).instances.table,
      where: conditionsOf(filter),
    }),

    async segment(rows, step): Promise<number> {
      const { taskHub, filter = {} } = step.parameters;
      const hub = hubNamed(taskHub);
      let handled = 0;
      do {
        const few = rows.slice(handled, handled + instancesAtOnce).map((row) => hub.instances.decode(row));
        const chosen = await forAll(few, (row) => selects(hub, filter, row));
        const ids = few.filter((_, index) => chosen[index]).map((row) => row.instanceId);
        if (ids.length > 0) for (const id of await purgeAll(ids, step)) step.defer(id);
        handled += few.length;
      } while (handled < rows.length && !step.overdue);
      return handled;
    },

    async followUp(instanceId, step): Promise<void> {
      if ((await purgeAll([instanceId], step)).length > 0) step.again(0);
    },
  };
}
