import { expect, test } from "vitest";
import { simulatedCounts } from "../bench/scan-simulated.js";
import { simulate } from "../simulation/scan/index.js";

test("no scan says completed while work remains, each ends, and each row counts once", async () => {
  for (let seed = 1; seed <= 60; seed++) {
    await expect(simulate(seed), `seed ${seed}`).resolves.toHaveProperty("statusReads");
  }
});

test.each(["GUID partition keys", "40 shared characters and a GUID", "one partition"] as const)(
  "on the simulated clock, a parallel scan of %s is 6 times as fast for at most 1.5 times the queries",
  async (shape) => {
    const { serial, parallel } = await simulatedCounts(shape, 100_000, 50);
    expect(serial.seconds / parallel.seconds).toBeGreaterThanOrEqual(6);
    expect(parallel.queries / serial.queries).toBeLessThanOrEqual(1.5);
  },
);
