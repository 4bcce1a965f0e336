// The official extension's section of host.json, `extensions.durableTask`.
import { existsSync, readFileSync } from "node:fs";
import { parseChoice } from "../util/input.js";
import type { Environment } from "./connection.js";
import { hostOptions } from "./host-options.js";
import { readJsonFile } from "./json-file.js";

// Each in the order of its .NET enum, whose numbers the official extension also takes.
const matchStrategies = ["None", "Strict", "CurrentOrOlder"] as const;
const failureStrategies = ["Reject", "Fail"] as const;

export interface Versioning {
  readonly defaultVersion?: string;
  readonly match: (typeof matchStrategies)[number];
  readonly failure: (typeof failureStrategies)[number];
}

const section = "extensions.durabletask.";
const followed = ["defaultversion", "versionmatchstrategy", "versionfailurestrategy"] as const;
const fileName = "host.json";

let appFile: { readonly json: unknown } | undefined;

/**
 * The app's host.json, read once. The Functions host starts the language worker in the app's folder, and a worker
 * that was started ahead of time moves there before it loads the app.
 */
export function appHostJson(): unknown {
  if (!appFile) {
    // Azure's parser takes more than JSON, such as single quotes. That matters only if the section is there.
    const matters = existsSync(fileName) && /durableTask/i.test(readFileSync(fileName, "utf8"));
    appFile = { json: matters ? readJsonFile(fileName) : {} };
  }
  return appFile.json;
}

/** The warning names settings and never quotes a value, since some of them are keys. */
export function readDurableTask(
  hostJson: unknown,
  env: Environment,
): { versioning: Versioning; warnings: string[] } {
  const options = hostOptions(hostJson, env, fileName);
  function choice<T extends string>(name: (typeof followed)[number], choices: readonly T[], fallback: T): T {
    const option = options.get(section + name);
    const text = option?.text.trim();
    if (!option || !text) return fallback;
    return choices.find((_, number) => String(number) === text) ?? parseChoice(option.source, text, choices);
  }
  const version = options.get(`${section}defaultversion`)?.text;
  const defaultVersion = version?.trim() ? version : undefined;
  // Under the official default, an app that has no version would leave every start that names one waiting for ever.
  const usualMatch = defaultVersion === undefined ? "None" : "CurrentOrOlder";
  const ignored = [...options]
    .filter(([path]) => path.startsWith(section) && !followed.some((name) => path === section + name))
    .map(([, { source }]) => source);
  const advice = options.has(`${section}hubname`) ? " RESPOOL_HUB names the hub." : "";
  return {
    versioning: {
      defaultVersion,
      match: choice("versionmatchstrategy", matchStrategies, usualMatch),
      failure: choice("versionfailurestrategy", failureStrategies, "Reject"),
    },
    warnings:
      ignored.length > 0 ? [`These settings have no effect on Respool: ${ignored.join(", ")}.${advice}`] : [],
  };
}
