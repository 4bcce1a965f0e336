import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { connectStorage } from "../../../lib/storage/connect.js";
import { fillTable } from "../../scan/fill.js";
import { Api } from "../../support/api.js";
import { startAzurite } from "../../support/azurite.js";
import { startHost } from "../../support/host.js";
import { startStorageProxy } from "../../support/storage-proxy.js";

export const scanQueue = "respool-tablescan";
/** The row keys of the table `InLetters`. */
export const letters = ["a", "b", "c", "d"];

export async function startScanApp() {
  const azurite = await startAzurite();
  const { connectionString } = azurite;
  const proxy = await startStorageProxy(connectionString);
  const storage = connectStorage("Storage", { Storage: connectionString });
  await fillTable(
    storage.table("InLetters"),
    letters.map((rowKey) => ({ partitionKey: "p", rowKey })),
  );
  const env = {
    RESPOOL_SCAN_TABLES: "In*",
    RESPOOL_COPY_DESTINATIONS: "Out*,In*,Respool*",
    RESPOOL_SWEEP_SCHEDULE: "off",
  };
  const host = await startHost({ storage: proxy, app: "test/scenarios/scan/app.js", env });
  async function stop() {
    await host.kill();
    await proxy.stop();
    await azurite.stop();
  }
  return { api: new Api(host), proxy, storage, connectionString, stop };
}

/** The test's side of the `steered` driver. A concurrent test passes the hook from its own context. */
export function steering(onFinished = onTestFinished) {
  const folder = mkdtempSync(join(tmpdir(), "respool-scan-"));
  onFinished(() => rmSync(folder, { recursive: true }));
  const calls = join(folder, "calls");
  return {
    folder,
    set: (flag: string) => writeFileSync(join(folder, flag), ""),
    unset: (flag: string) => rmSync(join(folder, flag)),
    calls: () => (existsSync(calls) ? readFileSync(calls, "utf8").trim().split("\n").sort() : []),
  };
}
