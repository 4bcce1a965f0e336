// A payload comes back digit for digit. These tests read replies as text, since parsing would round them.
import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { beforeAll, describe, expect, test } from "vitest";
import type { HistoryEvent } from "../../../lib/history/events.js";
import { eventRow } from "../../../lib/hub/tables/event-rows.js";
import { TaskHub } from "../../../lib/hub/hub.js";
import { messageText } from "../../../lib/hub/queues/messages.js";
import { dateCell, eachRow, equals } from "../../../lib/storage/rows.js";
import { temporaryFolders } from "../../local/folders.js";
import { ok } from "../../support/api.js";
import { projectFolder } from "../../support/host.js";
import { waitFor } from "../../support/wait.js";
import { Rig } from "../rig.js";

const rig = new Rig({
  app: "test/scenarios/app/values-app.js",
  env: { RESPOOL_ATTACHED_HUBS: "Orders", RESPOOL_SCAN_TABLES: "*", RESPOOL_COPY_DESTINATIONS: "*" },
});
const folderWith = temporaryFolders();

const digits = '{"id":9007199254740993,"price":1.10}';
const odd = '{"2":-0,"1":1e400,"a":1.0,"a":2E+0,"__proto__":{"price":0.1000000000000000055}}';
const large = `{"id":9007199254740993,"pad":"${"é".repeat(100_000)}","price":1.10}`;

const read = async (path: string) => (await rig.host.get(path)).text;
const send = (path: string, body: string) => ok(rig.host.request("POST", path, { body }));
const count = (text: string, part: string) => text.split(part).length - 1;

async function respool(...args: string[]) {
  const main = join(projectFolder, "dist/lib/cli/main.js");
  const env = { PATH: process.env.PATH, RESPOOL_URL: rig.host.url };
  return (await promisify(execFile)(process.execPath, [main, ...args], { env })).stdout;
}

/** An ended instance as code in another language leaves it, with `digits` in every place that holds a value. */
async function plant(hub: TaskHub, id: string, status: "Completed" | "Failed") {
  const timestamp = "2026-01-02T03:04:05.000Z";
  const events = [
    { type: "ExecutionStarted", name: "x", input: digits, instance: { InstanceId: id, ExecutionId: "e" } },
    { type: "TaskScheduled", taskId: 0, name: "a", input: `[${digits}]` },
    { type: "TaskCompleted", taskId: 0, result: digits },
    { type: "SubOrchestrationInstanceCreated", taskId: 1, name: "b", instanceId: "child", input: digits },
    { type: "SubOrchestrationInstanceCompleted", taskId: 1, result: digits },
    { type: "TaskFailed", taskId: 2 },
    { type: "ExecutionCompleted", taskId: 3, status, result: digits },
  ];
  const rows = events.map((event, index) =>
    eventRow(id, "e", index, { ...event, timestamp } as HistoryEvent),
  );
  Object.assign(rows[5].cells, { FailureDetails: failureWith(digits) });
  rows.push({
    partitionKey: id,
    rowKey: "sentinel",
    cells: { ExecutionId: "e", IsCheckpointComplete: true },
  });
  const values = { Input: digits, Output: digits, CustomStatus: digits };
  const cells = { Name: "x", ExecutionId: "e", RuntimeStatus: status, CreatedTime: dateCell(timestamp) };
  await Promise.all([hub.histories.table.create(), hub.instances.table.create()]);
  await hub.histories.table.transact(rows.map((row) => ({ kind: "insert", row })));
  const row = { partitionKey: id, rowKey: "", cells: { ...cells, ...values } };
  await hub.instances.table.write({ kind: "insert", row });
}

function failureWith(properties: string) {
  return `{"ErrorType":"Declined","ErrorMessage":"No.","Properties":${properties}}`;
}

test.for([
  ["digits", digits],
  ["odd", odd],
  ["large", large],
  ["bare", "9007199254740993"],
])("an input and an event that are %s come back as they were sent", async ([id, body]) => {
  await send(`orchestrators/waits/${id}?startAt=${new Date(Date.now() + 1000).toISOString()}`, body);
  expect(await read(`instances/${id}`)).toContain(`"input":${body},`);
  await rig.api.reaches(id, "Running");
  await send(`instances/${id}/raiseEvent/go`, body);
  await rig.api.ended(id);
  expect(await read(`instances?instanceIdPrefix=${id}`)).toContain(`"input":${body},`);
  expect(count(await read(`instances/${id}/history`), `"input":${body}`)).toBe(2);
  expect(count(await read(`instances/${id}?showHistory=true`), JSON.stringify(body))).toBe(2);

  const restarted = await ok(rig.api.post(`instances/${id}/restart`));
  expect(await read(`instances/${restarted.id}`)).toContain(`"input":${body},`);

  const rewind = await rig.api.rewind(id, { to: "start", keepEvents: true });
  await rig.api.ended(id);
  expect(count(await read(`instances/${id}/history`), `"input":${body}`)).toBe(2);
  await rig.api.job(`operations/${rewind.id}/undo`, { force: true });
  expect(count(await read(`instances/${id}/history`), `"input":${body}`)).toBe(2);
});

test("an event keeps its digits across continue-as-new", async () => {
  const id = await rig.api.start("twice");
  await rig.api.reaches(id, "Running");
  await send(`instances/${id}/raiseEvent/go`, digits);
  await waitFor(async () => (await rig.events(id, "EventRaised")).length === 1);
  await rig.api.raise(id, "again");
  await rig.api.ended(id);
  expect(await read(`instances/${id}/history`)).toContain(`"name":"go","input":${digits}`);
});

