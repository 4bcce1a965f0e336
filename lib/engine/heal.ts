import { RespoolError } from "../basics/errors.js";
import { Progress } from "../history/progress.js";
import { agrees, awaitsStart, project, sameText } from "../history/projection.js";
import type { InstanceState } from "../history/projection.js";
import type { History } from "../hub/histories.js";
import type { TaskHub } from "../hub/hub.js";
import type { InstanceRow } from "../hub/instances.js";
import { MissingBlobError } from "../hub/payloads.js";
import { PurgeMarks } from "../hub/purge-marks.js";
import { purgeHold } from "../hub/sentinel.js";
import { WriteConflictError } from "../storage/errors.js";
import type { Registry } from "./registry.js";
import { replayHistory } from "./replay.js";

const attempts = 8;

export interface Healed {
  /** Whether the row was wrong. In a dry run it still is. */
  readonly changed: boolean;
  readonly before?: InstanceState;
  readonly after?: InstanceState;
}

export interface ForcedReplay extends Healed {
  /** Whether this app has the orchestrator's code, and ran it. */
  readonly replayed: boolean;
  readonly mismatch?: string;
}

export function unknownInstance(hub: TaskHub, instanceId: string): RespoolError {
  return new RespoolError(
    "missing",
    "unknown-instance",
    `Hub ${hub.alias} has no instance "${instanceId}".`,
    "Check the id, whose letter case counts, and the hub.",
  );
}

/**
 * What the Instances row should say; nothing while the history is half written or being rewritten. The official
 * runtime keeps the custom status in that row alone, so there it stays as it is.
 */
export function truthOf(
  { sentinel, events }: Pick<History, "sentinel" | "events">,
  row: InstanceState | undefined,
): InstanceState | undefined {
  if (!sentinel.complete) return undefined;
  const { executionId, checkpoint, revision } = sentinel;
  const kept = row?.executionId === executionId ? row.customStatus : undefined;
  const customStatus = checkpoint ? checkpoint.customStatus : kept;
  return project(Progress.of(events), { executionId, revision, customStatus });
}

/** Writes the row if it is still `previous`. A purge that passed meanwhile must not be left with a new row. */
export async function putProjection(
  hub: TaskHub,
  truth: InstanceState,
  previous: InstanceRow | undefined,
): Promise<InstanceRow | undefined> {
  const row = await hub.instances.put(truth, previous);
  if (previous) return row;
  const sentinel = await hub.histories.sentinel(truth.instanceId);
  if (sentinel && sentinel.checkpoint?.heldBy !== purgeHold) return row;
  await hub.instances.remove(row);
  return undefined;
}

type Refine = (history: History, truth: InstanceState) => Promise<InstanceState>;

// The row is read first, so the history is at least as new, and the row's ETag guards the write.
async function mend(hub: TaskHub, instanceId: string, dryRun: boolean, refine?: Refine): Promise<Healed> {
  for (let attempt = 1; ; attempt++) {
    const before = await hub.instances.get(instanceId);
    const history = await hub.histories.read(instanceId);
    const projected = history && truthOf(history, before);
    if (!projected || (before && awaitsStart(before, projected)))
      return { changed: false, before, after: before };
    // A first episode that landed after its purge must not get a status.
    if (!before && hub.kind === "own" && (await new PurgeMarks(hub).has(instanceId, projected.startId)))
      return { changed: false };
    try {
      const truth = refine ? await refine(history, projected) : projected;
      if (before && (await saysTheSame(hub, before, truth))) return { changed: false, before, after: before };
      const after = { ...truth, revision: Math.max(truth.revision, before?.revision ?? 0) };
      if (!dryRun) await putProjection(hub, after, before);
      return { changed: true, before, after };
    } catch (error) {
      // A blob also goes when a new execution replaces the one that named it.
      const replaced =
        error instanceof MissingBlobError &&
        (await hub.histories.sentinel(instanceId))?.etag !== history.sentinel.etag;
      if (!(replaced || error instanceof WriteConflictError) || attempt === attempts) throw error;
    }
  }
}

// The official runtime may hold one large output in two blobs.
async function saysTheSame(hub: TaskHub, row: InstanceState, truth: InstanceState): Promise<boolean> {
  if (agrees(row, truth)) return true;
  if (typeof row.output !== "object" || !agrees({ ...row, output: truth.output }, truth)) return false;
  if (!(await hub.payloads.container.exists(row.output.blob))) return false;
  return sameText(await hub.payloads.read(row.output), await hub.payloads.read(truth.output));
}

/** Projects History onto the Instances row. It runs no user code, and neither appends nor sends anything. */
export function heal(
  hub: TaskHub,
  instanceId: string,
  options: { readonly dryRun?: boolean } = {},
): Promise<Healed> {
  return mend(hub, instanceId, options.dryRun ?? false);
}

/**
 * Heals, and also runs the code, to recover the custom status and to tell whether the two still fit. An instance
 * that is not there is no error, since a purge may pass at any time.
 */
export async function healByReplay(
  hub: TaskHub,
  registry: Registry,
  instanceId: string,
  options: { readonly dryRun?: boolean } = {},
): Promise<ForcedReplay> {
  const dryRun = options.dryRun ?? false;
  let replayed = false;
  let mismatch: string | undefined;
  const healed = await mend(hub, instanceId, dryRun, async ({ events, sentinel }, truth) => {
    if (!registry.orchestration(truth.name)) return truth;
    const run = replayHistory(registry, await hub.payloads.loadAll(events));
    replayed = run !== undefined;
    mismatch = run?.mismatch;
    // Our own checkpoint holds the status that the code really set; today's code might set another.
    if (!run || mismatch !== undefined || sentinel.checkpoint) return truth;
    if (sameText(await hub.payloads.read(truth.customStatus), run.customStatus)) return truth;
    const customStatus = dryRun
      ? run.customStatus
      : await hub.payloads.store(instanceId, "status", run.customStatus);
    return { ...truth, customStatus };
  });
  if (healed.changed && !dryRun) {
    hub.runtime.telemetry.event("respool.operation", {
      kind: "replay",
      taskHub: hub.alias,
      instanceId,
      state: "succeeded",
    });
  }
  return { ...healed, replayed, mismatch };
}

/** The replay that a caller asks for by id, which must name an instance. */
export async function forceReplay(
  hub: TaskHub,
  registry: Registry,
  instanceId: string,
  options: { readonly dryRun?: boolean } = {},
): Promise<ForcedReplay> {
  const replay = await healByReplay(hub, registry, instanceId, options);
  if (!replay.after && !(await hub.histories.sentinel(instanceId))) throw unknownInstance(hub, instanceId);
  return replay;
}
