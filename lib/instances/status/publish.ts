/** The one way from an instance's History to its Instances row. */
import { hasEnded } from "../../history/events.js";
import { Progress } from "../../history/progress.js";
import { agrees, awaitsStart, project, sameText, type InstanceState } from "../../history/projection.js";
import type { TaskHub } from "../../hub/hub.js";
import { MissingBlobError } from "../../hub/payloads.js";
import type { History } from "../../hub/tables/histories.js";
import type { InstanceRow } from "../../hub/tables/instances.js";
import { isHeld, isHeldByPurge } from "../../hub/tables/sentinel.js";
import { WriteConflictError } from "../../storage/errors.js";

const attempts = 8;

export type Refine = (history: History, projected: InstanceState) => Promise<InstanceState>;

export interface PublishOptions {
  readonly dryRun?: boolean;
  /** Writes the row even if it seems right. */
  readonly always?: boolean;
  /** Adds what the history alone cannot say. */
  readonly refine?: Refine;
}

export interface Published {
  /** Whether the row was wrong. In a dry run it still is. */
  readonly changed: boolean;
  readonly before?: InstanceState;
  readonly after?: InstanceState;
  /** The row was left alone because a checkpoint is half written. */
  readonly midCheckpoint?: true;
}

/**
 * What the Instances row should say; nothing while the history is half written or being rewritten. The official
 * runtime keeps the custom status in that row alone, so there it stays as it is.
 */
export function projectionOf(
  { sentinel, events }: Pick<History, "sentinel" | "events">,
  row: InstanceState | undefined,
): InstanceState | undefined {
  if (!sentinel.complete) return undefined;
  const { executionId, checkpoint, revision } = sentinel;
  const kept = row?.executionId === executionId ? row.customStatus : undefined;
  const customStatus = checkpoint ? checkpoint.customStatus : kept;
  return project(Progress.of(events), { executionId, revision, customStatus });
}

/** The official runtime may hold one large output in two blobs, and then only their contents tell. */
export async function rowAgrees(
  hub: TaskHub,
  row: InstanceState,
  projected: InstanceState,
): Promise<boolean> {
  if (agrees(row, projected)) return true;
  if (typeof row.output !== "object" || !agrees({ ...row, output: projected.output }, projected))
    return false;
  if (!(await hub.payloads.container.exists(row.output.blob))) return false;
  return sameText(await hub.payloads.read(row.output), await hub.payloads.read(projected.output));
}

/** What takes the place of `row`. A row's revision never falls. */
export function correctionOf(row: InstanceState | undefined, projected: InstanceState): InstanceState {
  return { ...projected, revision: Math.max(projected.revision, row?.revision ?? 0) };
}

/** Writes the row if it is still `previous`. A purge that passed meanwhile must not be left with a new row. */
export async function putProjection(
  hub: TaskHub,
  projected: InstanceState,
  previous: InstanceRow | undefined,
): Promise<InstanceRow | undefined> {
  const row = await hub.instances.put(projected, previous);
  if (previous) return row;
  const sentinel = await hub.histories.sentinel(projected.instanceId);
  if (sentinel && !isHeldByPurge(sentinel)) return row;
  await hub.instances.remove(row);
  return undefined;
}

/** After a purge there is no row, or, if the purge was cut short, the ended row that it wrote for its hold. */
function mayBeLate({ sentinel }: History, row: InstanceState | undefined): boolean {
  if (!row) return true;
  return (
    hasEnded(row.runtimeStatus) && row.executionId !== sentinel.executionId && sentinel.edition === undefined
  );
}

/** Writes the Instances row from History, if it is wrong. It neither appends to the history nor sends anything. */
export async function publishStatus(
  hub: TaskHub,
  instanceId: string,
  { dryRun, always, refine }: PublishOptions = {},
): Promise<Published> {
  for (let attempt = 1; ; attempt++) {
    // The row is read first, so the history is at least as new, and the row's ETag guards the write.
    const before = await hub.instances.get(instanceId);
    const history = await hub.histories.read(instanceId);
    const unchanged = { changed: false, before, after: before };
    if (!history || isHeld(history.sentinel)) return unchanged;
    const plain = projectionOf(history, before);
    if (!plain) return { ...unchanged, midCheckpoint: true };
    if (before && awaitsStart(before, plain)) return unchanged;
    // A first episode that landed after its purge must not get a status.
    if (
      hub.kind === "own" &&
      mayBeLate(history, before) &&
      (await hub.purgeMarks.has(instanceId, plain.startId))
    )
      return unchanged;
    try {
      const projected = refine ? await refine(history, plain) : plain;
      if (before && !always && (await rowAgrees(hub, before, projected))) return unchanged;
      const after = correctionOf(before, projected);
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
