// The app and its handlers in this process, where the test can move the clock.
import azure from "@azure/functions";
import { afterAll, beforeAll, expect, test } from "vitest";
import { App } from "../../lib/app/app.js";
import { QueuePings } from "../../lib/app/pings.js";
import { systemRuntime } from "../../lib/util/runtime.js";
import { routes } from "../../lib/http/all-routes.js";
import { serve } from "../../lib/http/serve.js";
import { startAzurite } from "../support/azurite.js";
import { startStorageProxy } from "../support/storage-proxy.js";
import { waitFor } from "../support/wait.js";

let azurite, proxy;
let aheadMs = 0;
const runtime = { ...systemRuntime(), now: () => new Date(Date.now() + aheadMs) };

beforeAll(async () => {
  azurite = await startAzurite();
  proxy = await startStorageProxy(azurite.connectionString);
});

afterAll(async () => {
  await proxy?.stop();
  await azurite?.stop();
});

function appWith(env) {
  return new App({ AzureWebJobsStorage: proxy.connectionString, ...env }, runtime, new QueuePings(runtime));
}

async function call(app, name: string, address: string, params = {}) {
  const route = routes.find((each) => each.name === name)!;
  const request = new azure.HttpRequest({
    method: route.method,
    url: `http://127.0.0.1/api/${address}`,
    params,
  });
  const logged: string[] = [];
  const context = new azure.InvocationContext({
    invocationId: "inv-1",
    logHandler: (_, line) => logged.push(String(line)),
  });
  const { status, body } = await serve(route, () => app)(request, context);
  return { status, body: JSON.parse(body as string), logged };
}

test("settings that cannot work stop the app before any request", () => {
  const Same = proxy.connectionString;
  expect(() => appWith({ RESPOOL_ATTACHED_HUBS: "old:respool=Same", Same })).toThrow("same hub as Respool");
  expect(() => appWith({ RESPOOL_ATTACHED_HUBS: "Orders, eu:Orders=Same", Same })).toThrow(
    "same hub as Orders",
  );
  expect(() => appWith({ RESPOOL_ATTACHED_HUBS: "Orders=Unset" })).toThrow("Unset");
  expect(() => appWith({ RESPOOL_COPY_DESTINATIONS: "Logs*=Unset" })).toThrow("Unset");
  expect(proxy.count()).toBe(0);
});

test("even a writable attached hub's messages are never taken", async () => {
  const { hubs } = appWith({ RESPOOL_ATTACHED_HUBS: "Orders", RESPOOL_WRITABLE_HUBS: "orders" });
  await expect(hubs.named("ORDERS").storage.queue("orders-workitems").receive(1, 30)).rejects.toThrow(
    "never takes",
  );
});

test("an app that met an outage at its start says so, then prepares once storage is back", async () => {
  const app = appWith({ RESPOOL_HUB: "Late" });
  const outage = proxy.fail({}, 503, { times: Infinity });
  expect(await call(app, "respool_health", "health")).toMatchObject({
    status: 503,
    body: { hubs: [{ reachable: false }] },
  });
  outage.release();
  expect(await call(app, "respool_list_instances", "instances")).toMatchObject({ status: 200, body: [] });
  proxy.reset();
  await app.prepare();
  expect(proxy.count()).toBe(0);
});

test("health still lists the hubs when only the table of parked messages is down", async () => {
  const app = appWith({ RESPOOL_HUB: "Partly" });
  await app.prepare();
  const outage = proxy.fail({ resource: /PartlyPoison/ }, 503, { times: Infinity });
  const reply = await call(app, "respool_health", "health");
  outage.release();
  expect(reply).toMatchObject({ status: 503, body: { hubs: [{ reachable: false }] } });
});

test("an unexpected error's text goes to the log, and not to the caller", async () => {
  const app = appWith({ RESPOOL_HUB: "Faulty" });
  app.prepare = () => Promise.reject(new TypeError("private detail"));
  const { status, body, logged } = await call(app, "respool_list_instances", "instances");
  expect([status, body.error.remedy]).toEqual([500, expect.stringContaining("inv-1")]);
  expect(JSON.stringify(body)).not.toContain("private detail");
  expect(logged.join()).toContain("private detail");
});

test("the minute timer fails for one service's error, and still gives the others their turn", async () => {
  const app = appWith({ RESPOOL_HUB: "Tended" });
  await app.prepare();
  await app.idempotencyKeys.once("old", "request", async () => ({}));
  aheadMs = Math.ceil(Date.now() / 3_600_000 + 8 * 24) * 3_600_000 + 1000 - Date.now();
  const outage = proxy.fail({ resource: "TendedTimers" }, 503, { times: Infinity });
  await expect(app.maintain()).rejects.toThrow("TendedTimers");
  outage.release();
  aheadMs = 0;
  expect((await app.idempotencyKeys.table.query({})).rows).toEqual([]);
});

test("a hub whose name leaves no room for poison queues is still tended, and reports its scans", async () => {
  const app = appWith({ RESPOOL_HUB: "L".repeat(49) });
  await app.prepare();
  await app.maintain();
  await expect(app.scans.list({})).resolves.toMatchObject({ scans: [] });
});

test("a purge too long for one request goes on as a scan, and counts both parts", async () => {
  const app = appWith({ RESPOOL_HUB: "Purged" });
  await app.prepare();
  const { instances, storage } = app.hubs.own;
  const time = "2026-01-01T00:00:00.000Z";
  for (let n = 0; n < 20; n++) {
    const row = {
      instanceId: `old-${n}`,
      executionId: "e",
      startId: "e",
      name: "echo",
      version: "",
      revision: 1,
    };
    await instances.put(
      { ...row, runtimeStatus: "Completed", createdTime: time, lastUpdatedTime: time },
      undefined,
    );
  }
  proxy.after({ method: "DELETE", resource: "PurgedInstances" }, () => (aheadMs += 30_000));

  let reply;
  void call(app, "respool_purge_instances", `instances?createdTimeFrom=${time}&wait=100`).then(
    (got) => (reply = got),
  );
  const queue = storage.queue("purged-tablescan");
  await waitFor(async () => {
    for (const message of await queue.receive(32, 60)) {
      await app.scans.handle(JSON.parse(atob(message.body)), message);
      await queue.delete(message);
    }
    return reply;
  });
  expect(reply).toMatchObject({
    status: 200,
    body: { driver: "purge", state: "completed", instancesDeleted: 20 },
  });
  expect(reply.body.counters.instancesDeleted).toBeLessThan(20);
  expect((await instances.table.query({})).rows).toEqual([]);
});
