import { expect, test } from "vitest";
import { episodeAfter } from "../../../lib/repair/planning/added-episode.js";
import { at } from "../rewind/histories.js";

test("an episode that an amendment adds follows the same rules for races as the one before it", () => {
  const suspension = { type: "ExecutionSuspended", timestamp: at(1) } as const;
  const rulesAfter = (ownRules, ownHub) =>
    episodeAfter([{ type: "OrchestratorStarted", timestamp: at(0), ownRules }], [suspension], ownHub)[0]
      .ownRules;
  expect([rulesAfter(true, false), rulesAfter(undefined, true), rulesAfter(undefined, false)]).toEqual([
    true,
    true,
    undefined,
  ]);
});
