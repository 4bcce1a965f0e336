import { randomUUID } from "node:crypto";
import { expect, test } from "vitest";
import { forAll } from "../../../lib/util/concurrency.js";
import { respool } from "../../cli/run.js";
import { ok } from "../../support/api.js";
import { size } from "../../support/size.js";
import { Rig } from "../rig.js";

const rig = new Rig({ app: "test/scenarios/incidents/app.js", proxied: true });
const run = (...args: string[]) => respool([...args, "--url", rig.host.url]);
const triage = async (filter?: object) => rig.api.results((await rig.api.job("triage", { filter })).id);
const count = async (filter: object) => (await rig.api.list(filter)).length;

test("three causes: three groups, and rewinding one leaves the other two alone", async () => {
  const each = size({ usual: 10, full: 100 });
  const inputs = (n: number) => ({
    carrier: { error: `No carrier for order ${n} at ${new Date(n * 1e9).toUTCString()}`, fixedBy: "carrier" },
    card: { at: "charge", error: `Payment ${randomUUID()} timed out after ${n / 7} s` },
    code: { throws: `Cannot price ORD-${n}a, asked at ${new Date(n * 1e8).toISOString()}` },
  });
  const starts = Array.from({ length: each + 2 }, (_, n) =>
    Object.entries(inputs(n)).flatMap(([cause, input], rank) =>
      n < each + 2 - rank ? [[`three-${cause}-${n}`, input]] : [],
    ),
  ).flat();
  await forAll(starts, ([id, input]) => rig.api.run("order", input, id), 8);
  await rig.api.run("order", {}, "three-fine");

  const { code, json } = await run("triage", "--prefix", "three-", "--json");
  expect([code, json.counters.failures]).toEqual([2, starts.length]);
  expect(json.groups.map(({ name, task, message, count }) => [name, task, message, count])).toEqual([
    ["order", "ship", "Error: No carrier for order * at *", each + 2],
    ["order", "charge", "Error: Payment * timed out after * s", each + 1],
    ["order", undefined, "TypeError: Cannot price *, asked at *", each],
  ]);
  const [{ signature, examples, firstTime, lastTime }] = json.groups;
  const times = (await rig.api.list({ signature })).map(({ completedTime }) => Date.parse(completedTime));
  expect([firstTime, lastTime].map(Date.parse)).toEqual(
    [Math.min(...times), Math.max(...times)].map((time) => expect.closeTo(time, -3.4)),
  );
  expect(examples).toEqual(Array(5).fill(expect.stringMatching(/^three-carrier-/)));

  rig.open("carrier");
  const rewound = await run(
    "rewind",
    "--signature",
    ` ${signature.toUpperCase()}`,
    "--reason",
    "test",
    "--yes",
  );
  expect(rewound.out).toContain(`${each + 2} rewound.`);
  await rig.drained();
  expect(await count({ instanceIdPrefix: "three-carrier", runtimeStatus: "Completed" })).toBe(each + 2);
  expect(await triage({ instanceIdPrefix: "three-" })).toEqual(json.groups.slice(1));
});

test("a parent counts under its child's cause, each history is read once, and a purge takes them both", async () => {
  const ids = ["north", "south", "east"].map((name) => `kin-${name}`);
  await forAll(ids, (id) => rig.api.run("order", { child: { error: `Nobody signed for ${id}-child` } }, id));
  await rig.drained();
  rig.proxy.reset();
  const groups = await triage({ instanceIdPrefix: "kin-" });
  expect(groups).toMatchObject([
    { name: "delivery", task: "ship", message: "Error: Nobody signed for *", count: 6 },
  ]);
  expect(rig.proxy.count({ resource: /History/ })).toBe(6);
  expect(rig.proxy.count({ resource: /History|Instances/, writes: true })).toBe(0);

  const { signature } = groups[0];
  expect(await triage({ instanceIds: [ids[0], "absent"] })).toMatchObject([{ signature, count: 1 }]);
  const sweep = await rig.api.job("sweeps", {
    filter: { signature, runtimeStatus: "Failed" },
    graceSeconds: 0,
  });
  expect(sweep.counters.examined).toBe(6);
  const purged = await ok(rig.api.delete("instances", { signature, createdTimeFrom: "2020-01-01" }));
  expect([purged.instancesDeleted, await count({ instanceIdPrefix: "kin-" })]).toEqual([6, 0]);
});

test("a purge by signature that was cut short is finished by the same request", async () => {
  await rig.api.run("order", { error: "Cut short" }, "cut");
  const [{ signature }] = await triage({ instanceIds: "cut" });
  const { histories, instances } = rig.hub;
  const held = {
    executionId: "hold",
    revision: 1,
    takeovers: 0,
    checkpoint: { length: 0, heldBy: "purge", signature },
  };
  await histories.commit("cut", [], await histories.sentinel("cut"), held);
  const row = await instances.get("cut");
  await instances.put({ ...row, executionId: "hold" }, row);
  const purge = (signature) => rig.api.delete("instances", { signature, createdTimeFrom: "2020-01-01" });
  expect((await purge("0".repeat(12))).status).toBe(404);
  expect((await purge(signature)).body).toEqual({ instancesDeleted: 1 });
});

test("a failure whose history is gone is grouped by its status", async () => {
  await rig.api.run("order", { error: "Lost 17 times" }, "bare");
  await rig.hub.histories.erase("bare", await rig.hub.histories.sentinel("bare"));
  expect(await triage({ instanceIds: "bare" })).toMatchObject([
    { name: "order", message: "Error: Lost * times" },
  ]);
});

test("no failures, and bad filters", async () => {
  expect(await run("triage", "--prefix", "none-")).toMatchObject({
    code: 0,
    out: "No instance that matches has failed.\n",
  });
  expect((await run("triage", "--status", "running")).err).toContain("only Failed instances");
  expect((await run("list", "--signature", "abc")).err).toContain("12 characters that a triage shows");
});
