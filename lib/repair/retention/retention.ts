import { LRUCache } from "lru-cache";
import type { ScanStatus } from "../../api/replies/scans.js";
import type { RuntimeStatus } from "../../history/events.js";
import type { TaskHub } from "../../hub/hub.js";
import type { InstanceRow } from "../../hub/tables/instances.js";
import { MeteredHub, type HubLookup } from "../sweep/metered-hub.js";
import type { SystemDriver, SystemStep } from "../../scan/drivers/driver.js";
import type { Scans } from "../../scan/scans.js";
import type { ScanTuning, SystemScanRequest } from "../../scan/types.js";
import type { RetentionRule } from "../../settings/retention-rules.js";
import { forAll } from "../../util/concurrency.js";
import { conflict } from "../../util/errors.js";
import type { LastScan } from "../../instances/descendants/descendants.js";
import { conditionsOf } from "../../instances/list/filter.js";
import type { RemoveJournals } from "../../instances/purge/hold.js";
import { instancesAtOnce } from "../../instances/purge/purge-driver.js";
import { PurgeRun } from "../../instances/purge/purge-instance.js";
import { checkFamily, isExpired, type Cutoffs } from "./expired-family.js";

const driverName = "retention";
/** Nobody waits for the daily job, and the hub's own work comes first. */
const timedTuning: ScanTuning = { maxParallelism: 4, maxRequestsPerSecond: 500 };
const columns = ["RuntimeStatus", "ExecutionId", "CompletedTime", "LastUpdatedTime", "ParentInstanceId"];

interface RetentionParameters {
  readonly taskHub: string;
  readonly cutoffs: Cutoffs;
  readonly dryRun: boolean;
}

type DriverStep = SystemStep<string, RetentionParameters>;

export interface RetentionOptions {
  readonly scans: Scans;
  readonly hubs: HubLookup;
  readonly rules: readonly RetentionRule[];
  readonly removeJournals: RemoveJournals;
  readonly isLocked: (hub: TaskHub, instanceId: string) => Promise<boolean>;
}

/** Its results name the expired families that had to stay, and in a dry run also those that would go. */
function retentionDriver({
  hubs,
  removeJournals,
  isLocked,
}: RetentionOptions): SystemDriver<string, RetentionParameters> {
  const lastScans = new LRUCache<string, LastScan>({
    max: 4,
    ttl: 10 * 60_000,
    ttlAutopurge: true,
    memoMethod: () => ({}),
  });

  async function expire(hub: TaskHub, row: InstanceRow, step: DriverStep): Promise<void> {
    const { cutoffs, dryRun } = step.parameters;
    const { instanceId } = row;
    const lastScan = lastScans.memo(hub.alias);
    const family = await checkFamily({ hub, cutoffs, lastScan, isLocked: (id) => isLocked(hub, id) }, row);
    if (!family) return;
    const keep = (kept: string, because: string): void => {
      step.count("familiesKept");
      step.emit({ instanceId, kept, because });
    };
    if ("kept" in family) {
      keep(family.kept, family.because);
      return;
    }
    if (dryRun) {
      step.count("instancesExpired", family.members);
      step.emit({ instanceId, expired: family.members });
      return;
    }
    // The empty filter makes the purge leave any member that has come to life since the check.
    const run = new PurgeRun({
      hub,
      recursive: true,
      filter: {},
      removeJournals,
      lastScan,
      overdue: () => step.overdue,
    });
    const outcome = await run.purge(instanceId, { expected: family.expected });
    step.count("instancesDeleted", run.deleted);
    if (outcome === "unfinished") step.defer(instanceId);
    else if (outcome !== "purged" && outcome !== "absent") keep(outcome, instanceId);
  }

  const hubOf = (step: DriverStep): TaskHub => new MeteredHub(hubs.named(step.parameters.taskHub), step);
  return {
    name: driverName,

    open: (_, { taskHub, cutoffs }) => ({
      table: hubs.named(taskHub).instances.table,
      where: conditionsOf({ runtimeStatus: Object.keys(cutoffs) as RuntimeStatus[] }),
      select: columns,
    }),

    async segment(rows, step): Promise<number> {
      const hub = hubOf(step);
      let handled = 0;
      do {
        const few = rows.slice(handled, handled + instancesAtOnce).map((row) => hub.instances.decode(row));
        await forAll(
          few.filter((row) => isExpired(row, step.parameters.cutoffs)),
          (row) => expire(hub, row, step),
        );
        handled += few.length;
      } while (handled < rows.length && !step.overdue);
      return handled;
    },

    async followUp(instanceId, step): Promise<void> {
      const hub = hubOf(step);
      const row = await hub.instances.get(instanceId);
      if (row) await expire(hub, row, step);
    },
  };
}

/** Purges the families that `RESPOOL_RETENTION` says have expired. Making one registers its driver. */
export class Retention {
  constructor(private readonly options: RetentionOptions) {
    options.scans.register(retentionDriver(options));
  }

  async start(hub: TaskHub, dryRun: boolean, id?: string): Promise<ScanStatus> {
    const request = this.requestFor(hub, dryRun);
    if (request) return this.options.scans.startSystem(request, { id, sameAs: [hub.alias, dryRun] });
    const example = `${hub.kind === "own" ? "" : `${hub.alias}:`}Completed=30d`;
    const message = `RESPOOL_RETENTION has no rule for hub ${hub.alias}, so nothing there expires.`;
    throw conflict("no-retention", message, `Add one, such as ${example}, and restart the app.`);
  }

  /** For the daily timer. A hub whose last job is still going gets no other. */
  async startTimed(): Promise<void> {
    await forAll(this.options.hubs.all, async (hub) => {
      const request = this.requestFor(hub, false);
      if (request)
        await this.options.scans.startExclusive(`retention-${hub.alias}`, { ...timedTuning, ...request });
    });
  }

  private requestFor({ alias: taskHub, runtime }: TaskHub, dryRun: boolean): SystemScanRequest | undefined {
    const rules = this.options.rules.filter((rule) => rule.taskHub === taskHub);
    if (rules.length === 0) return undefined;
    const now = runtime.now().getTime();
    const cutoffs = Object.fromEntries(rules.map(({ status, hours }) => [status, now - hours * 3_600_000]));
    return {
      driver: driverName,
      parameters: { taskHub, cutoffs, dryRun } satisfies RetentionParameters,
      tables: [{ source: "instances" }],
      labels: { taskHub, dryRun },
    };
  }
}
