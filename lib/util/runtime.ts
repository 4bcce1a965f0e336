import { createHash, randomUUID } from "node:crypto";
import { setTimeout } from "node:timers/promises";

export interface Log {
  info(message: string): void;
  warn(message: string): void;
  error(message: string): void;
}

/** Names, ids and counts only: payloads never go to telemetry. */
export interface Telemetry {
  event(name: string, properties: Readonly<Record<string, string | number | boolean>>): void;
  metric(name: string, value: number): void;
}

/** Everything that differs from run to run. It is passed in, so a seed can reproduce a run. */
export interface Runtime {
  now(): Date;
  /** 32 lower-case hex digits. */
  newId(): string;
  /** In [0, 1). */
  random(): number;
  sleep(milliseconds: number): Promise<void>;
  readonly log: Log;
  readonly telemetry: Telemetry;
}

export const noTelemetry: Telemetry = { event: () => undefined, metric: () => undefined };

export function systemRuntime(telemetry: Telemetry = noTelemetry, log: Log = console): Runtime {
  return {
    now: () => new Date(),
    newId: () => randomUUID().replaceAll("-", ""),
    random: Math.random,
    sleep: (milliseconds) => setTimeout(milliseconds),
    log,
    telemetry,
  };
}

/** An id in the form of `newId` that every process derives alike from the same parts. */
export function derivedId(...parts: readonly (string | number)[]): string {
  return createHash("sha256").update(JSON.stringify(parts)).digest("hex").slice(0, 32);
}
