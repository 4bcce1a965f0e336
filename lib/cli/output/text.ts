import { jsonLine } from "../../util/json.js";

/** What a terminal would obey: controls, line separators, and the marks that reorder text. */
const controlCharacters = /[\p{Cc}\u2028\u2029\p{Bidi_Control}]/gu;

function escaped(character: string): string {
  const named = { "\n": "\\n", "\r": "\\r", "\t": "\\t" }[character];
  return named ?? `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/** Ids, errors and payloads come from whoever calls the user's app, so they must not control the terminal. */
export function escapeControls(text: string): string {
  return text.replace(controlCharacters, escaped);
}

/** Any value, as text of at most that many characters. */
export function abbreviate(value: unknown, most = 80): string {
  if (value === undefined || value === null) return "";
  const text = typeof value === "string" ? value : jsonLine(value);
  return text.length > most ? `${text.slice(0, most - 1).replace(/[\ud800-\udbff]$/, "")}…` : text;
}

export function formatCount(count: number, thing: string): string {
  return `${count} ${thing}${count === 1 ? "" : "s"}`;
}

/** To the second, in UTC. */
export function formatTime(time: string | undefined): string {
  return time === undefined ? "" : `${time.slice(0, 19)}Z`;
}

function occurrences(names: readonly string[]): [name: string, count: number][] {
  const counts = new Map<string, number>();
  for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1);
  return [...counts];
}

/** Such as `3 planned, 1 skipped`. */
export function countOutcomes(outcomes: readonly string[]): string {
  return occurrences(outcomes)
    .map(([outcome, count]) => `${count} ${outcome}`)
    .join(", ");
}

const mostNames = 12;

/** Such as `charge ×3, ship`, with the commonest first. */
export function countNames(names: readonly string[]): string {
  const items = occurrences(names)
    .sort((a, b) => b[1] - a[1])
    .map(([name, n]) => (n > 1 ? `${name} ×${n}` : name));
  const more = items.length - mostNames;
  return items.slice(0, mostNames).join(", ") + (more > 0 ? ` and ${more} more` : "");
}
