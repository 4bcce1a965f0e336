import { randomUUID } from "node:crypto";
import { describe, expect, test } from "vitest";
import { MissingResourceError, WriteConflictError } from "../../lib/storage/errors.js";
import { packTransactions } from "../../lib/storage/limits.js";
import type { Cells, Condition, Query, Row, Storage, Table } from "../../lib/storage/ports.js";
import { dateCell, eachRow, equals } from "../../lib/storage/rows.js";

export interface Subject {
  readonly storage: Storage;
  /** Lets some of the store's time go by. */
  pause(): Promise<void>;
}

const newName = () => `n${randomUUID().replaceAll("-", "")}`;
const row = (rowKey: string, cells: Cells = {}, partitionKey = "p"): Row => ({ partitionKey, rowKey, cells });
const insert = (row: Row) => ({ kind: "insert", row }) as const;
const textOf = (message: { body: string }) => Buffer.from(message.body, "base64").toString();

async function rowsOf(table: Table, query: Query = {}) {
  const rows = [];
  for await (const each of eachRow(table, query)) rows.push(each);
  return rows;
}

const everyType: Cells = {
  text: 'a "b" \\ \r\n\t\0 \u2028\u2029 é 漢 😀 {"x":1.0} $&',
  half: "cut \ud83d",
  empty: "",
  looksLikeTime: "2026-12-25T10:00:00Z",
  int: -2147483648,
  zero: 0,
  no: false,
  time: dateCell("2026-12-25T10:11:12.1234567Z"),
  long: { type: "Int64", value: "-9223372036854775808" },
  fraction: { type: "Double", value: "0.1" },
  whole: { type: "Double", value: "5" },
  huge: { type: "Double", value: "1.5e+300" },
  pastInt32: { type: "Double", value: "1790000000123" },
  nan: { type: "Double", value: "NaN" },
  low: { type: "Double", value: "-Infinity" },
  guid: { type: "Guid", value: "c9da6455-213d-42c9-9a79-3e9149a57833" },
  bytes: { type: "Binary", value: "AAH+/w==" },
  timestamp: "mine",
  etag: "mine too",
  partitionKey: 1,
  rowKey: true,
  größe: 3,
};

const awkwardKeys = [
  "",
  " ",
  "it's",
  "''",
  "100%",
  "%27",
  "a b+c&d=e",
  "(x),y",
  "{z}",
  "é漢😀",
  "..",
  '"',
  "$&",
];

