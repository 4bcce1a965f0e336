import { describe, expect, test } from "vitest";
import { reportAgain } from "../../../lib/repair/planning/child-reports.js";
import { Progress } from "../../../lib/history/progress.js";
import { instance } from "../../support/api.js";
import { waitFor } from "../../support/wait.js";
import { peerKinds } from "../peer/peer.js";
import { useRig } from "../rig.js";
import { Stage } from "../stage.js";

describe.for(peerKinds)("beside the official runtime (%s)", (kind) => {
  const rig = useRig(kind);

  test("a running instance is rewound once it is suspended, and loses no event while its history is hidden", async () => {
    const { api, peer, proxy, hub } = rig;
    const stage = new Stage(rig, "live");
    const { id } = stage;
    const request = { reason: "test", to: "end", force: true };
    const refusal = async () => (await api.post(instance(id, "rewind"), request)).body.error;
    await stage.rule("B", { wait: true });
    await stage.start([
      { fanOut: 50, do: { call: "A" } },
      { call: "B" },
      { repeat: 3, do: { event: "Next" } },
    ]);
    await stage.begun("B");
    await stage.recorded("TaskScheduled", 51);
    expect(await refusal()).toMatchObject({
      code: "events-at-risk",
      remedy: expect.stringMatching(/^Suspend/),
    });
    await peer.suspend(id, "for a rewind");
    await peer.waitForStatus(id, "Suspended");
    expect(await refusal()).toMatchObject({
      code: "events-at-risk",
      message: expect.stringContaining("activity B"),
    });
    await peer.release(id, "B");
    await stage.recorded("TaskCompleted", 51);
    await peer.raise(id, "Next", "before");
    await stage.recorded("EventRaised");

    const rewriting = proxy.hold(({ writes, resource }) => writes && resource === hub.names.history, {
      skip: 1,
    });
    const rewound = api.rewind(id, request);
    await waitFor(async () => (await hub.histories.sentinel(id))?.checkpoint?.heldBy !== undefined);
    const earlier = (await peer.warnings()).length;
    await peer.raise(id, "Next", "during");
    await waitFor(async () => (await peer.warnings()).slice(earlier).some((line) => line.includes(id)));
    rewriting.release();
    expect(await rewound).toMatchObject({ state: "succeeded" });
    await stage.recorded("EventRaised", 2);

    await peer.raise(id, "Next", "after");
    await peer.resume(id, "rewound");
    expect(await stage.completed()).toEqual([Array(50).fill("A"), "B", ["before", "during", "after"]]);
  });

  test("a child's failure that is reported again keeps its message", async () => {
    const { hub } = rig;
    const failed = new Stage(rig, "failed");
    await failed.runTo("Failed", { fail: "out of stock" });
    const parent = new Stage(rig, "parent");
    await parent.start([
      { try: { child: "Child", id: "child", steps: { event: "Never" } }, catch: { value: "$error" } },
    ]);
    await parent.recorded("SubOrchestrationInstanceCreated");
    await parent.recorded("ExecutionStarted", 1, "child");

    const { start } = Progress.of(await parent.events("child"));
    await hub.queues.sendAll([(await reportAgain(hub, start!, Progress.of(await failed.events()).ending!))!]);
    expect(await parent.completed()).toEqual([expect.stringContaining("out of stock")]);
  });
});
