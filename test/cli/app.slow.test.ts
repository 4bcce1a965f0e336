import { execFile } from "node:child_process";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { connectStorage } from "../../lib/storage/connect.js";
import { temporaryFolders } from "../local/folders.js";
import { startAzurite } from "../support/azurite.js";
import { projectFolder, startHost, type TestHost } from "../support/host.js";
import { startStorageProxy } from "../support/storage-proxy.js";
import { waitFor } from "../support/wait.js";
import { respool, type RunOptions } from "./run.js";

const key = "a-key-for-the-command";
const folderWith = temporaryFolders();
let storage, host: TestHost;

beforeAll(async () => {
  storage = await startAzurite();
  const env = { RESPOOL_HUB: "Parcels", RESPOOL_SCAN_TABLES: "*", RESPOOL_COPY_DESTINATIONS: "*" };
  host = await startHost({ storage, key, env, app: "test/cli/orders.js" });
});

afterAll(async () => {
  await host?.kill();
  await storage.stop();
});

const cli = (line, options: RunOptions = {}) =>
  respool(line, { env: { RESPOOL_URL: host.url, RESPOOL_KEY: key }, ...options });

async function ok(line) {
  const result = await cli(line);
  expect(result.code, `${line}\n${result.out}${result.err}`).toBe(0);
  return result;
}

const statusOf = async (id) => (await ok(["show", id, "--json"])).json.runtimeStatus;
const becomes = (id, status) => waitFor(async () => (await statusOf(id)) === status);
const fix = (id) => host.post(`fix/${id}`);

async function failed(id, error = "No postman.") {
  const { code, json } = await cli([
    "run",
    "parcel",
    "--id",
    id,
    "--input",
    JSON.stringify(error),
    "--watch",
    "-y",
    "--json",
  ]);
  expect([code, json.runtimeStatus]).toEqual([1, "Failed"]);
}

async function stale(id) {
  await fix(id);
  await ok(`run parcel --id ${id} --watch -y`);
  await host.post(`samples/stale-status/${id}`);
}

test("check passes a healthy app, and names a missing key", async () => {
  const { json } = await ok("check --json");
  expect(json.checks.map(({ check, outcome }) => `${check} ${outcome}`)).toEqual([
    ...["access skipped", "Parcels: storage ok", "Parcels: workers ok", "Parcels: operations ok"],
    ...["scans ok", "poison ok"],
  ]);
  expect(await cli("check --key wrong")).toMatchObject({
    code: 1,
    err: expect.stringMatching(/key is missing or wrong/),
  });
});

