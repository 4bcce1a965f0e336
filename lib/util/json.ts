/**
 * JSON that is only passed on or shown. `JSON.parse` turns 9007199254740993 into ...992 and 1.10 into 1.1,
 * so it is for values on their way into the user's own code. The console uses this file too.
 */
import { format, visit } from "jsonc-parser";

/** One JSON value, as it was written. `text` must be valid JSON. */
export class JsonText {
  constructor(readonly text: string) {}

  /** Under a bare `JSON.stringify` it is still the value, as nearly as JavaScript can hold it. */
  toJSON(): unknown {
    return JSON.parse(this.text);
  }
}

/** As `JSON.stringify`, with each `JsonText` unchanged. Node 20 has no `JSON.rawJSON`. */
export function stringifyExact(value: unknown): string {
  const texts: string[] = [];
  let mark: string | undefined;
  const json = JSON.stringify(value, function (this: Record<string, unknown>, key, converted: unknown) {
    const original = this[key];
    if (!(original instanceof JsonText)) return converted;
    texts.push(original.text);
    // Random, so that no string in the value can pass for it.
    return (mark ??= crypto.getRandomValues(new Uint32Array(4)).join("-"));
  });
  let next = 0;
  return mark === undefined ? json : json.replaceAll(`"${mark}"`, () => texts[next++] ?? "");
}

/** An object or an array that is being read. */
interface Open {
  readonly offset: number;
  readonly keys: string[];
  readonly values: unknown[];
}

/**
 * As `JSON.parse`, but what JavaScript would alter stays a `JsonText`: a number that it would write
 * differently, and an inner object whose keys it would merge or reorder. So does what is nested in `depth`
 * others, which keeps recursive code within its stack.
 */
export function parseExact(text: string, depth = 64): unknown {
  // The visitor forgives errors, and this throws them.
  JSON.parse(text);
  const root: Open = { offset: 0, keys: [], values: [] };
  const open = [root];
  const current = (): Open => open.at(-1) ?? root;
  const begin = (offset: number): boolean => open.push({ offset, keys: [], values: [] }) <= depth + 1;
  const end = (isArray: boolean, last: number): void => {
    const { offset, keys, values } = open.pop() ?? root;
    const value = isArray ? values : Object.fromEntries(keys.map((key, n) => [key, values[n]]));
    const held = isArray || open.length === 1 ? keys : Object.keys(value);
    const whole = open.length <= depth && keys.every((key, n) => key === held[n]);
    current().values.push(whole ? value : new JsonText(text.slice(offset, last + 1)));
  };
  visit(text, {
    onObjectBegin: begin,
    onArrayBegin: begin,
    onObjectEnd: (offset) => end(false, offset),
    onArrayEnd: (offset) => end(true, offset),
    onObjectProperty: (key) => void current().keys.push(key),
    onLiteralValue(value: unknown, offset, length) {
      const source = text.slice(offset, offset + length);
      current().values.push(
        typeof value === "number" && String(value) !== source ? new JsonText(source) : value,
      );
    },
  });
  return root.values[0];
}

/** For the user's own code: a copy with ordinary JavaScript values in place of each `JsonText`. */
export function plainOf<T>(value: T): T {
  return value === undefined ? value : (JSON.parse(stringifyExact(value)) as T);
}

/** JSON has tabs and line breaks only between its tokens. */
export function inOneLine(json: string): string {
  return json.replace(/[\t\n\r][ \t\n\r]*/g, "");
}

export function jsonLine(value: unknown): string {
  return inOneLine(stringifyExact(value));
}

/** Changes only the space between tokens. The library's `applyEdits` copies the whole text for each edit. */
export function indented(text: string): string {
  const json = inOneLine(text);
  let done = 0;
  const parts = format(json, undefined, { insertSpaces: true, tabSize: 2 }).map((edit) => {
    const before = json.slice(done, edit.offset);
    done = edit.offset + edit.length;
    return before + edit.content;
  });
  return parts.join("") + json.slice(done);
}
