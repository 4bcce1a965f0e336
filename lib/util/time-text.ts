// Date.parse is no help here: it guesses, rolls 30 February over, and reads local time.

interface Unreadable {
  readonly problem: string;
}

type Day = readonly [year: number, month: number, day: number];

const notATime = { problem: "is not a date or a time" };
const months = "january february march april may june july august september october november december".split(
  " ",
);

const weekday = /^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? /;
const compact = /^(\d{4})(\d\d)(\d\d)(?:t(\d\d)(\d\d)(\d\d))?(?=$|[z.+ -])/;
const clock =
  /^(?<date>.*?\d),?(?:t| | at )(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d)(?:[.,](?<fraction>\d+))?)? ?(?<half>[ap]m)?(?<zone>.*)$/;
// In a query string, the + of an offset arrives as a space.
const offset = /^(?:z|utc|gmt)? ?(?:([+-]?)([01]\d):?([0-5]\d)?)?(?: \([a-z ]+\)| utc)?$/;

function monthOf(word: string): number {
  return months.findIndex((month) => month.startsWith(word)) + 1;
}

function readDay(text: string): Day | Unreadable {
  const parts = text.replace(/(?<=\d)(st|nd|rd|th)\b/, "").split(/[ ,./-]+/);
  const words = parts.filter((part) => /^[a-z]{3,}$/.test(part));
  const numbers = parts.filter((part) => /^(\d\d?|\d{4})$/.test(part));
  if (parts.length !== 3 || words.length > 1 || words.length + numbers.length !== 3) return notATime;
  const yearAt = numbers.findIndex((part) => part.length === 4);
  if (yearAt < 0) return { problem: "is ambiguous: its year needs four digits" };
  const year = Number(numbers[yearAt]);
  const [first = 0, second = 0] = numbers.toSpliced(yearAt, 1).map(Number);
  if (words[0] !== undefined) return [year, monthOf(words[0]), first];
  if (yearAt === 0) return [year, first, second];
  if (yearAt === 1) return notATime;
  if (first > 12) return [year, second, first];
  if (second > 12 || first === second) return [year, first, second];
  return { problem: "is ambiguous: the day or the month could come first" };
}

function minutesAhead(zone: string): number | Unreadable {
  const match = offset.exec(zone.trim());
  if (!match) {
    return /^ ?[a-z]{2,5}$/.test(zone)
      ? { problem: "is ambiguous: give its time zone as an offset" }
      : notATime;
  }
  const [, sign, hours = 0, minutes = 0] = match;
  return (sign === "-" ? -1 : 1) * (60 * Number(hours) + Number(minutes));
}

/** ISO 8601, what PowerShell, .NET, JavaScript and HTTP print, and dates whose order is beyond doubt. */
export function readTime(original: string): Date | Unreadable {
  if (original.length > 100) return notATime;
  const epoch = /^\\?\/Date\((-?\d{1,14})(?:[+-]\d{4})?\)\\?\/$/.exec(original)?.[1];
  if (epoch !== undefined) return new Date(Number(epoch));

  const text = original
    .toLowerCase()
    .replace(/\s+/g, " ")
    .replace(weekday, "")
    .replace(compact, (_, ...[y, m, d, hour, minute, second]: (string | undefined)[]) =>
      [[y, m, d].join("-"), ...(hour ? [[hour, minute, second].join(":")] : [])].join("t"),
    );
  const {
    date = text,
    hour = "0",
    half,
    fraction = "0",
    zone = "",
    ...rest
  } = clock.exec(text)?.groups ?? {};
  // Without a sign or a space, more digits are a typing slip and not an offset.
  if (/^\d/.test(zone) && !text.endsWith(` ${zone}`)) return notATime;
  const [day, ahead] = [readDay(date), minutesAhead(zone)];
  if ("problem" in day) return day;
  if (typeof ahead !== "number") return ahead;

  const hours = half ? (Number(hour) % 12) + (half === "pm" ? 12 : 0) : Number(hour);
  const fields = [
    day[0],
    day[1] - 1,
    day[2],
    hours,
    Number(rest.minute ?? 0),
    Number(rest.second ?? 0),
  ] as const;
  const time = new Date(0);
  time.setUTCFullYear(fields[0], fields[1], fields[2]);
  time.setUTCHours(fields[3], fields[4], fields[5], Number(fraction.padEnd(3, "0").slice(0, 3)));
  const kept = [
    time.getUTCFullYear(),
    time.getUTCMonth(),
    time.getUTCDate(),
    time.getUTCHours(),
    time.getUTCMinutes(),
    time.getUTCSeconds(),
  ];
  if (kept.some((value, i) => value !== fields[i]) || (half && Number(hour) > 12)) {
    return { problem: "is not on the calendar or the clock" };
  }
  return new Date(time.getTime() - ahead * 60_000);
}
