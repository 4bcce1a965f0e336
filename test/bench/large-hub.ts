import { setTimeout as sleep } from "node:timers/promises";
import type { HistoryEvent } from "../../lib/history/events.js";
import { Progress } from "../../lib/history/progress.js";
import { project } from "../../lib/history/projection.js";
import type { TaskHub } from "../../lib/hub/hub.js";
import { launchAzurite, type Azurite } from "../../lib/local/azurite/azurite-process.js";
import { forAll } from "../../lib/util/concurrency.js";
import { executionId } from "../repair/diagnosis/histories.js";
import { completedHistory, plant } from "../scenarios/stuck/planting.js";
import { ok, type Api } from "../support/api.js";

/** For tables so large that Azurite's reading of every row for each query would be all that is measured. */
export const indexes = ["--import", new URL("indexed-azurite.js", import.meta.url).href];

export function launchIndexedAzurite(): Promise<Azurite> {
  return launchAzurite(undefined, [...indexes, "--max-old-space-size=8192"]);
}

export const idOf = (n: number) => `order-${String(n).padStart(6, "0")}`;

/** Writes straight into the tables. An instance that has no history here is Completed, and gets only its status. */
export function fill(
  hub: TaskHub,
  count: number,
  historyOf: (id: string, n: number) => HistoryEvent[] | undefined,
) {
  return forAll(Array(count).keys(), async (n) => {
    const [id, events] = [idOf(n), historyOf(idOf(n), n)];
    if (events) await plant(hub, id, events);
    else
      await hub.instances.put(
        project(Progress.of(completedHistory(id)), { executionId, revision: 1 })!,
        undefined,
      );
  });
}

/** However long it takes. `meanwhile` sees each status. */
export async function scanToEnd(api: Api, path: string, body: object, meanwhile?: (scan) => Promise<void>) {
  let scan = await ok(api.post(path, body));
  while (["running", "stalled"].includes(scan.state)) {
    await meanwhile?.(scan);
    await sleep(500);
    scan = await ok(api.get(`scans/${scan.id}`));
  }
  if (scan.state !== "completed") throw new Error(`The scan ended as ${JSON.stringify(scan)}.`);
  return { ...scan, seconds: (Date.parse(scan.endedTime) - Date.parse(scan.createdTime)) / 1000 };
}
