import { describe, expect, test } from "vitest";
import { ok } from "../../support/api.js";
import { waitFor } from "../../support/wait.js";
import { Rig } from "../rig.js";
import { stuckApp } from "../stuck/planting.js";

const rig = new Rig({ app: stuckApp });
const failsOnce = (label: string) => ({ label, fails: 1 });
const failed = (instanceIdPrefix: string) => ({ instanceIdPrefix, runtimeStatus: ["Failed"] });

async function failOrders(prefix: string, count: number) {
  const ids = Array.from({ length: count }, (_, n) => `${prefix}${n}`);
  await Promise.all(
    ids.map((id) => rig.api.run("steps", [{ label: `${id} charge` }, failsOnce(`${id} ship`)], id)),
  );
  return ids;
}

/** The scan once it has completed, and its outcomes by instance. */
async function run(path: string, request: object) {
  const scan = await rig.api.job(path, request);
  expect(scan.state, JSON.stringify(scan.failures)).toBe("completed");
  const results = await rig.api.results(scan.id);
  const of = Object.fromEntries(results.map((result) => [result.instanceId, result]));
  expect(Object.keys(of)).toHaveLength(results.length);
  return { ...scan, of, outcomes: results.map(({ outcome }) => outcome).sort() };
}

const rewind = (request: object) => run("rewinds", { reason: "outage", ...request });
const statuses = (ids: string[]) =>
  Promise.all(ids.map(async (id) => (await rig.api.ended(id)).runtimeStatus));

