// The settings that list hubs and tables. Errors give an item's position and never its text, which
// may be a connection string typed where the name of its setting belongs.
import { isSettingName } from "./connection.js";
import { invalid, type RespoolError } from "../util/errors.js";
import { parseChoice, parseInteger, parseList } from "../util/input.js";

export const ownConnection = "AzureWebJobsStorage";

export interface AttachedHub {
  /** As requests name it. */
  readonly alias: string;
  /** As its tables are named. */
  readonly name: string;
  /** The name of its connection setting. */
  readonly connection: string;
  readonly writable: boolean;
  /** For when its storage does not show the count. */
  readonly partitionCount?: number;
}

export interface TableRule {
  /** A table's name, or the start of one followed by `*`. */
  readonly pattern: string;
  readonly connection: string;
}

const same = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();

export function badSetting(name: string, problem: string): RespoolError {
  return invalid("invalid-setting", `${name} ${problem}.`, "Correct it and restart the app.");
}

export function hubName(where: string, text: string): string {
  if (/^[a-z][a-z0-9]{2,49}$/i.test(text)) return text;
  throw badSetting(where, "needs a hub name of 3 to 50 letters and digits, a letter first");
}

/** Reads each `subject` or `subject=Connection` of a list. */
function items<T>(
  name: string,
  text: string,
  read: (where: string, subject: string, connection: string) => T,
): T[] {
  return parseList(name, text).map((item, index) => {
    const where = `Item ${index + 1} of ${name}`;
    const [subject = "", connection = ownConnection, ...more] = item.split("=").map((part) => part.trim());
    if (more.length === 0 && isSettingName(connection)) return read(where, subject, connection);
    throw badSetting(
      where,
      'needs the name of a connection setting after "=", and a comma before the next item',
    );
  });
}

// Two aliases may differ in a hyphen alone, which `parseChoice` would not tell apart.
function aliasIn(name: string, text: string, aliases: readonly string[]): string {
  return aliases.find((alias) => same(alias, text)) ?? parseChoice(name, text, aliases);
}

export function attachedHubs(
  name: string,
  text: string,
  ownHub: string,
  writable: readonly string[],
): AttachedHub[] {
  const hubs = items(name, text, (where, subject, connection) => {
    const at = subject.indexOf(":");
    const hub = hubName(where, subject.slice(at + 1).trim());
    const alias = at < 0 ? hub : subject.slice(0, at).trim();
    if (!/^[a-z0-9][\w-]{0,49}$/i.test(alias)) {
      throw badSetting(where, 'needs an alias of up to 50 letters, digits, "-" and "_" before ":"');
    }
    if (same(alias, ownHub) || (same(hub, ownHub) && same(connection, ownConnection))) {
      throw badSetting(where, `names ${ownHub}, the hub that Respool runs; change RESPOOL_HUB`);
    }
    return { alias, name: hub, connection };
  });
  hubs.forEach((hub, index) => {
    const earlier = hubs.slice(0, index);
    if (earlier.some(({ alias }) => same(alias, hub.alias))) {
      throw badSetting(name, `has ${hub.alias} twice; give one an alias, as in eu:${hub.name}=EuStorage`);
    }
    if (earlier.some((other) => same(other.name, hub.name) && same(other.connection, hub.connection))) {
      throw badSetting(name, `has the hub ${hub.name} of ${hub.connection} twice`);
    }
  });
  const aliases = hubs.map(({ alias }) => alias);
  if (hubs.length === 0 && writable.some((item) => !same(item, ownHub))) {
    throw badSetting("RESPOOL_WRITABLE_HUBS", `names a hub that is not attached; add it to ${name}`);
  }
  const changeable = writable.map((item) => aliasIn("RESPOOL_WRITABLE_HUBS", item, [ownHub, ...aliases]));
  return hubs.map((hub) => ({ ...hub, writable: changeable.includes(hub.alias) }));
}

/** Reads `Orders=8`, and a bare count for all other hubs. */
export function withPartitions(name: string, text: string, hubs: readonly AttachedHub[]): AttachedHub[] {
  const aliases = hubs.map(({ alias }) => alias);
  const counts = new Map<string, number>();
  for (const item of parseList(name, text)) {
    const at = item.indexOf("=");
    const alias = at < 0 ? "" : aliasIn(name, item.slice(0, at).trim(), aliases);
    if (counts.has(alias)) throw badSetting(name, "gives a hub two counts");
    counts.set(alias, parseInteger(name, item.slice(at + 1), 1, 16));
  }
  return hubs.map((hub) => ({ ...hub, partitionCount: counts.get(hub.alias) ?? counts.get("") }));
}

export function tableRules(name: string, text: string): TableRule[] {
  const rules = items(name, text, (where, pattern, connection) => {
    if (/^([a-z][a-z0-9]{2,62}|([a-z][a-z0-9]{0,62})?\*)$/i.test(pattern)) return { pattern, connection };
    throw badSetting(where, 'needs a table name, or the start of one followed by "*"');
  });
  const clash = rules.find((rule) =>
    rules.some((other) => same(other.pattern, rule.pattern) && !same(other.connection, rule.connection)),
  );
  if (clash) throw badSetting(name, `gives ${clash.pattern} two connections`);
  return rules;
}

/** The connection setting of a table that the rules allow. A whole name wins, then the longest start. */
export function connectionForTable(rules: readonly TableRule[], table: string): string | undefined {
  const starts = rules
    .filter(({ pattern }) => pattern.endsWith("*") && same(pattern, `${table.slice(0, pattern.length - 1)}*`))
    .sort((a, b) => b.pattern.length - a.pattern.length);
  return (rules.find(({ pattern }) => same(pattern, table)) ?? starts[0])?.connection;
}
