import { execFileSync } from "node:child_process";
import { createRequire } from "node:module";
import { expect, test } from "vitest";
import { apiBase, ownOrigin } from "../../lib/df/address.js";
import * as df from "../../lib/index.js";
import { projectFolder } from "../support/host.js";

const require = createRequire(import.meta.url);
const official = require("durable-functions");
const namesIn = (module: object) => Object.keys(module).sort();

/** Runs a CommonJS program against the compiled package, with no setting at all. */
function run(program: string) {
  const options = { cwd: projectFolder, env: {}, encoding: "utf8", stdio: "pipe" } as const;
  return JSON.parse(execFileSync(process.execPath, ["-e", program], options));
}

test("it exports what durable-functions does, and a scan driver besides", () => {
  expect(namesIn(df)).toEqual([...namesIn(official), "default"].sort());
  const documented = namesIn(official.app).filter((name) => name !== "wrapActivityHandler");
  expect(namesIn(df.app)).toEqual([...documented, "scanDriver"].sort());
  expect(namesIn(df.app.client)).toEqual(namesIn(official.app.client));
  expect([namesIn(df.input), namesIn(df.trigger)]).toEqual([
    namesIn(official.input),
    namesIn(official.trigger),
  ]);
  expect(df.default.app).toBe(df.app);
});

test("require and import give one package, and no durable binding of Respool's reaches the host", () => {
  const { same, bindings } = run(`
    const Module = require("node:module");
    const bindings = {};
    // As the Functions worker reads a registration.
    const registerFunction = (f) => (bindings[f.name] = Object.entries(f.bindings).map(([, b]) => b.type));
    const core = { setProgrammingModel() {}, registerFunction };
    const load = Module.prototype.require;
    Module.prototype.require = function (id) { return id === "@azure/functions-core" ? core : load.call(this, id); };

    const df = require("respool");
    const handler = () => {};
    df.app.orchestration("order", function* () {});
    df.app.activity("charge", { handler, extraInputs: [df.input.durableClient()] });
    df.app.client.timer("nightly", { schedule: "0 0 0 * * *", handler });
    require("@azure/functions").app.http("start", { handler, extraInputs: [df.input.durableClient()] });
    const { app, trigger } = require("@azure/functions");
    const extraInputs = [df.input.durableClient(), { type: "sql", name: "rows" }];
    app.generic("counter", { trigger: df.trigger.entity(), handler });
    app.generic("theirs", { trigger: trigger.generic({ type: "activityTrigger" }), handler });
    app.generic("look up", { trigger: df.trigger.activity(), handler, extraInputs });
    assert.throws(
      () => app.generic("raw", { trigger: df.trigger.orchestration(), handler: (history, context) => {} }),
      /raw trigger value/,
    );
    import("respool").then((imported) => console.log(JSON.stringify({ same: imported.app === df.app, bindings })));
  `);
  expect(same).toBe(true);
  expect(bindings).toEqual({
    nightly: ["timerTrigger"],
    start: ["httpTrigger", "http"],
    theirs: ["activityTrigger"],
  });
});

test.for([
  ["an activity without its options", () => df.app.activity("bare", (() => 1) as never), "{ handler"],
  [
    "a binding on an orchestrator",
    () => df.app.orchestration("bound", { handler: function* () {}, return: { type: "queue", name: "out" } }),
    "Move the binding to an activity",
  ],
  [
    "a binding on an entity",
    () => df.app.entity("bound", { handler() {}, extraInputs: [{ type: "blob", name: "in" }] }),
    "blob binding",
  ],
  [
    "an expression that would hide the queue trigger's count",
    () =>
      df.app.activity("bound", { handler() {}, return: { type: "blob", name: "b", path: "{DequeueCount}" } }),
    "{data.dequeueCount}",
  ],
] as const)("%s is refused at registration", ([, register, message]) => {
  expect(register).toThrow(message);
});

test.for([
  [{}, "http://localhost:7071/api"],
  [{ WEBSITE_HOSTNAME: "0.0.0.0:8080" }, "http://localhost:8080/api"],
  [{ WEBSITE_HOSTNAME: "shop.azurewebsites.net" }, "https://shop.azurewebsites.net/api"],
  [{ AzureFunctionsJobHost__extensions__http__routePrefix: "" }, "http://localhost:7071"],
] as const)("links under %j start with %s", ([env, base]) => {
  expect(apiBase(ownOrigin(env), env)).toBe(base);
});
