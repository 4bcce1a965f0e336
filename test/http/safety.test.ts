import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { systemRuntime } from "../../lib/util/runtime.js";
import { IdempotencyKeys } from "../../lib/http/idempotency-keys.js";
import { connectStorage } from "../../lib/storage/connect.js";
import { Api, ok } from "../support/api.js";
import { startAzurite } from "../support/azurite.js";
import { startStorageProxy } from "../support/storage-proxy.js";
import { waitFor } from "../support/wait.js";
import { startCheckedHost } from "./checked-host.js";

let azurite, storage, proxy, host, api: Api;

/** Messages being deleted are work that ended earlier. */
const writes = () =>
  proxy.matching((request) => request.writes && request.service + request.method !== "queueDELETE");
const keyed = (key: string) => ({ "Idempotency-Key": key });

// The hub Orders is made by a first run, and attached by the second.
beforeAll(async () => {
  azurite = await startAzurite();
  storage = connectStorage("Main", { Main: azurite.connectionString });
  proxy = await startStorageProxy(azurite.connectionString);
  host = await startCheckedHost({
    storage: proxy,
    env: { RESPOOL_HUB: "Orders", RESPOOL_SWEEP_SCHEDULE: "off" },
  });
  api = new Api(host);
  await api.run("echo", "flaky theirs", "theirs");
  await api.reaches(await api.start("collect", null, "waiting"), "Running");
  await host.stop();
  proxy.reset();
  await host.restart({
    env: {
      RESPOOL_HUB: undefined,
      RESPOOL_ATTACHED_HUBS: "eu:Orders=EuStorage, Absent",
      EuStorage: proxy.connectionString,
      RESPOOL_SCAN_TABLES: "Respool*",
      RESPOOL_COPY_DESTINATIONS: "*",
    },
  });
  await api.run("echo", "flaky ours", "failed");
});

afterAll(async () => {
  await host?.stop();
  await proxy?.stop();
  await azurite?.stop();
});

describe("attached hubs", () => {
  test("a read-only hub is read under its alias, and neither start-up nor any route writes to it", async () => {
    const eu = new Api(host, "EU");
    expect((await eu.status("theirs", { connection: "eustorage" })).runtimeStatus).toBe("Failed");
    expect((await api.get("instances/theirs")).status).toBe(404);
    expect((await eu.rewind("theirs", { dryRun: true })).plan.instances).toHaveLength(1);
    expect((await eu.replay("theirs", { dryRun: true })).changed).toBe(false);
    expect((await eu.job("sweeps", { fix: ["stale-status"], dryRun: true, graceSeconds: 0 })).state).toBe(
      "completed",
    );

    const refused = await Promise.all([
      ...[
        "terminate",
        "suspend",
        "resume",
        "restart",
        "replay",
        "repair",
        "raiseEvent/item",
        "rewind?reason=x",
      ].map((action) => eu.post(`instances/waiting/${action}`)),
      eu.post("orchestrators/echo"),
      eu.post("sweeps", { fix: ["stale-status"] }),
      eu.post("rewinds", { filter: { name: "echo" }, reason: "x" }),
      eu.delete("instances/theirs"),
      eu.delete("instances", { createdTimeFrom: "2020-01-01" }),
    ]);
    for (const reply of refused)
      expect(reply).toMatchObject({ status: 403, body: { error: { code: "read-only-hub" } } });
    const attached = proxy.matching({ resource: /^(orders|absent)/i });
    expect(attached.length).toBeGreaterThan(0);
    expect(attached.filter((request) => request.writes || request.poll).map(({ path }) => path)).toEqual([]);
  });

  test("health names the hub that cannot be reached", async () => {
    const { status, headers, body } = await api.get("health");
    expect([status, headers.has("retry-after")]).toEqual([503, true]);
    expect(body.hubs.map((hub) => `${hub.taskHub} ${hub.reachable}`)).toEqual([
      "Respool true",
      "eu true",
      "Absent false",
    ]);
    expect(body.error.message).toMatch(/^Hub Absent/);
  });
});

