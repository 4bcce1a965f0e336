import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Api, instance, ok } from "../../support/api.js";
import { startHost, type TestHost } from "../../support/host.js";
import { peerKinds } from "../peer/peer.js";
import { attachedHub, attachment, useRig } from "../rig.js";
import { Stage } from "../stage.js";

const upTo = (count: number) => Array.from({ length: count }, (_, n) => n + 1);

describe.for(peerKinds)("requests through two hosts, to a hub that the %s runtime is running", (kind) => {
  const rig = useRig(kind);
  let second: TestHost;
  beforeAll(async () => void (second = await startHost({ storage: rig.storage, env: attachment })));
  afterAll(() => second?.kill());
  const via = (n: number) => (n % 2 === 0 ? rig.api : new Api(second, attachedHub));

  test("events arrive in order, and a resume straight after a suspend is taken", async () => {
    const stage = new Stage(rig, "ordered");
    await stage.start({ repeat: 60, do: { event: "Next" } });
    for (const n of upTo(60)) {
      await via(n).raise(stage.id, "Next", n);
      if (n % 20 !== 10) continue;
      await ok(via(n).post(instance(stage.id, "suspend")));
      await ok(via(n + 1).post(instance(stage.id, "resume")));
    }
    expect(await stage.completed()).toEqual(upTo(60));
  });

  test("an event that is sent before a scheduled start waits for it", async () => {
    const startAt = new Date(Date.now() + 5000).toISOString();
    const id = await rig.api.start("Order", { steps: { event: "Go" } }, "scheduled", { startAt });
    await rig.api.raise(id, "Go", "early");
    expect((await rig.peer.waitForEnd(id)).output).toBe("early");
  });
});
