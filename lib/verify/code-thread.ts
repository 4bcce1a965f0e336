/** A thread that loads an app's code and replays exports against it. It connects to nothing, and calls no activity. */
import { register } from "node:module";
import { resolve } from "node:path";
import { parentPort, workerData } from "node:worker_threads";
import { createJiti } from "jiti";
import type { ExportDocument } from "../api/replies/exports.js";
import type { Verdict } from "../api/replies/verdicts.js";
import { readLocalSettings } from "../local/config/app-settings.js";
import { installCore, interceptRequire } from "../local/invocation/functions-core.js";
import { appHostJson, readDurableTask } from "../settings/durable-task.js";

interface CodeThreadData {
  readonly files: readonly string[];
  readonly onlyOpen: boolean;
}

const { files, onlyOpen } = workerData as CodeThreadData;
for (const [name, value] of Object.entries(readLocalSettings(resolve("local.settings.json"))))
  process.env[name] ??= value;
installCore(() => undefined);

// These load the real `durable-functions`, and so must come before it is replaced for the app.
const api = await import("../df/api.js");
const respool = { ...api, default: api };
const { registry } = await import("../app/registries.js");
const { verdictOf } = await import("../engine/replay/verdict.js");
const { readExport } = await import("../repair/transfer/document.js");
const azureFunctions = await import("@azure/functions");

/** Whichever package the app is written for, it registers its functions here. No trigger is wanted. */
const standIns: Readonly<Record<string, unknown>> = {
  respool,
  "durable-functions": respool,
  "respool/functions": {},
  "@azure/functions": azureFunctions.default,
};
interceptRequire((id, proceed) => standIns[id] ?? proceed(id));
register("./stand-in-packages.js", import.meta.url);
const jiti = createJiti(import.meta.url, { fsCache: false, virtualModules: standIns });
for (const file of files) await jiti.import(file);
registry.versioning = readDurableTask(appHostJson(), process.env).versioning;

parentPort?.on("message", (document: ExportDocument) => {
  const verdicts: Verdict[] = readExport(document).members.map((member) =>
    verdictOf(registry, member, onlyOpen),
  );
  parentPort?.postMessage(verdicts[0]);
});
parentPort?.postMessage(registry.orchestrationNames());
