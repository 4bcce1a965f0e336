import { setTimeout as sleep } from "node:timers/promises";
import { inspect } from "node:util";

const usualTimeoutMs = 1000 * Number(process.env.SCENARIO_WAIT_SECONDS ?? 60);

export interface WaitOptions {
  /** Names the condition in the failure; the default is the source of `check`. */
  what?: string;
  timeoutMs?: number;
  /** The default grows with the wait, from 50 to 500 ms, so that checks take little from the work they wait for. */
  intervalMs?: number;
}

/**
 * Polls until `check` neither throws nor gives `false`, `null` or `undefined`, and returns what it gave.
 * A check made of assertions alone must therefore return something: `() => expect(a).toBe(b)` does.
 */
export async function waitFor<T>(
  check: () => T | Promise<T>,
  { what = String(check), timeoutMs = usualTimeoutMs, intervalMs }: WaitOptions = {},
): Promise<Exclude<T, false | null | undefined>> {
  const began = Date.now();
  for (;;) {
    let last: unknown;
    try {
      last = await check();
      if (last !== false && last !== null && last !== undefined) {
        return last as Exclude<T, false | null | undefined>;
      }
    } catch (error) {
      last = error;
    }
    const waitedMs = Date.now() - began;
    if (waitedMs >= timeoutMs) {
      const seen = last instanceof Error ? `threw: ${last.message}` : `gave ${inspect(last)}`;
      throw new Error(`Waited ${timeoutMs} ms for ${what}\nThe last check ${seen}`, { cause: last });
    }
    await sleep(intervalMs ?? Math.min(50 + waitedMs / 5, 500));
  }
}
