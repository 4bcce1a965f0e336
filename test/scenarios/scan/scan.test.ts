import { beforeAll, describe, expect, test } from "vitest";
import type { Row, Storage } from "../../../lib/storage/ports.js";
import { eachRow } from "../../../lib/storage/rows.js";
import { fillTable } from "../../scan/fill.js";
import { awkwardCharacters, inKeyOrder } from "../../scan/ranges/key-shapes.js";
import { type Api, ok } from "../../support/api.js";
import type { StorageProxy } from "../../support/storage-proxy.js";
import { waitFor } from "../../support/wait.js";
import { letters, scanQueue, startScanApp, steering } from "./rig.js";

let api: Api;
let proxy: StorageProxy;
let storage: Storage;

beforeAll(async () => {
  const app = await startScanApp();
  ({ api, proxy, storage } = app);
  return app.stop;
});

const statusOf = (scan: { id: string }) => ok(api.get(`scans/${scan.id}`));
const queueIsEmpty = async () => (await storage.queue(scanQueue).approximateCount()) === 0;

function startSteered(parameters: object) {
  return ok(api.post("scans", { table: "InLetters", driver: "steered", parameters }));
}

async function rowsOf(table: string): Promise<Row[]> {
  const rows: Row[] = [];
  for await (const { partitionKey, rowKey, cells } of eachRow(storage.table(table), {})) {
    rows.push({ partitionKey, rowKey, cells });
  }
  return rows;
}

describe("knowing when a scan is done", () => {
  test("done too early: a scan runs until its last follow-up has, and that one holds up no other", async () => {
    const driver = steering();
    driver.set("hold-a");
    const scan = await startSteered({ folder: driver.folder });
    await waitFor(async () => (await api.results(scan.id)).length === 3);

    const held = await api.get(`scans/${scan.id}`);
    expect(held.status).toBe(202);
    expect(held.body).toMatchObject({ state: "running", rows: 4, steps: { open: 1, done: 4, failed: 0 } });

    driver.unset("hold-a");
    expect(await api.finished(scan)).toMatchObject({ state: "completed", steps: { open: 0, done: 5 } });
    expect((await api.results(scan.id)).sort()).toEqual(letters);
  });

  test("crowded queue: a finished scan says so while another has messages, and that one can be cancelled", async () => {
    const driver = steering();
    driver.set("hold-a");
    const other = await startSteered({ folder: driver.folder });
    await waitFor(() => driver.calls().includes("a"));

    const scan = await api.job("scans", { table: "InLetters", driver: "count" });
    expect(scan).toMatchObject({ state: "completed", rows: 4 });
    expect(scan.queue.approximateMessages).toBeGreaterThan(0);
    const { scans } = await ok(api.get("scans"));
    expect(scans.slice(0, 2)).toMatchObject([
      { id: scan.id, state: "completed" },
      { id: other.id, state: "running" },
    ]);

    expect(await ok(api.post(`scans/${other.id}/cancel`))).toMatchObject({ state: "cancelled" });
    driver.unset("hold-a");
    await waitFor(queueIsEmpty);
    expect(await statusOf(other)).toMatchObject({ state: "cancelled" });
  });

  test("never done: duplicates that arrive after the end change nothing", async () => {
    const driver = steering();
    const ended = await api.finished(await startSteered({ folder: driver.folder, delaySeconds: 1 }));
    const sent = proxy.matching({ resource: scanQueue, message: new RegExp(ended.id) });
    expect(sent.length).toBeGreaterThan(0);

    for (const { message } of sent) await storage.queue(scanQueue).send(message);
    await waitFor(queueIsEmpty);
    expect(await statusOf(ended)).toMatchObject({ state: "completed", rows: 4, steps: ended.steps });
    expect(driver.calls()).toEqual(letters);
  });

  test("failing driver: the scan fails and names the follow-up, and a retry runs only that", async () => {
    const driver = steering();
    driver.set("break-c");
    const failed = await api.finished(await startSteered({ folder: driver.folder }));
    expect(failed).toMatchObject({
      state: "failed",
      steps: { open: 0, failed: 1 },
      failures: [{ step: 'follow-up "c"', error: "c is broken" }],
    });
    const asError = await api.get(`scans/${failed.id}`, { returnInternalServerErrorOnFailure: true });
    expect(asError.status).toBe(500);

    driver.unset("break-c");
    const before = driver.calls();
    const retried = await api.job(`scans/${failed.id}/retry`);
    expect(retried).toMatchObject({ state: "completed", rows: 4, steps: { failed: 0 }, failures: [] });
    expect(driver.calls()).toEqual([...before, "c"].sort());
  });
});

describe("awkward keys", () => {
  const keys = ["", ...awkwardCharacters.flatMap((a) => [a, a + a, `${a}'`, `${a}\uffff😀`])];
  const rowKeys = [...new Set(keys)];
  const rows = ["", "'", "''", "a", "aa", "😀", "\uffff", "\uffff\uffff"]
    .flatMap((partitionKey) => rowKeys.map((rowKey) => ({ partitionKey, rowKey })))
    .concat(
      rowKeys.flatMap((a) =>
        rowKeys.slice(0, 24).map((b) => ({ partitionKey: "a'😀", rowKey: `${a}-${b}` })),
      ),
    )
    .sort(inKeyOrder);
  const seenBy = async (request: object) => {
    const scan = await api.job("scans", { table: "InAwkward", driver: "keys", ...request });
    const seen = (await api.results(scan.id)).map(([partitionKey, rowKey]) => ({ partitionKey, rowKey }));
    expect(scan).toMatchObject({ state: "completed", rows: seen.length });
    return seen.sort(inKeyOrder);
  };
  beforeAll(() => fillTable(storage.table("InAwkward"), rows));

  test.each(["parallel", "serial"])("a %s scan sees every row once", async (strategy) => {
    expect(await seenBy({ strategy })).toEqual(rows);
  });

  test.each([
    [{ prefix: "'" }, ["'", "''"]],
    [{ prefix: "\uffff" }, ["\uffff", "\uffff\uffff"]],
    [{ lowerBound: "aa", upperBound: "\uffff" }, ["aa", "😀"]],
    [{ prefix: "a", upperBound: "a" }, []],
  ])("%j takes the partitions %j", async (bounds, partitions: string[]) => {
    expect(await seenBy(bounds)).toEqual(rows.filter((row) => partitions.includes(row.partitionKey)));
  });

  test("an empty table is completed", async () => {
    await storage.table("InEmpty").create();
    expect(await seenBy({ table: "InEmpty" })).toEqual([]);
  });
});

