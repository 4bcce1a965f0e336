import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { connectStorage } from "../../lib/storage/connect.js";
import { Api, ok } from "../support/api.js";
import { startAzurite } from "../support/azurite.js";
import { projectFolder } from "../support/host.js";
import { waitFor } from "../support/wait.js";
import { startCheckedHost } from "./checked-host.js";

const key = "s3cret/key==";
const code = `code=${encodeURIComponent(key)}`;
const noKey = { "x-functions-key": undefined };
let azurite, host, api: Api;

/** What the compiled entry tells a Functions host. */
const registered = JSON.parse(
  execFileSync(
    process.execPath,
    [
      "--input-type=module",
      "--eval",
      `const core = (await import("./dist/lib/local/invocation/functions-core.js")).installCore(() => {});
       await import("./dist/functions/index.js");
       const triggerOf = ({ bindings }) => Object.values(bindings).find(({ type }) => type.endsWith("Trigger"));
       console.log(JSON.stringify(Object.values(core.functions).map(({ metadata }) => ({ ...triggerOf(metadata), name: metadata.name }))));`,
    ],
    { cwd: projectFolder, env: {}, encoding: "utf8" },
  ),
);
// The ping function is no part of the API, and has tests of its own.
const httpFunctions = registered.filter(
  ({ type, name }) => type === "httpTrigger" && name !== "respool_ping",
);

beforeAll(async () => {
  azurite = await startAzurite();
  const env = {
    RESPOOL_SCAN_TABLES: "Respool*",
    RESPOOL_COPY_DESTINATIONS: "*",
    RESPOOL_RETENTION: "Completed=30d",
    WEBSITE_AUTH_ENABLED: "True",
  };
  host = await startCheckedHost({ storage: azurite, key, env });
  api = new Api(host);
});

afterAll(async () => {
  await host?.stop();
  await azurite?.stop();
});

