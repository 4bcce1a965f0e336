import { ApiError, scanPath } from "../../../api/client.js";
import { jobHasEnded } from "../../../api/conventions.js";
import type { HubHealth } from "../../../api/replies/health.js";
import type { ScanStatus } from "../../../api/replies/scans.js";
import type { ConsoleClient } from "./client.js";

const mostSearched = 300;

/** A timed sweep names every hub. A table scan names none, and is listed with Respool's own. */
export function isOfHub({ taskHub }: ScanStatus, hub: HubHealth): boolean {
  return taskHub === undefined ? hub.kind === "own" : taskHub.split(",").includes(hub.taskHub);
}

/** The newest scan that passes the test, among the latest few hundred. */
export async function findScan(
  api: ConsoleClient,
  test: (scan: ScanStatus) => boolean,
): Promise<ScanStatus | null> {
  let searched = 0;
  for await (const scans of api.pages("scans", "scans", { top: 25 })) {
    const found = scans.find(test);
    if (found) return found;
    if ((searched += scans.length) >= mostSearched) break;
  }
  return null;
}

/** Starts a scan that only reads, and gives it once it has completed. If nobody waits for it any more, it is cancelled. */
export async function scanToEnd(
  api: ConsoleClient,
  path: string,
  body: object,
  signal: AbortSignal,
): Promise<ScanStatus> {
  let scan = await api.post<ScanStatus>(path, body, { wait: 2 });
  while (!jobHasEnded(scan) && !signal.aborted) scan = await api.get(scanPath(scan.id), { wait: 2 });
  // A key that only reads cannot cancel, and the scan then ends by itself.
  if (!jobHasEnded(scan)) await api.post(`${scanPath(scan.id)}/cancel`).catch(() => undefined);
  if (scan.state === "completed") return scan;
  const message = `Scan ${scan.id} did not complete. ${scan.failures[0]?.error ?? ""}`;
  throw new ApiError({ code: "scan-failed", message, remedy: "Try again." }, 409);
}