describe("copying", () => {
  const typed: Row = {
    partitionKey: "it's",
    rowKey: "😀",
    cells: {
      Big: { type: "Int64", value: "9223372036854775807" },
      Whole: { type: "Double", value: "2" },
      Id: { type: "Guid", value: "0f8fad5b-d9cb-469f-a165-70867728950e" },
      Bytes: { type: "Binary", value: "AP8=" },
      When: { type: "DateTime", value: "2024-01-02T03:04:05.6789012Z" },
      Small: 2,
      Yes: true,
      etag: "a column",
    },
  };
  const copy = (destination: string, more = {}) => ({
    table: "InTyped",
    driver: "copy",
    parameters: { destination, ...more },
  });
  beforeAll(() => {
    const many = Array.from({ length: 250 }, (_, n) => ({
      partitionKey: n < 230 ? "big" : `${n}`,
      rowKey: `${n}`,
    }));
    return fillTable(storage.table("InTyped"), [typed, ...many]);
  });

  test("a copy keeps every type and digit, and one Idempotency-Key makes one scan", async () => {
    const post = () => ok(api.post("scans", copy("OutTyped"), {}, { "Idempotency-Key": "copy-1" }));
    const scan = await api.finished(await post());
    expect(scan).toMatchObject({ state: "completed", rows: 251 });
    const copied = await rowsOf("OutTyped");
    expect(copied).toEqual(await rowsOf("InTyped"));
    expect(copied).toContainEqual(typed);
    expect((await post()).id).toBe(scan.id);
  });

  test("a destination with rows needs overwrite, which replaces only the rows of the source", async () => {
    const other = { partitionKey: "other", rowKey: "", cells: {} };
    await fillTable(storage.table("OutFull"), [{ ...typed, cells: { Old: 1 } }, other]);
    const refused = await api.post("scans", copy("OutFull"));
    expect([refused.status, refused.body.error.code]).toEqual([409, "destination-not-empty"]);
    expect(await rowsOf("OutFull")).toHaveLength(2);

    await api.job("scans", copy("OutFull", { overwrite: true }));
    expect(await rowsOf("OutFull")).toEqual([...(await rowsOf("InTyped")), other]);
  });

  test("a user's driver gets all columns, or the selected ones", async () => {
    const seen = async (select?: string[]) => {
      const scan = await api.job("scans", { table: "InTyped", driver: "Columns", prefix: "it", select });
      return (await api.results(scan.id))[0];
    };
    expect(await seen()).toMatchObject({ rowKey: "😀", Big: "9223372036854775807", Whole: 2, Yes: true });
    expect(Object.keys(await seen(["Small", "RowKey", "Absent"])).sort()).toEqual([
      "Small",
      "etag",
      "partitionKey",
      "rowKey",
      "timestamp",
    ]);
  });

  test.each([
    [{ table: "Secrets", driver: "count" }, 403, "table-not-allowed"],
    [{ table: "InNothing", driver: "count" }, 404, "unknown-table"],
    [{ table: "InTyped", driver: "cuont" }, 400, "unknown-driver"],
    [{ table: "InTyped", driver: "count", lowerBound: "b", upperBound: "a" }, 400, "bad-bounds"],
    [{ table: "InTyped", driver: "copy" }, 400, "invalid-value"],
    [{ table: "InTyped", driver: "count", parameters: { top: 1 } }, 400, "bad-parameters"],
    [copy("OutNew", { overwite: true }), 400, "unknown-field"],
    [{ ...copy("OutNew"), table: "InNothing" }, 404, "unknown-table"],
    [{ ...copy("OutFull", { overwrite: true }), select: ["Small"] }, 400, "select-in-copy"],
    [copy("Elsewhere"), 403, "table-not-allowed"],
    [copy("INTYPED", { overwrite: true }), 400, "copy-onto-source"],
    [copy("respoolHISTORY", { overwrite: true }), 403, "protected-table"],
    [copy("RespoolScans", { overwrite: true }), 403, "protected-table"],
  ])("%j gets %i %s, and writes nothing", async (request, status, code) => {
    const writes = () =>
      proxy.count({
        resource: /^(In|Out|Elsewhere|Respool(Scans|History))/i,
        service: "table",
        writes: true,
      });
    await waitFor(queueIsEmpty);
    const before = writes();
    const reply = await api.post("scans", request);
    expect([reply.status, reply.body.error.code]).toEqual([status, code]);
    expect(writes()).toBe(before);
  });

  test.each(["scans/nothing", "scans/no%20'such/results"])("GET %s is a 404", async (path) => {
    expect((await api.get(path)).body.error.code).toBe("unknown-scan");
  });
});