describe.concurrent("a bulk rewind", () => {
  test("resumes every match from its failure, and is undone in one call", async () => {
    const { api } = rig;
    const ids = await failOrders("night-", 4);
    await api.run("steps", [{ label: "other", fails: 1, message: "another cause" }], "night-other");
    const before = await api.history(ids[0]!);

    const scan = await rewind({ filter: { instanceIdPrefix: "night-", errorContains: "SHIP failed" } });
    expect(scan).toMatchObject({ outcomes: Array(4).fill("rewound"), counters: { rewound: 4 } });
    expect(await statuses([...ids, "night-other"])).toEqual([...Array(4).fill("Completed"), "Failed"]);
    expect(ids.map((id) => [rig.runs(`${id} charge`), rig.runs(`${id} ship`)])).toEqual(
      Array(4).fill([1, 2]),
    );

    const undo = `scans/${scan.id}/undo`;
    for (const dryRun of [true, false]) {
      expect((await run(undo, { dryRun })).of[ids[0]!]).toMatchObject({
        outcome: "skipped",
        code: "new-results",
      });
    }
    expect((await run(undo, { force: true, dryRun: true })).outcomes).toEqual(Array(4).fill("planned"));
    expect(await statuses(ids)).toEqual(Array(4).fill("Completed"));
    expect((await run(undo, { force: true })).outcomes).toEqual(Array(4).fill("undone"));
    expect(await statuses(ids)).toEqual(Array(4).fill("Failed"));
    // The start's row names the execution, which is a new one.
    expect((await api.history(ids[0]!)).events.slice(2)).toEqual(before.events.slice(2));
  });

  test("tied to a dry run, rewinds only what that planned, at the versions it saw", async () => {
    const ids = await failOrders("tied-", 2);
    await rig.api.run("steps", [{ label: "moved", fails: 2 }], "tied-moved");
    const dry = await rewind({ filter: failed("tied-"), dryRun: true, keepResults: false });
    expect(dry.of[ids[0]!]).toMatchObject({
      outcome: "planned",
      rerun: [{ type: "activity", name: "step" }],
    });
    expect((await ok(rig.api.get("operations", { instanceId: ids[0] }))).operations).toEqual([]);

    await rig.api.rewind("tied-moved");
    await waitFor(() => rig.runs("moved") === 2);
    await rig.api.ended("tied-moved");
    const [late] = await failOrders("tied-late", 1);
    const post = (fields: object) => rig.api.post("rewinds", { reason: "r", fromScan: dry.id, ...fields });
    expect((await post({ force: true })).body.error.code).toBe("differs-from-dry-run");
    expect((await rig.api.post(`scans/${dry.id}/undo`)).status).toBe(409);

    const real = await rewind({ fromScan: dry.id, keepResults: false, to: "failure" });
    expect(real.outcomes).toEqual(["rewound", "rewound", "skipped"]);
    expect(real.of["tied-moved"].code).toBe("version-mismatch");
    expect(await statuses([...ids, "tied-moved", late!])).toEqual([
      "Completed",
      "Completed",
      "Failed",
      "Failed",
    ]);
    expect((await post({ fromScan: real.id })).body.error.code).toBe("not-a-dry-run");
  });

  test.for([
    ["all of it matches", (id: string) => failed(id)],
    ["only its leaves match", (id: string) => failed(`${id}-leaf`)],
    ["a dry run planned it", undefined],
  ] as const)("rewinds a family once when %s", async ([title, filterOf]) => {
    const id = title.replaceAll(" ", "-");
    const [middle, early, late] = [`${id}-middle`, `${id}-leaf-z`, `${id}-leaf-a`];
    const leaves = { [late]: [{ event: "Go" }, failsOnce(late)], [early]: [failsOnce(early)] };
    await rig.api.start("steps", [{ children: { [middle]: [{ children: leaves }] } }], id);
    await waitFor(async () => (await rig.events(middle, "SubOrchestrationInstanceFailed")).length > 0);
    await rig.api.reaches(late, "Running");
    await rig.api.raise(late, "Go", 1);
    await rig.api.ended(id);

    const scan = filterOf
      ? await rewind({ filter: filterOf(id) })
      : await rewind({ fromScan: (await rewind({ filter: failed(id), dryRun: true })).id });
    expect(new Set(scan.outcomes)).toEqual(new Set(["rewound"]));
    expect(await statuses([id, middle, early, late])).toEqual(Array(4).fill("Completed"));
    expect(new Set(Object.values(scan.of).map(({ operationId }) => operationId)).size).toBe(1);
    expect([rig.runs(early), rig.runs(late)]).toEqual([2, 2]);

    expect((await run(`scans/${scan.id}/undo`, { force: true })).outcomes).toEqual(["undone"]);
    expect(await statuses([id, middle, early, late])).toEqual(Array(4).fill("Failed"));

    const again = await rewind({ filter: failed(id), dryRun: true });
    expect(new Set(Object.values(again.of).map(({ family }) => family.root))).toEqual(new Set([id]));
  });

  test("already settled: skips a child whose parent refunded and completed, names the parent, and ships nothing", async () => {
    const attempt = { children: { "settled-child": [failsOnce("settled ship")] } };
    await rig.api.run("steps", [{ attempt, otherwise: { label: "refund" } }], "settled-parent");
    for (const fields of [{ dryRun: true }, { maxInstances: 5 }, {}]) {
      const { of } = await rewind({ filter: failed("settled-"), ...fields });
      expect(of).toEqual({
        "settled-child": expect.objectContaining({
          outcome: "skipped",
          message: expect.stringContaining('"settled-parent"'),
        }),
      });
    }
    expect(await statuses(["settled-parent", "settled-child"])).toEqual(["Completed", "Failed"]);
    expect(rig.runs("settled ship")).toBe(1);
  });

  test("stops at maxInstances, and skips with a reason what has not failed or does not exist", async () => {
    const ids = await failOrders("cap-", 3);
    await rig.api.run("steps", [], "cap-completed");
    const { of, counters } = await rewind({ filter: { instanceIdPrefix: "cap-" }, maxInstances: 2 });
    expect(counters).toEqual({ rewound: 2, skipped: 2 });
    expect(of["cap-completed"].code).toBe("not-failed");
    expect((await statuses(ids)).sort()).toEqual(["Completed", "Completed", "Failed"]);
    expect((await rewind({ filter: { instanceIds: ["nobody"] } })).of.nobody.code).toBe("no-match");
  });

  test("goes by History, not by a row that wrongly says Failed", async () => {
    await rig.api.run("steps", [{ label: "truth" }], "wrong-row");
    const row = await rig.hub.instances.get("wrong-row");
    await rig.hub.instances.put({ ...row!, runtimeStatus: "Failed" }, row);
    expect((await rewind({ filter: failed("wrong-row"), to: "start" })).outcomes).toEqual(["skipped"]);
  });

  test("can be cancelled, and the undo then takes back all that it had begun", async () => {
    const { api } = rig;
    const ids = await failOrders("slow-", 6);
    const scan = await ok(api.post("rewinds", { reason: "r", filter: failed("slow-"), perSecond: 0.1 }));
    await waitFor(() => ids.some((id) => rig.runs(`${id} ship`) === 2));
    expect((await api.post(`scans/${scan.id}/undo`)).body.error.code).toBe("scan-running");
    expect((await ok(api.post(`scans/${scan.id}/cancel`))).state).toBe("cancelled");

    expect(await statuses(ids)).toEqual(expect.arrayContaining(["Completed", "Failed"]));
    expect((await run(`scans/${scan.id}/undo`, { force: true })).outcomes).toContain("undone");
    expect(await statuses(ids)).toEqual(Array(6).fill("Failed"));
  });

  test.for([
    {},
    { filter: {} },
    { filter: { instanceIdPrefix: "" } },
    { filter: failed("x"), fromScan: "0".repeat(32) },
  ])("refuses %j", async (fields) =>
    expect((await rig.api.post("rewinds", { reason: "r", ...fields })).status).toBe(400),
  );
});
