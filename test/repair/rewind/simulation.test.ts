import { expect, test } from "vitest";
import { simulate } from "../../simulation/rewind/index.js";

test("random programs survive a rewind at every row, another, and the undo of both", async () => {
  for (let seed = 1; seed <= 8; seed++) {
    await expect(simulate(seed), `seed ${seed}`).resolves.toHaveProperty("undos");
  }
});
