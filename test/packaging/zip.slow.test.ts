import AdmZip from "adm-zip";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { temporaryFolders } from "../local/folders.js";
import { DeployedApp } from "../azure/deployed-app.js";
import { startAzurite } from "../support/azurite.js";
import { projectFolder, startHost } from "../support/host.js";
import { azureSuiteTests } from "./azure-suite-cases.js";
import { run } from "./commands.js";
import { expectOrderToRun, userApps } from "./user-apps.js";

const folderWith = temporaryFolders();
const unpacked = folderWith();
let entries: string[];

beforeAll(async () => {
  const file = join(folderWith(), "app.zip");
  await run(projectFolder, "npm", "run", "package", "--", file);
  const zip = new AdmZip(file);
  entries = zip.getEntries().map(({ entryName }) => entryName);
  zip.extractAllTo(unpacked);
});

test("the zip has at its root what Azure looks for", () => {
  const { main } = JSON.parse(readFileSync(join(unpacked, "package.json"), "utf8"));
  expect(entries).toEqual(
    expect.arrayContaining(["host.json", main, "node_modules/@azure/functions/package.json"]),
  );
});

test("it holds no Azurite, sample, development package or local setting", () => {
  const { devDependencies, peerDependencies } = JSON.parse(
    readFileSync(join(projectFolder, "package.json"), "utf8"),
  );
  // ajv and @types/node are also dependencies of packages that the app needs.
  const needed = [...Object.keys(peerDependencies), "ajv", "@types/node"];
  const unwanted = ["azurite", ...Object.keys(devDependencies).filter((name) => !needed.includes(name))];
  expect(unwanted.filter((name) => entries.includes(`node_modules/${name}/package.json`))).toEqual([]);
  expect(entries.filter((path) => /^(dist\/.*samples|test\/|local\.settings)/.test(path))).toEqual([]);
});

test.each([
  ["@azure/monitor-opentelemetry-exporter", "AzureMonitorLogExporter"],
  ["@opentelemetry/sdk-logs", "LoggerProvider"],
  ["@opentelemetry/sdk-metrics", "MeterProvider"],
  ["@azure/identity", "ManagedIdentityCredential"],
])("%s, which the app loads only on Azure, loads without being started", async (name, member) => {
  const script = `import("${name}").then((each) => console.log(typeof each.${member}, typeof require("${name}").${member}))`;
  expect(await run(unpacked, process.execPath, "--input-type=commonjs", "-e", script)).toBe(
    "function function\n",
  );
});

test("unpacked, it serves the API behind a key and runs an orchestrator", async () => {
  const storage = await startAzurite();
  onTestFinished(() => storage.stop());
  writeFileSync(join(unpacked, "app.mjs"), userApps["app.mjs"]);
  const host = await startHost({
    storage,
    key: "the-zip's-key",
    cwd: unpacked,
    app: join(unpacked, "app.mjs"),
    command: [process.execPath, "dist/lib/cli/main.js", "start"],
  });
  onTestFinished(async () => void (await host.stop()));

  expect((await host.get("health", { "x-functions-key": undefined })).status).toBe(401);
  expect((await host.get("health")).status).toBe(200);
  expect((await host.get("console")).status).toBe(200);
  await expectOrderToRun(host);

  const app = new DeployedApp({ RESPOOL_URL: host.url, RESPOOL_KEY: "the-zip's-key" });
  await expect(app.check()).rejects.toThrow("does not have the scenario orchestrators");
});

// Here, since a zip of its own would take longer to make than the suite takes to run.
describe("npm run test:azure", () => azureSuiteTests(unpacked));
