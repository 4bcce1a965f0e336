import { once } from "node:events";
import { request } from "node:http";
import { json } from "node:stream/consumers";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { connectStorage } from "../../lib/storage/connect.js";
import { startAzurite } from "../support/azurite.js";
import { startHost, type TestHost } from "../support/host.js";
import { waitFor } from "../support/wait.js";

const key = "a-function-key";
const keyless = { "x-functions-key": undefined };
let azurite, queue, host: TestHost;

beforeAll(async () => {
  azurite = await startAzurite();
  queue = connectStorage("S", { S: azurite.connectionString }).queue("mine-work");
  await queue.create();
  host = await startHost({
    storage: azurite,
    app: "test/local/fixtures/app.js",
    key,
    env: {
      "AzureWebJobs.closed.Disabled": "true",
      QUEUE: "Mine",
      QUEUE_CONNECTION: "Second",
      Second: azurite.connectionString,
      SCHEDULE: "0 0 0 29 2 *",
      FUNCTIONS_REQUEST_BODY_SIZE_LIMIT: "70000",
    },
  });
});

afterAll(async () => {
  await host?.kill();
  await azurite.stop();
});

const seen = (matches) => waitFor(async () => (await host.get("seen")).body.find(matches));

describe.concurrent("a running host", () => {
  test("hands a function its parameters, joined query and body", async () => {
    const path = "ITEMS/a%20b?x=1&X=2&empty=";
    expect((await host.post(path, { é: 1 })).body).toEqual({
      name: "item",
      params: { id: "a b" },
      query: { x: "1,2", empty: "" },
      url: `${host.url}/${path}`,
      body: '{"é":1}',
    });
  });

  test("takes the first route that matches in the order of names, as Azure does", async () => {
    expect((await host.get("items/first")).body.name).toBe("First");
    expect((await host.post("items/first")).body.name).toBe("item");
    expect((await host.get("items/latest")).body.name).toBe("item");
  });

  test("lets a disabled function keep its route", async () => {
    expect(await host.get("items/closed")).toMatchObject({
      status: 404,
      body: { error: { code: "function-disabled" } },
    });
  });

  test("gives a chunked request no body, as Azure does", async () => {
    const headers = { "transfer-encoding": "chunked", "x-functions-key": key };
    const [response] = await once(
      request(`${host.url}/items/1`, { method: "POST", headers }).end("{}"),
      "response",
    );
    expect(await json(response)).toMatchObject({ body: "" });
  });

  test.each([
    [200, `items/1?code=${key}`, keyless],
    [200, "items/first", keyless],
    [401, "items/1?code=wrong", keyless],
    [401, `items/1?code=${key}`, { "x-functions-key": "wrong" }],
  ])("answers %i to %s with %j", async (status, path, headers) => {
    expect((await host.get(path, headers)).status).toBe(status);
  });

  test.each([
    [401, "GET", "items/1", { headers: keyless }],
    [404, "GET", "nowhere", {}],
    [405, "DELETE", "items/1", {}],
    [413, "POST", "items/1", { body: "x".repeat(70_001) }],
  ])("answers its own %i in the API's error shape", async (status, method, path, options) => {
    const text = expect.stringMatching(/\w/);
    const reply = await host.request(method, path, options);
    expect([reply.status, reply.body]).toEqual([
      status,
      { error: { code: text, message: text, remedy: text } },
    ]);
  });

  test("passes on an empty reply, a status and cookies", async () => {
    expect((await host.get("nothing")).status).toBe(204);
    const { status, headers } = await host.get("cookie");
    expect([status, headers.get("set-cookie")]).toEqual([201, "a=b%20c; Path=/; HttpOnly"]);
  });

  test("lets hooks replace the handler, the error and the result", async () => {
    expect((await host.get("hooked")).text).toBe("replaced and rescued");
  });

  test("logs a failure without keys, and answers without detail", async () => {
    const reply = await host.get(`leaky?code=${key}`);
    expect([reply.status, reply.body.error.code]).toEqual([500, "function-failed"]);
    await waitFor(() => expect(host.output).toMatch(/"leaky" failed: Error: No luck.*AccountKey=\*\*\*;/));
    await waitFor(() => expect(host.output).toContain("leaky?code=*** ***"));
    expect(host.output).not.toContain(key);
  });

  test("loads the entry that the app's file resolves, and opens no table of a given account", async () => {
    const settings = (await host.get("settings")).body;
    expect([settings.QUEUE, settings.RESPOOL_SCAN_TABLES]).toEqual(["Mine", undefined]);
  });

  test("writes queue outputs before it answers, making the queue, and fails if it cannot", async () => {
    for (const value of [["é", { a: 1 }], 7, []]) expect((await host.post("send", value)).status).toBe(202);
    const outbox = connectStorage("S", { S: azurite.connectionString }).queue("mine-outbox");
    const texts = (await outbox.peek(32)).map(({ body }) => Buffer.from(body, "base64").toString());
    expect(texts).toEqual(["é", '{"a":1}', "7"]);
    expect((await host.post("send", "x".repeat(60_000))).status).toBe(500);

    await host.post("relay");
    await seen(({ message }) => message === "relayed");
  });

  test("delivers a queue message with its metadata, and runs a timer on start-up", async () => {
    await queue.send('{"Order":1}');
    expect(await seen(({ message }) => message?.Order === 1)).toMatchObject({
      triggerMetadata: {
        dequeueCount: 1,
        id: expect.any(String),
        expirationTime: expect.stringMatching(/^9999/),
      },
    });
    expect(await seen(({ timer }) => timer)).toMatchObject({ timer: { isPastDue: false } });
  });
});

test("a success is not logged", async () => {
  const before = host.output;
  await host.get("items/1");
  await host.get("nothing");
  expect(host.output).toBe(before);
});

test("stopping gives back a message that did not finish, and runs the app's last hook", async () => {
  await queue.send("hang");
  await seen(({ message }) => message === "hang");
  expect(await host.stop()).toEqual({ code: 0, signal: null });
  expect(await queue.peek(32)).toMatchObject([{ body: btoa("hang") }]);
  expect(host.output).toMatch(/terminated\n$/);
});
