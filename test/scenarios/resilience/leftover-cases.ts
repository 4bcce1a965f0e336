import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { taskMessage } from "../../../lib/hub/queues/outgoing-messages.js";
import { Progress } from "../../../lib/history/progress.js";
import { ok } from "../../support/api.js";
import { waitFor } from "../../support/wait.js";
import { remainsOf, type Rig } from "../rig.js";

/** The rig must have a proxy. */
export function leftoverTests(rig: Rig) {
  test("eternal: rows and blobs stay bounded", async () => {
    const state = randomBytes(50_000).toString("hex");
    const run = async (id: string, left: number) => {
      expect((await rig.api.run("eternal", { left, state }, id)).output).toBe(state.length);
      await rig.drained();
      return remainsOf(rig.hub, id);
    };
    expect(await run("twelve generations", 11)).toEqual(await run("two generations", 1));
  });

  test("poison: garbage is parked, listed and can be sent again", async () => {
    await rig.hub.storage.queue(rig.hub.names.control(0)).send("not a message");
    const parked = async () => (await ok(rig.api.get("poison"))).messages;
    const [message] = await waitFor(async () => (await parked()).length === 1 && parked());
    expect(message.queue).toBe("respool-control-00");
    expect((await rig.api.run("echoes", "healthy")).output).toBe("healthy");

    rig.proxy.reset();
    await ok(rig.api.post("poison/resend", {}));
    expect(rig.proxy.count({ resource: "respool-control-00", message: "not a message" })).toBe(1);
  });

  test("old generation: a timer from before continue-as-new is dropped, and the result beside it counts", async () => {
    const first = rig.proxy.holdResponse({ resource: "RespoolHistory", writes: true, body: /TimerCreated/ });
    await rig.api.start("generations", "first", "generations");
    await first.reached();
    const { events, sentinel } = (await rig.hub.histories.read("generations"))!;
    first.release();
    await waitFor(() => rig.runs("generations true") === 1);

    const { start, open } = Progress.of(events);
    const { message } = taskMessage(
      rig.hub.runtime.newId(),
      start!,
      sentinel.executionId,
      open.get(0)!.event,
    );
    const [before, hasArrived] = [await rig.queued(), async () => (await rig.queued()) <= before];
    await rig.hub.queues.send(message);
    await waitFor(hasArrived);
    rig.open("generations");
    expect((await rig.api.ended("generations")).output).toBe("activity");
    expect(await rig.events("generations", "TimerFired")).toEqual([]);
  });
}
