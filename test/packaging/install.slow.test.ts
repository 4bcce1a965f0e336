import { readdirSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { temporaryFolders } from "../local/folders.js";
import { projectFolder, startHost } from "../support/host.js";
import { run } from "./commands.js";
import { expectOrderToRun, userApps } from "./user-apps.js";

const folderWith = temporaryFolders();

const sources = {
  async "npm pack's tarball"() {
    const folder = folderWith();
    await run(projectFolder, "npm", "pack", "--pack-destination", folder);
    return join(folder, readdirSync(folder)[0]!);
  },
  // This installs the last commit, and not what is uncommitted.
  "a local git URL": async () => `git+${pathToFileURL(projectFolder).href.replace(/\/$/, "")}`,
};

// Both sources give the same files, so one of them is enough to try every way of writing an app.
describe.for([
  ["npm pack's tarball", ["app.cjs", "app.mjs", "typed.cjs", "typed.mjs"]],
  ["a local git URL", ["typed.mjs"]],
] as const)("installed in an empty folder from %s", ([source, apps]) => {
  const cwd = folderWith({ ...userApps, "package.json": "{}" });

  beforeAll(async () => {
    await run(cwd, "npm", "install", "--prefer-offline", "--no-audit", await sources[source]());
    const tsc = join(projectFolder, "node_modules/typescript/bin/tsc");
    const flags = "--strict --skipLibCheck --module nodenext --target es2022".split(" ");
    await run(cwd, process.execPath, tsc, ...flags, "typed.cts", "typed.mts");
  });

  test("it brings no sample", () => {
    expect(readdirSync(join(cwd, "node_modules/respool/dist/functions"))).not.toContain("samples");
  });

  test.each(apps)("respool start runs %s", async (app) => {
    const command = [join(cwd, "node_modules/.bin/respool"), "start"];
    const host = await startHost({ cwd, command, app: join(cwd, app) });
    onTestFinished(async () => void (await host.stop()));
    expect((await host.get("console")).status).toBe(200);
    await expectOrderToRun(host);
  });
});
