/** Runs a built checkout until its hub holds work of every kind, kills it, and saves what it left. */
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { launchAzurite } from "../../lib/local/azurite/azurite-process.js";
import { writeRecords } from "../recorded/recording.js";
import { startHost } from "../support/host.js";
import { startStorageProxy } from "../support/storage-proxy.js";
import { clockAt, readAccount, snapshotFile } from "./snapshot.js";
import { leaveWorkInFlight, settings } from "./story.js";

if (process.argv.length !== 3) {
  console.error("Usage: npm run record:format -- CHECKOUT");
  process.exit(1);
}
const checkout = resolve(process.argv[2]!);
const { hubFormat: format } = await import(pathToFileURL(join(checkout, "dist/lib/hub/names.js")).href);
const commit = execFileSync("git", ["-C", checkout, "rev-parse", "--short", "HEAD"]).toString().trim();

// Outside this package, the app borrows the copy of Respool that runs it.
const folder = mkdtempSync(join(tmpdir(), "respool-format-"));
const app = join(folder, "app.mjs");
copyFileSync(new URL("app.mjs", import.meta.url), app);

const azurite = await launchAzurite(undefined, [clockAt(new Date())]);
const proxy = await startStorageProxy(azurite.connectionString);
const command = [process.execPath, join(checkout, "dist/lib/cli/main.js"), "start"];
const host = await startHost({ command, app, storage: proxy, env: { ...settings, FAULTY: "true" } });
try {
  const facts = await leaveWorkInFlight(host, proxy, azurite.connectionString);
  const recordedTime = new Date().toISOString();
  // An hour on, no message is delayed or leased any more.
  process.kill(azurite.pid, "SIGUSR2");
  const account = await readAccount(azurite.connectionString);
  writeRecords(snapshotFile(format), { format, commit, recordedTime, ...facts, ...account });
  console.log(`Recorded format ${format} from ${commit}.`);
} finally {
  await host.kill();
  await proxy.stop();
  await azurite.stop();
  rmSync(folder, { recursive: true });
}
