import { readdirSync } from "node:fs";
import { join, relative } from "node:path";
import { pathToFileURL } from "node:url";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { temporaryFolders } from "../local/folders.js";
import { projectFolder, startHost } from "../support/host.js";
import { run } from "./commands.js";
import { expectOrderToRun, userApps } from "./user-apps.js";

const folderWith = temporaryFolders();

describe("installed in an empty folder from a git URL", () => {
  const cwd = folderWith({ ...userApps, "package.json": "{}" });

  beforeAll(async () => {
    // This installs the last commit, and not what is uncommitted.
    const url = `git+${pathToFileURL(projectFolder).href.replace(/\/$/, "")}`;
    await run(cwd, "npm", "install", "--prefer-offline", "--no-audit", url);
    const tsc = join(projectFolder, "node_modules/typescript/bin/tsc");
    const flags = "--strict --skipLibCheck --module nodenext --target es2022".split(" ");
    await run(cwd, process.execPath, tsc, ...flags, "typed.cts", "typed.mts");
  });

  test("npm pack's tarball has all the files that this brought", async () => {
    const [{ files }] = JSON.parse(await run(projectFolder, "npm", "pack", "--dry-run", "--json"));
    const installed = join(cwd, "node_modules/respool");
    const brought = readdirSync(installed, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => relative(installed, join(entry.parentPath, entry.name)))
      .filter((path) => !path.startsWith("node_modules"));
    expect(brought).toContain("dist/lib/index.js");
    expect(files.map(({ path }) => path)).toEqual(expect.arrayContaining(brought));
  });

  test("it brings no sample", () => {
    expect(readdirSync(join(cwd, "node_modules/respool/dist/functions"))).not.toContain("samples");
  });

  test.each(["app.cjs", "app.mjs", "typed.cjs", "typed.mjs"])("respool start runs %s", async (app) => {
    const command = [join(cwd, "node_modules/.bin/respool"), "start"];
    const host = await startHost({ cwd, command, app: join(cwd, app) });
    onTestFinished(async () => void (await host.stop()));
    expect((await host.get("console")).status).toBe(200);
    await expectOrderToRun(host);
  });
});