describe.concurrent("against the app", () => {
  test("a failed order is found, previewed, rewound and watched to its end", async () => {
    await failed("story");
    expect((await ok("list --status FAILED --prefix story --created-from 1h")).out).toMatch(
      /story +parcel +Failed .*No postman/,
    );
    expect((await ok("diagnose story")).out).toMatch(/It failed.*No postman/);
    expect((await ok("history story --rows")).out).toMatch(/\d+ .*TaskFailed +post +.*No postman/);
    expect((await ok("rewind story --dry-run")).out).toMatch(/Runs again +activity post\n.*dry run/s);

    const unasked = await cli("rewind story --reason fixed");
    const declined = await cli("rewind story --reason fixed", { answer: "n" });
    expect([unasked.code, declined.code, await statusOf("story")]).toEqual([3, 3, "Failed"]);
    expect(unasked.err).toContain("add --yes");

    await fix("story");
    const agreed = await cli("rewind story --reason fixed --watch", { answer: "y" });
    expect(agreed).toMatchObject({ code: 0, out: expect.stringMatching(/Status +Completed.*posted/s) });
    expect((await ok("operations --instance story")).out).toMatch(/rewind +story +succeeded +fixed/);

    const [, id] = /respool undo (\S+)/.exec(agreed.out)!;
    expect((await ok(`operations ${id}`)).out).toMatch(/Reason +fixed.*activity post/s);
    expect(await cli(`undo ${id} -y`)).toMatchObject({ code: 1, err: expect.stringContaining("--force") });
    await ok(`undo ${id} --force -y`);
    expect(await statusOf("story")).toBe("Failed");
  });

  test("a yes does not hold for an instance that moved on while its plan was read", async () => {
    await failed("moved");
    const answer = async () => (await cli("rewind moved --reason other --watch -y"), "y");
    const { code, json } = await cli("rewind moved --reason mine --json", { answer });
    expect([code, json.error.code]).toEqual([1, "version-mismatch"]);
  });

  test.each([
    ["--to-activity pack", "pack"],
    ["--to Start", undefined],
    [
      "--to-activity post --occurrence 1 --drop-results --drop-events --timers keep --children restart",
      "post",
    ],
  ])("a rewind takes %s", async (flags, first) => {
    const id = `point-${first}`;
    await failed(id);
    const [plan] = (await ok(`rewind ${id} ${flags} --dry-run --json`)).json.plan.instances;
    const byIndex = (await ok(`rewind ${id} --to ${plan.point.index} --dry-run --json`)).json.plan
      .instances[0];
    expect(byIndex.discarded).toEqual(plan.discarded);
    expect(plan.discarded.find(({ type }) => type === "TaskScheduled").name).toBe(first ?? "pack");
  });

  test("the instances in a file are rewound together, and that is undone", async () => {
    await Promise.all(["bulk-1", "bulk-2", "bulk-3"].map((id) => failed(id)));
    await Promise.all(["bulk-1", "bulk-2", "bulk-3"].map(fix));
    const file = join(folderWith({ ids: '\uFEFFInstanceId\r\n"bulk-1"\r\n\r\nbulk-2\r\nbulk-9\r\n' }), "ids");
    const { code, json } = await cli(["rewind", "--ids-file", file, "--reason", "r", "--json"], {
      answer: "y",
    });
    const outcomes = Object.fromEntries(
      json.outcomes.map(({ instanceId, outcome }) => [instanceId, outcome]),
    );
    expect([code, outcomes]).toEqual([2, { "bulk-1": "rewound", "bulk-2": "rewound", "bulk-9": "skipped" }]);
    await ok("show bulk-1 --watch");
    await ok("show bulk-2 --watch");
    expect(await statusOf("bulk-3")).toBe("Failed");

    expect((await ok(`undo --scan ${json.id} --force -y`)).out).toContain("2 undone");
    expect(await statusOf("bulk-1")).toBe("Failed");
  });

  test("reaching --max-instances exits with 0, and the message names the flag", async () => {
    await Promise.all([failed("cap-1"), failed("cap-2")]);
    const { out } = await ok("rewind --prefix cap- --max-instances 1 --reason r -y");
    expect(out).toMatch(/--max-instances of 1.*1 rewound, 1 skipped/s);
  });

  test("undo of an instance's id points to its operations, and show gives a scheduled start", async () => {
    expect((await cli("undo story -y")).err).toContain("respool operations --instance");
    await ok("run parcel --id scheduled --at 2099-01-01 -y");
    expect((await ok("show scheduled")).out).toContain("It starts at 2099-01-01T00:00:00Z.");
  });

  test("a dry run by error text is carried out later", async () => {
    await Promise.all([failed("later-1", "Strike at the depot"), failed("later-2")]);
    const { json } = await ok("rewind --error strike --dry-run --json");
    const done = await ok(`rewind --from-scan ${json.id} --reason r -y --json`);
    expect(done.json.outcomes).toMatchObject([{ instanceId: "later-1", outcome: "rewound" }]);
  });

  test.each([
    "replay ID",
    "repair ID --grace-seconds 0",
    "sweep --prefix ID --grace-seconds 0 --fix Stale_Status",
  ])("a stale status is a finding, until: %s", async (template) => {
    const id = `stale-${template.split(" ")[0]}`;
    const line = template.replace("ID", id);
    await stale(id);
    for (const look of [`diagnose ${id} --grace-seconds 0`, `sweep --prefix ${id} --grace-seconds 0`]) {
      expect(await cli(look)).toMatchObject({ code: 2, out: expect.stringContaining("stale-status") });
    }
    const codes = [(await cli(`${line} --dry-run`)).code, (await cli(line)).code];
    expect([codes, await statusOf(id)]).toEqual([[2, 3], "Running"]);
    await ok(`${line} --yes`);
    expect(await statusOf(id)).toBe("Completed");
    await ok(line);
  });

  test("an instance is suspended, resumed, given an event, restarted, terminated and purged", async () => {
    const id = "50% + ü&a=b";
    await ok(["run", "approval", "--id", id, "-y"]);
    await becomes(id, "Running");
    expect((await ok(["diagnose", id])).out).toMatch(/event +approved/);
    await ok(["suspend", id, "--reason", "audit", "-y"]);
    await becomes(id, "Suspended");
    await ok(["resume", id, "-y"]);
    const data = join(folderWith({ data: '\uFEFF{"by": "Zoë"}\r\n' }), "data");
    const { json } = await ok(["raise", id, "approved", "--data", `@${data}`, "--watch", "-y", "--json"]);
    expect(json.output).toEqual({ by: "Zoë" });

    const copy = (await ok(["restart", id, "-y", "--json"])).json.id;
    await becomes(copy, "Running");
    await ok(`terminate ${copy} --recursive -y`);
    await becomes(copy, "Terminated");
    expect((await ok(["purge", id, "-y"])).out).toContain("Deleted 1 instance.");
    expect((await cli(["show", id])).code).toBe(1);
  });

  test("a purge by filter shows what goes, and spares the live", async () => {
    await Promise.all([failed("old-1"), failed("old-2"), ok("run approval --id old-3 -y")]);
    const line = "purge --prefix old- --created-from 1d --json";
    expect((await ok(`${line} --dry-run`)).json.matches).toBe(2);
    expect((await ok(`${line} -y`)).json).toEqual({ instancesDeleted: 2 });
    expect((await ok("list --prefix old- --json")).json).toMatchObject([{ instanceId: "old-3" }]);
  });

  test("a table is counted without a question, and copied after a yes", async () => {
    await host.post("samples/customers");
    expect((await ok("scan SampleCustomers --prefix region-7 --json")).json).toMatchObject({
      state: "completed",
      rows: 100,
    });
    const copy = "scan SampleCustomers --copy-to Copied --lower-bound region-8 --serial";
    expect((await cli(copy)).code).toBe(3);
    const { id } = (await ok(`${copy} --no-wait -y --json`)).json;
    expect((await ok(`scans ${id} --watch`)).out).toMatch(/State +completed.*Rows +200/s);
    expect((await ok("scans --limit all")).out).toContain(id);
    expect((await ok(`results ${id} --json`)).json).toEqual([]);

    const slow = (await ok("scan SampleCustomers --serial --max-requests-per-second 1 --no-wait --json")).json
      .id;
    expect((await ok(`cancel ${slow} -y --json`)).json.state).toMatch(/cancelled|completed/);
  });

  test("a failed scan fails the command, and is tried again", async () => {
    await failed("a-row");
    const { code, out } = await cli("scan ParcelsInstances --driver fussy --prefix a-row -y");
    expect([code, out]).toEqual([1, expect.stringContaining("Not today.")]);
    await fix("fussy");
    expect((await ok(`${/respool (retry \S+)/.exec(out)![1]} -y --json`)).json.state).toBe("completed");
  });

  test("the real process writes an error's control characters as text, and sets the exit code", async () => {
    await failed("noisy", "\u001b[2Jgone");
    const args = [join(projectFolder, "dist/lib/cli/main.js"), "show", "noisy", "--watch"];
    const env = { RESPOOL_URL: host.url, RESPOOL_KEY: key };
    const ended = await new Promise((settle) =>
      execFile(process.execPath, args, { env }, (error, stdout) => settle([error?.code, stdout])),
    );
    expect(ended).toEqual([1, expect.stringMatching(/^[\n -~]*\\u001b\[2Jgone[\n -~]*$/)]);
  });

  test("with only a connection string, a hub is repaired and nothing is made in its account", async () => {
    await failed("attached");
    await fix("attached");
    const proxy = await startStorageProxy(storage.connectionString);
    // The shell of the production app names its storage, which must not become ours.
    const env = { RESPOOL_CONNECTION: proxy.connectionString, RESPOOL_SWEEP_FIX: "stale-status" };
    const tool = await startHost({ storage: proxy, env, args: ["--attach", "Parcels"] });
    const onTool = (line) => respool(`${line} --url ${tool.url}`);
    const rewind = "rewind attached --hub parcels --reason fixed --watch -y";
    try {
      expect((await onTool("list")).err).toContain("With --hub, choose Parcels");
      expect(await onTool(rewind)).toMatchObject({ code: 1, err: expect.stringMatching(/read-only/) });
      expect(proxy.count({ writes: true })).toBe(0);

      await tool.restart({ args: ["--attach", "Parcels", "--writable"] });
      expect(await onTool(rewind)).toMatchObject({
        code: 0,
        out: expect.stringMatching(/Status +Completed/),
      });
      const written = new Set(
        proxy.matching({ writes: true }).map(({ resource }) => resource.replace(/-\d+$/, "")),
      );
      expect([...written].sort()).toEqual(["ParcelsHistory", "ParcelsInstances", "parcels-control"]);
    } finally {
      await tool.stop();
      await proxy.stop();
    }
  });
});

test("check reports a parked message, and it can be sent again", async () => {
  await connectStorage("S", { S: storage.connectionString }).queue("parcels-workitems").send("garbage");
  const [message] = await waitFor(async () => {
    const { code, json } = await cli("poison --json");
    return code === 2 && json;
  });
  expect(await cli("check")).toMatchObject({ code: 2, out: expect.stringMatching(/poison +problem/) });
  expect((await ok(`resend ${message.id} -y --json`)).json).toEqual({ resent: [message.id] });
});
