/**
 * Divides what is left of a range after a page. The page shows how densely keys lie, and a few probes show
 * how far they go. The pieces always cover the whole rest, so a wrong guess costs time and never a row.
 */
import type { RowKeys } from "../../storage/ports.js";
import type { SplitBudget } from "../lanes/scheduling.js";
import { KeySpace, sharedLength } from "./key-space.js";
import { charactersOf, endOfPrefix, isWellFormed, keyIn, lowerKey, type KeyRange } from "./key-range.js";

/** Each piece ends in a short page, so smaller ones would waste too many queries. */
const pagesInPiece = 2.5;
const mostShortenings = 6;
const mostHalvings = 5;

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
  const pieces =
    next && isWellFormed(next.partitionKey)
      ? [restOfPartition, ...(await divide(later, [...partitions, next.partitionKey], most - 1, probe))]
      : [...(await divide(restOfPartition, rowKeys, most, probe)), later];
  return { kept: rows.length, pieces };
}

/** `keys` took about one page, and `rest` begins where they end. */
async function divide(
  rest: KeyRange,
  keys: readonly string[],
  most: number,
  probe: Probe,
): Promise<KeyRange[]> {
  const [first, last] = [keys[0], keys.at(-1)];
  if (first === undefined || last === undefined || first === last || most < 2) return [rest];
  const space = new KeySpace(keys);
  const start = space.numberOf(last);
  const page = start - space.numberOf(first) || 1n;
  const numberOf = (end: string | undefined): bigint => (end === undefined ? space.end : space.numberOf(end));
  const piecesUpTo = (end: bigint): number =>
    Math.min(most, Math.floor(Number(((end - start) * 100n) / page) / 100 / pagesInPiece));

  const limit = lowerKey(rest.before, (rest.likelyEnd ?? "") > last ? rest.likelyEnd : undefined);
  if (
    limit !== undefined &&
    space.fits(limit, sharedLength(first, last)) &&
    piecesUpTo(numberOf(limit)) < 2
  ) {
    return [rest];
  }
  const firstFrom = async (from: string): Promise<string | undefined> => {
    if (limit !== undefined && from >= limit) return undefined;
    const row = await probe({ partition: rest.partition, from, before: limit });
    return row && keyIn(rest, row);
  };

  const reach = await findReach(space, first, last, firstFrom);
  let end = numberOf(lowerKey(reach.end, limit));
  // Counters and dates stop anywhere under their prefix. Keys that fill it pass the first of these probes.
  let known = space.numberOf(reach.known);
  for (let n = 0; n < mostHalvings && (end - known) * 6n > end - start && piecesUpTo(end) > 2; n++) {
    const point = n === 0 ? end - (end - start) / 8n : start + between(known - start + page, end - start);
    const found = await firstFrom(space.keyOf(point));
    if (found !== undefined && space.numberOf(found) < end) known = space.numberOf(found);
    else end = point;
  }

  const count = Math.min(piecesUpTo(end), most - (reach.others === undefined ? 0 : 1));
  const points = Array.from({ length: Math.max(0, count - 1) }, (_, n) =>
    space.keyOf(start + ((end - start) * BigInt(n + 1)) / BigInt(count)),
  );
  if (reach.others !== undefined) points.push(reach.others);
  return cut(rest, last, points, lowerKey(reach.end, end < space.end ? space.keyOf(end) : undefined));
}

/** The geometric mean: a carry, as from 0999 to 1000, can make `far` too large by many powers of ten. */
function between(near: bigint, far: bigint): bigint {
  const ratio = Math.min(Number((far * 100n) / near) / 100, 1e30);
  return (near * BigInt(Math.round(Math.sqrt(ratio) * 100))) / 100n;
}

interface Reach {
  /** The highest key seen of those that look like the page's. */
  readonly known: string;
  /** They all lie before this. */
  readonly end?: string;
  /** Where keys of another format begin. */
  readonly others?: string;
}

/** Shortens the page's shared prefix until no more keys of its kind lie beyond. */
async function findReach(
  space: KeySpace,
  first: string,
  last: string,
  firstFrom: (key: string) => Promise<string | undefined>,
): Promise<Reach> {
  const places = sharedLength(first, last);
  let known = last;
  for (let n = 0; ; n++) {
    const end = endOfPrefix(charactersOf(first).slice(0, sharedLength(first, known)).join(""));
    const found = end === undefined ? undefined : await firstFrom(end);
    if (found === undefined) return { known, end };
    if (n === mostShortenings || !space.fits(found, places)) return { known, end, others: end };
    known = found;
  }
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
