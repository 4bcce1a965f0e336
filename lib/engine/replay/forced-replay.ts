import { sameText } from "../../history/projection.js";
import type { TaskHub } from "../../hub/hub.js";
import { publishStatus, type Published, type Refine } from "../../instances/status/publish.js";
import { unknownInstance } from "../../instances/unknown-instance.js";
import type { Registry } from "../registry.js";
import { replayHistory } from "./replay.js";

export interface ForcedReplay extends Published {
  /** Whether this app has the orchestrator's code, and ran it. */
  readonly replayed: boolean;
  readonly mismatch?: string;
}

/**
 * Publishes the status, and also runs the code, to recover the custom status and to tell whether the code still fits
 * the history. An instance that is not there is no error, since a purge may pass at any time.
 */
export async function replayAndPublish(
  hub: TaskHub,
  registry: Registry,
  instanceId: string,
  { dryRun }: { readonly dryRun?: boolean } = {},
): Promise<ForcedReplay> {
  let replayed = false;
  let mismatch: string | undefined;
  const refine: Refine = async ({ events, sentinel }, projected) => {
    if (!registry.orchestration(projected.name)) return projected;
    const run = replayHistory(registry, await hub.payloads.loadAll(events));
    replayed = run !== undefined;
    mismatch = run?.mismatch;
    // Our own checkpoint holds the status that the code really set; today's code might set another.
    if (!run || mismatch !== undefined || sentinel.checkpoint) return projected;
    if (sameText(await hub.payloads.read(projected.customStatus), run.customStatus)) return projected;
    const customStatus = dryRun
      ? run.customStatus
      : await hub.payloads.store(instanceId, "status", run.customStatus);
    return { ...projected, customStatus };
  };
  const published = await publishStatus(hub, instanceId, { dryRun, refine });
  if (published.changed && !dryRun) {
    hub.runtime.telemetry.event("respool.operation", {
      kind: "replay",
      taskHub: hub.alias,
      instanceId,
      state: "succeeded",
    });
  }
  return { ...published, replayed, mismatch };
}

/** The replay that a caller asks for by id, which must name an instance. */
export async function forceReplay(
  hub: TaskHub,
  registry: Registry,
  instanceId: string,
  options: { readonly dryRun?: boolean } = {},
): Promise<ForcedReplay> {
  const replay = await replayAndPublish(hub, registry, instanceId, options);
  if (!replay.after && !(await hub.histories.sentinel(instanceId))) throw unknownInstance(hub, instanceId);
  return replay;
}
