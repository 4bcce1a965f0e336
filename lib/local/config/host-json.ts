import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { availableParallelism } from "node:os";
import { dirname, join } from "node:path";
import type { Environment } from "../../settings/connection.js";
import { hostOptions, type HostOption } from "../../settings/host-options.js";
import { readJsonFile } from "../../settings/json-file.js";
import { cannotStart } from "../log.js";

export interface QueueOptions {
  readonly batchSize: number;
  readonly newBatchThreshold: number;
  readonly maxPollingIntervalMs: number;
  /** How long a message stays hidden after a failed invocation. */
  readonly visibilityTimeoutMs: number;
  readonly maxDequeueCount: number;
  readonly messageEncoding: "base64" | "none";
}

export interface HostConfig {
  readonly routePrefix: string;
  readonly maxBodyBytes: number;
  readonly queues: QueueOptions;
}

/** Reads the folder's host.json, or else the package's. */
export function readHostConfig(folder: string, settings: Environment): HostConfig {
  const packageFolder = dirname(createRequire(import.meta.url).resolve("respool/package.json"));
  const path = join(existsSync(join(folder, "host.json")) ? folder : packageFolder, "host.json");
  return parseHostConfig(readJsonFile(path), settings, path);
}

/** Defaults are the real host's. */
export function parseHostConfig(json: unknown, settings: Environment, path: string): HostConfig {
  const options = hostOptions(json, settings, path);
  const read = <T>(name: string, fallback: T, kind: OptionType<T>): T => {
    const option = options.get(name.toLowerCase());
    return option ? checked(option, kind) : fallback;
  };
  if (options.get("version")?.text !== "2.0") {
    throw cannotStart(`${path} does not state its version.`, 'Give it "version": "2.0".');
  }
  const queues = "extensions.queues";
  const batchSize = read(`${queues}.batchSize`, 16, integer(1, 32));
  const threshold = Math.floor(batchSize / 2) * availableParallelism();
  const bodyLimit = "FUNCTIONS_REQUEST_BODY_SIZE_LIMIT";
  return {
    routePrefix: read("extensions.http.routePrefix", "api", prefix),
    maxBodyBytes: checked({ source: bodyLimit, text: settings[bodyLimit] ?? "104857600" }, integer(1)),
    queues: {
      batchSize,
      newBatchThreshold: read(`${queues}.newBatchThreshold`, threshold, integer(0)),
      maxPollingIntervalMs: read(`${queues}.maxPollingInterval`, 60_000, timeSpan(100)),
      visibilityTimeoutMs: read(`${queues}.visibilityTimeout`, 0, timeSpan(0)),
      maxDequeueCount: read(`${queues}.maxDequeueCount`, 5, integer(1)),
      messageEncoding: read(`${queues}.messageEncoding`, "base64", encoding),
    },
  };
}

interface OptionType<T> {
  readonly wanted: string;
  parse(text: string): T | undefined;
}

function checked<T>({ source, text }: HostOption, kind: OptionType<T>): T {
  const value = kind.parse(text.trim());
  if (value === undefined) throw cannotStart(`${source} is "${text}".`, `It must be ${kind.wanted}.`);
  return value;
}

function integer(least: number, most = 2 ** 31 - 1): OptionType<number> {
  return {
    wanted: `a whole number from ${least} to ${most}`,
    parse: (text) => (/^\d+$/.test(text) && +text >= least && +text <= most ? +text : undefined),
  };
}

/** A bare number is refused: .NET would read it as days, which nobody means. */
function timeSpan(leastMs: number): OptionType<number> {
  return {
    wanted: `a time such as "00:00:02", from ${leastMs} ms to 7 days`,
    parse(text) {
      const match = /^(?:(\d+)\.)?([01]?\d|2[0-3]):([0-5]?\d)(?::([0-5]?\d(?:\.\d{1,7})?))?$/.exec(text);
      if (!match) return undefined;
      const [, days = 0, hours = 0, minutes = 0, seconds = 0] = match;
      const ms = Math.round((((+days * 24 + +hours) * 60 + +minutes) * 60 + +seconds) * 1000);
      return ms >= leastMs && ms <= 7 * 86_400_000 ? ms : undefined;
    },
  };
}

const encoding: OptionType<QueueOptions["messageEncoding"]> = {
  wanted: '"base64" or "none"',
  parse: (text) => (["base64", "none"] as const).find((name) => name === text.toLowerCase()),
};

const prefix: OptionType<string> = {
  wanted: 'a plain path such as "api", or empty',
  parse: (text) => (/^([\w.~-]+(\/[\w.~-]+)*)?$/.test(text) ? text : undefined),
};
