import { parseChoice, parseInteger, parseList, parseTime } from "../../util/input.js";
import { spanIn } from "../../util/time-spans.js";
import { badUsage } from "../errors.js";

/** A command's options, by the flag as it is typed, so that an error can name it. */
export class Flags {
  constructor(
    private readonly values: Readonly<Record<string, unknown>>,
    private readonly now: Date,
  ) {}

  text(flag: string): string | undefined {
    const value = this.valueOf(flag);
    return typeof value === "string" ? value : undefined;
  }

  has(flag: string): boolean {
    return flag.startsWith("--no-") ? this.valueOf(flag) === false : Boolean(this.valueOf(flag));
  }

  /** For a field that is left out unless its switch is given. */
  on(flag: string): true | undefined {
    return this.has(flag) || undefined;
  }

  integer(flag: string, least = 1, most = 2 ** 31 - 1): number | undefined {
    return this.read(flag, (text) => parseInteger(flag, text, least, most));
  }

  choice<T extends string>(flag: string, choices: readonly T[]): T | undefined {
    return this.read(flag, (text) => parseChoice(flag, text, choices));
  }

  choices<T extends string>(flag: string, choices: readonly T[]): T[] | undefined {
    return this.read(flag, (text) => {
      const items = parseList(flag, text).map((item) => parseChoice(flag, item, choices));
      if (items.length === 0) throw badUsage(`${flag} names nothing.`, `Name any of ${choices.join(", ")}.`);
      return items;
    });
  }

  /** A time, or a span such as `90m`, `2h` or `7d`: before now, or with `sign` 1, after it. */
  time(flag: string, sign: -1 | 1 = -1): string | undefined {
    return this.read(flag, (text) => {
      const spanMs = spanIn(text);
      return (
        spanMs === undefined ? parseTime(flag, text) : new Date(this.now.getTime() + sign * spanMs)
      ).toISOString();
    });
  }

  get limit(): number {
    return this.text("--limit")?.toLowerCase() === "all" ? Infinity : (this.integer("--limit") ?? 100);
  }

  atMostOne(...flags: string[]): void {
    const given = flags.filter((flag) => this.has(flag));
    if (given.length > 1) throw badUsage(`${given.join(" and ")} do not go together.`, "Give one of them.");
  }

  /** Refuses options that would otherwise be ignored. */
  refuse(options: Readonly<Record<string, string>>, reason: string): void {
    const flag = Object.keys(options)
      .map((flags) => flags.replace(/ <.*/, ""))
      .find((each) => this.has(each));
    if (flag !== undefined) throw badUsage(`${flag} does not apply ${reason}.`, "Leave it out.");
  }

  private read<T>(flag: string, parse: (text: string) => T): T | undefined {
    const text = this.text(flag);
    return text === undefined ? undefined : parse(text);
  }

  private valueOf(flag: string): unknown {
    const name = flag.replace(/^--(no-)?/, "").replace(/-(\w)/g, (_, letter: string) => letter.toUpperCase());
    return this.values[name];
  }
}
