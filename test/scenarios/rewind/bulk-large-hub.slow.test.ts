import { expect, test } from "vitest";
import { forAll } from "../../../lib/util/concurrency.js";
import { pendingState } from "../../../lib/history/projection.js";
import { longAgo, started } from "../../repair/diagnosis/histories.js";
import { ok } from "../../support/api.js";
import { size } from "../../support/size.js";
import { Rig } from "../rig.js";
import { stuckApp } from "../stuck/planting.js";

// The rows hold 100 MB of output, so a host that kept them would run out of this heap.
const rig = new Rig({ app: stuckApp, nodeFlags: ["--max-old-space-size=112"], azuriteFlags: [] });
const instances = size({ usual: 20_000, full: 50_000 });

test(
  `needle: listing and bulk rewind find the three Failed of ${instances}, in bounded memory`,
  { timeout: 1_800_000 },
  async () => {
    const { api, hub } = rig;
    const needles = ["zz-1", "zz-2", "zz-3"];
    for (const id of needles) await api.run("steps", [{ label: id, fails: 1 }], id);
    const completed = {
      runtimeStatus: "Completed",
      completedTime: longAgo,
      output: `"${"x".repeat(100_000_000 / instances)}"`,
    } as const;
    await forAll(Array(instances - needles.length).keys(), async (n) => {
      await hub.instances.put({ ...pendingState(started(`order-${n}`), 1), ...completed }, undefined);
    });

    const listed: string[] = [];
    for (let token: string | null = ""; token !== null;) {
      const headers = token === "" ? {} : { "x-ms-continuation-token": token };
      const reply = await rig.host.get("instances?runtimeStatus=Failed", headers);
      listed.push(...(await ok(reply)).map(({ instanceId }) => instanceId));
      token = reply.headers.get("x-ms-continuation-token") || null;
    }
    expect(listed).toEqual(needles);

    const outcomes = async (filter: object, dryRun: boolean) => {
      const { id } = await ok(api.post("rewinds", { reason: "needle", filter, dryRun }));
      while ((await api.get(`scans/${id}`, { wait: 100 })).status === 202);
      return (await api.results(id)).map(({ instanceId, outcome }) => `${instanceId} ${outcome}`).sort();
    };
    // Storage cannot apply a filter by name, so here every row reaches the host.
    expect(await outcomes({ name: "absent" }, true)).toEqual([]);
    expect(await outcomes({ runtimeStatus: ["Failed"] }, false)).toEqual(
      needles.map((id) => `${id} rewound`),
    );
    for (const id of needles) expect((await api.ended(id)).runtimeStatus).toBe("Completed");
  },
);
