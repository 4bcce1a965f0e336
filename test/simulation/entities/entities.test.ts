import { expect, test } from "vitest";
import { simulate } from "./index.js";

test("entities and locks keep their promises on 100 seeds, with crashes, duplicates and operators", async () => {
  const met = new Set<string>();
  for (let seed = 1; seed <= 100; seed++) {
    const counts = await simulate(seed).catch((cause: unknown) => {
      throw new Error(`Fails: npm run simulate -- entities --seeds 1 --from ${seed} --trace`, { cause });
    });
    for (const what in counts) if (counts[what] > 0) met.add(what);
  }
  const wanted = "crashBefore crashAfter duplicate lapsedLease landsLate locks purge rewind terminate".split(
    " ",
  );
  expect(wanted.filter((what) => !met.has(what))).toEqual([]);
});
