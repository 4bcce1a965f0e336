import { expect, test } from "vitest";
import { waitFor } from "../../support/wait.js";
import { Rig } from "../rig.js";

const rig = new Rig({ leaseSeconds: 2 });

test("a call that is slow, and then lost with its process, neither holds up nor repeats those that share its message", async () => {
  const labels = Array.from({ length: 200 }, (_, n) => `sharing ${n}`);
  const inputs = labels.map((label, n) => ({ label, ...(n === 1 && { gate: "sharing" }) }));
  await rig.api.start("fanOut", inputs, "sharing");
  await waitFor(async () => (await rig.events("sharing", "TaskCompleted")).length === 199);
  // Only the slow call's message is left, so no other is in flight when the process dies.
  await waitFor(async () => (await rig.queued()) === 1);
  await rig.host.kill();
  rig.open("sharing");
  await rig.host.restart();
  expect((await rig.api.ended("sharing")).output).toEqual(labels);
  expect(labels.filter((label) => rig.runs(label) !== 1)).toEqual(["sharing 1"]);
});