/** What every store must do, as far as Respool relies on it. */
export function storageContract(subject: () => Subject): void {
  async function newTable(...rows: Row[]) {
    const table = subject().storage.table(newName());
    await table.create();
    for (const each of rows) await table.write(insert(each));
    return table;
  }

  async function newQueue() {
    const queue = subject().storage.queue(newName());
    await queue.create();
    return queue;
  }

  describe("a table", () => {
    test("is missing until created, and can be created twice, in any letter case", async () => {
      const table = subject().storage.table(newName());
      await expect(table.get("p", "r")).rejects.toThrow(MissingResourceError);
      await expect(table.query({})).rejects.toThrow(MissingResourceError);
      await expect(table.write(insert(row("r")))).rejects.toThrow(MissingResourceError);
      await expect(table.transact([insert(row("r"))])).rejects.toThrow(MissingResourceError);
      await expect(table.delete(row("r"))).rejects.toThrow(MissingResourceError);
      await table.create();
      await table.write(insert(row("r")));
      await subject().storage.table(table.name.toUpperCase()).create();
      expect(await table.get("p", "r")).toMatchObject(row("r"));
      expect(await table.get("p", "other")).toBeUndefined();
    });

    test("gives back every type exactly, however it was written and read", async () => {
      const table = await newTable(row("a", everyType));
      await table.transact([insert(row("b", everyType)), { kind: "upsert", row: row("c", everyType) }]);
      await table.write({ kind: "upsertMerge", row: row("c", { zero: 0 }) });
      expect((await table.get("p", "a"))?.cells).toEqual(everyType);
      expect((await rowsOf(table)).map((each) => each.cells)).toEqual([everyType, everyType, everyType]);
    });

    test("keeps large multi-byte text intact", async () => {
      const cells = Object.fromEntries([..."abcd"].map((name) => [name, "漢😀é".repeat(8192)]));
      const table = await newTable(row("a", cells));
      expect((await table.get("p", "a"))?.cells).toEqual(cells);
    });

    test.each(awkwardKeys)("takes the key %j everywhere", async (key) => {
      const keyed = (cells: Cells) => row(key, cells, key);
      const table = await newTable(row("other", {}, key));
      let etag = await table.write(insert(keyed({ a: 1 })));
      etag = await table.write({ kind: "merge", row: keyed({ b: 2 }), etag });
      await table.transact([{ kind: "merge", row: keyed({ c: 3 }), etag }, insert(row("more", {}, key))]);
      expect(await table.get(key, key)).toMatchObject(keyed({ a: 1, b: 2, c: 3 }));
      const where = [equals("PartitionKey", key), equals("RowKey", key)];
      expect(await rowsOf(table, { where })).toMatchObject([keyed({ a: 1 })]);
      await table.delete(keyed({}));
      await table.transact([insert(keyed({}))]);
      await table.transact([{ kind: "delete", row: keyed({}) }, insert(row("last", {}, key))]);
      expect((await rowsOf(table)).map((each) => each.rowKey)).toEqual(["last", "more", "other"]);
    });

    test("guards writes and deletes by ETag", async () => {
      const table = await newTable();
      const first = await table.write(insert(row("r", { a: 1, b: 1 })));
      await expect(table.write(insert(row("r")))).rejects.toThrow(WriteConflictError);
      const second = await table.write({ kind: "replace", row: row("r", { a: 2 }), etag: first });
      expect(await table.get("p", "r")).toEqual({
        ...row("r", { a: 2 }),
        etag: second,
        timestamp: expect.any(String),
      });
      for (const kind of ["replace", "merge"] as const) {
        await expect(table.write({ kind, row: row("r"), etag: first })).rejects.toThrow(WriteConflictError);
        await expect(table.write({ kind, row: row("gone"), etag: second })).rejects.toThrow(
          WriteConflictError,
        );
      }
      await expect(table.delete(row("r"), first)).rejects.toThrow(WriteConflictError);
      await table.delete(row("r"), second);
      await table.delete(row("r"), second);
      expect(await rowsOf(table)).toEqual([]);
    });

    test("replaces on upsert and keeps other cells on a merge", async () => {
      const table = await newTable(row("a", { old: 1 }), row("b", { old: 1, typed: everyType.long! }));
      await table.write({ kind: "upsert", row: row("a", { fresh: 2 }) });
      await table.write({ kind: "upsertMerge", row: row("b", { fresh: 2 }) });
      await table.write({ kind: "upsertMerge", row: row("c", { fresh: 2 }) });
      const cells = (await rowsOf(table)).map((each) => each.cells);
      expect(cells).toEqual([{ fresh: 2 }, { old: 1, typed: everyType.long, fresh: 2 }, { fresh: 2 }]);
    });

    test("commits a transaction whole, with each row's ETag", async () => {
      const table = await newTable(row("doomed"));
      const etag = await table.write(insert(row("guard")));
      const etags = await table.transact([
        insert(row("a")),
        { kind: "delete", row: row("doomed") },
        { kind: "replace", row: row("guard"), etag },
        { kind: "upsertMerge", row: row("z") },
      ]);
      const [a, guard, z] = (await rowsOf(table, { select: [] })).map((each) => each.etag);
      expect(etags).toEqual([a, "", guard, z]);
      expect(await table.transact([])).toEqual([]);
    });

    test("leaves nothing of a transaction that loses", async () => {
      const table = await newTable(row("kept"));
      const etag = await table.write(insert(row("guard")));
      await table.write({ kind: "upsert", row: row("guard") });
      const before = await rowsOf(table);
      for (const loser of [
        { kind: "merge", row: row("guard"), etag },
        { kind: "replace", row: row("gone"), etag },
        { kind: "delete", row: row("gone") },
        insert(row("guard")),
      ] as const) {
        const writes = [insert(row("new")), { kind: "delete", row: row("kept") } as const, loser];
        await expect(table.transact(writes)).rejects.toThrow(WriteConflictError);
      }
      expect(await rowsOf(table)).toEqual(before);
    });

    test("takes the largest transactions that packing makes", async () => {
      const table = await newTable();
      const writes = Array.from({ length: 25 }, (_, i) =>
        insert(row(`r${i}`, { text: "漢".repeat(32_768) })),
      );
      await expect(table.transact(writes)).rejects.toMatchObject({ kind: "too-large" });
      for (const batch of packTransactions(writes)) await table.transact(batch);
      expect(await rowsOf(table, { select: [] })).toHaveLength(25);
    });

    test.each([1, 2, 7])("pages by %i in UTF-16 order", async (top) => {
      const keys = ["", "10", "2", "B", "_", "a", "😀", "\ue000"];
      const rows = keys.flatMap((partition) => ["", "x", "é"].map((key) => row(key, {}, partition)));
      const table = await newTable(...rows.toReversed());
      expect(await rowsOf(table, { top })).toMatchObject(rows);
      expect((await table.query({ top })).continuation).toMatch(/^[\w-]+$/);
    });

    test("filters by keys and by every type", async () => {
      const table = await newTable(
        row("a", { ...everyType, n: 1 }),
        row("b", { n: 2, time: dateCell("2026-12-26T00:00:00Z"), long: { type: "Int64", value: "10" } }),
        row("c"),
        row("d", { n: 10 }, "q"),
      );
      const cases: [string, ...Condition[]][] = [
        ["abcd", { allOf: [] }],
        ["bc", equals("PartitionKey", "p"), { column: "RowKey", is: "gt", value: "a" }],
        ["ab", { column: "RowKey", is: "le", value: "b" }],
        ["abc", { column: "PartitionKey", is: "lt", value: "q" }],
        ["d", { column: "PartitionKey", is: "gt", value: "p" }],
        ["bd", { column: "n", is: "ne", value: 1 }],
        ["bd", { column: "n", is: "ge", value: 2 }],
        ["ad", { anyOf: [equals("n", 1), { allOf: [equals("n", 10), equals("PartitionKey", "q")] }] }],
        ["a", equals("PartitionKey", "p"), { anyOf: [equals("n", 1), equals("n", 10)] }],
        ["b", { column: "time", is: "ge", value: dateCell("2026-12-26T00:00:00.000Z") }],
        ["b", { column: "long", is: "gt", value: { type: "Int64", value: "9" } }],
        ["abcd", { column: "Timestamp", is: "gt", value: dateCell("2001-01-01T00:00:00Z") }],
        ["", equals("RowKey", "x' or RowKey ne 'x")],
        ...["no", "whole", "fraction", "guid", "bytes", "empty"].map((name): [string, Condition] => [
          "a",
          equals(name, everyType[name]!),
        ]),
      ];
      for (const [expected, ...where] of cases) {
        const found = await rowsOf(table, { where, top: 2 });
        expect(found.map((each) => each.rowKey).join(""), JSON.stringify(where)).toBe(expected);
      }
    });

    test("selects cells, and always gives keys, ETag and timestamp", async () => {
      const table = await newTable(row("a", everyType));
      const whole = await table.get("p", "a");
      const { rows } = await table.query({ select: ["time", "absent", "etag"] });
      expect(rows).toEqual([{ ...whole, cells: { time: everyType.time, etag: everyType.etag } }]);
      expect(whole?.timestamp).toMatch(/^\d{4}-\d\d-\d\dT[\d:]{8}\.\d{7}Z$/);
    });

    test("refuses what Azure would refuse", async () => {
      const table = await newTable();
      const many = (count: number, value: string) =>
        Object.fromEntries(Array.from({ length: count }, (_, i) => [`c${i}`, value]));
      const tooLarge = [
        row("r", { a: "x".repeat(32_769) }),
        row("r", { a: { type: "Binary", value: Buffer.alloc(65_537).toString("base64") } }),
        row("r", many(253, "")),
        row("r", many(16, "x".repeat(32_768))),
        row("k".repeat(1025)),
      ];
      const invalid = [
        ...["a/b", "a\\b", "a#", "a?", "\t", "\u0085", "\ud83d"].map((key) => row(key)),
        ...[1.5, 2 ** 31, NaN].map((a) => row("r", { a })),
        ...["1600-12-31T00:00:00Z", "2026-02-30T00:00:00Z", "soon"].map((a) => row("r", { a: dateCell(a) })),
        ...["a-b", "1a", "", "Timestamp"].map((name) => row("r", { [name]: 1 })),
        row("r", { a: { type: "Int64", value: "9223372036854775808" } }),
      ];
      for (const [kind, rows] of [
        ["too-large", tooLarge],
        ["invalid", invalid],
      ] as const) {
        for (const each of rows) {
          await expect(table.write(insert(each))).rejects.toMatchObject({ kind });
          await expect(table.transact([insert(each)])).rejects.toMatchObject({ kind });
        }
      }
      const refusals = [
        [() => table.transact(Array.from({ length: 101 }, (_, i) => insert(row(`${i}`)))), /101 rows/],
        [() => table.transact([insert(row("a")), insert(row("a"))]), /twice/],
        [() => table.transact([insert(row("a")), insert(row("b", {}, "q"))]), /one partition/],
        [() => table.write({ kind: "replace", row: row("a"), etag: "" }), /ETag/],
        [() => table.query({ where: [{ anyOf: Array(16).fill(equals("a", 1)) }] }), /16 comparisons/],
        [() => table.query({ where: [equals("a eq 1 or b", 1)] }), /cannot name a column/],
        [() => table.query({ where: [equals("RowKey", "\ud83d")] }), /surrogate/],
        [() => table.query({ top: 1001 }), /1 to 1000/],
        [() => table.query({ continuation: "nonsense" }), /continuation token/],
        [async () => subject().storage.table("a-b"), /cannot name a table/],
      ] as const;
      for (const [attempt, message] of refusals) await expect(attempt()).rejects.toThrow(message);
      expect(await rowsOf(table)).toEqual([]);
    });
  });

  describe("a queue", () => {
    test("is missing until created, and can be created twice", async () => {
      const queue = subject().storage.queue(newName());
      for (const attempt of [
        () => queue.send("x"),
        () => queue.receive(1, 1),
        () => queue.approximateCount(),
      ]) {
        await expect(attempt()).rejects.toThrow(MissingResourceError);
      }
      await queue.create();
      await queue.send("x");
      await queue.create();
      expect(await queue.approximateCount()).toBe(1);
    });

    test("carries any text up to the limit, for ever, and a foreign body as it is", async () => {
      const queue = await newQueue();
      const texts = ["<&>\r\n\0😀", "漢".repeat(16_384), ""];
      for (const text of texts) await queue.send(text);
      await queue.sendBody("<not> base64 & proud");
      await expect(queue.send(`${texts[1]}x`)).rejects.toMatchObject({ kind: "too-large" });
      await expect(queue.receive(33, 30)).rejects.toMatchObject({ kind: "invalid" });
      const messages = await queue.receive(32, 600);
      expect(messages.slice(0, 3).map(textOf)).toEqual(texts);
      expect(messages[3]?.body).toBe("<not> base64 & proud");
      expect(messages.map((each) => each.expiresAt.getUTCFullYear())).toEqual([9999, 9999, 9999, 9999]);
    });

    test("counts delayed and leased messages, but shows neither", async () => {
      const queue = await newQueue();
      await queue.send("later", 1e9);
      await queue.send("now", -5);
      expect(await queue.peek(32)).toMatchObject([{ dequeueCount: 0 }]);
      expect((await queue.receive(32, 600)).map(textOf)).toEqual(["now"]);
      expect(await queue.peek(32)).toEqual([]);
      expect(await queue.approximateCount()).toBe(2);
    });

    test("lets a sender delete what it has leased, and otherwise delivers that as new", async () => {
      const queue = await newQueue();
      const lease = await queue.sendLeased("handled", 600);
      expect(await queue.peek(32)).toEqual([]);
      await queue.delete(lease);
      expect(await queue.approximateCount()).toBe(0);

      await queue.hide(await queue.sendLeased("left", 600), 0);
      const [message] = await queue.receive(32, 600);
      expect([textOf(message!), message!.dequeueCount]).toEqual(["left", 1]);
    });

    test("delivers after a delay, and again when the lease lapses", async () => {
      const queue = await newQueue();
      const next = async () => {
        for (; ; await subject().pause()) for (const message of await queue.receive(1, 1)) return message;
      };
      await queue.send("x", 0.2);
      const [first, second] = [await next(), await next()];
      expect([first.dequeueCount, second.dequeueCount, second.id]).toEqual([1, 2, first.id]);
      await queue.delete(first);
      expect(await queue.hide(first, 60)).toBeUndefined();
      expect(await queue.approximateCount()).toBe(1);
      await queue.delete(second);
      await queue.delete(second);
      expect(await queue.hide(second, 60)).toBeUndefined();
      expect(await queue.approximateCount()).toBe(0);
    });

    test("hides and shows a message without touching its text", async () => {
      const queue = await newQueue();
      await queue.send("keep me");
      const [message] = await queue.receive(1, 1);
      const popReceipt = await queue.hide(message!, 600);
      expect(await queue.peek(1)).toEqual([]);
      await queue.hide({ id: message!.id, popReceipt: popReceipt! }, 0);
      expect((await queue.receive(1, 600)).map(textOf)).toEqual(["keep me"]);
    });
  });

  describe("a container", () => {
    test("reads as empty until the first put", async () => {
      const container = subject().storage.container(newName());
      expect(await container.get("a")).toBeUndefined();
      expect(await container.exists("a")).toBe(false);
      expect(await container.list("")).toEqual({ blobs: [] });
      await container.delete("a");
      await container.put("a", Buffer.from("old"));
      await container.create();
      await container.put("a", new Uint8Array([9, 0, 255, 9]).subarray(1, 3));
      expect([...(await container.get("a"))!]).toEqual([0, 255]);
      await container.delete("a");
      expect(await container.exists("a")).toBe(false);
    });

    test("lists by prefix in name order, and takes awkward names", async () => {
      const container = subject().storage.container(newName());
      const names = ["a b/100%", "a b/it's+é😀", "a b/x?y#z"];
      for (const name of [...names.toReversed(), "other"]) await container.put(name, Buffer.alloc(0));
      const entries = names.map((name) => ({ name, bytes: 0, leased: false, modifiedAt: expect.any(Date) }));
      expect(await container.list("a b/")).toEqual({ blobs: entries });
      for (const name of names) expect(await container.get(name)).toHaveLength(0);
      expect(container.url("a b/x?y#z")).toMatch(
        new RegExp(`^https?://.*/${container.name}/a%20b/x%3Fy%23z$`),
      );
      await expect(container.get("../other/blob")).rejects.toMatchObject({ kind: "invalid" });
      await expect(container.list("", "nonsense")).rejects.toMatchObject({ code: "bad-continuation" });
    });
  });
}