test("a reason that reads as a number keeps its digits", async () => {
  const id = await rig.api.start("waits");
  await rig.api.reaches(id, "Running");
  await rig.api.terminate(id, { reason: "9007199254740993" });
  await rig.api.ended(id);
  expect(await read(`instances/${id}`)).toContain('"output":9007199254740993,');
});

test("a parked message holds its payload as it was sent", async () => {
  const event = {
    type: "EventRaised",
    name: "go",
    input: digits,
    timestamp: "2026-01-02T03:04:05Z",
  } as const;
  const misplaced = messageText({ id: rig.hub.runtime.newId(), instanceId: "parked", event });
  await rig.hub.storage.queue(rig.hub.names.activities).send(misplaced);
  const { body } = await waitFor(async () => (await ok(rig.api.get("poison"))).messages[0]);
  expect(Buffer.from(body, "base64").toString()).toContain(JSON.stringify(digits));
});

describe("values that code in another language wrote", () => {
  beforeAll(async () => {
    const names = { name: "Orders", alias: "Orders", partitionCount: 1 };
    await plant(new TaskHub({ ...rig.hub, ...names, kind: "attached" }), "paid", "Completed");
    await plant(rig.hub, "paid", "Completed");
    await plant(rig.hub, "declined", "Failed");
  });

  test.for(["Orders", "Respool"])("keep their digits in the replies of hub %s", async (hub) => {
    const values = `"input":${digits},"customStatus":${digits},"output":${digits},`;
    expect(await read(`instances?instanceIdPrefix=paid&taskHub=${hub}`)).toContain(values);
    const status = await read(`instances/paid?showHistory=true&showHistoryOutput=true&taskHub=${hub}`);
    const history = await read(`instances/paid/history?taskHub=${hub}`);
    expect(status).toContain(values);
    expect([count(status, `"Result":${digits}`), count(status, failureWith(digits))]).toEqual([3, 1]);
    expect(
      [`"input":${digits}`, `"result":${digits}`, failureWith(digits)].map((part) => count(history, part)),
    ).toEqual([3, 3, 1]);
  });

  test("keep their digits in a reply that the client makes", async () => {
    expect(await read("answer/paid")).toBe(digits);
    expect(count(await read("answer/declined"), digits)).toBe(3);
  });

  test("keep their digits in a failure that is sent on", async () => {
    const { events } = await rig.hub.histories.read("paid");
    const event = events.find(({ type }) => type === "TaskFailed");
    expect(messageText({ id: "again", instanceId: "paid", event })).toContain(failureWith(digits));
  });

  test("reach the app's own code as ordinary values", async () => {
    expect(await ok(rig.host.get("kinds/paid"))).toEqual(Array(6).fill("number"));

    const id = await rig.api.start("catches");
    await waitFor(async () => (await rig.events(id, "TaskFailed")).length === 1);
    const { table } = rig.hub.histories;
    const where = [equals("PartitionKey", id), equals("EventType", "TaskFailed")];
    for await (const row of eachRow(table, { where })) {
      await table.write({
        kind: "upsertMerge",
        row: { ...row, cells: { FailureDetails: failureWith(digits) } },
      });
    }
    await rig.host.restart();
    await rig.api.raise(id, "go");
    expect((await rig.api.ended(id)).output).toBe("number");
  });

  test("keep their digits on the command line", async () => {
    expect(count(await respool("show", "paid", "--hub", "Orders"), digits)).toBe(3);
    expect(count(await respool("history", "paid", "--rows", "--hub", "Orders"), digits)).toBe(6);
    const listed = await respool("list", "--hub", "Orders", "--json");
    expect(listed).toContain('"output": {\n      "id": 9007199254740993,\n      "price": 1.10\n    },');
  });
});

test("the command line sends a flag's and a file's digits, and shows them", async () => {
  const file = join(folderWith({ "data.json": `${odd.replaceAll(",", ",\r\n\t")}\r\n` }), "data.json");
  expect(await respool("run", "waits", "--id", "typed", "--input", digits, "--yes")).toContain(digits);
  await rig.api.reaches("typed", "Running");
  expect(await respool("raise", "typed", "go", "--data", `@${file}`, "--yes", "--watch")).toContain(digits);
  expect(await respool("history", "typed", "--rows")).toContain(odd);
  expect((await respool("history", "typed", "--json")).replace(/\s/g, "")).toContain(`"input":${odd}`);
});

describe("a scan", () => {
  const cells = {
    Id: { type: "Int64", value: "9007199254740993" },
    When: { type: "DateTime", value: "2026-01-02T03:04:05.6789012Z" },
    Ratio: { type: "Double", value: "0.30000000000000004" },
  } as const;

  beforeAll(async () => {
    const table = rig.hub.storage.table("Prices");
    await table.create();
    await table.write({ kind: "insert", row: { partitionKey: "p", rowKey: "r", cells } });
  });

  test("gives its driver the parameters as they were typed, and shows a row's digits", async () => {
    const parameters = '{"id":9007199254740993,"huge":1e400,"zero":-0}';
    const shown = await respool("scan", "Prices", "--driver", "echo", "--parameters", parameters, "--yes");
    expect(shown).toContain(parameters);
    expect(await respool("results", /^Scan +(\S+)/m.exec(shown)[1])).toBe(
      '["9007199254740993","2026-01-02T03:04:05.6789012Z",0.30000000000000004,"Infinity",true]\n',
    );
  });

  test("copies every digit, and reads its own numbers however they are written", async () => {
    const body =
      '{"table":"Prices","driver":"copy","Parameters":{"destination":"Copied"},"maxParallelism":2.0}';
    expect(await send("scans?wait=60", body)).toMatchObject({ state: "completed", maxParallelism: 2 });
    expect((await rig.hub.storage.table("Copied").get("p", "r")).cells).toEqual(cells);
  });
});
