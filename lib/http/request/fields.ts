/**
 * Request fields as people and their shells write them. Each is a strict schema, which OpenAPI shows, behind
 * a reader that turns other spellings into it. One field serves both a query, where all is text, and a body.
 */
import { z } from "zod";
import { invalid, RespoolError } from "../../util/errors.js";
import {
  checkedList,
  mostListItems,
  parseBoolean,
  parseChoice,
  parseList,
  parseTime,
} from "../../util/input.js";
import { httpLimits } from "../limits.js";

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** `ConvertTo-Json` writes a switch, and in Windows PowerShell a date, a file's line or a list, as an object. */
function fromPowerShell(value: unknown): unknown {
  if (!isRecord(value)) return value;
  if ("IsPresent" in value && Object.keys(value).length === 1) return value.IsPresent;
  return "value" in value && ["DateTime", "PSPath", "Count"].some((mark) => mark in value)
    ? value.value
    : value;
}

/** `read` refuses by throwing. Its message is the rest of a sentence that begins with the field's name. */
export function lenient<T extends z.ZodType>(
  schema: T,
  read: (value: unknown) => unknown,
): z.ZodType<z.output<T>> {
  return z.preprocess((value, context) => {
    try {
      return read(fromPowerShell(value));
    } catch (error) {
      if (!(error instanceof RespoolError)) throw error;
      context.addIssue({ code: "custom", message: error.message.trim(), params: { error } });
      return z.NEVER;
    }
  }, schema);
}

export function fromText<T extends z.ZodType>(
  schema: T,
  read: (text: string) => unknown,
): z.ZodType<z.output<T>> {
  return lenient(schema, (value) => (typeof value === "string" ? read(value) : value));
}

export const flag = fromText(z.boolean(), (text) => parseBoolean("", text));

export function numeric(schema: z.ZodNumber): z.ZodType<number> {
  return fromText(schema, (text) => (/^\s*[+-]?\d+(\.\d+)?\s*$/.test(text) ? Number(text) : text));
}

export function wholeNumber(least: number, most: number): z.ZodType<number> {
  return numeric(z.int().min(least).max(most));
}

export function choice<const T extends string>(choices: readonly T[]): z.ZodType<T> {
  return fromText(z.enum(choices), (text) => parseChoice("", text, choices));
}

// The times that a table can hold. The last is left out, because an inclusive end is queried as 1 ms later.
const [earliest, latest] = [Date.UTC(1601, 0), Date.UTC(10_000, 0) - 2];

/** Gives ISO 8601 in UTC. Scripts pass .NET's least and greatest dates for "no bound", and no table holds those. */
export const time = fromText(z.iso.datetime(), (text) =>
  new Date(Math.min(Math.max(parseTime("", text).getTime(), earliest), latest)).toISOString(),
);

function boundedText(most: number): z.ZodString {
  return z
    .string()
    .min(1)
    .max(most)
    .refine((text) => !/\p{Surrogate}/u.test(text), "has half of a character");
}

/** It is not trimmed. A shell may have sent text of only digits as a number. */
export function exactText(most: number = httpLimits.nameCharacters): z.ZodType<string> {
  return lenient(boundedText(most), (value) => (Number.isSafeInteger(value) ? String(value) : value));
}

export function trimmedText(most: number = httpLimits.nameCharacters): z.ZodType<string> {
  return fromText(boundedText(most), (text) => text.trim());
}

/**
 * Commas separate the items of text. PowerShell writes a list of one as that item. An empty list is refused
 * unless it is allowed: it must never come to mean "all".
 */
export function list<T>(item: z.ZodType<T>, { commas = true, mayBeEmpty = false } = {}): z.ZodType<T[]> {
  const schema = z
    .array(item)
    .min(mayBeEmpty ? 0 : 1)
    .max(mostListItems);
  return lenient(schema, (value) => {
    if (typeof value === "string" && commas) return parseList("", value);
    if (!Array.isArray(value)) return value === undefined ? value : [value];
    return checkedList("", value as unknown[]);
  });
}

/** Gives each name as `known` spells it. */
function withKnownNames(
  entries: Iterable<[string, unknown]>,
  known: readonly string[],
): Map<string, unknown> {
  const named = new Map<string, unknown>();
  for (const [given, value] of entries) {
    const name = known.find((each) => each.toLowerCase() === given.toLowerCase());
    if (name === undefined) {
      // An odd name is not quoted, because it may be a key that has lost its `code=`.
      const shown = /^[\w -]{1,32}$/.test(given) ? `"${given}"` : "a name";
      const remedy = known.length === 0 ? "Leave it out." : `Use only ${known.join(", ")}.`;
      throw invalid("unknown-field", `has ${shown}, which is not known here.`, remedy);
    }
    if (named.has(name)) throw invalid("repeated-field", `has ${name} twice.`, "Give it once.");
    named.set(name, value);
  }
  return named;
}

export type Shape = Readonly<Record<string, z.ZodType>>;
export type Values<S extends Shape> = z.output<z.ZodObject<S, z.core.$strict>>;

/**
 * Names match in any letter case, and unknown ones are refused. A null, which is what an unset variable
 * becomes, counts as left out. Set `nulls` to false where leaving a field out would select more. `payloads` names
 * the fields for which null is a value like any other.
 */
export function fields<S extends Shape>(
  shape: S,
  { nulls = true, payloads = [] }: { nulls?: boolean; payloads?: readonly string[] } = {},
): z.ZodType<Values<S>> {
  return lenient(z.strictObject(shape), (value) => {
    if (value === "System.Collections.Hashtable") {
      throw invalid("invalid-value", "was cut off by ConvertTo-Json.", "Give it -Depth 10.");
    }
    if (!isRecord(value)) return value;
    const named = withKnownNames(Object.entries(value), Object.keys(shape));
    return Object.fromEntries(
      [...named].filter(([name, item]) => item !== null || !nulls || payloads.includes(name)),
    );
  });
}

const kindNames: Readonly<Record<string, string>> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list",
  object: "a JSON object",
};

function describeIssue(issue: z.core.$ZodIssue): string {
  const units =
    "origin" in issue ? { string: " characters", array: " items" }[String(issue.origin)] : undefined;
  switch (issue.code) {
    case "invalid_type":
      return issue.input === undefined
        ? "is required"
        : `must be ${kindNames[issue.expected] ?? issue.expected}`;
    case "too_small":
      return units
        ? "must not be empty"
        : `must be ${issue.inclusive ? "at least" : "above"} ${issue.minimum}`;
    case "too_big":
      return `must be at most ${issue.maximum}${units ?? ""}`;
    case "invalid_value":
      return `must be one of ${issue.values.join(", ")}`;
    default:
      return issue.message.replace(/\.$/, "");
  }
}

/** `subject` names the whole value, as in "The body". */
export function parseFields<T>(schema: z.ZodType<T>, value: unknown, subject: string): T {
  const { data, error } = schema.safeParse(value, { reportInput: true });
  const issue = error?.issues[0];
  if (!issue) return data as T;
  const message = `${z.core.toDotPath(issue.path) || subject} ${describeIssue(issue)}.`;
  const cause: unknown = issue.code === "custom" ? issue.params?.error : undefined;
  throw cause instanceof RespoolError
    ? new RespoolError(cause.kind, cause.code, message, cause.remedy)
    : invalid("invalid-value", message, "Correct it. GET openapi.json describes every field.");
}
