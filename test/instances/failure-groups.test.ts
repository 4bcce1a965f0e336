import { expect, test } from "vitest";
import { FailureGroups } from "../../lib/instances/failures/groups.js";

test("past the limit, the largest groups stay and the rest are counted together", () => {
  const groups = new FailureGroups(2);
  for (const [n, signature] of [..."aaabbcdefgab"].entries()) {
    const time = `t${n.toString(16)}`;
    groups.add({
      signature,
      name: "order",
      message: "",
      count: 1,
      firstTime: time,
      lastTime: time,
      examples: [time],
    });
  }
  expect(
    groups.all().map(({ signature, count, firstTime, lastTime }) => [signature, count, firstTime, lastTime]),
  ).toEqual([
    ["a", 4, "t0", "ta"],
    ["b", 3, "t3", "tb"],
    [undefined, 5, "t5", "t9"],
  ]);
});
