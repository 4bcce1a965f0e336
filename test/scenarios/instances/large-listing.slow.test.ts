import { expect, test } from "vitest";
import { forAll } from "../../../lib/util/concurrency.js";
import { intercepted, useHubs } from "./hubs.js";
import { pagesOf, stateOf } from "./listing-cases.js";

const newHub = useHubs();

test("needle: the only three Failed among 50,000 sort last, and a listing finds them", async () => {
  const hub = await newHub();
  const ids = Array.from({ length: 50_000 }, (_, n) => `order-${String(n).padStart(5, "0")}`);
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
  expect(queries).toBeLessThan(120);
});
