// Faults in the rows and blobs that a live official worker wrote.
import { expect, test } from "vitest";
import { largeText } from "../../recorded/recording.js";
import { sweep } from "../../scenarios/stuck/planting.js";
import { waitFor } from "../../support/wait.js";
import type { PeerKind } from "../peer/peer.js";
import type { Rig } from "../rig.js";
import { Stage } from "../stage.js";

/** For a JavaScript app, Respool must have the code. */
export function damageTests(rig: Rig, peerKind: PeerKind) {
  const found = async ({ id }: Stage, kind: string) =>
    (await sweep(rig.api, { kinds: [kind], filter: { instanceIdPrefix: id } })).found;

  async function findAndRepair(stage: Stage, kind: string) {
    await waitFor(async () => expect(await found(stage, kind)).toEqual([`${stage.id} ${kind}`]));
    expect(await rig.api.repair(stage.id, { kinds: [kind] })).toMatchObject({ state: "succeeded" });
  }

  const removeStatus = async ({ id }: Stage) => rig.hub.instances.remove((await rig.hub.instances.get(id))!);

  test("a missing status is written again, and the instance carries on", async () => {
    const stage = new Stage(rig, "no status");
    await stage.start([{ call: "A" }, { event: "Go" }], largeText);
    await stage.recorded("TaskCompleted");
    await removeStatus(stage);
    await findAndRepair(stage, "missing-status");
    expect(await rig.peer.status(stage.id)).toMatchObject({
      runtimeStatus: "Running",
      input: { input: largeText },
    });
    await rig.peer.raise(stage.id, "Go", 1);
    expect(await stage.completed()).toEqual(["A", 1]);
  });

  test("what a purge left of a history is deleted, and the id can be used again", async () => {
    const stage = new Stage(rig, "orphan rows");
    await stage.runTo("Completed", { call: "A", input: largeText });
    await removeStatus(stage);
    await findAndRepair(stage, "orphan-history");
    expect(await rig.peer.history(stage.id)).toEqual([]);
    expect((await rig.hub.payloads.container.list(`${stage.id}/`)).blobs).toEqual([]);
    expect((await rig.peer.run(stage.id, { call: "B" })).output).toBe("B");
  });

  test("blobs are orphans only once their rows are gone", async () => {
    const stage = new Stage(rig, "orphan blobs");
    await stage.runTo("Completed", { call: "A", input: largeText });
    expect(await found(stage, "orphan-blobs")).toEqual([]);
    await removeStatus(stage);
    const { histories, payloads } = rig.hub;
    await histories.erase(stage.id, (await histories.sentinel(stage.id))!);
    await findAndRepair(stage, "orphan-blobs");
    expect((await payloads.container.list(`${stage.id}/`)).blobs).toEqual([]);
  });

  // The .NET SDKs resume such code, so this fault cannot arise there.
  if (peerKind !== "javascript") return;
  test("code that waits for nothing is named, and goes on after the remedy", async () => {
    const { api, peer } = rig;
    const stage = new Stage(rig, "waits for nothing");
    await stage.start([{ twice: { call: "A" } }, { call: "B" }]);
    await stage.recorded("TaskCompleted", 2);
    const { findings } = await api.diagnose(stage.id);
    expect(findings).toMatchObject([{ kind: "waits-for-nothing", certainty: "suspected" }]);
    const index = Number(/to row (\d+)/.exec(findings[0].remedy)![1]);
    await api.terminate(stage.id);
    await peer.waitForStatus(stage.id, "Terminated");
    await peer.changeCode(stage.id, "twice");
    await api.rewind(stage.id, { to: { index }, sendersStopped: true });
    expect([await stage.completed(), await stage.ran()]).toEqual([
      ["A", "B"],
      ["A", "A", "B"],
    ]);
  });
}
