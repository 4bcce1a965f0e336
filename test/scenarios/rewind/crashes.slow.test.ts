import { describe, expect, test } from "vitest";
import { instance } from "../../support/api.js";
import { killStride } from "../../support/size.js";
import { waitFor } from "../../support/wait.js";
import { Rig } from "../rig.js";

// Each has a host of its own, so that their waits for leases overlap.
describe.concurrent.for([
  ["20 rows", "long", { steps: 3 }, "last", 1],
  ["250 rows", "long", { steps: 61 }, "last", killStride],
  ["a family", "level", { depth: 2 }, "leaf", killStride],
] as const)("a rewind of %s", ([title, name, input, step, stride]) => {
  const rig = new Rig({ app: "test/scenarios/rewind/app.js", proxied: true, leaseSeconds: 3 });

  test("that is killed after any write finishes, or changed nothing", async () => {
    let finished = 0;
    for (let skip = 0; ; skip += stride) {
      const id = `${title.replace(" ", "-")}-${skip}`;
      expect((await rig.api.run(name, input, id)).runtimeStatus).toBe("Failed");
      await rig.drained();
      const before = await rig.api.history(id);

      const isWrite = ({ writes, service, method }) => writes && (service !== "queue" || method === "POST");
      rig.proxy.after(isWrite, () => rig.host.kill(), { skip });
      const reply = await rig.api.post(instance(id, "rewind"), { reason: "test" }).catch(() => undefined);
      rig.proxy.reset();
      if (reply) break;
      await rig.host.restart();

      const operations = async () => (await rig.api.get("operations")).body.operations;
      await waitFor(async () => (await operations()).every(({ state }) => state === "succeeded"));
      if ((await operations()).some(({ instanceId }) => instanceId === id)) {
        expect((await rig.api.ended(id)).runtimeStatus, id).toBe("Completed");
        finished++;
      } else {
        expect([await rig.api.history(id), rig.runs(`${id} ${step}`)], id).toEqual([before, 1]);
      }
    }
    expect(finished).toBeGreaterThan(5 / stride);
  });
});
