import { expect, test } from "vitest";
import { simulate } from "../../simulation/rewind/index.js";

test("random programs survive a rewind, another, and the undo of both", async () => {
  for (let seed = 1; seed <= 100; seed++) {
    await expect(simulate(seed, seed <= 2), `seed ${seed}`).resolves.toHaveProperty("rewinds");
  }
});
