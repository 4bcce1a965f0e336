import { forAll } from "../../lib/util/concurrency.js";
import type { Azurite } from "../../lib/local/azurite/azurite-process.js";
import { openHub } from "../interop/hubs.js";
import { startStorageProxy, type StorageProxy, type StorageRequest } from "../support/storage-proxy.js";
import { waitFor } from "../support/wait.js";
import type { Contender, Launch } from "./contenders.js";
import { cpuSecondsOf, machineTimes } from "./machine.js";
import { chain, fanOut, type Workload } from "./workloads.js";

/** To each storage request, which is nearer to Azure than a bare Azurite. */
export const addedMs = 10;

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
    warmUp = Track.warmUp,
  ): Promise<T> {
    const hub = `Bench${hubsMade++}`;
    const proxy = await startStorageProxy(storage.connectionString, { keepBodies: false });
    const contender = await launch(proxy.connectionString, hub);
    try {
      const track = new Track(storage, hub, proxy, contender);
      for (const workload of warmUp) await track.run(workload);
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

  async run(workload: Workload): Promise<Measurement> {
    const { proxy, contender } = this;
    const { pid } = this.storage;
    const ids = this.newIds(workload.instances);
    let rowsWritten = 0;
    proxy.reset();
    proxy.after(
      { service: "table", writes: true },
      (request) => (rowsWritten += request.body.match(/ HTTP\/1\.1\r?$/gm)?.length ?? 1),
      { times: Infinity },
    );

    const before = await contender.usage();
    const [azuriteBefore, machineBefore, began] = [cpuSecondsOf(pid), machineTimes(), performance.now()];
    const ended = await this.reach("Completed|Failed", ids, (id) => workload.start(contender, id, ids));
    const [azuriteAfter, machine] = [cpuSecondsOf(pid), machineTimes()];
    await this.settle();
    const after = await contender.usage();
    const requests = proxy.matching((request) => !request.emptyPoll && request.status !== undefined);
    await this.checkOutputs(ids, workload.output);
    // The last releases of locks follow the last status.
    const hub = openHub(this.storage.connectionString, this.hub);
    await waitFor(async () => (await workload.check?.(hub, ids)) ?? true, {
      what: "the entities to be right",
    });
    return {
      steps: workload.steps,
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
