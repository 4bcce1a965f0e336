// These wait for the app's own timer, which fires once a minute.
import { QueueClient } from "@azure/storage-queue";
import { expect, test } from "vitest";
import { type Api, ok } from "../../support/api.js";
import { waitFor } from "../../support/wait.js";
import { letters, scanQueue, startScanApp, steering } from "./rig.js";

function reaches(api: Api, id: string, state: string) {
  const check = () => ok(api.get(`scans/${id}`)).then((scan) => scan.state === state && scan);
  return waitFor(check, { what: `the scan to be ${state}`, timeoutMs: 300_000, intervalMs: 250 });
}

test.concurrent(
  "lost step: a scan whose queue was cleared says stalled, and then finishes with no help",
  async ({ onTestFinished }) => {
    const { api, proxy, connectionString, stop } = await startScanApp();
    onTestFinished(stop);
    const driver = steering(onTestFinished);
    const clear = () => new QueueClient(connectionString, scanQueue).clearMessages();
    const delayed = { resource: scanQueue, method: "POST", path: /visibilitytimeout=[1-9]/i };
    const loss = proxy.after(delayed, clear, { times: Infinity });
    const parameters = { folder: driver.folder, delaySeconds: 20 };
    const { id } = await ok(api.post("scans", { table: "InLetters", driver: "steered", parameters }));
    await loss.reached();
    expect(await reaches(api, id, "stalled")).toMatchObject({ rows: 4, steps: { open: 4 } });

    loss.release();
    expect(await reaches(api, id, "completed")).toMatchObject({ rows: 4, steps: { open: 0, done: 5 } });
    expect(driver.calls()).toEqual(letters);
  },
);

test.concurrent(
  "a scan whose process was killed goes on before the lease of its message has run out",
  async ({ onTestFinished }) => {
    const { api, stop } = await startScanApp();
    onTestFinished(stop);
    const driver = steering(onTestFinished);
    driver.set("hold-b");
    const parameters = { folder: driver.folder };
    const { id } = await ok(api.post("scans", { table: "InLetters", driver: "steered", parameters }));
    await waitFor(async () => driver.calls().includes("b") && (await api.results(id)).length === 3);
    await api.host.kill();
    driver.unset("hold-b");
    await api.host.restart();

    expect(await reaches(api, id, "completed")).toMatchObject({ rows: 4, results: 4 });
    expect(driver.calls()).toEqual(["a", "b", "b", "c", "d"]);
  },
);
