import { expect, test } from "vitest";
import { simulate } from "../../simulation/rewind/index.js";

test("random programs survive a rewind at every row, another, and the undo of both", async () => {
  // In 618 a discarded child starts one of its own between the plan and its termination.
  for (const seed of [1, 2, 3, 4, 5, 6, 618]) {
    await expect(simulate(seed), `seed ${seed}`).resolves.toHaveProperty("undos");
  }
});
