import { describe, expect, test } from "vitest";
import { instance } from "../../support/api.js";
import { size } from "../../support/size.js";
import { waitFor } from "../../support/wait.js";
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

  if (kind !== "extension") return;
  test("a held entity lock is refused, and a released one is no obstacle", async () => {
    const holding = new Stage(rig, "holding");
    await holding.start({ lock: "held", do: [{ status: "locked" }, { event: "Never" }] });
    await waitFor(async () => (await rig.peer.status("holding"))?.customStatus === "locked");
    const reply = await rig.api.post(instance("holding", "rewind"), {
      reason: "test",
      to: "start",
      force: true,
    });
    expect([reply.status, reply.body.error.message]).toEqual([409, expect.stringMatching(/lock/)]);

    const released = new Stage(rig, "released");
    await released.rule("B", { fail: "B is down", times: 1 });
    await released.runTo("Failed", [{ lock: "free", do: { counter: "free", add: 2 } }, { call: "B" }]);
    await rig.api.rewind("released");
    expect(await released.completed()).toEqual([2, "B"]);
  });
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
