// Families that no index knows: on an attached hub, or begun in format 1.
import { expect, test } from "vitest";
import { scanParents } from "../../../lib/instances/descendants/parent-scan.js";
import { PurgeRun } from "../../../lib/instances/purge/purge-instance.js";
import { sendSignal } from "../../../lib/instances/signals.js";
import type { TaskHub } from "../../../lib/hub/hub.js";
import { nothing, remainsOf } from "../rig.js";
import { intercepted, seed, type useHubs } from "./hubs.js";

const purging = { recursive: true, removeJournals: async () => {}, overdue: () => false };

async function seedForgotten(hub: TaskHub) {
  await seed(hub, "root", { children: ["named"] });
  await seed(hub, "named", { parent: "root" });
  await seed(hub, "forgotten", { parent: "root" });
  await seed(hub, "grandchild", { parent: "forgotten", status: "Running" });
  await seed(hub, "unrelated", { parent: "someone" });
}

/** As official runtimes before 2.11 write them. */
async function dropParentColumn({ instances: { table } }: TaskHub) {
  for (const { cells, ...keys } of (await table.query({})).rows) {
    const kept = Object.entries(cells).filter(([name]) => name !== "ParentInstanceId");
    await table.write({ kind: "upsert", row: { ...keys, cells: Object.fromEntries(kept) } });
  }
}

/** A hub whose Instances table never ends. */
function endless(hub: TaskHub): TaskHub {
  const row = { partitionKey: "other", rowKey: "", cells: { ParentInstanceId: "" } };
  const page = { rows: Array(1000).fill(row), continuation: "more" };
  return intercepted(hub, ({ resource, method }, proceed) =>
    resource === hub.names.instances && method === "query" ? page : proceed(),
  );
}

export function descendantTests(newHub: ReturnType<typeof useHubs>) {
  test.for([
    ["own", true],
    ["attached", true],
    ["attached", false],
  ] as const)(
    "a purge finds forgotten children on an %s hub (rows name parents: %s)",
    async ([kind, named]) => {
      const hub = await newHub(kind);
      await seedForgotten(hub);
      if (!named) await dropParentColumn(hub);
      const run = new PurgeRun({ ...purging, hub });
      await run.purge("root");
      expect([run.deleted, await remainsOf(hub, "grandchild")]).toEqual([4, nothing]);
      expect((await remainsOf(hub, "unrelated")).status).toBe("Completed");
      expect(run.mayRemain).toEqual([]);
    },
  );

  test("on a hub too large to search, a purge and a terminate name whose children may be left", async () => {
    const hub = await newHub("attached");
    await seed(hub, "root", { status: "Running" });
    const named = [{ instanceId: "root", message: expect.stringContaining("more than 100000 instances") }];
    const terminate = { type: "ExecutionTerminated", recursive: true } as const;
    expect(await sendSignal(endless(hub), "root", terminate)).toEqual({ mayRemain: named });
    const run = new PurgeRun({ ...purging, hub: endless(hub) });
    expect([await run.purge("root"), run.mayRemain]).toEqual(["purged", named]);
  });

  test("a purge names a child of an attached hub that may still start, and one that a filter must keep", async () => {
    const hub = await newHub("attached");
    await seed(hub, "by-id", { status: "Running", children: ["unstarted"] });
    await seedForgotten(hub);
    const [byId, byFilter] = [
      new PurgeRun({ ...purging, hub }),
      new PurgeRun({ ...purging, hub, filter: {} }),
    ];
    await byId.purge("by-id");
    await byFilter.purge("root");
    expect([...byId.mayRemain, ...byFilter.mayRemain].map(({ instanceId }) => instanceId)).toEqual([
      "unstarted",
      "grandchild",
    ]);
  });

  test("the search stops at its limit, and says so", async () => {
    const hub = await newHub("attached");
    await seedForgotten(hub);
    expect((await scanParents(hub, 5)).gap).toBeUndefined();
    expect((await scanParents(hub, 4)).gap).toContain("more than 4 instances");
  });
}
