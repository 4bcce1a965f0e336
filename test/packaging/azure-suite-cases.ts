// `npm run test:azure`, with the local host in place of Azure.
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { allRows } from "../../lib/storage/rows.js";
import { addScenarios } from "../../scripts/add-scenarios.js";
import { tables } from "../azure/app/names.js";
import { DeployedApp } from "../azure/deployed-app.js";
import { hubOn } from "../support/own-hub.js";
import { Api } from "../support/api.js";
import { startAzurite, type TestStorage } from "../support/azurite.js";
import { startBalancer } from "../support/balancer.js";
import { projectFolder, startHost, type TestHost } from "../support/host.js";
import { shortLived } from "../support/node-flags.js";

const key = "the+scenarios/key==";

function testAzure(settings: object): Promise<{ passed: boolean; output: string }> {
  const env = { PATH: process.env.PATH, NO_COLOR: "1", SCENARIO_WAIT_SECONDS: "120", ...settings };
  return new Promise((resolve) => {
    execFile("npm", ["run", "test:azure"], { cwd: projectFolder, env }, (error, stdout, stderr) =>
      resolve({ passed: !error, output: stdout + stderr }),
    );
  });
}

/** `unpacked` holds the plain zip, which gains the scenarios here. */
export function azureSuiteTests(unpacked: string) {
  let storage: TestStorage;
  let hosts: TestHost[] = [];

  beforeAll(async () => {
    addScenarios(unpacked);
    const { main } = JSON.parse(readFileSync(join(unpacked, "package.json"), "utf8"));
    storage = await startAzurite();
    const command = [process.execPath, ...shortLived, "dist/lib/cli/main.js", "start"];
    const env = { RESPOOL_SWEEP_SCHEDULE: "off" };
    const start = () => startHost({ storage, key, command, env, cwd: unpacked, app: join(unpacked, main) });
    hosts = await Promise.all([start(), start()]);
  });
  afterAll(async () => {
    await Promise.all(hosts.map((host) => host.kill()));
    await storage?.stop();
  });

  test("it passes on two hosts behind one address, and leaves the hub's instances as it found them", async () => {
    const balancer = await startBalancer(hosts);
    onTestFinished(balancer.stop);
    // A bulk rewind, a purge or a sweep that strayed would change one of these.
    const api = new Api(hosts[0]!);
    await api.run("steps", [{ label: "theirs", fails: 1, message: "ship failed" }], "failed");
    await api.run("echoes", 1, "completed");
    await api.run("echoes", 1, "scenario-of-another-run");
    await api.post("scenarios/make-stale", { name: "scenario-of-another-run" });
    const hub = hubOn(storage);
    const watched = [
      hub.instances.table,
      hub.histories.table,
      ...Object.values(tables).map(hub.storage.table),
    ];
    const look = () => Promise.all(watched.map((table) => allRows(table, {})));
    await api.post("scenarios/prepare", { name: "scenario-" });
    const before = await look();

    const { passed, output } = await testAzure({ RESPOOL_URL: balancer.url, RESPOOL_KEY: key });
    expect(passed, output).toBe(true);
    expect(output).toMatch(/Tests +(\d+) passed \(\1\)/);
    expect(output).not.toContain(key);
    expect(await look()).toEqual(before);
  });

  test("a wrong key ends it with one message, which does not show the key", async () => {
    const { url } = hosts[0]!;
    const { passed, output } = await testAzure({ RESPOOL_URL: `${url}?code=not-the-key` });
    const lines = output.split("\n").filter((line) => !/^(>| RUN |$)/.test(line));
    expect([passed, lines]).toEqual([
      false,
      [`${url} refused the key. Set RESPOOL_KEY to a host key of the app.`],
    ]);
    expect(output).not.toContain("not-the-key");
  });

  test.for([
    ["no address", () => ({ RESPOOL_KEY: key }), /^Set RESPOOL_URL /],
    ["no key", (url) => ({ RESPOOL_URL: url, RESPOOL_KEY: " " }), /^Set RESPOOL_KEY /],
    ["a broken key", (url) => ({ RESPOOL_URL: url, RESPOOL_KEY: "a\nb" }), /^The key holds a character/],
    ["a wrong path", (url) => ({ RESPOOL_URL: `${url}/v2`, RESPOOL_KEY: key }), /404, and not as Respool/],
  ] as const)("it says what is wrong with %s", async ([, settingsFor, message]) => {
    const check = async () => new DeployedApp(settingsFor(hosts[0]!.url)).check();
    await expect(check()).rejects.toThrow(message);
  });
}
