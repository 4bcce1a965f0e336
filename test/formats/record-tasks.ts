/** `npx tsx test/formats/record-tasks.ts CHECKOUT` records tasks-1.json with a built checkout of format 1. */
import { copyFileSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { readRows } from "../interop/record/raw-storage.js";
import { writeRecords } from "../recorded/recording.js";
import { Api, instance, ok } from "../support/api.js";
import { startAzurite } from "../support/azurite.js";
import { startHost } from "../support/host.js";
import { waitFor } from "../support/wait.js";

// Outside this package, the app borrows the copy of Respool that runs it.
const folder = mkdtempSync(join(tmpdir(), "respool-format-"));
const app = join(folder, "app.mjs");
copyFileSync(new URL("tasks-app.mjs", import.meta.url), app);

const azurite = await startAzurite();
const command = [process.execPath, resolve(process.argv[2]!, "dist/lib/cli/main.js"), "start"];
const api = new Api(
  await startHost({ command, app, storage: azurite, env: { RESPOOL_SWEEP_SCHEDULE: "off" } }),
);
const recorded = (id: string, type: string, count = 1) =>
  waitFor(async () => (await api.history(id)).events.filter((event) => event.type === type).length >= count);
try {
  for (const name of ["twice", "shared", "decided"])
    await recorded(await api.start(name, undefined, name), "TaskCompleted");
  await recorded(await api.start("twice", undefined, "suspended"), "TaskCompleted");
  await ok(api.post(instance("suspended", "suspend")));
  await api.reaches("suspended", "Suspended");

  await api.run("empty", undefined, "empty");
  await api.run("race", undefined, "race-ended");
  await recorded(await api.start("race", "go", "race-waiting"), "TaskCompleted", 3);
  await api.start("votes", undefined, "votes");
  for (const vote of [1, 2, 3]) {
    await api.raise("votes", "vote", vote);
    await recorded("votes", "EventRaised", vote);
  }
  const [History, Instances] = await Promise.all(
    ["History", "Instances"].map((table) => readRows(azurite.connectionString, `Respool${table}`)),
  );
  writeRecords(new URL("tasks-1.json", import.meta.url), { History, Instances });
} finally {
  await api.host.kill();
  await azurite.stop();
  rmSync(folder, { recursive: true });
}
