import type { Environment } from "../settings/connection.js";
import { messageOf } from "../util/errors.js";
import type { Runtime } from "../util/runtime.js";
import { ownConnection, readSettings, type Settings } from "../settings/settings.js";
import { Engine } from "../engine/engine.js";
import { purgeDriver } from "../instances/purge/purge-driver.js";
import { Purges } from "../instances/purge/purge.js";
import { Retention } from "../repair/retention/retention.js";
import { IdempotencyKeys } from "../http/idempotency-keys.js";
import type { Services } from "../http/services.js";
import type { TaskHub } from "../hub/hub.js";
import { ownNames } from "../hub/names.js";
import { BulkRewinds } from "../repair/bulk/bulk-rewinds.js";
import { Repairs } from "../repair/diagnosis/repairs.js";
import { repairStep } from "../repair/diagnosis/fixes/repair-step.js";
import { Operations } from "../repair/operations/operations.js";
import { Sweeps } from "../repair/sweep/sweeps.js";
import { Triage } from "../repair/triage.js";
import { Scans } from "../scan/scans.js";
import { connectStorage } from "../storage/connect.js";
import type { Storage } from "../storage/ports.js";
import type { QueuePings } from "./pings.js";
import { Hubs } from "./hubs.js";
import { leftOut, registry, scanDrivers } from "./registries.js";
import { tableAccess } from "./table-access.js";

const cleaningSeconds = 30;

/** All of Respool's services, joined. Making one checks the settings, and makes no request. */
export class App implements Services {
  readonly settings: Settings;
  readonly registry = registry;
  readonly leftOut = leftOut;
  readonly hubs: Hubs;
  readonly idempotencyKeys: IdempotencyKeys;
  readonly engine: Engine;
  readonly scans: Scans;
  readonly operations: Operations;
  readonly purges: Purges;
  readonly repairs: Repairs;
  readonly sweeps: Sweeps;
  readonly bulk: BulkRewinds;
  readonly triage: Triage;
  readonly retention: Retention;
  private prepared: Promise<void> | undefined;

  constructor(
    env: Environment,
    readonly runtime: Runtime,
    pings: QueuePings,
  ) {
    const accounts = new Map<string, Storage>();
    const connect = (setting: string): Storage => {
      const storage = accounts.get(setting) ?? connectStorage(setting, env);
      accounts.set(setting, storage);
      return storage;
    };
    const settings = (this.settings = readSettings(env));
    registry.versioning = settings.versioning;
    const hubs = (this.hubs = new Hubs(settings, pings.watch(connect(ownConnection)), connect, runtime));
    const hub = hubs.own;
    const hubOf = (alias: string): TaskHub => hubs.named(alias);
    const { tables, queues, containers } = ownNames(hub.name);

    this.idempotencyKeys = new IdempotencyKeys(hub.storage.table(tables.requests), runtime);
    this.engine = new Engine({ hub, registry, settings });
    this.scans = new Scans({
      runtime,
      storage: hub.storage,
      names: { queue: queues.scans, table: tables.scans, container: containers.scans },
      access: tableAccess(settings, hubs, connect),
      drivers: scanDrivers,
      countParked: () => this.engine.parked.count(queues.scans),
    });
    this.operations = new Operations({ hub, hubOf, registry, journalDays: settings.journalDays });

    const removeJournals = this.operations.forget.bind(this.operations);
    this.purges = new Purges({ removeJournals, startScan: (request) => this.scans.startSystem(request) });
    this.scans.register(purgeDriver({ hubNamed: hubOf, removeJournals }));

    const { operations, scans } = this;
    operations.onRepair(repairStep(registry, removeJournals));
    this.repairs = new Repairs({ registry, operations, graceSeconds: settings.sweepGraceSeconds });
    this.sweeps = new Sweeps({ scans, hubs, operations, registry, settings, log: runtime.log });
    this.bulk = new BulkRewinds({ scans, hubs, operations });
    this.triage = new Triage({ scans, hubs });
    const isLocked = (of: TaskHub, instanceId: string): Promise<boolean> => operations.holds(of, instanceId);
    this.retention = new Retention({ scans, hubs, rules: settings.retention, removeJournals, isLocked });
  }

  /** Creates our own tables and queues, once; after a failure the next call tries again. Attached hubs are left alone. */
  prepare(): Promise<void> {
    return (this.prepared ??= this.create().catch((error: unknown) => {
      this.prepared = undefined;
      throw error;
    }));
  }

  /** For the minute timer. One service's trouble keeps no other from its turn. */
  async maintain(): Promise<void> {
    const now = this.runtime.now();
    const jobs = [this.engine.maintain(), this.operations.maintain(), this.scans.maintain()];
    // Finding expired keys reads their whole table, and an expired one is passed over anyway.
    if (now.getUTCMinutes() === 0) {
      jobs.push(this.idempotencyKeys.removeExpired(new Date(now.getTime() + cleaningSeconds * 1000)));
    }
    const faults = (await Promise.allSettled(jobs)).flatMap((outcome): unknown[] =>
      outcome.status === "rejected" ? [outcome.reason] : [],
    );
    if (faults.length > 0) throw new AggregateError(faults, faults.map(messageOf).join(" "));
  }

  // The engine goes first: beside a hub that it refuses to run, nothing is created.
  private async create(): Promise<void> {
    await this.engine.prepare();
    await Promise.all([this.scans.prepare(), this.operations.prepare(), this.idempotencyKeys.table.create()]);
  }
}
