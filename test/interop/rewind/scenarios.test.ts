import { describe, expect, test } from "vitest";
import { size } from "../../support/size.js";
import type { PeerSettings } from "../peer/peer-settings.js";
import { peerKinds, type PeerKind } from "../peer/peer.js";
import { useRig, type Rig } from "../rig.js";
import { Stage } from "../stage.js";
import { failureScenarios } from "./failures.js";
import { familyScenarios } from "./families.js";
import { reopeningScenarios } from "./reopening.js";
import { officialOutcome, type Scenario } from "./scenario.js";

const scenarios = Object.entries({ ...failureScenarios, ...familyScenarios, ...reopeningScenarios }).sort(
  ([, a], [, b]) => Number(a.alone ?? false) - Number(b.alone ?? false),
);

async function arranged(rig: Rig, id: string, scenario: Scenario): Promise<Stage> {
  const stage = new Stage(rig, id);
  await scenario.arrange(stage);
  await stage.forgetCalls();
  return stage;
}

const runtimes: [string, PeerKind, Partial<PeerSettings>][] = [
  ["the in-process extension", "extension", {}],
  ["the isolated worker", "isolated", {}],
  ["a JavaScript app", "javascript", {}],
  [
    "the framework, with extended sessions, blob leases and base64",
    "plain",
    {
      extendedSessions: true,
      partitionManager: "blob",
      base64Messages: true,
      failureDetails: false,
      partitions: 3,
    },
  ],
];

describe.for(runtimes)("our rewind on %s", ([, kind, settings]) => {
  const rig = useRig(kind, { settings });

  for (const [title, scenario] of scenarios) {
    test(title, { concurrent: !scenario.alone }, async () =>
      scenario.respool(await arranged(rig, title, scenario)),
    );
  }
});

// This tests the official runtime alone, so its bare framework is left to the full size.
describe.for(peerKinds.slice(size({ usual: 1, full: 0 })))("the official rewind on a twin (%s)", (kind) => {
  const rig = useRig(kind);

  for (const [title, scenario] of scenarios) {
    const { official, alone } = scenario;
    if (!official) continue;
    test(title, { concurrent: !alone }, async () => {
      const outcome = await officialOutcome(await arranged(rig, title, scenario), scenario);
      expect(outcome).toEqual("result" in official ? official : official[kind]);
    });
  }
});
