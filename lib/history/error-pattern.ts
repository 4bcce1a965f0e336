/** What stays the same each time that one cause makes an error. */

const longestRead = 8000;
const longestPattern = 300;

const stackLines = /\n\s*at [^]*/;
const months =
  "Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?";
const days = "Mon(?:day)?|Tue(?:sday)?|Wed(?:nesday)?|Thu(?:rsday)?|Fri(?:day)?|Sat(?:urday)?|Sun(?:day)?";
// These apply once the numbers have gone, as to `Tue, * Dec * GMT`.
const namedMonth = new RegExp(String.raw`\* (?:${months})\b|\b(?:${months})\.? \*`, "g");
const namedDay = new RegExp(String.raw`\b(?:${days}),? \*`, "g");
const timeWords = /\* (?:[AP]M|UTC|GMT)\b|\* \([A-Za-z ]+ Time\)/g;

/** Letters and digits, with the marks that join the parts of an id, a time or an e-mail address. */
const word = /[\p{L}\p{N}_]+(?:[-:.+@][\p{L}\p{N}_]+)*/gu;
const varies = /\p{N}|@|^[a-f-]{8,}$/iu;
const errorType = /^[\w.]*(?:Error|Exception): /;

function withoutId(text: string, instanceId: string): string {
  const literal = instanceId.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
  return text.replace(new RegExp(String.raw`(?<![\p{L}\p{N}])${literal}(?![\p{L}\p{N}])`, "gu"), "0");
}

/** The error with `*` in place of each id, number, GUID and time, and without its stack. */
export function errorPattern(error: string, instanceIds: readonly string[]): string {
  const text = error.slice(0, longestRead).replace(stackLines, "");
  const [type = ""] = errorType.exec(text) ?? [];
  const pattern = instanceIds
    .reduce(withoutId, text.slice(type.length))
    .replace(/\s+/g, " ")
    .replace(word, (each) => (varies.test(each) ? "*" : each))
    .replace(namedMonth, "*")
    .replace(namedDay, "*")
    .replace(timeWords, "*")
    .replace(/-?\*(?:[ ,/+-]*\*)*/g, "*");
  return (type + pattern.trim()).slice(0, longestPattern).replace(/\p{Surrogate}$/u, "");
}
