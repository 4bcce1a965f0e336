import { expect, test } from "vitest";
import { ok } from "../../support/api.js";
import { waitFor } from "../../support/wait.js";
import type { Scene } from "../scene.js";

const failsOnce = (label: string) => ({ label, fails: 1 });
export const failed = (instanceIdPrefix: string) => ({ instanceIdPrefix, runtimeStatus: ["Failed"] });

export function bulkHelpersOf(scene: Scene) {
  async function failOrders(prefix: string, count: number) {
    const ids = Array.from({ length: count }, (_, n) => `${prefix}${n}`);
    await Promise.all(
      ids.map((id) => scene.api.run("steps", [{ label: `${id} charge` }, failsOnce(`${id} ship`)], id)),
    );
    return ids;
  }

  /** The scan once it has completed, and its outcomes by instance. */
  async function run(path: string, request: object) {
    const scan = await scene.api.job(path, request);
    expect(scan.state, JSON.stringify(scan.failures)).toBe("completed");
    const results = await scene.api.results(scan.id);
    const of = Object.fromEntries(results.map((result) => [result.instanceId, result]));
    expect(Object.keys(of)).toHaveLength(results.length);
    return { ...scan, of, outcomes: results.map(({ outcome }) => outcome).sort() };
  }

  const rewind = (request: object) => run("rewinds", { reason: "outage", ...request });
  const statuses = (ids: string[]) =>
    Promise.all(ids.map(async (id) => (await scene.api.ended(id)).runtimeStatus));

  return { failOrders, run, rewind, statuses };
}

export function bulkTests(scene: Scene) {
  const { own } = scene;
  const { failOrders, run, rewind, statuses } = bulkHelpersOf(scene);

  test("resumes every match from its failure, and is undone in one call", async () => {
    const { api } = scene;
    const ids = await failOrders(own("night-"), 4);
    await api.run("steps", [{ label: own("other"), fails: 1, message: "another cause" }], own("night-other"));
    const before = await api.history(ids[0]!);

    const scan = await rewind({ filter: { instanceIdPrefix: own("night-"), errorContains: "SHIP failed" } });
    expect(scan).toMatchObject({ outcomes: Array(4).fill("rewound"), counters: { rewound: 4 } });
    expect(await statuses([...ids, own("night-other")])).toEqual([...Array(4).fill("Completed"), "Failed"]);
    expect(await Promise.all(ids.map((id) => scene.runsOf(`${id} charge`, `${id} ship`)))).toEqual(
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
    const ids = await failOrders(own("tied-"), 2);
    await scene.api.run("steps", [{ label: own("moved"), fails: 2 }], own("tied-moved"));
    const dry = await rewind({ filter: failed(own("tied-")), dryRun: true, keepResults: false });
    expect(dry.of[ids[0]!]).toMatchObject({
      outcome: "planned",
      rerun: [{ type: "activity", name: "step" }],
    });
    expect((await ok(scene.api.get("operations", { instanceId: ids[0] }))).operations).toEqual([]);

    await scene.api.rewind(own("tied-moved"));
    await waitFor(async () => (await scene.runsOf(own("moved")))[0] === 2);
    await scene.api.ended(own("tied-moved"));
    const [late] = await failOrders(own("tied-late"), 1);
    const post = (fields: object) => scene.api.post("rewinds", { reason: "r", fromScan: dry.id, ...fields });
    expect((await post({ force: true })).body.error.code).toBe("differs-from-dry-run");
    expect((await scene.api.post(`scans/${dry.id}/undo`)).status).toBe(409);

    const real = await rewind({ fromScan: dry.id, keepResults: false, to: "failure" });
    expect(real.outcomes).toEqual(["rewound", "rewound", "skipped"]);
    expect(real.of[own("tied-moved")].code).toBe("version-mismatch");
    expect(await statuses([...ids, own("tied-moved"), late!])).toEqual([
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
    const id = own(title.replaceAll(" ", "-"));
    const [middle, early, late] = [`${id}-middle`, `${id}-leaf-z`, `${id}-leaf-a`];
    const leaves = { [late]: [{ event: "Go" }, failsOnce(late)], [early]: [failsOnce(early)] };
    await scene.api.start("steps", [{ children: { [middle]: [{ children: leaves }] } }], id);
    await waitFor(async () => (await scene.events(middle, "SubOrchestrationInstanceFailed")).length > 0);
    await scene.api.reaches(late, "Running");
    await scene.api.raise(late, "Go", 1);
    await scene.api.ended(id);

    const scan = filterOf
      ? await rewind({ filter: filterOf(id) })
      : await rewind({ fromScan: (await rewind({ filter: failed(id), dryRun: true })).id });
    expect(new Set(scan.outcomes)).toEqual(new Set(["rewound"]));
    expect(await statuses([id, middle, early, late])).toEqual(Array(4).fill("Completed"));
    expect(new Set(Object.values(scan.of).map(({ operationId }) => operationId)).size).toBe(1);
    expect(await scene.runsOf(early, late)).toEqual([2, 2]);

    expect((await run(`scans/${scan.id}/undo`, { force: true })).outcomes).toEqual(["undone"]);
    expect(await statuses([id, middle, early, late])).toEqual(Array(4).fill("Failed"));

    const again = await rewind({ filter: failed(id), dryRun: true });
    expect(new Set(Object.values(again.of).map(({ family }) => family.root))).toEqual(new Set([id]));
  });

  test("already settled: skips a child whose parent refunded and completed, names the parent, and ships nothing", async () => {
    const attempt = { children: { [own("settled-child")]: [failsOnce(own("settled ship"))] } };
    await scene.api.run("steps", [{ attempt, otherwise: { label: own("refund") } }], own("settled-parent"));
    for (const fields of [{ dryRun: true }, { maxInstances: 5 }, {}]) {
      const { of } = await rewind({ filter: failed(own("settled-")), ...fields });
      expect(of).toEqual({
        [own("settled-child")]: expect.objectContaining({
          outcome: "skipped",
          message: expect.stringContaining(`"${own("settled-parent")}"`),
        }),
      });
    }
    expect(await statuses([own("settled-parent"), own("settled-child")])).toEqual(["Completed", "Failed"]);
    expect(await scene.runsOf(own("settled ship"))).toEqual([1]);
  });

  test("stops at maxInstances, and skips with a reason what has not failed or does not exist", async () => {
    const ids = await failOrders(own("cap-"), 3);
    await scene.api.run("steps", [], own("cap-completed"));
    const { of, counters } = await rewind({ filter: { instanceIdPrefix: own("cap-") }, maxInstances: 2 });
    expect(counters).toEqual({ rewound: 2, skipped: 2 });
    expect(of[own("cap-completed")].code).toBe("not-failed");
    expect((await statuses(ids)).sort()).toEqual(["Completed", "Completed", "Failed"]);
    expect((await rewind({ filter: { instanceIds: [own("nobody")] } })).of[own("nobody")].code).toBe(
      "no-match",
    );
  });
}