describe("a refusal changes nothing", () => {
  beforeEach(() => proxy.reset());
  const copyTo = (destination) =>
    JSON.stringify({ table: "RespoolInstances", driver: "copy", parameters: { destination } });

  test.each([
    ["POST orchestrators/echo", '{"item": ', 400, /not JSON/],
    ["POST orchestrators/ecko", "1", 400, /no orchestrator "ecko".*collect, echo/],
    ["POST orchestrators/echo/a%2Fb", "1", 400, /instance id "a\/b"/],
    ["POST orchestrators/echo?timeout=1&pollingInterval=2", "1", 400, /pollingInterval/],
    ["POST orchestrators/echo?startAt=03/04/2027", "1", 400, /startAt .* ambiguous/],
    ["POST orchestrators/echo", "[".repeat(100_000), 400, /256 levels/],
    ["POST orchestrators/echo", `"${"x".repeat(16 * 1024 * 1024)}"`, 413, /limit/],
    ["POST orchestrators/echo?taskHub=Orders", "1", 400, /The hubs are Respool, eu, Absent/],
    ["POST orchestrators/echo?connection=EuStorage", "1", 400, /connection is neither/],
    ["GET instances/nobody", undefined, 404, /no instance "nobody"/],
    ["GET instances/nobody/history", undefined, 404, /nobody/],
    ["POST instances/nobody/raiseEvent/item", "1", 404, /nobody/],
    ["POST instances/nobody/rewind?reason=x", undefined, 404, /nobody/],
    ["POST instances/nobody/replay", undefined, 404, /nobody/],
    ["DELETE instances/nobody", undefined, 404, /nobody/],
    [`GET instances/${"x".repeat(2000)}`, undefined, 413, /1024/],
    ["POST instances/failed/rewind", '{"reason": "x", "to": {"index": 999}}', 400, /999/],
    ["POST instances/failed/rewind", '{"reason": "x", "dry-run": true}', 400, /"dry-run"/],
    ["POST instances/failed/rewind?reason=x&dryRun=true", undefined, 400, /The query has "dryRun"/],
    ["POST instances/failed/rewind", "{}", 400, /reason is required/],
    ["POST instances/failed/rewind?reason=x&wait=101", undefined, 400, /wait must be at most 100/],
    ["DELETE instances/failed", '{"dryRun": true}', 400, /"dryRun"/],
    ["DELETE instances?createdTimeFrom=2020-01-01&runtimeStatus=Complted", undefined, 400, /"Complted"/],
    ["DELETE instances?createdTimeFrom=2020-01-01&instanceIdPrefix=", undefined, 400, /must not be empty/],
    ["DELETE instances", undefined, 400, /createdTimeFrom/],
    ["GET instances?top=1001", undefined, 400, /top must be at most 1000/],
    ["GET instances?continuationToken=made-up", undefined, 400, /token/],
    ["GET operations/none", undefined, 404, /none/],
    ["GET scans/none", undefined, 404, /none/],
    ["POST rewinds", '{"reason": "x", "filter": {"name": "echo"}}', 400, /must name its hub/],
    ["POST rewinds?taskHub=Respool", '{"reason": "x", "filter": {}}', 400, /filter/],
    ["GET poison?taskHub=eu", undefined, 400, /parks none/],
    ["POST scans", undefined, 400, /table is required/],
    ["POST scans", '{"table": "Secrets", "driver": "count"}', 403, /RESPOOL_SCAN_TABLES/],
    ["POST scans", copyTo("respoolrequests"), 403, /belongs to a task hub/],
    ["POST scans", copyTo("AbsentHistory"), 403, /belongs to a task hub/],
  ])("%#", async (line, body, status, text) => {
    const [method, path] = line.split(" ");
    const reply = await host.request(method, path, { body });
    expect(reply.status, reply.text).toBe(status);
    expect(`${reply.body.error.message} ${reply.body.error.remedy}`).toMatch(text);
    expect(writes().map((request) => request.path)).toEqual([]);
  });

  test("a hub that no setting names is no destination either, though a table that only sounds like one is", async () => {
    await storage.queue("unlisted-workitems").create();
    expect((await host.request("POST", "scans", { body: copyTo("UnlistedHistory") })).status).toBe(403);
    expect((await api.job("scans", JSON.parse(copyTo("BackupInstances")))).state).toBe("completed");
  });

  test("an outage is a 503 with Retry-After", async () => {
    const outage = proxy.fail({ path: /'unlucky'/ }, 503, { times: Infinity });
    const { status, headers } = await api.get("instances/unlucky");
    outage.release();
    expect([status, headers.get("retry-after")]).toEqual([503, "2"]);
  });
});

