import type { KeySpace } from "./key-space.js";

/** A date from its year to its day, and then perhaps to its second, with any separators or none. */
const datePattern = /^(.*?(?<!\d))((?:19|20)\d\d\D?[01]\d\D?[0-3]\d(?:\D?\d\d){0,3})/su;
const end = BigInt(Date.UTC(2100, 0) / 1000);

/** What comes before a key's date, and the date with a 0 for each digit. */
function formOf(key: string): [string, string] | undefined {
  const [, prefix = "", date] = datePattern.exec(key) ?? [];
  return date === undefined ? undefined : [prefix, date.replace(/\d/g, "0")];
}

/**
 * Reads keys that differ in a date as seconds. Read digit by digit, most of the room between two dates would be
 * days and hours that no calendar has. Gives nothing for other keys.
 */
export function timeSpaceOf(first: string, last: string): KeySpace | undefined {
  const form = formOf(first);
  if (!form) return undefined;
  const [prefix, layout] = form;
  const fits = (key: string): boolean => formOf(key)?.join("") === form.join("");

  function keyOf(seconds: bigint): string {
    const digits = new Date(Number(seconds) * 1000).toISOString().match(/\d/g) ?? [];
    return prefix + layout.replace(/0/g, () => digits.shift() ?? "");
  }

  function numberOf(key: string): bigint {
    let [low, high] = [0n, end];
    while (high - low > 1n) {
      const middle = (low + high) / 2n;
      if (keyOf(middle) <= key) low = middle;
      else high = middle;
    }
    return low;
  }

  const isDate = (key: string): boolean => key.startsWith(keyOf(numberOf(key)));
  const differ = numberOf(first) < numberOf(last);
  return isDate(first) && isDate(last) && differ ? { fits, numberOf, keyOf, end } : undefined;
}
