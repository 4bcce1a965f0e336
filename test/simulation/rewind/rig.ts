import assert from "node:assert/strict";
import { isTransient } from "../../../lib/util/errors.js";
import type { Runtime } from "../../../lib/util/runtime.js";
import { Engine } from "../../../lib/engine/engine.js";
import type { Registry } from "../../../lib/engine/registry.js";
import { TaskHub } from "../../../lib/hub/hub.js";
import { ownNames } from "../../../lib/hub/names.js";
import { repairStep } from "../../../lib/repair/diagnosis/fixes/repair-step.js";
import { Repairs } from "../../../lib/repair/diagnosis/repairs.js";
import { Operations } from "../../../lib/repair/operations/operations.js";
import type { Storage } from "../../../lib/storage/ports.js";
import { SimulatedCrash, type Host, type World } from "../world.js";

const hubName = "Sim";
const names = ownNames(hubName);
export const journalDays = 30;

/** A direct delivery has no trigger to throw to, so its error shows only in the log. */
export function failedDirectDeliveries({ logs }: World): string[] {
  return logs.map(({ message }) => message).filter((message) => message.includes("comes again in"));
}

interface Place {
  readonly runtime: Runtime;
  readonly storage: Storage;
}

export interface RigOptions {
  readonly registry: (runtime: Runtime) => Registry;
  /** As `attached`, operations treat the hub as someone else's, though our engine still runs it. */
  readonly kind?: TaskHub["kind"];
  readonly hosts?: number;
  readonly fanOutMessages?: number;
}

function boot({ runtime, storage }: Place, options: RigOptions) {
  const common = { runtime, storage, name: hubName, alias: hubName, connection: "Store", partitionCount: 1 };
  const own = new TaskHub({ ...common, kind: "own", writable: true });
  const hub = new TaskHub({ ...common, kind: options.kind ?? "own", writable: true });
  const registry = options.registry(runtime);
  const settings = { allowReplayingTerminalInstances: false, cacheMegabytes: 16 };
  const engine = new Engine({ hub: own, registry, settings, fanOutMessages: options.fanOutMessages });
  const operations = new Operations({ hub: own, hubOf: () => hub, registry, journalDays });
  operations.onRepair(repairStep(registry, operations.forget.bind(operations)));
  const repairs = new Repairs({ registry, operations, graceSeconds: 600 });
  const queues = {
    [own.names.control(0)]: engine.handleControl.bind(engine),
    [own.names.activities]: engine.handleActivity.bind(engine),
    [names.queues.operations]: operations.handle.bind(operations),
  };
  return { own, hub, registry, engine, operations, repairs, queues };
}

export type App = ReturnType<typeof boot>;

/** Hosts with an engine and operations in a simulated world. */
export class Rig {
  /** The same app outside the world's faults and delays. */
  readonly direct: App;
  readonly hosts: Host<App>[];

  private constructor(
    readonly world: World,
    options: RigOptions,
  ) {
    this.direct = boot(world, options);
    this.hosts = Array.from({ length: options.hosts ?? 1 }, (_, n) =>
      world.host(`host${n}`, (process) => boot(process, options)),
    );
    world.mostSteps = 5_000_000;
  }

  static async start(world: World, options: RigOptions): Promise<Rig> {
    const rig = new Rig(world, options);
    await Promise.all([rig.direct.engine.prepare(), rig.direct.operations.prepare()]);
    return rig;
  }

  /** One request to a host. Nothing comes back if the host dies or storage fails it. */
  async once<T>(work: (app: App) => Promise<T>): Promise<T | undefined> {
    const { world } = this;
    const { process, app } = world.random.pick(this.hosts);
    try {
      return await world.drive(process.attempt(() => work(app)));
    } catch (error) {
      if (!(error instanceof SimulatedCrash) && !isTransient(error)) throw error;
      await world.run(1000);
      return undefined;
    }
  }

  /** Repeats the request until it is answered. */
  async ask<T>(work: (app: App) => Promise<T>): Promise<T> {
    for (let tries = 0; tries < 500; tries++) {
      const answer = await this.once(async (app) => ({ value: await work(app) }));
      if (answer) return answer.value;
    }
    assert.fail("A request is never answered");
  }

  /** Runs until no message, timer or operation is left, skipping ahead to timers that wait in the table. */
  async rest(): Promise<void> {
    const { world } = this;
    const first = async (table: string, prefix = "") =>
      (
        await world.storage
          .table(table)
          .query({ top: 1, where: [{ column: "RowKey", is: "ge", value: prefix }] })
      ).rows[0];
    for (let round = 0; round < 200; round++) {
      await world.run();
      const timer = await first(names.tables.timers);
      if (timer) {
        await world.run(Math.max(0, Date.parse(timer.partitionKey) - 600_000 - world.clock.now));
        await this.once((app) => app.engine.maintain());
      } else if (await first(names.tables.operations, "running|")) {
        await world.run(60_000);
        await this.once((app) => app.operations.maintain());
      } else if (world.busyQueues().length > 0) {
        await this.once((app) => app.engine.maintain());
      } else if (await first(names.tables.poison)) {
        // A host can die on every delivery of one message. Nothing else may park one.
        const { parked } = this.direct.engine;
        for (const { reason } of (await parked.list()).messages)
          assert.match(reason, /failed on every delivery/);
        await parked.resend({}, world.now());
      } else {
        for (const error of world.trigger.errors) if (!isTransient(error)) throw error;
        for (const message of failedDirectDeliveries(world)) assert.match(message, /simulated/);
        return;
      }
    }
    assert.fail(`The hub never comes to rest: ${world.busyQueues().join(", ")}`);
  }
}
