import { afterAll, beforeAll, expect, test } from "vitest";
import { Api, instance, ok } from "../../support/api.js";
import { startHost, type TestHost } from "../../support/host.js";
import { killStride } from "../../support/size.js";
import type { StorageRequest } from "../../support/storage-proxy.js";
import { attachedHub, attachment, useRig } from "../rig.js";
import type { Step } from "../peer/program.js";
import { Stage } from "../stage.js";
import { failFamily } from "./families.js";

const rig = useRig("plain");

// The rig's host is the one that is killed. It never gets an operation's message, so each write that it
// makes belongs to the request in hand, and what it leaves is finished by this other host.
let survivor: TestHost;
beforeAll(async () => {
  rig.proxy.hold({ poll: true, resource: /-operations$/ }, { times: Infinity });
  survivor = await startHost({ storage: rig.storage, env: attachment });
});
afterAll(() => survivor?.kill());

const failAfter = (steps: Step) => async (stage: Stage) => {
  await stage.rule("C", { fail: "C is down", times: 1 });
  await stage.runTo("Failed", [steps, { call: "C" }]);
};

const ofRewind = ({ writes, resource }: StorageRequest) =>
  writes && /^orders|operations$|journal$/i.test(resource);

test.for<[string, (stage: Stage) => Promise<void>]>([
  ["20 rows", failAfter({ repeat: 3, do: { call: "A" } })],
  ["250 rows", failAfter({ fanOut: 120, do: { timer: 1 } })],
  ["a family", failFamily],
])(
  "a rewind of %s, killed after a write, finishes or changes nothing",
  { timeout: 600_000 },
  async ([title, fail]) => {
    const cut: { stage: Stage; before: unknown }[] = [];
    const seen = async ({ peer, id }: Stage) => [await peer.state(id), await peer.history(id)];
    for (let killed = true; killed;) {
      const stage = new Stage(rig, `${title} ${cut.length}`);
      await Promise.all([fail(stage), rig.host.alive || rig.host.restart()]);
      await stage.forgetCalls();
      const crash = rig.proxy.after(ofRewind, () => rig.host.kill(), { skip: cut.length * killStride });
      cut.push({ stage, before: await seen(stage) });
      const reply = await rig.api
        .post(instance(stage.id, "rewind"), { reason: "test" })
        .catch(() => undefined);
      crash.release();
      killed = reply === undefined;
      if (killed) await rig.host.exited;
    }

    const api = new Api(survivor, attachedHub);
    const finished = await Promise.all(
      cut.map(async ({ stage, before }) => {
        const [operation] = (await ok(api.get("operations", { instanceId: stage.id }))).operations;
        if (!operation) {
          expect([await seen(stage), await stage.ran()]).toEqual([before, []]);
          return false;
        }
        expect((await api.finished(operation)).state).toBe("succeeded");
        await stage.completed();
        expect(await stage.ran()).toEqual(["C"]);
        return true;
      }),
    );
    expect(finished).toContain(false);
    expect(finished.filter(Boolean).length).toBeGreaterThan(5 / killStride);
  },
);
