/**
 * Divides what is left of a range after a page. The page shows how densely keys lie, and a few probes show
 * how far they go. The pieces always cover the whole rest, so a wrong guess costs time and never a row.
 */
import type { RowKeys } from "../../storage/ports.js";
import type { SplitBudget } from "../lanes/scheduling.js";
import { CharacterSpace, sharedLength } from "./key-space.js";
import { isWellFormed, keyIn, lowerKey, type KeyRange } from "./key-range.js";
import { survey } from "./survey.js";
import { timeSpaceOf } from "./time-space.js";

/** Each piece ends in a short page, so smaller ones would waste too many queries. */
const pagesInPiece = 3.8;

/** Gives the first row of a range, or nothing if one request found none. */
export type Probe = (range: KeyRange) => Promise<RowKeys | undefined>;

export interface Split {
  /** How many of the page's rows stay with this step. The pieces read the others again. */
  readonly kept: number;
  /** In key order. */
  readonly pieces: readonly KeyRange[];
}

/** `rows` are a page of `range` that has a continuation. Gives nothing if a split is not worth it. */
export async function splitRange(
  range: KeyRange,
  rows: readonly RowKeys[],
  budget: SplitBudget,
  probe: Probe,
): Promise<Split | undefined> {
  const last = rows.at(-1);
  const most = 1 + Math.min(budget.lanes, budget.queries);
  if (!last || most < 2 || !rows.every((row) => isWellFormed(row.partitionKey) && isWellFormed(row.rowKey)))
    return;
  const { before, likelyEnd } = range;
  const restOfPartition = { partition: last.partitionKey, after: last.rowKey };
  const rowKeys = rows.map((row) => row.rowKey);

  if (range.partition !== undefined) {
    const pieces = await divide({ ...restOfPartition, before, likelyEnd }, rowKeys, most, probe);
    return pieces.length > 1 ? { kept: rows.length, pieces } : undefined;
  }

  const partitions = [...new Set(rows.map((row) => row.partitionKey))];
  if (partitions.length > 1) {
    // The last partition may go on. Handing it back whole spares a query for its rest.
    const pieces = await divide({ from: last.partitionKey, before, likelyEnd }, partitions, most, probe);
    const kept = rows.findIndex((row) => row.partitionKey === last.partitionKey);
    return pieces.length > 1 ? { kept, pieces } : undefined;
  }

  const later = { after: last.partitionKey, before, likelyEnd };
  const next = await probe(later);
  if (!next || !isWellFormed(next.partitionKey))
    return { kept: rows.length, pieces: [...(await divide(restOfPartition, rowKeys, most, probe)), later] };
  // This partition fills a page and more, so each of the others is taken to be worth a piece.
  const others = await divide(later, [...partitions, next.partitionKey], most - 1, probe, pagesInPiece);
  return { kept: rows.length, pieces: [restOfPartition, ...others] };
}

/** `keys` took about `pages` pages, and `rest` begins where they end. */
async function divide(
  rest: KeyRange,
  keys: readonly string[],
  most: number,
  probe: Probe,
  pages = 1,
): Promise<KeyRange[]> {
  const [first, last] = [keys[0], keys.at(-1)];
  if (first === undefined || last === undefined || first === last || most < 2) return [rest];
  const space = timeSpaceOf(first, last) ?? new CharacterSpace(keys);
  const start = space.numberOf(last);
  const width = start - space.numberOf(first) || 1n;
  const piecesUpTo = (end: bigint): number =>
    Math.min(most, Math.floor((Number(((end - start) * 100n) / width) / 100) * (pages / pagesInPiece)));

  const limit = lowerKey(rest.before, (rest.likelyEnd ?? "") > last ? rest.likelyEnd : undefined);
  const isNear = (key: string): boolean =>
    space.fits(key, sharedLength(first, last)) && piecesUpTo(space.numberOf(key)) < 2;
  if (limit !== undefined && isNear(limit)) return [rest];
  const firstFrom = async (from: string | undefined): Promise<string | undefined> => {
    if (from === undefined || (limit !== undefined && from >= limit)) return undefined;
    const row = await probe({ partition: rest.partition, from, before: limit });
    return row && keyIn(rest, row);
  };

  const { end, likelyEnd, prefixes, others } = await survey(
    { space, first, last, limit, firstFrom },
    (number) => piecesUpTo(number) > 2,
  );
  const spare = most - (others === undefined ? 0 : 1);
  const count = Math.min(piecesUpTo(end), Math.floor(spare / prefixes.length));
  const tails = Array.from({ length: Math.max(0, count - 1) }, (_, n) =>
    space.keyOf(start + ((end - start) * BigInt(n + 1)) / BigInt(count)),
  ).flatMap((point) => (point.startsWith(prefixes[0]) ? [point.slice(prefixes[0].length)] : []));
  const points = prefixes
    .slice(0, spare)
    .flatMap((prefix) => [prefix, ...tails.map((tail) => prefix + tail)]);
  return cut(rest, last, others === undefined ? points : [...points, others], likelyEnd);
}

function cut(rest: KeyRange, last: string, points: readonly string[], likelyEnd?: string): KeyRange[] {
  const inside = [...new Set(points)]
    .filter((point) => point > last && (rest.before === undefined || point < rest.before))
    .sort();
  const { partition, from, after } = rest;
  return [undefined, ...inside].map((point, n) => ({
    partition,
    ...(point === undefined ? { from, after } : { from: point }),
    before: inside[n] ?? rest.before,
    likelyEnd: n === inside.length ? likelyEnd : undefined,
  }));
}
