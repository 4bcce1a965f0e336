import { once } from "node:events";
import { cpSync, readFileSync, symlinkSync } from "node:fs";
import { get } from "node:http";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startAzurite } from "../support/azurite.js";
import { failToStartHost, projectFolder, startHost, type HostOptions } from "../support/host.js";
import { startStorageProxy } from "../support/storage-proxy.js";
import { temporaryFolders } from "./folders.js";

const fixtures = join(projectFolder, "test/local/fixtures");
const app = join(fixtures, "entry.js");
const folderWith = temporaryFolders();
let storage;

beforeAll(async () => void (storage = await startAzurite()));
afterAll(() => storage.stop());

async function expectRefusal(options: HostOptions, line: RegExp) {
  const { code, output } = await failToStartHost({ storage, app, ...options });
  expect({ code, lines: output.trimEnd().split("\n") }).toEqual({
    code: 1,
    lines: [expect.stringMatching(line)],
  });
  expect(output).not.toMatch(/Eby8vdM|s3cret/);
}

describe.concurrent("start-up ends with one line", () => {
  const throwing = folderWith({ "app.cjs": '\nthrow new Error("not\\ntoday");' });

  test.each<[RegExp, HostOptions]>([
    [/--port.*whole number/, { args: ["--port", "80x"] }],
    [/unknown option '--kye'/, { args: ["--kye=s3cret"] }],
    [/no app file at .*missing\.js/, { app: "missing.js" }],
    [/Could not load .*not today \(at .*app\.cjs:2\)/, { app: join(throwing, "app.cjs") }],
    [/host\.json is not JSON.*line 2/, { cwd: folderWith({ "host.json": '{\n"version" "2.0"}' }) }],
    [
      /settings\.json is not JSON/,
      { cwd: folderWith({ "local.settings.json": '{"Values": {"a": s3cret}}' }) },
    ],
    [/app\.ts is TypeScript\. Compile it/, { app: join(folderWith({ "app.ts": "" }), "app.ts") }],
    [/^error: RESPOOL_PARTITIONS has "0"[^/]*$/, { app: undefined, env: { RESPOOL_PARTITIONS: "0" } }],
    [
      /has bindings, which need a RESPOOL_HUB of at most 45/,
      { app: "test/scenarios/bindings/app.js", env: { RESPOOL_HUB: "L".repeat(46) } },
    ],
    [/AzureWebJobsStorage/, { storage: "s3cret" }],
    [/^error: The hub is wrong\. Correct it\.$/, { env: { REFUSAL: "The hub is wrong." } }],
  ])("%s", (line, options) => expectRefusal(options, line));

  test("for a hub to attach that is not there", () =>
    expectRefusal(
      { args: ["--attach", "Ordres"], env: { RESPOOL_CONNECTION: storage.connectionString } },
      /has no hub Ordres/,
    ));

  test("for a port in use", async () => {
    const port = /BlobEndpoint=http:\/\/127.0.0.1:(\d+)/.exec(storage.connectionString)![1]!;
    await expectRefusal({ args: ["--port", port] }, new RegExp(`Port ${port} is in use`));
  });

  test("for storage that cuts every connection", async () => {
    const proxy = await startStorageProxy(storage.connectionString);
    proxy.dropResponse({}, { times: Infinity });
    await expectRefusal({ storage: proxy }, /Cannot use the storage that AzureWebJobsStorage names/);
    await proxy.stop();
  });
});

describe.concurrent("start-up", () => {
  test("names once the durable settings that have no effect", async () => {
    const extensions = { durableTask: { hubName: "Orders", defaultVersion: "2" } };
    const cwd = folderWith({ "host.json": JSON.stringify({ version: "2.0", extensions }) });
    const host = await startHost({ storage, cwd });
    await host.stop();
    expect(host.output.match(/no effect on Respool: .*/g)).toEqual([
      "no effect on Respool: extensions.durableTask.hubName in host.json. RESPOOL_HUB names the hub.",
    ]);
  });

  test("reads the folder's files as editors save them, and the environment wins", async () => {
    const values = { AzureWebJobsStorage: storage.connectionString, A: "file", B: "file", C: 4 };
    const cwd = folderWith({
      "host.json": '{"version": "2.0", /* no prefix */ "extensions": {"http": {"routePrefix": ""}}}',
      "local.settings.json": `\uFEFF${JSON.stringify({ Values: values })}`,
    });
    const host = await startHost({ cwd, app: join(fixtures, "commonjs.cjs"), env: { B: "environment" } });
    expect(host.output).toMatch(/^Ready: http:\/\/127\.0\.0\.1:\d+\n$/);
    expect((await host.get("settings")).body).toMatchObject({ A: "file", B: "environment", C: "4" });
    expect((await host.get("mine")).text).toBe("CommonJS");
    await host.stop();
  });

  test("without a key, answers its own pages and no other site's", async () => {
    const host = await startHost({ storage, app });
    const statusWith = async (headers) => {
      const [response] = await once(get(`${host.url}/settings`, { headers }), "response");
      return response.resume().statusCode;
    };
    const statuses = await Promise.all(
      [
        { origin: new URL(host.url).origin },
        { host: "localhost:7071" },
        { origin: "https://shop.example" },
        { host: "shop.example" },
      ].map(statusWith),
    ).finally(() => host.stop());
    expect(statuses).toEqual([200, 200, 403, 403]);
  });

  test.each([
    ["commonjs.cjs", "CommonJS"],
    ["module.mjs", "ESM"],
  ])("lends the running copy to %s, outside any package", async (name, answer) => {
    const copy = folderWith({ "dist/functions/index.js": readFileSync(app, "utf8") });
    for (const path of ["dist/lib", "package.json", "host.json"]) {
      cpSync(join(projectFolder, path), join(copy, path), { recursive: true });
    }
    symlinkSync(join(projectFolder, "node_modules"), join(copy, "node_modules"), "junction");
    const host = await startHost({
      storage,
      command: [process.execPath, join(copy, "dist/lib/cli/main.js"), "start"],
      app: join(folderWith({ [name]: readFileSync(join(fixtures, name), "utf8") }), name),
    });
    const replies = await Promise.all([host.get("mine"), host.get("settings")]).finally(() => host.stop());
    expect(replies).toMatchObject([{ text: answer }, { status: 200 }]);
  });
});
