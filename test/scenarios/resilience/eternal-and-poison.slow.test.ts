import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { hasEnded } from "../../../lib/history/events.js";
import { waitFor } from "../../support/wait.js";
import { remainsOf, Rig } from "../rig.js";

const rig = new Rig({ leaseSeconds: 2 });

test("eternal: 200 generations with 100 KB of state leave no more than two do", async () => {
  const state = randomBytes(50_000).toString("hex");
  await rig.api.run("eternal", { left: 1, state }, "two");
  await rig.api.start("eternal", { left: 199, state }, "many");
  let most = 0;
  await waitFor(
    async () => {
      const { blobs, rows, status } = await remainsOf(rig.hub, "many");
      most = Math.max(most, blobs, rows);
      return status === "Completed";
    },
    { timeoutMs: 600_000, intervalMs: 250 },
  );
  await rig.drained();
  expect(await remainsOf(rig.hub, "many")).toEqual(await remainsOf(rig.hub, "two"));
  expect(most).toBeLessThan(20);
});

test("poison: an activity that kills its process fails catchably, and the instances beside it complete", async () => {
  const healthy = ["h0", "h1", "h2", "h3", "h4"];
  // They are all in mid-activity at the first crash.
  for (const id of healthy) await rig.api.start("chain", [{ label: id, gate: "crashed" }, { label: id }], id);
  await rig.api.start("catches", { label: "deadly", gate: "armed", crash: true }, "deadly");
  await waitFor(() => [...healthy, "deadly"].every((label) => rig.runs(label) > 0));
  rig.open("armed");
  await rig.host.exited;
  rig.open("crashed");

  const ended = async (id) => hasEnded((await rig.hub.instances.get(id))!.runtimeStatus);
  await waitFor(
    async () => {
      if (!rig.host.alive) await rig.host.restart();
      return (await Promise.all([...healthy, "deadly"].map(ended))).every(Boolean);
    },
    { timeoutMs: 600_000 },
  );
  expect((await rig.api.status("deadly")).output).toMatchObject({ isTaskFailed: true });
  for (const id of healthy) expect((await rig.api.status(id)).output).toEqual([id, id]);
});
