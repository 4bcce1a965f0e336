import { expect, test } from "vitest";
import { forAll } from "../../../lib/util/concurrency.js";
import { size } from "../../support/size.js";
import { intercepted, useHubs } from "./hubs.js";
import { pagesOf, stateOf } from "./listing-cases.js";

const newHub = useHubs();

const instances = size({ usual: 5000, full: 50_000 });

test(`needle: the only three Failed among ${instances} sort last, and a listing finds them`, async () => {
  const hub = await newHub();
  const ids = Array.from({ length: instances }, (_, n) => `order-${String(n).padStart(5, "0")}`);
  const needles = ids.slice(-3);
  const failed = { runtimeStatus: "Failed", name: "rare" } as const;
  await forAll(
    ids,
    async (id) => void (await hub.instances.put(stateOf(id, needles.includes(id) ? failed : {}), undefined)),
    8,
  );

  let queries = 0;
  const counted = intercepted(hub, (_, proceed) => (queries++, proceed()));
  // Storage applies the first filter, and only the matcher the second.
  for (const filter of [{ runtimeStatus: ["Failed" as const] }, { name: "Rare" }]) {
    expect((await pagesOf(counted, { filter, top: 3 })).flat()).toEqual(needles);
  }
  // Each of the two listings reads full pages of 1,000 rows, but for the first of each request.
  expect(queries).toBeLessThan(2 * (instances / 1000 + 10));
});
