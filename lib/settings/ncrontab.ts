import { CronExpressionParser } from "cron-parser";

/** Gives the first occurrence after a moment. */
export type Schedule = (after: Date) => Date;

const dayMs = 86_400_000;

/** A date falls on every weekday within 40 years, 29 February included. */
const mostDaysTried = 400;

/** NCRONTAB in UTC: `second minute hour day month weekday`, or the last five of them. */
export function parseSchedule(text: string): Schedule {
  try {
    const schedule = compile(text);
    schedule(new Date(0));
    return schedule;
  } catch {
    throw new Error(`its schedule "${text}" is not NCRONTAB, such as "0 */5 * * * *", or never comes`);
  }
}

function compile(text: string): Schedule {
  // NCRONTAB takes whole names of days and months, and none of cron-parser's own signs (L, H, ?, #, @).
  const fields = text
    .trim()
    .replace(/([a-z]{3})[a-z]+/gi, "$1")
    .split(/\s+/);
  const plain = fields.every((field) => /^([\d*,/-]|[a-z]{3})+$/i.test(field));
  if (!plain || fields.length < 5 || fields.length > 6) throw new RangeError("Not NCRONTAB.");

  // A day must match both the date and the weekday. In cron, and so in cron-parser, either is enough.
  const weekdays = CronExpressionParser.parse(`* * * * ${fields.pop() ?? ""}`, { tz: "UTC" });
  const anyWeekday = [...fields, "*"].join(" ");
  const allowed = new Set(weekdays.fields.dayOfWeek.values.map((day) => Number(day) % 7));
  return (after) => {
    let currentDate = after;
    for (let tried = 0; tried < mostDaysTried; tried++) {
      const next = CronExpressionParser.parse(anyWeekday, { currentDate, tz: "UTC" }).next().toDate();
      if (allowed.has(next.getUTCDay())) return next;
      currentDate = new Date((Math.floor(next.getTime() / dayMs) + 1) * dayMs - 1);
    }
    throw new RangeError("The schedule never comes.");
  };
}
