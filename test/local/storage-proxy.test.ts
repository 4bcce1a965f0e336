import { once } from "node:events";
import { get } from "node:http";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { connectStorage } from "../../lib/storage/connect.js";
import { startAzurite } from "../support/azurite.js";
import { startStorageProxy, type StorageProxy } from "../support/storage-proxy.js";

let azurite, storage, direct, proxy: StorageProxy;

beforeAll(async () => {
  azurite = await startAzurite();
  proxy = await startStorageProxy(azurite.connectionString);
  storage = connectStorage("S", { S: proxy.connectionString });
  direct = connectStorage("S", { S: azurite.connectionString }).table("Rows");
  await Promise.all([direct.create(), storage.queue("jobs").create(), storage.container("files").create()]);
});
beforeEach(() => proxy.reset());
afterAll(async () => {
  await proxy.stop();
  await azurite.stop();
});

const put = (rowKey) => storage.table("Rows").transact([rowKey, `${rowKey}2`].map(upsert));
const upsert = (rowKey) => ({ kind: "upsert", row: { partitionKey: "p", rowKey, cells: {} } });
const stored = async (rowKey) => (await direct.get("p", rowKey)) !== undefined;
const rowWrite = { resource: "Rows", writes: true };

test("it describes the requests of all three services", async () => {
  await storage.queue("jobs").receive(1, 60);
  await storage.queue("jobs").send("hello");
  await storage.queue("jobs").receive(1, 60);
  await storage.container("files").put("a/b", Buffer.from("x"));
  await put("described");
  expect(proxy.requests).toMatchObject([
    { service: "queue", resource: "jobs", poll: true, emptyPoll: true, writes: false },
    { method: "POST", message: "hello", poll: false, writes: true },
    { poll: true, emptyPoll: false },
    { service: "blob", resource: "files", writes: true, status: 201 },
    { service: "table", resource: "Rows", path: "/$batch", writes: true },
  ]);
});

test("it holds a request until it is released", async () => {
  const rule = proxy.hold(rowWrite);
  const writing = put("held");
  await rule.reached();
  expect(await stored("held")).toBe(false);
  rule.release();
  await writing;
  expect(await stored("held")).toBe(true);
});

test("it fails the chosen request, which storage never sees", async () => {
  proxy.fail(rowWrite, 403, { skip: 1 });
  await put("first");
  await expect(put("second")).rejects.toThrow();
  await put("third");
  expect(await Promise.all(["first", "second", "third"].map(stored))).toEqual([true, false, true]);
});

test("it calls back around a write, and drops the response so that the SDK tries again", async () => {
  const found = [];
  proxy.before(rowWrite, async () => found.push(await stored("lost")));
  proxy.after(rowWrite, async () => found.push(await stored("lost")));
  proxy.dropResponse(rowWrite);
  await put("lost");
  expect([found, proxy.count(rowWrite)]).toEqual([[false, true], 2]);
});

test("it forwards nothing for a sender that a callback ended", async () => {
  const endpoint = /QueueEndpoint=([^;]+)/.exec(proxy.connectionString)![1];
  const sender = get(`${endpoint}/unsent`);
  const ended = once(sender, "error");
  const rule = proxy.before({ resource: "unsent" }, () => (sender.destroy(), ended));
  await ended;
  const request = await rule.reached();
  await put("later");
  expect(request.status).toBeUndefined();
});
