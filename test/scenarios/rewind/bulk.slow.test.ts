import { describe, expect, test } from "vitest";
import { ok } from "../../support/api.js";
import { waitFor } from "../../support/wait.js";
import { Rig } from "../rig.js";
import { stuckApp } from "../stuck/planting.js";
import { bulkHelpersOf, bulkTests, failed } from "./bulk-cases.js";

const rig = new Rig({ app: stuckApp });
const { failOrders, run, rewind, statuses } = bulkHelpersOf(rig);

describe.concurrent("a bulk rewind", () => {
  bulkTests(rig);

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
