import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { respool } from "../../cli/run.js";
import { instance, ok } from "../../support/api.js";
import { waitFor } from "../../support/wait.js";
import { Rig } from "../rig.js";

const app = "test/scenarios/incidents/app.js";
const source = new Rig({ app });
const laptop = new Rig({ app, proxied: true, leaseSeconds: 2 });
const folder = mkdtempSync(join(tmpdir(), "respool-export-"));
afterAll(() => rmSync(folder, { recursive: true }));

const run = (rig: Rig, ...args: string[]) => respool([...args, "--url", rig.host.url]);
const exported = (id: string) => ok(source.api.get(instance(id, "export")));
const imported = async (id: string) => laptop.api.job("imports", await exported(id));
const statuses = (rig: Rig, prefix: string) =>
  rig.api.list({ instanceIdPrefix: prefix }).then((all) => all.map(({ runtimeStatus }) => runtimeStatus));

describe.concurrent("export and import", () => {
  test("take it home: a failed family arrives whole, replays, and completes after a rewind", async () => {
    const value = "é".repeat(50_000);
    const before = await source.api.run("order", { value, child: { error: "Down", value } }, "home");
    const file = join(folder, "home.json");
    expect(await run(source, "export", "home", "--out", file)).toMatchObject({
      out: `Wrote 2 instances to ${file}.\n`,
      err: expect.stringContaining("holds every input, result and error"),
    });
    expect(statSync(file).mode & 0o077).toBe(0);
    expect((await run(source, "export", "home", "--out", file)).err).toContain("exists already");

    // As Windows PowerShell saves it.
    writeFileSync(file, `\uFEFF${readFileSync(file, "utf8").replaceAll("\n", "\r\n")}`, "utf16le");
    expect((await run(laptop, "import", file)).code).toBe(3);
    expect(await statuses(laptop, "home")).toEqual([]);
    expect((await run(laptop, "import", file, "--yes")).out).toContain("The import succeeded");
    const { input, output, customStatus, createdTime } = before;
    expect(await laptop.api.status("home")).toMatchObject({ input, output, customStatus, createdTime });
    expect(await laptop.api.replay("home")).toMatchObject({ replayed: true, changed: false });
    expect((await run(laptop, "import", file, "--yes")).err).toContain('already has "home", "home-child"');

    laptop.open("home-child");
    await laptop.api.rewind("home");
    expect((await laptop.api.reaches("home", "Completed")).output).toBe(value);
    expect([laptop.runs("home charge"), laptop.runs("home-child ship")]).toEqual([0, 1]);
    expect(await source.api.status("home")).toEqual(before);
  });

  test("a live family arrives suspended, runs nothing, and carries on when it is resumed", async () => {
    await source.api.start("order", { child: { waits: true, value: 7 } }, "live");
    await source.api.reaches("live-child", "Running");
    const operation = await imported("live");
    expect(await statuses(laptop, "live")).toEqual(["Suspended", "Suspended"]);
    expect((await laptop.api.post(`operations/${operation.id}/undo`, {})).body.error.code).toBe(
      "not-undoable",
    );
    await ok(laptop.api.post(instance("live", "resume")));
    await laptop.api.raise("live-child", "go");
    expect((await laptop.api.reaches("live", "Completed")).output).toBe(7);
  });

  test("a start that has not begun, and every digit of a number", async () => {
    const path = "orchestrators/order/pending?startAt=2999-01-01";
    await source.host.request("POST", path, { body: '{"n":9007199254740993}' });
    expect((await imported("pending")).plan.warnings).toMatchObject([{ code: "start-time-ignored" }]);
    expect((await laptop.api.get("instances/pending")).text).toContain('"input":{"n":9007199254740993}');
    await ok(laptop.api.post(instance("pending", "resume")));
    await laptop.api.reaches("pending", "Completed");
  });

  test("after a purge, the same file can be imported again", async () => {
    await source.api.run("order", { child: {} }, "again");
    await imported("again");
    await ok(laptop.api.delete("instances/again", { recursive: true }));
    expect((await imported("again")).state).toBe("succeeded");
    expect(await statuses(laptop, "again")).toEqual(["Completed", "Completed"]);
  });

  test("a damaged or foreign file is refused whole", async () => {
    await source.api.run("order", { child: { value: "kettle" } }, "bad");
    const text = JSON.stringify(await exported("bad"));
    const refusal = async (content: string) => {
      writeFileSync(join(folder, "bad.json"), content);
      return (await run(laptop, "import", join(folder, "bad.json"), "--yes")).err;
    };
    expect(await refusal(text.slice(0, -100))).toContain("is not JSON");
    expect(await refusal('{"name": "my-app"}')).toContain("not an export");
    expect(await refusal(text.replaceAll("kettle", "teapot"))).toContain("does not match its checksum");
    expect(await refusal(text.replace('"TaskCompleted"', '"TaskDone"'))).toContain(
      'row 5 of "bad" has no known EventType',
    );
    expect(await refusal(text.replace('"formatVersion":1', '"formatVersion":99'))).toMatch(/99/);
    expect(await statuses(laptop, "bad")).toEqual([]);
    await refusal(text.replaceAll("kettle", "teapot").replace(/"checksum":"\w+"/, '"checksum":"edited"'));
    expect((await laptop.api.status("bad")).output).toBe("teapot");
  });

  test("one id in use keeps the whole family out", async () => {
    await source.api.run("order", { child: {} }, "taken");
    await laptop.api.run("delivery", { value: "mine" }, "taken-child");
    expect((await laptop.api.post("imports", await exported("taken"))).status).toBe(409);
    expect([await laptop.isGone("taken"), (await laptop.api.status("taken-child")).output]).toEqual([
      true,
      "mine",
    ]);
  });
});

test.for([0, 3])("an import is finished after its host is killed at write %i to History", async (skip) => {
  const id = `killed-${skip}`;
  const { output } = await source.api.run("order", { child: { value: "x".repeat(40_000) } }, id);
  const held = laptop.proxy.hold(({ writes, resource }) => writes && /History/.test(resource), { skip });
  const sent = laptop.api.post("imports", await exported(id)).catch(() => undefined);
  await held.reached();
  await laptop.host.kill();
  held.release();
  await sent;
  await laptop.host.restart();
  await waitFor(
    async () =>
      (await ok(laptop.api.get("operations", { instanceId: id }))).operations[0]?.state === "succeeded",
  );
  expect((await laptop.api.status(id)).output).toBe(output);
  expect(await laptop.api.replay(`${id}-child`)).toMatchObject({ replayed: true, changed: false });
});
