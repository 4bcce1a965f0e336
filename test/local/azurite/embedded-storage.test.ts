import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { connectStorage } from "../../../lib/storage/connect.js";
import { failToStartHost, projectFolder, startHost } from "../../support/host.js";
import { temporaryFolders } from "../folders.js";

const folderWith = temporaryFolders();
const app = "test/local/fixtures/entry.js";

test("embedded storage has one host, and keeps its data through Ctrl-C and through a kill", async () => {
  const cwd = folderWith();
  const storage = () =>
    connectStorage("S", { S: readFileSync(join(cwd, ".respool/connection-string"), "utf8") });
  async function store(name) {
    await Promise.all([storage().table("kept").create(), storage().queue("kept").create()]);
    await storage()
      .table("kept")
      .write({ kind: "insert", row: { partitionKey: "", rowKey: name, cells: {} } });
    await storage().queue("kept").send(name);
    await storage().container("kept").put(name, Buffer.from(name));
  }

  const host = await startHost({ cwd, app, env: { RESPOOL_COPY_DESTINATIONS: "Only" } });
  onTestFinished(async () => void (await host.stop()));
  expect((await host.get("settings")).body).toMatchObject({
    RESPOOL_SCAN_TABLES: "*",
    RESPOOL_COPY_DESTINATIONS: "Only",
  });
  expect(await failToStartHost({ cwd, app })).toMatchObject({
    code: 1,
    output: expect.stringMatching(/^error: Another host is using .*\n$/),
  });

  await store("interrupted");
  process.kill(-host.pid, "SIGINT");
  expect(await host.exited).toEqual({ code: 0, signal: null });
  await host.restart();

  // The next start waits for the old Azurite to end, so it also shows that none is left behind.
  await store("killed");
  await host.kill();
  await host.restart();

  const names = ["interrupted", "killed"];
  expect((await storage().table("kept").query({})).rows.map(({ rowKey }) => rowKey)).toEqual(names);
  expect((await storage().queue("kept").peek(32)).map(({ body }) => atob(body))).toEqual(names);
  for (const name of names)
    expect(Buffer.from(await storage().container("kept").get(name)).toString()).toBe(name);
});

test("beside a writable hub, embedded storage answers no write before it is on disk", async () => {
  const [cwd, copy] = [folderWith(), folderWith()];
  const storageIn = (folder) =>
    connectStorage("S", { S: readFileSync(join(folder, ".respool/connection-string"), "utf8") });
  const env = { RESPOOL_ATTACHED_HUBS: "Orders", RESPOOL_WRITABLE_HUBS: "Orders" };
  const host = await startHost({ cwd, app, env });
  onTestFinished(async () => void (await host.stop()));

  const names = Array.from("0123456789");
  const live = storageIn(cwd);
  await Promise.all([
    live.table("kept").create(),
    live.queue("kept").create(),
    live.container("kept").create(),
  ]);
  await Promise.all(
    names.flatMap((name) => [
      live.table("kept").transact([{ kind: "insert", row: { partitionKey: "p", rowKey: name, cells: {} } }]),
      live.queue("kept").send(name),
      live.container("kept").put(name, Buffer.from(name)),
    ]),
  );
  // What a crash at this moment would leave. A file that ends in "~" is a save under way.
  cpSync(cwd, copy, { recursive: true, filter: (path) => !path.endsWith("~") });
  await host.restart({ cwd: copy });

  const left = storageIn(copy);
  expect((await left.table("kept").query({})).rows.map(({ rowKey }) => rowKey)).toEqual(names);
  expect((await left.queue("kept").peek(32)).map(({ body }) => atob(body)).sort()).toEqual(names);
  for (const name of names) expect(Buffer.from(await left.container("kept").get(name)).toString()).toBe(name);
});

test("npm start passes on its arguments and a signal", async () => {
  const { scripts } = JSON.parse(readFileSync(join(projectFolder, "package.json"), "utf8"));
  const start = scripts.start.replace("dist/", `${projectFolder}dist/`);
  const cwd = folderWith({ "package.json": JSON.stringify({ scripts: { start } }) });
  const host = await startHost({ cwd, app, command: ["npm", "start", "--"] });
  await host.stop("SIGINT");
  expect(host.output).toMatch(/terminated\n/);
});
