import fc from "fast-check";
import { expect, test } from "vitest";
import { isWellFormed, rangeOf } from "../../../lib/scan/ranges/key-range.js";
import { CharacterSpace } from "../../../lib/scan/ranges/key-space.js";
import { awkwardCharacters } from "./key-shapes.js";

const key = fc.string({ unit: fc.constantFrom(...awkwardCharacters), maxLength: 3 });
const bound = fc.option(key, { nil: undefined });

test("a range holds exactly the keys with the prefix, from the lower bound and before the upper", () => {
  const property = fc.property(key, bound, bound, key, key, (prefix, lowerBound, upperBound, tail, other) => {
    const range = rangeOf({ prefix, lowerBound, upperBound });
    for (const found of [prefix + tail, other, lowerBound ?? "", upperBound ?? ""]) {
      const wanted = found.startsWith(prefix) && found >= (lowerBound ?? "") && !(found >= upperBound!);
      expect(range !== undefined && found >= range.from! && !(found >= range.before!)).toBe(wanted);
    }
    expect(isWellFormed(range?.before ?? "")).toBe(true);
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

test("a key's number never falls as keys rise", () => {
  const property = fc.property(
    fc.uniqueArray(key, { minLength: 2, maxLength: 40 }),
    key,
    key,
    (page, a, b) => {
      const space = new CharacterSpace(page.sort());
      const [low, high] = [a, b].sort();
      expect(space.numberOf(low!)).toBeLessThanOrEqual(space.numberOf(high!));
    },
  );
  fc.assert(property, { seed: 2, numRuns: 500 });
});
