import { expect, test } from "vitest";
import { forAll } from "../../../lib/util/concurrency.js";
import { respool } from "../../cli/run.js";
import { startHost } from "../../support/host.js";
import { Api } from "../../support/api.js";
import { nothing, remainsOf, Rig } from "../rig.js";

const rig = new Rig({
  app: "test/scenarios/incidents/app.js",
  env: { RESPOOL_RETENTION: "completed = 30 days, Terminated=90d" },
});
const run = (...args: string[]) => respool([...args, "--url", rig.host.url]);
const ids = async () => (await rig.api.list({})).map(({ instanceId }) => instanceId);

function age(days: number, ...instanceIds: string[]) {
  return forAll(instanceIds, async (id) => {
    const row = await rig.hub.instances.get(id);
    await rig.hub.instances.put(
      { ...row, completedTime: new Date(Date.now() - days * 86_400_000).toISOString() },
      row,
    );
  });
}

test("it takes whole families that ended long enough ago, and nothing else", async () => {
  const { api, hub } = rig;
  const family = { child: { value: "x".repeat(40_000) } };
  await forAll(["old", "young", "young-kid", "held", "orphan"], (id) => api.run("order", family, id));
  await api.run("order", { error: "No rule covers Failed." }, "failed");
  await api.start("eternal", undefined, "eternal");
  await api.start("order", { loose: { waits: "first" } }, "live-kid");
  await api.start("order", { waits: "first" }, "stale");
  await api.start("order", { waits: "first" }, "terminated");
  await rig.drained();
  await api.terminate("terminated");
  await api.terminate("live-kid");
  await api.delete("instances/orphan");
  await rig.drained();
  const stale = await hub.instances.get("stale");
  await hub.instances.put({ ...stale, runtimeStatus: "Completed" }, stale);
  const sentinel = await hub.histories.sentinel("held-child");
  await hub.histories.commit("held-child", [], sentinel, {
    ...sentinel,
    checkpoint: { length: 0, heldBy: "an-operation" },
  });
  await age(31, "old", "old-child", "young-kid", "held", "held-child", "orphan-child", "terminated", "stale");
  await age(29, "young");
  await age(400, "young-child", "failed", "eternal-child", "live-kid");
  const before = await ids();

  const preview = await run("retention", "--dry-run");
  expect(
    preview.out
      .split("\n")
      .slice(1, -3)
      .sort()
      .map((line) => line.replace(/ +/, " ")),
  ).toEqual([
    "held stays: held-child is held",
    "live-kid stays: live-kid-loose is live",
    "old expired, 2 instances",
    "orphan-child expired, 1 instance",
    "stale stays: stale is live",
    "young-kid stays: young-kid-child is recent",
  ]);
  expect(await ids()).toEqual(before);

  const { json } = await run("retention", "--yes", "--json");
  expect(json.counters).toEqual({ instancesDeleted: 3, familiesKept: 4 });
  const gone = ["old", "old-child", "orphan-child"];
  expect(await ids()).toEqual(before.filter((id) => !gone.includes(id)));
  for (const id of gone) expect(await remainsOf(hub, id)).toEqual(nothing);
});

test("unset, nothing expires", async () => {
  const host = await startHost({ storage: rig.azurite });
  const { status, body } = await new Api(host).post("retention", {});
  await host.kill();
  expect([status, body.error.code]).toEqual([409, "no-retention"]);
});
