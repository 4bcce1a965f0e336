import { forAll } from "../../lib/util/concurrency.js";
import type { Azurite } from "../../lib/local/azurite/azurite-process.js";
import { openHub } from "../interop/hubs.js";
import type { WorkloadName } from "../interop/peer/program.js";
import { startStorageProxy, type StorageProxy, type StorageRequest } from "../support/storage-proxy.js";
import { waitFor } from "../support/wait.js";
import type { Contender, Launch } from "./contenders.js";
import { cpuSecondsOf, machineTimes } from "./machine.js";
import { figure } from "./report.js";

/** To each storage request, which is nearer to Azure than a bare Azurite. */
export const addedMs = 10;

export interface Workload {
  name: WorkloadName;
  size: number;
  instances: number;
}

export const chain = (size: number, instances = 1): Workload => ({ name: "Chain", size, instances });
export const fanOut = (size: number): Workload => ({ name: "FanOut", size, instances: 1 });

export function titleOf({ name, size, instances }: Workload): string {
  if (instances > 1) return `${figure(instances)} orchestrations of ${size} steps`;
  return `${name === "Chain" ? "Chain" : "Fan-out"} of ${figure(size)}`;
}

export interface Measurement {
  steps: number;
  /** From the first start to the last write of a Completed status. */
  seconds: number;
  /** Without empty polls, and with those that follow the last status. */
  requests: StorageRequest[];
  /** Table rows written, however they were packed into transactions. */
  rowsWritten: number;
  cpuSeconds: number;
  peakMegabytes: number;
  azuriteCpuSeconds: number;
  /** The share of all cores that was in use: Azurite and the proxy need theirs too. */
  machineBusy: number;
}

let hubsMade = 0;

/** One contender on a new hub, behind a proxy of its own. The proxy sees each ending, so nothing polls. */
export class Track<C extends Contender = Contender> {
  /** What each contender runs before it is measured. */
  static warmUp = [chain(5, 30), fanOut(50)];

  private idsMade = 0;

  private constructor(
    private readonly storage: Azurite,
    private readonly hub: string,
    readonly proxy: StorageProxy,
    readonly contender: C,
  ) {}

  /** Warms the contender up, adds the latency, and lends out the track. */
  static async with<C extends Contender, T>(
    storage: Azurite,
    launch: Launch<C>,
    latencyMs: number,
    use: (track: Track<C>) => Promise<T>,
  ): Promise<T> {
    const hub = `Bench${hubsMade++}`;
    const proxy = await startStorageProxy(storage.connectionString, { keepBodies: false });
    const contender = await launch(proxy.connectionString, hub);
    try {
      const track = new Track(storage, hub, proxy, contender);
      for (const workload of Track.warmUp) await track.run(workload);
      proxy.latencyMs = latencyMs;
      return await use(track);
    } finally {
      await contender.stop();
      await proxy.stop();
    }
  }

  newIds(count: number): string[] {
    return Array.from({ length: count }, () => `bench-${this.idsMade++}`);
  }

  /** Acts, and gives the time at which the last of the instances got one of these statuses. */
  async reach(statuses: string, ids: readonly string[], act: (id: string) => Promise<unknown>) {
    const left = new Set(ids);
    let last = 0;
    const body = new RegExp(`"RuntimeStatus":"(${statuses})"`);
    const rule = this.proxy.after(
      { resource: `${this.hub}Instances`, writes: true, body },
      (request) => {
        const id = /bench-\d+/.exec(request.path + request.body)![0];
        if (request.status! < 300 && left.delete(id)) last = performance.now();
      },
      { times: Infinity },
    );
    await forAll(ids, act);
    await waitFor(() => left.size === 0, { what: `every status to be ${statuses}`, timeoutMs: 1_800_000 });
    rule.release();
    return last;
  }

  async checkOutputs(ids: readonly string[], expected: number): Promise<void> {
    const { instances } = openHub(this.storage.connectionString, this.hub);
    await forAll(ids, async (id) => {
      const { runtimeStatus, output } = (await instances.get(id))!;
      if (runtimeStatus === "Completed" && output === String(expected)) return;
      throw new Error(`${id} is ${runtimeStatus} with ${JSON.stringify(output)}, and not ${expected}.`);
    });
  }

  async run({ name, size, instances }: Workload): Promise<Measurement> {
    const { proxy, contender } = this;
    const { pid } = this.storage;
    const ids = this.newIds(instances);
    let rowsWritten = 0;
    proxy.reset();
    proxy.after(
      { service: "table", writes: true },
      (request) => (rowsWritten += request.body.match(/ HTTP\/1\.1\r?$/gm)?.length ?? 1),
      { times: Infinity },
    );

    const before = await contender.usage();
    const [azuriteBefore, machineBefore, began] = [cpuSecondsOf(pid), machineTimes(), performance.now()];
    const ended = await this.reach("Completed|Failed", ids, (id) => contender.start(name, size, id));
    const [azuriteAfter, machine] = [cpuSecondsOf(pid), machineTimes()];
    await this.settle();
    const after = await contender.usage();
    const requests = proxy.matching((request) => !request.emptyPoll && request.status !== undefined);
    await this.checkOutputs(ids, name === "Chain" ? size : (size * (size + 1)) / 2);
    return {
      steps: size * instances,
      seconds: (ended - began) / 1000,
      requests,
      rowsWritten,
      cpuSeconds: (after.cpuMs - before.cpuMs) / 1000,
      peakMegabytes: after.peakMemoryBytes / 2 ** 20,
      azuriteCpuSeconds: azuriteAfter - azuriteBefore,
      machineBusy: (machine.busy - machineBefore.busy) / (machine.all - machineBefore.all),
    };
  }

  /** Messages are deleted after the last status is written, and those requests count too. */
  async settle(): Promise<void> {
    let seen = -1;
    await waitFor(() => seen === (seen = this.proxy.count({ writes: true })), { intervalMs: 200 });
  }
}