describe.concurrent("routes", () => {
  test("every route but the console's page refuses a request with no key, or a wrong one", async () => {
    expect(httpFunctions.length).toBeGreaterThan(20);
    for (const { route, methods } of httpFunctions.filter(({ route }) => route !== "console")) {
      const path = route.replace(/\{.*?\}/g, "x");
      for (const headers of [noKey, { "x-functions-key": "wrong" }]) {
        expect((await host.request(methods[0], path, { headers })).status, route).toBe(401);
      }
    }
  });

  test("the console's page opens without a key", async () => {
    expect((await host.get("console", noKey)).status).toBe(200);
  });

  test("the entry registers no sample, and the manual names every function", async () => {
    const manual = readFileSync(`${projectFolder}/docs/api.md`, "utf8");
    for (const { name } of registered) {
      expect(name).toMatch(/^respool_\w+$/);
      expect(manual).toContain(name.replace(/\d+$/, ""));
    }
    expect(httpFunctions.map(({ route }) => route).join()).not.toContain("sample");
  });

  test("a start answers with links that work and hold no key; only Location returns the caller's own", async () => {
    const started = await host.post(`orchestrators/COLLECT/a%20%C3%BC?${code}`, undefined, noKey);
    expect(started.status).toBe(202);
    expect(started.text).not.toContain("s3cret");
    const links = started.body;
    expect(links.statusQueryGetUri).toBe(
      `${host.url}/instances/a%20%C3%BC?taskHub=Respool&connection=Storage`,
    );
    expect(started.headers.get("location")).toBe(`${links.statusQueryGetUri}&${code}`);

    const polled = await host.get(started.headers.get("location"), noKey);
    expect([polled.status, polled.headers.get("retry-after"), polled.body.name]).toEqual([
      202,
      "5",
      "collect",
    ]);
    expect(polled.headers.get("location")).toBe(started.headers.get("location"));

    const raise = links.sendEventPostUri.replace("{eventName}", "item");
    expect((await host.request("POST", raise, { body: '"end"' })).status).toBe(202);
    const ended = await host.get(`${links.statusQueryGetUri}&wait=60&SHOWHISTORY=True`);
    expect([ended.status, ended.body.output]).toEqual([200, []]);
    expect(ended.body.historyEvents.at(-1).EventType).toBe("ExecutionCompleted");
    expect((await host.post(raise, 1)).status).toBe(410);
    expect((await host.delete(links.purgeHistoryDeleteUri)).body).toEqual({ instancesDeleted: 1 });
  });

  test("a start that waits gives the bare output, or the status of a failure", async () => {
    const wait = { timeout: 60, pollingInterval: 1 };
    expect(await api.post("orchestrators/echo/w1", "hi", wait)).toMatchObject({ status: 200, body: "hi" });
    expect(await api.post("instances/w1/restart", undefined, wait)).toMatchObject({
      status: 200,
      body: "hi",
    });
    expect(await api.post("orchestrators/echo", undefined, wait)).toMatchObject({
      status: 200,
      text: "null",
    });
    const strict = { wait: 60, returnInternalServerErrorOnFailure: true };
    const failed = await api.post("orchestrators/echo/w2", "flaky w2", strict);
    expect(failed).toMatchObject({ status: 500, body: { runtimeStatus: "Failed" } });
    expect((await api.get("instances/w2")).status).toBe(200);
    expect((await api.post("orchestrators/collect", undefined, { wait: 0.1 })).status).toBe(202);
  });

  test("suspend, resume and terminate; a state that forbids one is a 409", async () => {
    const id = await api.start("collect");
    await api.reaches(id, "Running");
    expect((await api.post(`instances/${id}/resume`)).status).toBe(409);
    expect((await api.post(`orchestrators/collect/${id}`)).status).toBe(409);
    await ok(api.post(`instances/${id}/suspend?reason=`));
    await api.reaches(id, "Suspended");
    expect((await api.post(`instances/${id}/suspend`)).status).toBe(409);
    await ok(api.post(`instances/${id}/resume`));
    await api.reaches(id, "Running");
    await api.terminate(id, { reason: "by mistake" });
    expect(await api.ended(id)).toMatchObject({ runtimeStatus: "Terminated", output: "by mistake" });
  });

  test("an id that cannot travel in a path goes in the query", async () => {
    const started = await ok(api.post("orchestrators/echo", 1, { instanceId: "50%2F50" }));
    expect((await host.get(`${started.statusQueryGetUri}&wait=60`)).body.instanceId).toBe("50%2F50");
  });

  test("listing pages by header or by query, and a purge takes the same filter", async () => {
    await Promise.all([1, 2, 3].map((n) => api.run("echo", n, `list-${n}`)));
    const filter = {
      instanceIdPrefix: "list-",
      runtimeStatus: "completed , FAILED",
      createdTimeFrom: "0001-01-01T00:00:00",
      createdTimeTo: "9999-12-31T23:59:59.9999999Z",
    };
    const path = `instances?${new URLSearchParams({ ...filter, top: "2" })}`;
    const first = await host.get(path);
    const token = first.headers.get("x-ms-continuation-token");
    expect(first.body.map(({ instanceId }) => instanceId)).toEqual(["list-1", "list-2"]);
    const second = await host.get(path, { "x-ms-continuation-token": token });
    expect([second.body.length, second.headers.has("x-ms-continuation-token")]).toEqual([1, false]);
    expect((await api.get(path, { continuationToken: token })).body).toEqual(second.body);
    expect((await api.delete("instances", filter)).body).toEqual({ instancesDeleted: 3 });
    expect((await api.delete("instances", filter)).status).toBe(404);
  });

  test("an operation answers 202, names its caller, and polls to 200", async () => {
    await api.run("echo", "flaky op", "op");
    const { version } = await api.history("op");
    expect((await api.rewind("op", { dryRun: true })).plan.instances[0].version).toBe(version);
    expect((await api.post("instances/op/rewind", { reason: "x", expectedVersion: "old" })).status).toBe(412);

    const headers = { ...noKey, "x-ms-client-principal-name": "oncall@example.com" };
    const accepted = await host.post(
      `instances/op/rewind?reason=carrier+is+back&${code}`,
      undefined,
      headers,
    );
    expect(accepted).toMatchObject({
      status: 202,
      body: { caller: "oncall@example.com", reason: "carrier is back" },
    });
    const { id, statusUri } = accepted.body;
    expect(statusUri).toBe(`${host.url}/operations/${id}`);
    expect(accepted.headers.get("location")).toBe(`${statusUri}?${code}`);
    expect(await host.get(`${statusUri}?wait=60`)).toMatchObject({
      status: 200,
      body: { state: "succeeded" },
    });
    await api.reaches("op", "Completed");
    expect((await ok(api.get("instances/op/steps"))).operations).toMatchObject([
      { id, caller: "oncall@example.com" },
    ]);

    await ok(api.post(`operations/${id}/undo`, { force: true, dryRun: true }));
    expect((await api.post(`operations/${id}/undo`, { force: true }, { wait: 60 })).body.state).toBe(
      "succeeded",
    );
    const { operations } = await ok(api.get("operations", { instanceId: "op" }));
    expect(operations.map(({ kind }) => kind)).toEqual(["undo", "rewind"]);
    expect(await api.replay("op")).toMatchObject({
      changed: false,
      replayed: true,
      after: { runtimeStatus: "Failed" },
    });
  });

  test("a failed scan is a 500 for a caller who asks, also through Location", async () => {
    await api.run("echo", 1);
    const query = { returnInternalServerErrorOnFailure: true };
    const started = await api.post("scans", { table: "RespoolInstances", driver: "broken" }, query);
    const { id } = await api.finished(started.body);
    expect(await host.get(started.headers.get("location"))).toMatchObject({
      status: 500,
      body: { state: "failed" },
    });
    expect((await api.get(`scans/${id}`)).status).toBe(200);
    expect((await api.post(`scans/${id}/retry`)).status).toBe(202);
    expect((await api.post(`scans/${id}/cancel`, undefined, { wait: 60 })).status).toBe(200);
    expect(await api.results(id)).toEqual([]);
    expect((await ok(api.get("scans"))).scans.map((scan) => scan.id)).toContain(id);
  });

  test("a copy's parameters may be typed loosely too", async () => {
    await api.run("echo", 1);
    const body = {
      Table: "RespoolInstances",
      Driver: "Copy",
      Parameters: { Destination: "Saved", Overwrite: "True" },
    };
    expect(await api.job("scans", body)).toMatchObject({ state: "completed", destination: "Saved" });
  });

  test("diagnosis, repair and a sweep of a healthy instance find nothing to do", async () => {
    await api.run("echo", 1, "healthy");
    expect(await api.diagnose("healthy")).toEqual({ instanceId: "healthy", findings: [], waitingFor: [] });
    expect(await api.repair("healthy", { dryRun: true })).toHaveProperty("plan");
    expect((await api.repair("healthy", { kinds: "Stale-Status" })).state).toBe("succeeded");
    const sweep = await api.job("sweeps", {
      filter: { instanceIds: "healthy" },
      fix: [],
      kinds: "stale-status",
    });
    expect([sweep.state, await api.results(sweep.id)]).toEqual(["completed", []]);
  });

  test("a bulk rewind follows its dry run, and is undone", async () => {
    await api.run("echo", "flaky bulk", "bulk-1");
    const to = { time: new Date().toISOString() };
    const dry = await api.job("rewinds", {
      filter: { instanceIdPrefix: "bulk-" },
      reason: "x",
      to: "Failure",
      dryRun: true,
    });
    expect((await api.post("rewinds", { fromScan: dry.id, reason: "x", to })).status).toBe(409);
    const real = await api.job("rewinds", { fromScan: dry.id }, { reason: "x" });
    await api.reaches("bulk-1", "Completed");
    expect((await api.job(`scans/${real.id}/undo`, { force: true })).state).toBe("completed");
    await api.reaches("bulk-1", "Failed");
  });

  test("failures are grouped, code is verified, a family is moved, and retention is previewed", async () => {
    await api.run("echo", "flaky incident", "incident");
    const filter = { instanceIds: "incident" };
    const [{ signature }] = await api.results((await api.job("triage", { filter })).id);
    const { verdicts } = await ok(api.get("verdicts", { ...filter, signature, runtimeStatus: "Failed" }));
    expect(verdicts).toEqual([{ instanceId: "incident", name: "echo", outcome: "fits" }]);
    const document = await ok(api.get("instances/incident/export"));
    await ok(api.delete("instances/incident"));
    expect(await ok(api.post("imports", document, { dryRun: true }))).toHaveProperty("plan.instances.0.rows");
    expect(await api.job("imports", document)).toMatchObject({ kind: "import", state: "succeeded" });
    expect(await api.job("retention", { dryRun: true })).toMatchObject({ state: "completed", results: 0 });
  });

  test("a summary counts and orders, the queues are listed, and one row can be read", async () => {
    for (const [id, input] of [
      ["sum-b", 1],
      ["sum-c", "flaky sum"],
      ["sum-a", 1],
    ])
      await api.run("echo", input, id);
    const summary = (query) => ok(api.get("summary", { instanceIdPrefix: "sum-", ...query }));
    const { statuses, failures, instances } = await summary({ top: 2 });
    expect([statuses, Object.values(failures)]).toEqual([{ Completed: 2, Failed: 1 }, [1]]);
    expect(instances).toMatchObject([
      { instanceId: "sum-a" },
      { instanceId: "sum-c", error: expect.stringContaining("Error") },
    ]);
    expect((await summary({ top: 1, order: "Oldest" })).instances).toMatchObject([{ instanceId: "sum-b" }]);
    expect(await ok(api.get("instances/sum-a/descendants"))).toEqual({ descendants: [], more: false });
    expect((await ok(api.get("queues"))).queues.at(-1).name).toBe("respool-workitems");
    const { events } = await api.history("sum-a");
    expect((await ok(api.get("instances/sum-a/history/1"))).event).toEqual(events[1]);
    expect((await api.get(`instances/sum-a/history/${events.length}`)).status).toBe(404);
  });

  test("every change to one instance can be held to a version", async () => {
    await api.run("echo", "flaky held", "held");
    const { id } = await api.rewind("held");
    await api.reaches("held", "Completed");
    const old = { expectedVersion: "old" };
    const replies = await Promise.all([
      ...["raiseEvent/go", "suspend", "resume", "terminate", "restart"].map((action) =>
        api.post(`instances/held/${action}`, undefined, old),
      ),
      api.post("instances/held/repair", old),
      api.post(`operations/${id}/undo`, { ...old, force: true }),
      api.delete("instances/held", old),
    ]);
    expect(replies.map(({ status }) => status)).toEqual(Array(8).fill(412));
    const { version } = await api.history("held");
    expect((await api.delete("instances/held", { expectedVersion: version })).status).toBe(200);
  });

  test("an entity is signalled, read, listed and deleted", async () => {
    const listed = async () => await ok(api.get("entities/note", { fetchState: true }));
    expect((await api.post("entities/Note/a", { n: 1 }, { op: "set" })).status).toBe(202);
    await waitFor(async () => (await listed()).length > 0);
    expect(await listed()).toMatchObject([{ entityId: { name: "note", key: "a" }, state: { n: 1 } }]);
    expect(await ok(api.get("entities/note/a"))).toEqual({ n: 1 });
    expect((await api.delete("entities/note/a", { force: true })).status).toBe(202);
    await waitFor(async () => (await api.get("entities/note/a")).status === 404);
  });

  test("a message that is garbage is parked, listed and sent again", async () => {
    await connectStorage("Main", { Main: azurite.connectionString })
      .queue("respool-workitems")
      .send("garbage");
    const { id } = await waitFor(
      async () => (await ok(api.get("poison", { queue: "Respool-WorkItems" }))).messages[0],
    );
    expect((await api.get("poison", { queue: "workitems" })).status).toBe(400);
    expect(await ok(api.post("poison/resend", { ids: id }))).toEqual({ resent: [id], more: false });
  });

  test("health, and a description that tells what is required", async () => {
    expect((await ok(api.get("health"))).hubs).toEqual([
      { taskHub: "Respool", kind: "own", writable: true, reachable: true },
    ]);
    const { paths, servers } = await ok(api.get("openapi.json"));
    expect(servers).toEqual([{ url: host.url }]);
    const { schema } = paths["/scans"].post.requestBody.content["application/json"];
    expect(schema).toMatchObject({ required: ["table", "driver"], additionalProperties: false });
    expect(schema.properties.strategy.enum).toEqual(["parallel", "serial"]);
  });
});

test("each route has been checked against a real reply", () => {
  expect([...host.answered].sort()).toEqual(httpFunctions.map(({ name }) => name).sort());
});
