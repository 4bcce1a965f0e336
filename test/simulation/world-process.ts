import { messageOf } from "../../lib/util/errors.js";
import { noTelemetry, type Runtime } from "../../lib/util/runtime.js";
import { StorageUnavailableError } from "../../lib/storage/errors.js";
import type { Storage } from "../../lib/storage/ports.js";
import type { Call } from "./memory-storage.js";
import { drawFault } from "./world-faults.js";
import type { World } from "./world.js";

export class SimulatedCrash extends Error {
  override readonly name = "SimulatedCrash";
}

/** A process with its own memory. After a crash none of its promises settles, so none of its code runs on. */
export class Process {
  alive = true;
  readonly runtime: Runtime;
  readonly storage: Storage;
  private readonly mourners = new Set<() => void>();

  constructor(
    private readonly world: World,
    readonly name: string,
  ) {
    const { clock, random, faults } = world;
    const skew = random.int(-faults.clockSkewMilliseconds, faults.clockSkewMilliseconds);
    const log = (level: "info" | "warn" | "error") => (message: string) => {
      world.logs.push({ level, message });
      world.trace?.(`${name} ${level}: ${message}`);
    };
    this.runtime = {
      now: () => new Date(clock.now + skew),
      newId: () => random.id(),
      random: () => random.next(),
      sleep: (milliseconds) =>
        new Promise((resolve) => clock.after(milliseconds, resolve, () => !this.alive)),
      log: { info: log("info"), warn: log("warn"), error: log("error") },
      telemetry: noTelemetry,
    };
    this.storage = world.store.connect({
      carry: (call, apply) => this.carry(call, apply),
      shortPage: () => (world.befalls("shortPage") ? random.int(0, 3) : undefined),
    });
  }

  crash(): void {
    if (!this.alive) return;
    this.alive = false;
    this.world.trace?.(`${this.name} crashes`);
    for (const mourn of this.mourners) mourn();
  }

  onCrash(mourn: () => void): void {
    this.mourners.add(mourn);
  }

  /** Work in this process as seen from outside, as by an HTTP caller: a crash rejects with `SimulatedCrash`. */
  attempt<T>(work: () => Promise<T>): Promise<T> {
    return new Promise<T>((resolve, reject) => {
      const mourn = () => reject(new SimulatedCrash(`${this.name} crashed.`));
      if (!this.alive) return mourn();
      this.mourners.add(mourn);
      void work()
        .then(resolve, reject)
        .finally(() => this.mourners.delete(mourn));
    });
  }

  private carry<T>(call: Call, apply: () => T): Promise<T> {
    const { world } = this;
    const { clock, random } = world;
    return new Promise<T>((resolve, reject) => {
      if (!this.alive) return;
      const fault = world.script?.(call, this) ?? drawFault(world.faults, random);
      if (fault) world.count(fault);
      if (fault === "crashBefore") return this.crash();

      const trip = () =>
        fault === "slow" && random.chance(0.7) ? random.int(100, 30_000) : random.int(1, 12);
      const fail = () => reject(new StorageUnavailableError(call.resource, `simulated ${fault}`));
      const answer = (settle: () => void) => clock.after(trip(), settle, () => !this.alive);
      const serve = (): (() => void) => {
        let settle: () => void;
        let error: unknown;
        try {
          const result = apply();
          settle = () => resolve(result);
        } catch (thrown) {
          error = thrown;
          settle = () => reject(thrown);
        }
        world.trace?.(
          `${this.name} ${describe(call)} ${fault ?? ""} ${error ? `-> ${messageOf(error)}` : ""}`,
        );
        world.served(call, this, error);
        return settle;
      };

      if (fault === "unavailable" || fault === "landsLate") {
        world.trace?.(`${this.name} ${describe(call)} -> 503`);
        if (fault === "landsLate") clock.after(random.int(1, 5000), serve);
        return answer(fail);
      }
      // A request that has left arrives, whatever becomes of its sender.
      clock.after(trip(), () => {
        const settle = serve();
        if (fault === "crashAfter") this.crash();
        else if (fault === "lostResponse") answer(fail);
        else if (fault === "repeated")
          clock.after(
            random.int(1, 400),
            () => answer(serve()),
            () => !this.alive,
          );
        else if (fault === "slow" || random.chance(0.2)) answer(settle);
        else if (this.alive) settle();
      });
    });
  }
}

function describe({ method, resource, subject = "", writes = [] }: Call): string {
  const rows = writes.map(({ row }) => {
    const { EventType, RuntimeStatus } = "cells" in row ? row.cells : ({} as Record<string, undefined>);
    return `${row.rowKey.replace(/^0+(?=.)/, "")}:${String(EventType ?? RuntimeStatus ?? "")}`;
  });
  return `${method} ${resource} ${brief(subject)} ${rows.join(" ")}`;
}

/** A message's text without the parts that all have in common. */
export function brief(text: string): string {
  return text
    .replace(
      /"(\$type|SequenceNumber|IsPlayed|EventType|Timestamp)":("[^"]*"|\w+),?|"Sender":{.*?},|["\\]/g,
      "",
    )
    .replace(/([0-9a-f]{6})[0-9a-f-]{26,30}/g, "$1")
    .replace(/(.)\1{20,}/g, "$1…")
    .slice(0, 400);
}
