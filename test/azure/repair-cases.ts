import { expect, test } from "vitest";
import { namesOf, sweep } from "../scenarios/stuck/planting.js";
import { waitFor } from "../support/wait.js";
import type { DeployedScene } from "./deployed-scene.js";

export function repairTests(scene: DeployedScene) {
  const { api, own } = scene;

  /** Gives the status that the instance should have. */
  async function stale(id: string) {
    const right = await api.run("steps", [{ label: id }], id);
    await scene.act("make-stale", id);
    await waitFor(async () => (await api.diagnose(id)).findings.length > 0);
    return right;
  }

  test("a healthy wait is no finding, and the diagnosis names its event", async () => {
    const id = await api.start("steps", [{ event: "Go" }]);
    await api.reaches(id, "Running");
    expect(await api.diagnose(id)).toMatchObject({
      findings: [],
      waitingFor: [{ type: "event", name: "Go" }],
    });
  });

  test("a stale status is diagnosed and repaired, and nothing runs again", async () => {
    const id = own("stale");
    const right = await stale(id);
    expect((await api.diagnose(id)).findings).toMatchObject([{ kind: "stale-status", certainty: "certain" }]);
    expect((await api.repair(id)).state).toBe("succeeded");
    expect([await api.status(id), await scene.runsOf(id)]).toEqual([right, [1]]);
  });

  test("a sweep repairs what its filter matches, and then finds nothing", async () => {
    const [inside, outside] = [own("swept-1"), own("spared")];
    const [right] = await Promise.all([stale(inside), stale(outside)]);
    const request = {
      filter: { instanceIdPrefix: own("swept-") },
      kinds: ["stale-status"],
      fix: ["stale-status"],
    };
    const { results } = await sweep(api, request);
    expect(results).toMatchObject([{ instanceId: inside, repair: { outcome: "repaired" } }]);
    expect(await api.status(inside)).toEqual(right);
    expect(namesOf((await api.diagnose(outside)).findings)).toEqual([`${outside} stale-status`]);
    expect((await sweep(api, request)).found).toEqual([]);
  });
}
