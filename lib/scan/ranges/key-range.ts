import type { Condition, RowKeys } from "../../storage/ports.js";
import { equals } from "../../storage/rows.js";

/** On the partition key. `lowerBound` is inclusive and `upperBound` exclusive. */
export interface KeyBounds {
  readonly prefix?: string;
  readonly lowerBound?: string;
  readonly upperBound?: string;
}

/**
 * A stretch of partition keys, or of one partition's row keys. Azure serves both shapes from its index,
 * which it does not for a range that needs an `or`. Keys sort by UTF-16 code unit, as `<` does.
 */
export interface KeyRange {
  readonly partition?: string;
  readonly from?: string;
  /** In place of `from`, to leave that key out. */
  readonly after?: string;
  readonly before?: string;
  /** A guess at where the keys stop, which saves probing again. Never part of a filter. */
  readonly likelyEnd?: string;
}

export function rangeConditions({ partition, from, after, before }: KeyRange): Condition[] {
  const column = partition === undefined ? "PartitionKey" : "RowKey";
  const conditions = partition === undefined ? [] : [equals("PartitionKey", partition)];
  if (from) conditions.push({ column, is: "ge", value: from });
  if (after !== undefined) conditions.push({ column, is: "gt", value: after });
  if (before !== undefined) conditions.push({ column, is: "lt", value: before });
  return conditions;
}

export function keyIn(range: KeyRange, row: RowKeys): string {
  return range.partition === undefined ? row.partitionKey : row.rowKey;
}

export function isAfter(row: RowKeys, other: RowKeys): boolean {
  return row.partitionKey === other.partitionKey
    ? row.rowKey > other.rowKey
    : row.partitionKey > other.partitionKey;
}

/** Half of a surrogate pair cannot be put in a filter. */
export function isWellFormed(key: string): boolean {
  return !/\p{Surrogate}/u.test(key);
}

/** By code point, so that no cut goes through a surrogate pair. */
export function charactersOf(key: string): string[] {
  return Array.from(key);
}

function nextCharacter(character: string): string | undefined {
  const code = character.codePointAt(0) ?? 0;
  if (code === 0xffff) return undefined;
  // Surrogate pairs sort between U+D7FF and U+E000.
  const next = String.fromCodePoint(code === 0xd7ff ? 0x10000 : code === 0x10ffff ? 0xe000 : code + 1);
  return /[/\\#?\p{Control}]/u.test(next) ? nextCharacter(next) : next;
}

/** The least key above all that start with `prefix`, if there is one. */
export function endOfPrefix(prefix: string): string | undefined {
  const characters = charactersOf(prefix);
  for (let last = characters.pop(); last !== undefined; last = characters.pop()) {
    const next = nextCharacter(last);
    if (next !== undefined) return characters.join("") + next;
  }
  return undefined;
}

/** An absent end is beyond every key. */
export function lowerKey(a: string | undefined, b: string | undefined): string | undefined {
  return a === undefined || (b !== undefined && b < a) ? b : a;
}

/** Nothing if the prefix and the bounds leave no key. */
export function rangeOf({ prefix = "", lowerBound = "", upperBound }: KeyBounds): KeyRange | undefined {
  const from = prefix > lowerBound ? prefix : lowerBound;
  const before = lowerKey(endOfPrefix(prefix), upperBound);
  return before !== undefined && before <= from ? undefined : { from, before };
}

export function describeRange({ partition, from, after, before }: KeyRange): string {
  const parts = Object.entries({ "in partition": partition, from: from || undefined, after, before })
    .filter(([, key]) => key !== undefined)
    .map(([word, key]) => ` ${word} ${JSON.stringify(key)}`);
  return `rows${parts.join("")}`;
}
