// Fills `{…}` expressions as the real host does, with .NET's spelling of each value.
import { randomUUID } from "node:crypto";
import { fieldsIn, fillExpressions, valueAt, type Expression } from "../../util/binding-expressions.js";
import type { OutputData, TriggerValue } from "../invocation/functions-core.js";
import { outputValue, type BindingData } from "./served-binding.js";

export interface Invocation {
  readonly functionName: string;
  readonly now: Date;
  readonly value: TriggerValue;
  readonly metadata: Readonly<Record<string, OutputData>>;
}

/** Stands for a new id at each use. */
const randomGuid = Symbol("random GUID");

export function bindingDataOf({ functionName, now, value, metadata }: Invocation): BindingData {
  const builtIn: BindingData = [
    ["sys", { MethodName: functionName, UtcNow: now, RandGuid: randomGuid }],
    ["datetime", now],
    ["rand-guid", randomGuid],
  ];
  const { http } = value;
  if (!http) {
    const own = Object.entries(metadata).map(([name, data]) => [name, outputValue(data)] as const);
    return [...builtIn, ...own, ...fieldsIn(value.string ?? "")];
  }
  return [
    ...builtIn,
    ["query", http.query],
    ["headers", http.headers],
    ...fieldsIn(new TextDecoder().decode(http.body?.bytes)),
    // The function key is never binding data.
    ...Object.entries(http.query).filter(([name]) => name.toLowerCase() !== "code"),
    ...Object.entries(http.params),
  ];
}

const isoTime = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(Z|[+-]\d\d:\d\d)?$/;

function timeText(time: Date, format = "yyyy-MM-ddTHH-mm-ssK"): string {
  const iso = time.toISOString();
  const places = {
    yyyy: [0, 4],
    MM: [5, 7],
    dd: [8, 10],
    HH: [11, 13],
    mm: [14, 16],
    ss: [17, 19],
    fff: [20, 23],
    K: [23],
  };
  const parts = new Map(Object.entries(places).map(([name, place]) => [name, iso.slice(...place)]));
  return format.replace(/([a-zA-Z])\1*/g, (run) => {
    const part = run === "T" || run === "Z" ? run : parts.get(run);
    if (part === undefined) throw new Error(`the local host does not know "${run}" in the format of a time`);
    return part;
  });
}

export function textOfExpression(data: BindingData, { path, format }: Expression): string {
  const value = valueAt(data, path);
  if (value === undefined) throw new Error(`there is no value for {${path.join(".")}}`);
  if (value instanceof Date) return timeText(value, format);
  if (value === randomGuid)
    return format?.toUpperCase() === "N" ? randomUUID().replaceAll("-", "") : randomUUID();
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value === "number") return String(value);
  if (typeof value !== "string") return "";
  // The host's JSON parser takes such a string for a time, and writes it in another way.
  const match = isoTime.exec(value);
  const time = new Date(match?.[1] ? value : `${value}Z`);
  return match && !Number.isNaN(time.getTime()) ? timeText(time, "MM/dd/yyyy HH:mm:ss") : value;
}

export function filled(template: string, data: BindingData): string {
  return fillExpressions(template, (expression) => textOfExpression(data, expression));
}

/** In a table's filter a value is quoted text, a number or a boolean, unless it is the whole filter. */
export function filledFilter(template: string, data: BindingData): string {
  return fillExpressions(template, (expression, offset, length) => {
    const text = textOfExpression(data, expression);
    if (length === template.length) return text;
    if (template[offset - 1] === "'" && template[offset + length] === "'") return text.replaceAll("'", "''");
    if (/^(true|false|-?\d+(\.\d+)?(e[+-]?\d+)?)$/i.test(text)) return text;
    throw new Error(
      `{${expression.path.join(".")}} is outside quotes in the filter, and is no number or boolean`,
    );
  });
}
