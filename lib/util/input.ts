// Values as people type them. `name` is the field, flag or setting, for the error.
import { invalid, RespoolError } from "./errors.js";
import { readTime } from "./time-text.js";

export const mostListItems = 10_000;

function badValue(name: string, text: string, problem: string, remedy: string): RespoolError {
  // A connection string pasted into the wrong place must not reach a log.
  const shown = /key\s*=|sig\s*=|signature\s*=|[\w+/]{60}/i.test(text)
    ? "a value that looks like a secret"
    : JSON.stringify(text.length > 60 ? `${text.slice(0, 60)}…` : text);
  return invalid("invalid-value", `${name} has ${shown}, which ${problem}.`, remedy);
}

/** Without the spaces, byte-order mark and quotes that files and shells leave around a value. */
export function unwrapped(text: string): string {
  return text
    .trim()
    .replace(/^(["'])((?:(?!\1).)*)\1$/s, "$2")
    .trim();
}

/** Letter case, hyphens, underscores and spaces do not count. Gives the choice as `choices` spells it. */
export function parseChoice<T extends string>(name: string, text: string, choices: readonly T[]): T {
  const plain = (word: string): string => word.toLowerCase().replace(/[\s_-]/g, "");
  const wanted = plain(unwrapped(text));
  const choice = choices.find((each) => plain(each) === wanted);
  if (choice !== undefined) return choice;
  throw badValue(name, text, `is not one of ${choices.join(", ")}`, "Use one of those.");
}

/** Items between commas or line breaks, unwrapped, in order, without blanks or repeats. */
export function parseList(name: string, text: string): string[] {
  const items = new Set(
    unwrapped(text)
      .split(/[,\r\n]/)
      .map(unwrapped),
  );
  items.delete("");
  return checkedList(name, [...items]);
}

export function checkedList<T>(name: string, items: T[]): T[] {
  if (items.length <= mostListItems) return items;
  const message = `${name} has ${items.length} items; the limit is ${mostListItems}.`;
  throw new RespoolError("too-large", "list-too-long", message, "Split the list.");
}

export function parseBoolean(name: string, text: string): boolean {
  const word = unwrapped(text).toLowerCase();
  if (["true", "$true", "yes", "on", "1"].includes(word)) return true;
  if (["false", "$false", "no", "off", "0"].includes(word)) return false;
  throw badValue(name, text, "is neither true nor false", "Use true or false.");
}

export function parseInteger(name: string, text: string, least: number, most: number): number {
  const digits = unwrapped(text);
  const value = /^[+-]?\d+$/.test(digits) ? Number(digits) : NaN;
  if (value >= least && value <= most) return value;
  throw badValue(name, text, `is not a whole number from ${least} to ${most}`, "Use digits only.");
}

/** A time without an offset is UTC, and a date alone is its first moment. */
export function parseTime(name: string, text: string): Date {
  const time = readTime(unwrapped(text));
  if (time instanceof Date) return time;
  throw badValue(name, text, time.problem, "Write it as 2026-12-25, or as 2026-12-25T14:30:00Z.");
}
