import { invalid, messageOf, RespoolError } from "../../util/errors.js";
import type { Storage } from "../../storage/ports.js";
import type { SystemDriver, SystemStep } from "../drivers/driver.js";
import type { Ledger } from "../ledger/ledger.js";
import { stepMustWait, type Quotas } from "../ledger/quotas.js";
import { scanLimits } from "../types.js";

const stepMs = 20_000;
const longestDelaySeconds = 366 * 24 * 3600;

/** What the steps of one scan share. */
export interface OpenScan {
  readonly ledger: Ledger;
  readonly quotas: Quotas;
  readonly driver: SystemDriver;
  readonly parameters: unknown;
  readonly maxRequestsPerSecond?: number;
}

/** What a driver has deferred, emitted and counted in one attempt at a step. */
export class StepOutput {
  readonly deferred: { readonly json: string; readonly delayMs: number }[] = [];
  readonly results: string[] = [];
  readonly counters = new Map<string, number>();
  again?: { readonly delayMs: number; readonly json?: string };
  requests = 0;
  characters = 0;
  ended = false;
}

function tooLarge(message: string): RespoolError {
  return new RespoolError("too-large", "scan-item-too-large", message, "Pass keys or a blob's name instead.");
}

/** Serializes at once, so that a driver may go on changing the value. */
export function itemJson(value: unknown, what: string): string {
  let json: string;
  try {
    json = JSON.stringify([value], (_, part: unknown) => (typeof part === "bigint" ? String(part) : part));
  } catch (error) {
    throw invalid("not-json", `${what} is not JSON: ${messageOf(error)}`, "Pass plain data.");
  }
  if (json.length - 2 <= scanLimits.itemCharacters) return json.slice(1, -1);
  throw tooLarge(
    `${what} has ${json.length - 2} characters as JSON; the limit is ${scanLimits.itemCharacters}.`,
  );
}

function delayMs(seconds: number): number {
  if (seconds >= 0 && seconds <= longestDelaySeconds) return seconds * 1000;
  throw new RangeError(`A delay must be from 0 to ${longestDelaySeconds} seconds, not ${seconds}.`);
}

function beforeEachRequest<T extends object>(port: T, spend: () => Promise<void>): T {
  return new Proxy(port, {
    get(target, name) {
      const member: unknown = Reflect.get(target, name);
      if (typeof member !== "function") return member;
      const call = (...values: unknown[]): unknown => Reflect.apply(member, target, values);
      return name === "url" ? call : (...values: unknown[]) => spend().then(() => call(...values));
    },
  });
}

/** Its methods use no `this`, so a driver may destructure them. */
export function stepContext(
  scan: OpenScan,
  id: string,
  source: string | undefined,
  output: StepOutput,
): SystemStep {
  const { ledger, quotas, driver } = scan;
  const { runtime } = ledger.store;
  const startedAt = runtime.now().getTime();

  function keep(value: unknown, what: string, store: (json: string) => void): void {
    if (output.ended) {
      // Nothing would catch an error thrown here, and it would end the process.
      runtime.log.error(`${what} of scan ${ledger.id} came after its step had returned, and is lost.`);
      return;
    }
    const json = itemJson(value, what);
    const { itemsInStep, charactersInStep } = scanLimits;
    const items = output.deferred.length + output.results.length;
    if (items >= itemsInStep || output.characters + json.length > charactersInStep) {
      throw tooLarge(
        `A step may defer and emit ${itemsInStep} items, of ${charactersInStep} characters in all.`,
      );
    }
    output.characters += json.length;
    store(json);
  }

  async function spend(requests = 1): Promise<void> {
    for (let n = 0; n < requests; n++) {
      if (scan.maxRequestsPerSecond !== undefined) await quotas.pace("requests", scan.maxRequestsPerSecond);
      output.requests++;
    }
    await quotas.checkCancelled(startedAt);
  }

  return {
    scanId: ledger.id,
    id,
    source,
    parameters: scan.parameters,
    get overdue() {
      return quotas.cancelled || runtime.now().getTime() - startedAt > stepMs;
    },
    defer(item, options) {
      if (!driver.followUp) throw new Error(`The driver "${driver.name}" defers work but has no followUp.`);
      const delay = delayMs(options?.delaySeconds ?? 0);
      keep(item, "A follow-up", (json) => output.deferred.push({ json, delayMs: delay }));
    },
    emit: (result) => keep(result, "A result", (json) => output.results.push(json)),
    count(name, amount = 1) {
      output.counters.set(name, (output.counters.get(name) ?? 0) + amount);
    },
    again(seconds, item) {
      const json = item === undefined ? undefined : itemJson(item, "A follow-up");
      output.again = { delayMs: delayMs(seconds), json };
    },
    claim: (key, most) => quotas.claim(key, most),
    async pace(perSecond) {
      await quotas.pace("driver", perSecond);
      if ((await ledger.head())?.state !== "running") throw stepMustWait("The scan was cancelled.");
    },
    spend,
    metered: (storage): Storage => ({
      account: storage.account,
      table: (name) => beforeEachRequest(storage.table(name), spend),
      queue: (name) => beforeEachRequest(storage.queue(name), spend),
      container: (name) => beforeEachRequest(storage.container(name), spend),
    }),
  };
}