describe("Idempotency-Key", () => {
  beforeEach(() => proxy.reset());
  const thrice = async (send) => [...(await Promise.all([send(), send()])), await send()];

  test("a start, an event, a rewind and a scan each take effect once, sent at once or in turn", async () => {
    const idOf = async (send) => {
      const replies = await thrice(send);
      expect(
        replies.map(({ status }) => status),
        replies.map(({ text }) => text).join(),
      ).toEqual([202, 202, 202]);
      expect(new Set(replies.map(({ body }) => body?.id)).size).toBe(1);
      return replies[0].body?.id;
    };
    const id = await idOf(() => host.post("orchestrators/collect", null, keyed("start")));
    await idOf(() => host.post(`instances/${id}/raiseEvent/item`, "one", keyed("event")));
    await waitFor(async () => (await api.history(id)).events.some(({ type }) => type === "EventRaised"));
    await api.raise(id, "item", "end");
    expect((await api.ended(id)).output).toEqual(["one"]);
    expect((await host.post(`instances/${id}/raiseEvent/item`, "one", keyed("event"))).status).toBe(202);

    await api.run("echo", "flaky twice", "twice");
    const rewind = await idOf(() => host.post("instances/twice/rewind", { reason: "x" }, keyed("rewind")));
    expect((await api.post(`operations/${rewind}/undo?taskHub=eu`)).body.error.code).toBe("other-hub");
    await idOf(() => host.post("scans", { table: "RespoolInstances", driver: "count" }, keyed("scan")));
  });

  test("a repeated purge gives its first count, and spares a new instance under that id", async () => {
    for (let round = 0; round < 2; round++) {
      await api.run("echo", 1, "reused");
      expect((await host.delete("instances/reused", keyed("purge"))).body).toEqual({ instancesDeleted: 1 });
    }
    expect((await api.status("reused")).runtimeStatus).toBe("Completed");
  });

  test("another request under a used key is refused; a refusal leaves its key free", async () => {
    expect((await host.post("instances/nobody/terminate", undefined, keyed("k"))).status).toBe(404);
    await ok(host.post("orchestrators/echo/k", 1, keyed("k")));
    await ok(host.post("orchestrators/echo/k?taskHub=RESPOOL&wait=60", 1, keyed("k")));
    for (const [path, input] of [
      ["orchestrators/echo/k", 2],
      ["orchestrators/echo/other", 1],
    ]) {
      expect((await host.post(path, input, keyed("k"))).body.error.code).toBe("idempotency-key-reused");
    }
  });

  test("a crash between a start and its record does not double it", async () => {
    const send = () => host.post("orchestrators/collect", "crash", keyed("crash"));
    proxy.before({ resource: "RespoolRequests", body: /Outcome/ }, () => host.kill());
    await expect(send()).rejects.toThrow();
    await host.restart();
    const { id } = await ok(send());
    const all = await ok(api.get("instances", { name: "collect" }));
    expect(all.filter(({ input }) => input === "crash").map(({ instanceId }) => instanceId)).toEqual([id]);
  });

  test("after seven days a key means a new request, and its row is removed", async () => {
    let now = Date.now();
    const keys = new IdempotencyKeys(storage.table("ExpiringRequests"), {
      ...systemRuntime(),
      now: () => new Date(now),
    });
    await keys.table.create();
    const idOf = (key) => keys.once(key, "same", async (id) => ({ id }));
    const [first] = [await idOf("a"), await idOf("b")];
    now += 7 * 86_400_000;
    expect(await idOf("a")).toEqual(first);
    now += 1;
    expect(await idOf("a")).not.toEqual(first);
    await keys.removeExpired(new Date(now + 1));
    expect((await keys.table.query({})).rows).toHaveLength(1);
  });
});
