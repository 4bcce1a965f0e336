import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { connectStorage } from "../../lib/storage/connect.js";
import { Api, ok } from "../support/api.js";
import { startAzurite } from "../support/azurite.js";
import { startHost } from "../support/host.js";
import { runbooks, shell } from "./runbooks.js";

let azurite, host, api, env, storage;

beforeAll(async () => {
  azurite = await startAzurite();
  const tables = {
    RESPOOL_SCAN_TABLES: "*",
    RESPOOL_COPY_DESTINATIONS: "*",
    RESPOOL_RETENTION: "Completed=1d",
  };
  host = await startHost({ storage: azurite, app: "test/runbooks/app.js", key: "k3y==", env: tables });
  api = new Api(host);
  env = { RESPOOL_URL: host.url, RESPOOL_KEY: "k3y==" };
  storage = connectStorage("S", { S: azurite.connectionString });
  await storage.table("Source").create();
  await storage.table("Source").write({ kind: "insert", row: { partitionKey: "p", rowKey: "r", cells: {} } });
});

afterAll(async () => {
  await host?.stop();
  await azurite?.stop();
});

/** Passes each call on, but cuts the connection in place of the first answer to each change, then answers 503. */
async function flakyFront() {
  const tries = new Map();
  const bodies = [];
  const server = createServer(async (request, response) => {
    const key = request.headers["idempotency-key"];
    const body = Buffer.concat(await request.toArray());
    bodies.push(body.toString());
    const headers = { "idempotency-key": key };
    const reply = await host.request(request.method, new URL(request.url, host.url).href, {
      headers,
      body: key && body,
    });
    tries.set(key, (tries.get(key) ?? 0) + 1);
    if (key && tries.get(key) === 1) request.socket.destroy();
    else if (key && tries.get(key) === 2) response.writeHead(503, { "retry-after": "1" }).end("busy");
    else response.writeHead(reply.status, { "content-type": "application/json" }).end(reply.text);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { server, bodies, url: `http://127.0.0.1:${server.address().port}/api` };
}

describe.concurrent.for(Object.entries(runbooks))("the %s runbook", ([kind, runbook]) => {
  test("rewinds just what failed with the error, after a dry run that changes nothing", async () => {
    const error = `${kind} "é" $HOME & 100%`;
    const ids = [`2030-01-02T03:04:${10 + kind.length}+01:00`, `${kind} ü`];
    await Promise.all([
      ...ids.map((id) => api.run("order", error, id)),
      api.run("order", "other", `${kind}-other`),
    ]);

    const planned = await runbook.rewindFailed(env, error, true);
    expect(
      planned.results.map(({ outcome }) => outcome),
      planned.said,
    ).toEqual(["planned", "planned"]);
    expect((await api.status(ids[0])).runtimeStatus).toBe("Failed");

    const ran = await runbook.rewindFailed(env, error);
    expect(ran.code, ran.said).toBe(0);
    expect(ran.results.map(({ instanceId, outcome }) => `${instanceId} ${outcome}`).sort()).toEqual(
      ids.map((id) => `${id} rewound`),
    );
    for (const id of ids) expect((await api.ended(id)).output).toBe("shipped");
    expect((await api.status(`${kind}-other`)).runtimeStatus).toBe("Failed");
    expect(await runbook.rewindFailed(env, error)).toMatchObject({ code: 0, results: [] });
  });

  test("handles an incident: triage, export, a supplied result, steps, import, verify and retention", async ({
    onTestFinished,
  }) => {
    const folder = mkdtempSync(join(tmpdir(), "respool-runbook-"));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const [id, file] = [`incident ${kind}é`, join(folder, "export.json")];
    await api.run("order", `Out of ${kind} stock`, id);
    const { signature } = (await runbook.triage(env)).results.find(
      ({ message }) => message === `Error: Out of ${kind} stock`,
    );
    expect(await runbook.export(env, id, file)).toMatchObject({
      code: 0,
      said: expect.stringContaining("holds every input"),
    });
    expect((await runbook.export(env, id, file)).code).toBe(1);

    const rewound = await runbook.rewind(
      env,
      JSON.stringify({ signature }),
      ' {"result": {"n": 9007199254740993}} ',
    );
    expect(rewound.results, rewound.said).toMatchObject([{ instanceId: id, outcome: "rewound" }]);
    await api.ended(id);
    expect((await api.get("instances/-/history", { instanceId: id })).text).toMatch(
      /"result":{"n": ?9007199254740993}/,
    );
    expect((await runbook.steps(env, id)).results).toContainEqual(
      expect.objectContaining({ name: "ship", supplied: "it's back" }),
    );

    await ok(api.delete("instances/-", { instanceId: id }));
    expect((await runbook.import(env, file)).results).toMatchObject([{ state: "succeeded" }]);
    expect((await api.status(id)).runtimeStatus).toBe("Failed");
    expect(await runbook.verify(env)).toMatchObject({ code: 0, results: [] });
    expect((await runbook.retention(env)).said).toContain("Expired: 0.");
  });

  test("forces a stale status right", async () => {
    const id = `${kind}&stale`;
    await api.run("order", "stale", id);
    const row = { partitionKey: id, rowKey: "", cells: { RuntimeStatus: "Running" } };
    await storage.table("RespoolInstances").write({ kind: "upsertMerge", row });
    expect(await runbook.replay({ ...env, RESPOOL_URL: new URL(host.url).origin }, id)).toMatchObject({
      code: 0,
      results: [{ changed: true }],
    });
    expect((await api.status(id)).runtimeStatus).toBe("Failed");
  });

  test("starts one scan and waits for it, though answers are lost", async () => {
    const { server, url } = await flakyFront();
    const ran = await runbook.scan(
      { ...env, RESPOOL_URL: url },
      "Source",
      "copy",
      `{"destination": "Copy${kind}"}`,
    );
    server.close();
    expect(ran, ran.said).toMatchObject({ code: 0, results: [{ state: "completed", rows: 1 }] });
    expect(ran.said).toContain("status 503");
    const { scans } = await ok(api.get("scans"));
    expect(scans.filter(({ driver }) => driver === "copy").length).toBeLessThanOrEqual(
      Object.keys(runbooks).length,
    );
  });

  test("sends a driver's parameters digit for digit", async () => {
    const { server, bodies, url } = await flakyFront();
    const parameters = '{"id":9007199254740993,"price":1.10,"note":"$x }"}';
    const ran = await runbook.scan({ ...env, RESPOOL_URL: url }, "Source", "idle", parameters);
    server.close();
    expect(ran.code, ran.said).toBe(0);
    expect(bodies[0]).toContain(`"parameters":${parameters}`);
  });

  test("takes the key to no address that the app's answer names", async () => {
    const paths = [];
    const server = createServer((request, response) => {
      paths.push(request.url.split("?")[0]);
      response.writeHead(302, { location: "/sign-in" }).end();
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    const ran = await runbook.replay(
      { ...env, RESPOOL_URL: `http://127.0.0.1:${server.address().port}` },
      "a",
    );
    server.close();
    expect([ran.code, paths], ran.said).toEqual([1, ["/api/instances/-/replay"]]);
  });

  test("fails when the job fails, or a call is refused, and says why", async () => {
    const failures = await Promise.all([
      runbook.scan(env, "Source", "refuses", '{"since": "2030-01-02T03:04:05+01:00"}'),
      runbook.replay(env, "nobody"),
      runbook.replay({ ...env, RESPOOL_KEY: "wrong" }, "nobody"),
      runbook.rewindFailed({ ...env, RESPOOL_TASK_HUB: "Mistyped" }, "x"),
    ]);
    const causes = [
      "It refuses 2030-01-02T03:04:05+01:00.",
      'no instance "nobody"',
      "refused the key",
      "Mistyped",
    ];
    expect(failures).toMatchObject(
      causes.map((cause) => ({ code: 1, said: expect.stringContaining(cause) })),
    );
  });
});

test.for([
  ["down", "--dry-run"],
  ["--dry-run", "down"],
  ["down", "", "--dry-run"],
  ["down", "back", "--dryrun"],
])("the shell runbook takes %j for no real run", async (args) => {
  expect(await shell(env, "rewind-failed", ...args)).toMatchObject({ code: 2, results: [] });
});
