import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { routes } from "../../../lib/http/all-routes.js";
import { respool } from "../../cli/run.js";
import { Api, ok } from "../../support/api.js";
import { startAzurite, type TestStorage } from "../../support/azurite.js";
import { startHost } from "../../support/host.js";
import { waitFor } from "../../support/wait.js";

const starter = "orchestrators/{orchestratorName}";
let storage: TestStorage;
let hubs = 0;

beforeAll(async () => void (storage = await startAzurite()));
afterAll(() => storage.stop());

async function startApp(NAME: string, ROUTE: string, WHEN = "after the imports", more = {}) {
  const env = { NAME, ROUTE, WHEN, RESPOOL_HUB: `Hub${hubs++}`, ...more };
  const host = await startHost({ storage, app: "test/scenarios/app/own-routes-app.cjs", env });
  onTestFinished(async () => void (await host.kill()));
  const run = (line: string) => respool(line, { env: { RESPOOL_URL: host.url } });
  const leftOut = async () => {
    const line = await waitFor(() => /Respool leaves out .*/.exec(host.output)?.[0]);
    return line.match(/respool_\w+/g);
  };
  return { host, api: new Api(host), run, leftOut };
}

// On Azure, "durableHttpStart" is tried before "respool_start", and "startOrder" after it.
test.each([
  ["durableHttpStart", "after the imports"],
  ["startOrder", "before any import"],
  ["startOrder", "between the imports"],
  ["startOrder", "after the imports"],
  ["startOrder", "in a start-up hook"],
])("the app's own starter: %s, registered %s, is the only way to start", async (name, when) => {
  const { host, api, leftOut } = await startApp(name, starter, when);
  expect((await api.post("orchestrators/hello")).body).toEqual({ refusedBy: name });
  expect((await api.post("orchestrators/hello/an-id")).status).toBe(404);
  expect(await ok(api.get("instances"))).toEqual([]);
  expect(await leftOut()).toEqual(["respool_start"]);
  expect(host.output).not.toContain("This worker");

  const { statusQueryGetUri } = await ok(api.post("orchestrators/hello?ticket=valid"));
  expect((await host.get(`${statusQueryGetUri}&wait=60`)).body.output).toBe("hi");
});

test("disabling the app's starter does not open Respool's", async () => {
  const { api } = await startApp("startOrder", starter, undefined, {
    "AzureWebJobs.startOrder.Disabled": "1",
  });
  for (const path of ["orchestrators/hello", "orchestrators/hello/an-id"]) {
    expect((await api.post(path)).status).toBe(404);
  }
});

test("the app may have the very route of one of Respool's functions, which Azure would refuse as a conflict", async () => {
  const { api, leftOut } = await startApp("status", "Health", "before any import");
  expect((await api.get("health")).body).toEqual({ refusedBy: "status" });
  expect(await leftOut()).toEqual(["respool_health"]);
  expect(Object.keys((await ok(api.get("openapi.json"))).paths)).not.toContain("/health");
});

test("the command line sends no change to the app's starter, and does all else", async () => {
  const { host, api, run } = await startApp("startOrder", starter);
  expect(await run("run hello --id mine --yes --json")).toMatchObject({
    code: 1,
    json: { error: { code: "route-left-out" } },
  });
  expect(host.output).not.toContain("own function:");

  const { id } = await ok(api.post("orchestrators/hello?ticket=valid"));
  await api.ended(id);
  expect(await run(`purge ${id} --yes --json`)).toMatchObject({ code: 0, json: { instancesDeleted: 1 } });
});

test("a catch-all takes every route of its methods, and the command line is not deceived", async () => {
  const { api, run, leftOut } = await startApp("site", "{*path}");
  const taken = routes.filter(({ method }) => method !== "DELETE");
  expect(await leftOut()).toEqual([...taken.map(({ name }) => name), "respool_ping"]);
  for (const { method, route } of taken) {
    const reply = await api.host.request(method, route.replace(/\{.*?\}/g, "x"));
    expect(reply.body, route).toEqual({ refusedBy: "site" });
  }
  for (const line of ["list", "terminate x --yes", "rewind x --reason r --yes"]) {
    expect(await run(`${line} --json`), line).toMatchObject({
      code: 1,
      json: { error: { code: "not-respool" } },
    });
  }
});

test("with no route in the way nothing is left out, and a caller cannot name itself", async () => {
  const { host, api } = await startApp("startOrder", "start/{orchestratorName}");
  const { instanceId } = await api.run("hello");
  expect(host.output).not.toContain("leaves out");

  const forged = { "x-ms-client-principal-name": "boss@example.com", "x-ms-client-principal-id": "1" };
  const request = { reason: "test", to: "start", force: true };
  const operation = await ok(api.post(`instances/${instanceId}/rewind`, request, {}, forged));
  expect(await api.finished(operation)).not.toHaveProperty("caller");
});
