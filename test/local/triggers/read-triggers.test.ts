import { expect, test } from "vitest";
import { readTriggers } from "../../../lib/local/triggers/read-triggers.js";

const settings = { AzureWebJobsStorage: "x", Other__queueServiceUri: "x", HUB: "Orders" };

function fn(name, ...bindings) {
  return { metadata: { name, bindings: { ...bindings } }, callback() {} };
}
const http = (route?, methods = ["GET"]) => ({ type: "httpTrigger", route, methods });
const queue = (queueName, connection?) => ({ type: "queueTrigger", queueName, connection });

test.each([
  [/no function/, []],
  [/a name is a letter/, [fn("1st", http())]],
  [/a name is a letter/, [fn("Host", http())]],
  [/a name is a letter/, [fn("a".repeat(129), http())]],
  [/registered twice/, [fn("a", http("x")), fn("A", http("y"))]],
  [/reserves/, [fn("a", http("Administration"))]],
  [/reserves/, [fn("runtimeInfo", http())]],
  [/"a" already has the route/, [fn("b", http("X/{id}/", ["POST", "get"])), fn("a", http("x/{id}"))]],
  [/"a" already has the route/, [fn("a", http(undefined, [])), fn("b", http("A", ["PUT"]))]],
  [/authLevel/, [fn("a", { ...http(), authLevel: "secret" })]],
  [/orchestrationTrigger.*"respool" in place of/, [fn("a", { type: "orchestrationTrigger" })]],
  [/durableClient.*"respool" in place of/, [fn("a", http(), { type: "durableClient" })]],
  [/no blobTrigger binding/, [fn("a", { type: "blobTrigger" })]],
  [/setting NOPE/, [fn("a", queue("%NOPE%"))]],
  [/no queue name/, [fn("a", queue("a--b"))]],
  [/connection setting Nope/, [fn("a", queue("abc", "Nope"))]],
  [/its connection is not a setting's name\.$/, [fn("a", queue("abc", "AccountName=a;AccountKey=c2VjcmV0"))]],
  [/not NCRONTAB/, [fn("a", { type: "timerTrigger", schedule: "hourly" })]],
])("refuses: %s", (message, functions) => {
  expect(() => readTriggers(functions, "api", settings)).toThrow(message);
});

test("a queue's name is expanded and lower-cased, and its connection defaults to the host's", () => {
  const { queues } = readTriggers(
    [fn("a", queue("%HUB%-Work")), fn("b", queue("abc", "Other"))],
    "api",
    settings,
  );
  expect(queues).toMatchObject([
    { queueName: "orders-work", connection: "AzureWebJobsStorage" },
    { queueName: "abc", connection: "Other" },
  ]);
});

test("one route may serve two methods, and a disabled function is left out", () => {
  const functions = [fn("a", http("x")), fn("b", http("x", ["POST"])), fn("c", queue("abc"))];
  const triggers = readTriggers(functions, "", { ...settings, "AzureWebJobs.c.Disabled": "true" });
  expect(triggers).toMatchObject({
    http: [{ methods: ["GET"] }, { methods: ["POST"] }],
    queues: [],
  });
});

test("routes are in Azure's order: by name in upper case, whatever their templates", () => {
  const order = ["a", "a-b", "a1", "aB", "Az", "a_b", "B", "respoolz", "respool_start", "start"];
  const functions = order.toReversed().map((name, at) => fn(name, http(at % 2 ? `{p${at}}` : `x${at}`)));
  expect(readTriggers(functions, "api", settings).http.map(({ name }) => name)).toEqual(order);
});
