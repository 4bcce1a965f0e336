import { isTransient } from "../../../lib/util/errors.js";
import type { Runtime } from "../../../lib/util/runtime.js";
import { DriverRegistry } from "../../../lib/scan/drivers/driver-registry.js";
import { Scans } from "../../../lib/scan/scans.js";
import type { Query, Storage, Table } from "../../../lib/storage/ports.js";
import { type Host, SimulatedCrash, type World } from "../world.js";

export const names = { queue: "hub-tablescan", table: "HubScans", container: "hub-scans" };

/** What a process gives its drivers. */
export interface Parts {
  readonly runtime: Runtime;
  readonly storage: Storage;
  readonly drivers: DriverRegistry;
  readonly scans: Scans;
}

export interface RigOptions {
  /** Small pages let a small table split as a large one does. */
  pageSize?: number;
  install?: (parts: Parts) => void;
}

export function withPageSize(table: Table, top: number): Table {
  return { ...table, query: (query: Query) => table.query({ top, ...query }) };
}

export function scansOn(
  { runtime, storage }: Pick<Parts, "runtime" | "storage">,
  { pageSize = 1000, install }: RigOptions = {},
): Scans {
  const drivers = new DriverRegistry();
  const paged = { ...storage, table: (name: string) => withPageSize(storage.table(name), pageSize) };
  const access = { source: () => paged, destination: () => storage, isProtected: () => false };
  const scans = new Scans({ runtime, storage, names, access, drivers, countParked: async () => 0 });
  install?.({ runtime, storage, drivers, scans });
  return scans;
}

/** Hosts on the scan queue, the timer, and a view from outside that no fault touches. */
export class Rig {
  readonly observer: Scans;
  private readonly hosts: Host<{ scans: Scans }>[];

  constructor(
    readonly world: World,
    options: RigOptions & { hosts?: number } = {},
  ) {
    this.observer = scansOn(world, options);
    this.hosts = Array.from({ length: options.hosts ?? 2 }, (_, n) =>
      world.host(`host${n}`, (process) => {
        const scans = scansOn(process, options);
        return { scans, queues: { [names.queue]: (body, delivery) => scans.handle(body, delivery) } };
      }),
    );
  }

  /** As an HTTP call or a timer would, on any host. It can fail, or end in a crash. */
  call<T>(act: (scans: Scans) => Promise<T>): Promise<T> {
    const { process, app } = this.world.random.pick(this.hosts);
    return process.attempt(() => act(app.scans));
  }

  crashAll(): void {
    for (const { process } of this.hosts) process.crash();
  }

  loseMessages(): void {
    this.world.store.queues.get(names.queue)?.messages.clear();
  }

  /** Lets time go by, with the timer each minute, until the scan has ended. */
  async ended(id: string, mostMinutes = 60) {
    for (let seconds = 5; seconds <= mostMinutes * 60; seconds += 5) {
      await this.world.run(5000);
      const status = await this.observer.status(id);
      if (status.endedTime !== undefined) return status;
      if (seconds % 60 === 0)
        this.world.spawn(() => this.call((scans) => scans.maintain()).catch(expectTransient));
    }
    throw new Error(`The scan has not ended: ${JSON.stringify(await this.observer.status(id))}`);
  }

  async results(id: string, top?: number): Promise<unknown[]> {
    const results: unknown[] = [];
    let continuationToken: string | undefined;
    do {
      const page = await this.observer.results(id, { top, continuationToken });
      results.push(...page.results);
      continuationToken = page.continuationToken;
    } while (continuationToken !== undefined);
    return results;
  }
}

export function expectTransient(error: unknown): undefined {
  if (!isTransient(error) && !(error instanceof SimulatedCrash)) throw error;
  return undefined;
}
