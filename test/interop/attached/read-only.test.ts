import { afterAll, beforeAll, expect, test } from "vitest";
import { Api, ok } from "../../support/api.js";
import { startAzurite } from "../../support/azurite.js";
import { startHost } from "../../support/host.js";
import { startStorageProxy } from "../../support/storage-proxy.js";
import { waitFor } from "../../support/wait.js";
import { openHub } from "../hubs.js";
import { startPeer } from "../peer/peer.js";
import { cases } from "../record/cases.js";

let own, other, proxy, peer, host, api: Api;
let [operationId, scanId] = ["", ""];

// The hub is in a second account, so that the proxy sees only what is asked of that account.
beforeAll(async () => {
  [own, other] = await Promise.all([startAzurite(), startAzurite()]);
  proxy = await startStorageProxy(other.connectionString);
  peer = await startPeer("plain", { connectionString: other.connectionString, hub: "Orders" });
  const ids = ["completed", "failed", "suspended", "resumed", "large", "failed-in-code"];
  await Promise.all(ids.map((id) => cases[id]!(peer, id)));

  // While it is still writable, make an operation and a bulk rewind that can be asked to undo.
  const env = { RESPOOL_ATTACHED_HUBS: "eu:Orders=EuStorage", EuStorage: proxy.connectionString };
  host = await startHost({ storage: own, env: { ...env, RESPOOL_WRITABLE_HUBS: "eu" } });
  api = new Api(host, "eu");
  operationId = (await api.rewind("failed")).id;
  scanId = (await api.job("rewinds", { reason: "test", filter: { instanceIds: ["failed-in-code"] } })).id;
  for (const id of ["failed", "failed-in-code"]) await peer.waitForStatus(id, "Failed");
  await host.stop();

  const { table } = openHub(other.connectionString, "Orders").instances;
  const row = { partitionKey: "completed", rowKey: "", cells: { RuntimeStatus: "Running" } };
  await table.write({ kind: "upsertMerge", row });
  proxy.reset();
  await host.restart({
    env: {
      RESPOOL_WRITABLE_HUBS: "",
      RESPOOL_SWEEP_SCHEDULE: "*/3 * * * * *",
      RESPOOL_SWEEP_FIX: "stale-status",
      RESPOOL_SWEEP_GRACE_SECONDS: "0",
    },
  });
});

afterAll(async () => {
  await Promise.all([host?.kill(), peer?.kill()]);
  await Promise.all([proxy?.stop(), own?.stop(), other?.stop()]);
});

const changes = () =>
  proxy.matching(({ writes, poll }) => writes || poll).map(({ method, path }) => `${method} ${path}`);

const bodies: Record<string, object> = {
  "instances/{instanceId}/rewind": { reason: "test", force: true },
  rewinds: { reason: "test", filter: { runtimeStatus: "Failed" } },
  sweeps: { fix: ["stale-status"] },
  scans: { table: "OrdersInstances", driver: "copy", parameters: { destination: "OrdersHistory" } },
};

/** These change only what is ours, or nothing. */
const allowed = /^(get |post (poison|triage|scans\/\S+\/(cancel|retry)))/;

test("every route of the OpenAPI document reads the hub or is refused, and none writes to it", async () => {
  const { paths } = await ok(host.get("openapi.json"));
  const routes = Object.entries(paths).flatMap(([path, item]) =>
    Object.keys(item as object).map((method) => [method, path.slice(1)] as const),
  );
  expect(routes.length).toBeGreaterThan(25);

  for (const [method, route] of routes) {
    for (const instanceId of route.includes("{instanceId}")
      ? ["completed", "failed", "resumed", "large"]
      : [""]) {
      const id = route.startsWith("scans") ? scanId : operationId;
      const path = route
        .replace("{instanceId}", instanceId)
        .replace(/\{\w*id\}/i, id)
        .replace(/\{\w+\}/, "Order");
      const query = route === "instances" && method === "delete" ? "&createdTimeFrom=2000-01-01" : "";
      const reply = await host.request(method.toUpperCase(), `${path}?taskHub=eu${query}`, {
        json: bodies[method === "post" ? route : ""],
      });
      const seen = `${method} ${path} answered ${reply.status}: ${reply.text.slice(0, 300)}`;
      if (allowed.test(`${method} ${route}`)) expect(reply.status, seen).toBeLessThan(500);
      else expect(reply.status, seen).toBe(route === "imports" ? 409 : 403);
    }
  }
  expect(changes()).toEqual([]);
});

test("dry runs work, and write nothing", async () => {
  expect((await api.rewind("failed", { dryRun: true })).plan.instances).toHaveLength(1);
  expect((await api.replay("completed", { dryRun: true })).after.runtimeStatus).toBe("Completed");
  await api.repair("completed", { dryRun: true });
  await api.job(`operations/${operationId}/undo`, { dryRun: true, force: true });
  for (const route of ["rewinds", "sweeps"]) {
    const scan = await api.job(route, { ...bodies[route], dryRun: true });
    expect(await api.results(scan.id)).not.toEqual([]);
  }
  expect(changes()).toEqual([]);
});

test("the timed sweep reports the stale status, and leaves it", async () => {
  const before = new Set((await ok(api.get("scans"))).scans.map(({ id }) => id));
  await waitFor(async () => {
    const later = (await ok(api.get("scans"))).scans.filter(
      ({ id, state }) => !before.has(id) && state === "completed",
    );
    const results = await Promise.all(later.map(({ id }) => api.results(id)));
    expect(results.flat()).toContainEqual(
      expect.objectContaining({ kind: "stale-status", instanceId: "completed" }),
    );
    return true;
  });
  expect((await peer.status("completed")).runtimeStatus).toBe("Running");
  expect(changes()).toEqual([]);
});

test("a hub that is not in the setting cannot be reached, and nothing is created for it", async () => {
  for (const taskHub of ["Ordres", "Orders"]) {
    const reply = await new Api(host, taskHub).post("orchestrators/Order/new", {});
    expect([reply.status, reply.body.error.message]).toEqual([400, expect.stringContaining("Respool, eu")]);
  }
  expect((await api.get("instances/completed", { connection: "AzureWebJobsStorage" })).status).toBe(400);
  await expect(openHub(own.connectionString, "Ordres").instances.table.query({})).rejects.toThrow(/Ordres/);
  expect(changes()).toEqual([]);
});
