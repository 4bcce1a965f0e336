// No test waits out a polling interval. Each sees that the ping is sent, and the local host's tests that it wakes.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { pollingSetting } from "../../support/host.js";
import { waitFor } from "../../support/wait.js";
import { call } from "../bindings/helpers.js";
import { Rig } from "../rig.js";

const asShipped = { proxied: true, env: { [pollingSetting]: undefined } };
const rig = new Rig(asShipped);
const bound = new Rig({ ...asShipped, app: "test/scenarios/bindings/app.js" });

const pingsIn = ({ proxy }: Rig, queue: RegExp) =>
  proxy
    .matching(
      ({ resource, writes, message }) => writes && queue.test(resource) && /respoolBell/.test(message),
    )
    .map(({ message }) => JSON.parse(message));

async function letRest({ proxy }: Rig) {
  await sleep(1000);
  proxy.reset();
}

/** A listener whose own poll happens to find the message is owed no ping. */
const holdPolls = ({ proxy }: Rig, resource: RegExp) =>
  proxy.hold({ poll: true, resource }, { times: Infinity });

test("the app's own starter wakes the hub, though it is still waiting for the result", async () => {
  await letRest(rig);
  const polls = holdPolls(rig, /control/);
  const reply = rig.host.post("classic/chain?milliseconds=100000", [{ label: "waited", gate: "waited" }]);
  await waitFor(() => pingsIn(rig, /control/).length > 0);
  polls.release();
  await waitFor(() => rig.runs("waited") === 1);
  rig.open("waited");
  expect((await reply).body).toEqual(["waited"]);
});

test("a timer wakes its queue when it falls due", async () => {
  let polls;
  let due = Infinity;
  rig.proxy.before({ service: "queue", message: /TimerFired/ }, ({ message }) => {
    polls = holdPolls(rig, /control/);
    due = Date.parse(JSON.parse(message).TaskMessage.Event.FireAt);
  });
  const ping = rig.proxy.after(
    ({ message }) => /respoolBell/.test(message) && Date.now() >= due,
    () => {},
  );
  const id = await rig.api.start("approval", 2000);
  expect((await ping.reached()).resource).toMatch(/control/);
  polls.release();
  expect((await rig.api.ended(id)).output).toBe("timed out");
});

test("an activity's own queues are woken, and their pings run nothing", async () => {
  await letRest(bound);
  const polls = holdPolls(bound, /-out-/);
  const id = await bound.api.start("calls", [call("save", { id: "idle", text: "t" })]);
  await waitFor(() => pingsIn(bound, /-out-/).length > 0);
  polls.release();
  expect((await bound.api.ended(id)).output).toEqual(["t"]);
  await bound.drained();
  expect(pingsIn(bound, /-out-/)).toEqual([{ id: "idle", respoolBell: 1 }]);
  expect([bound.runs("idle"), await bound.hub.storage.queue("notices-idle").approximateCount()]).toEqual([
    1, 2,
  ]);
});

test("the ping function writes nothing for a stranger", async () => {
  await letRest(rig);
  for (const queue of [rig.hub.names.activities, "any-queue"])
    expect((await rig.host.post(`respool-ping/${queue}`)).status).toBe(204);
  expect(rig.proxy.count({ service: "queue", writes: true })).toBe(0);
});
