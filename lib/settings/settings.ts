import { settingIn, type Environment } from "./connection.js";
import { pollingWarnings } from "./plan.js";
import { appHostJson, readDurableTask, type Versioning } from "./durable-task.js";
import { parseSchedule } from "./ncrontab.js";
import { retentionRules, type RetentionRule } from "./retention-rules.js";
import { invalid } from "../util/errors.js";
import { findingKinds, type FindingKind } from "../api/finding-kinds.js";
import { parseBoolean, parseChoice, parseInteger, parseList, unwrapped } from "../util/input.js";
import {
  attachedHubs,
  badSetting,
  hubName,
  tableRules,
  withPartitions,
  type AttachedHub,
  type TableRule,
} from "./setting-lists.js";

export { connectionForTable, ownConnection, type AttachedHub, type TableRule } from "./setting-lists.js";
export type { Versioning } from "./durable-task.js";

export interface Settings {
  readonly hub: string;
  readonly partitions: number;
  readonly attachedHubs: readonly AttachedHub[];
  readonly scanTables: readonly TableRule[];
  readonly copyDestinations: readonly TableRule[];
  readonly allowReplayingTerminalInstances: boolean;
  /** NCRONTAB with six fields, or nothing if the timed sweep is off. */
  readonly sweepSchedule?: string;
  readonly sweepFix: readonly FindingKind[];
  readonly sweepGraceSeconds: number;
  readonly sweepMaxRepairs: number;
  readonly cacheMegabytes: number;
  readonly journalDays: number;
  readonly retention: readonly RetentionRule[];
  /** Whether App Service authentication is on. The Functions host trusts its headers by the same setting. */
  readonly platformAuthenticates: boolean;
  readonly versioning: Versioning;
  /** They name the settings that have no effect here. Log them at start-up. */
  readonly warnings: readonly string[];
}

export const settingNames = [
  "RESPOOL_HUB",
  "RESPOOL_PARTITIONS",
  "RESPOOL_ATTACHED_HUBS",
  "RESPOOL_WRITABLE_HUBS",
  "RESPOOL_ATTACHED_PARTITIONS",
  "RESPOOL_SCAN_TABLES",
  "RESPOOL_COPY_DESTINATIONS",
  "RESPOOL_ALLOW_REPLAYING_TERMINAL_INSTANCES",
  "RESPOOL_SWEEP_SCHEDULE",
  "RESPOOL_SWEEP_FIX",
  "RESPOOL_SWEEP_GRACE_SECONDS",
  "RESPOOL_SWEEP_MAX_REPAIRS",
  "RESPOOL_CACHE_MEGABYTES",
  "RESPOOL_JOURNAL_DAYS",
  "RESPOOL_RETENTION",
] as const;

type SettingName = (typeof settingNames)[number];

/** The `respool` command and the runbooks read these, often in the shell that also starts the app. */
const clientNames = ["RESPOOL_URL", "RESPOOL_KEY", "RESPOOL_TASK_HUB", "RESPOOL_CONNECTION"];

function editDistance(from: string, to: string): number {
  let above = Array.from({ length: to.length + 1 }, (_, j) => j);
  for (let i = 1; i <= from.length; i++) {
    const row = [i];
    for (let j = 1; j <= to.length; j++) {
      const changed = (above[j - 1] ?? 0) + (from[i - 1] === to[j - 1] ? 0 : 1);
      row.push(Math.min(changed, (above[j] ?? 0) + 1, (row[j - 1] ?? 0) + 1));
    }
    above = row;
  }
  return above[to.length] ?? 0;
}

/**
 * A slip of the keyboard stops the app, since the default would silently take the setting's place. Any
 * other name only warns: platforms make up such names, as Kubernetes does for a service called respool.
 */
function unknownNames(env: Environment, connections: readonly string[]): string[] {
  const known = [...settingNames, ...clientNames, ...connections].map((name) => name.toUpperCase());
  return Object.keys(env).flatMap((name) => {
    const upper = name.toUpperCase();
    if (!upper.startsWith("RESPOOL_") || known.includes(upper.replace(/__.*/, ""))) return [];
    const meant = settingNames.find((each) => editDistance(upper, each) <= 2);
    if (meant === undefined) return `${name} is not a setting of Respool, and has no effect.`;
    const message = `${name} is not a setting of Respool; did you mean ${meant}?`;
    throw invalid("invalid-setting", message, "Rename it or remove it.");
  });
}

function schedule(name: string, text: string): string | undefined {
  const word = text.toLowerCase();
  if (word === "off") return undefined;
  const fields = (word === "hourly" ? "0 * * * *" : text).split(/\s+/);
  const six = (fields.length === 5 ? ["0", ...fields] : fields).join(" ");
  try {
    parseSchedule(six);
    return six;
  } catch {
    throw badSetting(name, 'is neither "off" nor an NCRONTAB time that comes, such as "0 */15 * * * *"');
  }
}

/** Throws a one-line error for the first setting that is wrong. Connections are read when they are made. */
export function readSettings(env: Environment, hostJson: unknown = appHostJson()): Settings {
  function read<T>(name: SettingName, fallback: string, parse: (name: string, text: string) => T): T {
    return parse(name, unwrapped(settingIn(env, name) ?? "") || fallback);
  }
  const between = (least: number, most: number) => (name: string, text: string) =>
    parseInteger(name, text, least, most);

  const hub = read("RESPOOL_HUB", "Respool", hubName);
  const writable = read("RESPOOL_WRITABLE_HUBS", "", parseList);
  const attached = read("RESPOOL_ATTACHED_HUBS", "", (name, text) => attachedHubs(name, text, hub, writable));
  const scanTables = read("RESPOOL_SCAN_TABLES", "", tableRules);
  const copyDestinations = read("RESPOOL_COPY_DESTINATIONS", "", tableRules);
  const connections = [...attached, ...scanTables, ...copyDestinations].map((each) => each.connection);
  const { versioning, warnings } = readDurableTask(hostJson, env);
  return {
    warnings: [...unknownNames(env, connections), ...warnings, ...pollingWarnings(env)],
    versioning,
    hub,
    partitions: read("RESPOOL_PARTITIONS", "4", between(1, 16)),
    attachedHubs: read("RESPOOL_ATTACHED_PARTITIONS", "", (name, text) =>
      withPartitions(name, text, attached),
    ),
    scanTables,
    copyDestinations,
    allowReplayingTerminalInstances: read(
      "RESPOOL_ALLOW_REPLAYING_TERMINAL_INSTANCES",
      "false",
      parseBoolean,
    ),
    sweepSchedule: read("RESPOOL_SWEEP_SCHEDULE", "hourly", schedule),
    sweepFix: read("RESPOOL_SWEEP_FIX", "", (name, text) =>
      parseList(name, text).map((kind) => parseChoice(name, kind, findingKinds)),
    ),
    sweepGraceSeconds: read("RESPOOL_SWEEP_GRACE_SECONDS", "900", between(0, 30 * 24 * 3600)),
    sweepMaxRepairs: read("RESPOOL_SWEEP_MAX_REPAIRS", "1000", between(0, 1_000_000)),
    cacheMegabytes: read("RESPOOL_CACHE_MEGABYTES", "128", between(1, 65_536)),
    journalDays: read("RESPOOL_JOURNAL_DAYS", "30", between(1, 3650)),
    retention: read("RESPOOL_RETENTION", "", (name, text) => retentionRules(name, text, hub, attached)),
    platformAuthenticates: settingIn(env, "WEBSITE_AUTH_ENABLED")?.toLowerCase() === "true",
  };
}
