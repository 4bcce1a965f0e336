import { hasEnded, runtimeStatuses, type RuntimeStatus } from "../history/events.js";
import { parseList } from "../util/input.js";
import { badSetting, type AttachedHub } from "./setting-lists.js";

export interface RetentionRule {
  /** The hub's alias. */
  readonly taskHub: string;
  /** Of a family's root. */
  readonly status: RuntimeStatus;
  readonly hours: number;
}

const endedStatuses = runtimeStatuses.filter(hasEnded);
const same = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();
const longestHours = 100 * 365 * 24;

/** Reads a list such as `Completed=30d,Orders:Failed=12h`. An age needs its unit, since a guess would delete data. */
export function retentionRules(
  name: string,
  text: string,
  ownHub: string,
  attached: readonly AttachedHub[],
): RetentionRule[] {
  const rules: RetentionRule[] = [];
  for (const [n, item] of parseList(name, text).entries()) {
    const where = `Item ${n + 1} of ${name}`;
    const [, alias = ownHub, word = "", count, unit = ""] =
      /^(?:([^:=]*?)\s*:\s*)?(\w+)\s*=\s*(\d{1,7})\s*(d|days?|h|hours?)$/i.exec(item) ?? [];
    if (count === undefined)
      throw badSetting(
        where,
        "must be a status and an age in days or hours, such as Completed=30d or Orders:Failed=12h",
      );
    const status = endedStatuses.find((each) => same(each, word));
    if (!status) throw badSetting(where, `needs one of the statuses ${endedStatuses.join(", ")}`);
    const hub = same(alias, ownHub)
      ? { alias: ownHub, writable: true }
      : attached.find((each) => same(each.alias, alias));
    if (!hub) throw badSetting(where, "names a hub that is not in RESPOOL_ATTACHED_HUBS");
    if (!hub.writable) throw badSetting(where, "names a hub that is not in RESPOOL_WRITABLE_HUBS");
    const hours = Number(count) * (/^d/i.test(unit) ? 24 : 1);
    if (hours < 1 || hours > longestHours) throw badSetting(where, "needs an age from 1 hour to 100 years");
    if (rules.some((rule) => rule.taskHub === hub.alias && rule.status === status))
      throw badSetting(where, `repeats ${status} for its hub`);
    rules.push({ taskHub: hub.alias, status, hours });
  }
  return rules;
}
