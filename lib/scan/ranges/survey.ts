/** Finds out with a few probes how far the keys after a page go. */
import { charactersOf, endOfPrefix, isWellFormed, lowerKey } from "./key-range.js";
import { sharedLength, type KeySpace } from "./key-space.js";

const mostShortenings = 6;
const mostHalvings = 6;
const mostPrefixes = 8;

/** The first and last key of a page, and the means to look past them. */
export interface PageKeys {
  readonly space: KeySpace;
  readonly first: string;
  readonly last: string;
  /** No probe looks at this key or beyond. */
  readonly limit?: string;
  firstFrom(key: string | undefined): Promise<string | undefined>;
}

export interface Survey {
  /** The keys like the page's probably stop before this number. */
  readonly end: bigint;
  /** The prefix that they share. Then any others, such as "user_" after "order_", whose keys go on in the same way. */
  readonly prefixes: readonly [string, ...string[]];
  /** Where keys of an unknown format begin. */
  readonly others?: string;
  /** Without such keys, where all probably stop. */
  readonly likelyEnd?: string;
}

/** `isFar` says whether the keys up to a number are enough to be worth a probe. */
export async function survey(page: PageKeys, isFar: (end: bigint) => boolean): Promise<Survey> {
  const { space } = page;
  const { prefix, known, next } = await findPrefix(page);
  const bound = lowerKey(endOfPrefix(prefix), page.limit);
  const farthest = bound === undefined ? space.end : space.numberOf(bound);
  const end = await findEnd(page, space.numberOf(known), farthest, isFar);
  // Counters and dates stop anywhere under their prefix, so those under one say nothing of those under another.
  const more = end === farthest ? await findPrefixes(page, prefix, next) : { prefixes: [], next };
  const prefixes = [prefix, ...more.prefixes] as const;
  const after = endOfPrefix(more.prefixes.at(-1) ?? prefix);
  if (more.next !== undefined) return { end, prefixes, others: after };
  return { end, prefixes, likelyEnd: end < farthest ? lowerKey(after, space.keyOf(end)) : after };
}

/** Shortens the page's shared prefix until no more keys of its kind lie beyond. Gives the highest of them it saw. */
async function findPrefix(page: PageKeys): Promise<{ prefix: string; known: string; next?: string }> {
  const { space, first, last } = page;
  for (let n = 0, known = last; ; n++) {
    const prefix = charactersOf(first).slice(0, sharedLength(first, known)).join("");
    const next = await page.firstFrom(endOfPrefix(prefix));
    if (next === undefined || n === mostShortenings || !space.fits(next, sharedLength(first, last)))
      return { prefix, known, next };
    known = next;
  }
}

/** Keys that fill their prefix pass the first of these probes. */
async function findEnd(
  page: PageKeys,
  known: bigint,
  end: bigint,
  isFar: (end: bigint) => boolean,
): Promise<bigint> {
  const { space } = page;
  const start = space.numberOf(page.last);
  const width = start - space.numberOf(page.first) || 1n;
  for (let n = 0; n < mostHalvings && (end - known) * 6n > end - start && isFar(end); n++) {
    const point = n === 0 ? end - (end - start) / 8n : start + between(known - start + width, end - start);
    const found = await page.firstFrom(space.keyOf(point));
    if (found !== undefined && space.numberOf(found) < end) known = space.numberOf(found);
    else end = point;
  }
  return end;
}

/** The geometric mean, up to four times `near`: a carry, as from 0999 to 1000, can make `far` far too large. */
function between(near: bigint, far: bigint): bigint {
  const ratio = Math.min(Number((far * 100n) / near) / 100, 16);
  return (near * BigInt(Math.round(Math.sqrt(ratio) * 100))) / 100n;
}

/** Goes on from the key `next` for as long as keys differ from the page's only in their prefix. */
async function findPrefixes(
  page: PageKeys,
  prefix: string,
  next: string | undefined,
): Promise<{ prefixes: string[]; next?: string }> {
  const { space, first, last } = page;
  const tailLength = first.length - prefix.length;
  const prefixes: string[] = [];
  while (next !== undefined && next.length > tailLength && prefixes.length < mostPrefixes) {
    const other = next.slice(0, next.length - tailLength);
    const moved = prefix + next.slice(other.length);
    // Where keys are as dense as the page's, the first of them would have been on it.
    if (!isWellFormed(other) || moved > last || !space.fits(moved, sharedLength(first, last) + 2)) break;
    prefixes.push(other);
    next = await page.firstFrom(endOfPrefix(other));
  }
  return { prefixes, next };
}
