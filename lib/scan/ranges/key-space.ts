import { charactersOf } from "./key-range.js";

/** How many varying character positions are read. Four tell the keys of a page apart well enough. */
const depth = 4;
const fewKeys = 32;
const characterClasses = ["0123456789", "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ"];

/** In characters. */
export function sharedLength(a: string, b: string): number {
  const [left, right] = [charactersOf(a), charactersOf(b)];
  const differs = left.findIndex((character, place) => character !== right[place]);
  return differs < 0 ? left.length : differs;
}

/** A few keys show only part of their alphabet, so the rest is guessed from its kind. */
function guessAlphabet(seen: string): string[] {
  if (/^[\d_-]*$/.test(seen)) return charactersOf("0123456789");
  if (/^[\da-f_-]*$/.test(seen)) return charactersOf("0123456789abcdef");
  if (/^[\dA-F_-]*$/.test(seen)) return charactersOf("0123456789ABCDEF");
  return characterClasses
    .map(charactersOf)
    .flatMap((characters) => (characters.some((c) => seen.includes(c)) ? characters : []));
}

/** Reads keys like those of a page as evenly spaced numbers. It is only ever a guess. */
export interface KeySpace {
  /** The number above every key. */
  readonly end: bigint;
  /** Whether the key's first characters are like those of the page's keys. */
  fits(key: string, places: number): boolean;
  /** A higher key never gets a lower number. */
  numberOf(key: string): bigint;
  keyOf(number: bigint): string;
}

/**
 * Takes the characters that a page showed at each place for digits. So hex and decimal come out evenly spaced,
 * and a shared prefix takes up no room.
 */
export class CharacterSpace implements KeySpace {
  private readonly alphabets: string[][] = [];

  /** `keys` are sorted, distinct, and at least two. */
  constructor(keys: readonly string[]) {
    const first = keys[0] ?? "";
    const shared = sharedLength(first, keys.at(-1) ?? "");
    const prefix = charactersOf(first).slice(0, shared);
    const skipped = prefix.join("").length;
    const tails = keys.map((key) => charactersOf(key.slice(skipped, skipped + 64)));

    const seen = prefix.map((character) => new Set([character]));
    const varying: string[] = [];
    for (let place = 0, found = 0; found < depth && place < 31; place++) {
      const characters = new Set(tails.map((tail) => tail[place] ?? ""));
      seen.push(characters);
      if (characters.size === 1) continue;
      varying.push(...characters);
      found++;
    }
    const few = keys.length < fewKeys;
    const guessed = few ? guessAlphabet(tails.map((tail) => tail.slice(0, 8).join("")).join("")) : [];
    const digits = new Set([...varying, ...guessed].filter((character) => character !== ""));

    // The page ran through all values of its later places, but through only a few of the leading ones.
    for (const [place, characters] of seen.entries()) {
      const widens = (place <= shared || few) && [...characters].some((character) => digits.has(character));
      this.alphabets.push([...new Set([...characters, ...(widens ? digits : [])])].sort());
    }
  }

  fits(key: string, places: number): boolean {
    const characters = charactersOf(key);
    return this.alphabets
      .slice(0, places)
      .every((alphabet, place) => alphabet.includes(characters[place] ?? ""));
  }

  numberOf(key: string): bigint {
    const characters = charactersOf(key);
    let number = 0n;
    let exact = true;
    for (const [place, alphabet] of this.alphabets.entries()) {
      const character = characters[place] ?? "";
      const digit: number = exact ? alphabet.filter((other) => other < character).length : 0;
      exact &&= alphabet[digit] === character;
      number = number * BigInt(alphabet.length) + BigInt(digit);
    }
    return number;
  }

  get end(): bigint {
    return this.alphabets.reduce((product, alphabet) => product * BigInt(alphabet.length), 1n);
  }

  keyOf(number: bigint): string {
    let rest = number < this.end ? number : this.end - 1n;
    const characters = this.alphabets.toReversed().map((alphabet) => {
      const character = alphabet[Number(rest % BigInt(alphabet.length))] ?? "";
      rest /= BigInt(alphabet.length);
      return character;
    });
    const ends = characters.reverse().indexOf("");
    return characters.slice(0, ends < 0 ? undefined : ends).join("");
  }
}
