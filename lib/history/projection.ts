import type { TraceContext } from "../util/tracing.js";
import { failureText, hasEnded, startIdOf } from "./events.js";
import type { Ending, ExecutionStarted, RuntimeStatus, Tags } from "./events.js";
import type { Progress } from "./progress.js";

/** Text in a row, or the name of the blob that holds it. */
export type StoredText = string | { readonly blob: string };

export function blobOrText(blob: string | undefined, text: string | undefined): StoredText | undefined {
  return blob === undefined ? text : { blob };
}

/** What the Instances row says. */
export interface InstanceState {
  readonly instanceId: string;
  readonly executionId: string;
  readonly startId: string;
  readonly parentInstanceId?: string;
  readonly name: string;
  readonly version: string;
  readonly runtimeStatus: RuntimeStatus;
  readonly input?: StoredText;
  readonly output?: StoredText;
  readonly customStatus?: StoredText;
  readonly createdTime: string;
  readonly lastUpdatedTime: string;
  readonly completedTime?: string;
  readonly scheduledStartTime?: string;
  readonly generation?: number;
  readonly tags?: Tags;
  /** Only while it is Pending, since the row must then hold all of its start. */
  readonly trace?: TraceContext;
  /** Only rises, so that an older projection never replaces a newer one. 0 if the official runtime wrote it. */
  readonly revision: number;
}

/** What a projection needs that events do not hold. */
export interface ProjectionFields {
  readonly executionId: string;
  readonly revision: number;
  readonly customStatus?: StoredText;
}

/** Follows the clock, so that it also rises across a purge, which forgets the last one. */
export function nextRevision(now: Date, ...earlier: readonly (number | undefined)[]): number {
  return Math.max(now.getTime(), ...earlier.map((revision) => (revision ?? 0) + 1));
}

function outputOf({ blobs, failure, result }: Ending): StoredText | undefined {
  if (failure && blobs?.FailureDetails === undefined) return failureText(failure);
  return blobOrText(blobs?.Result, result);
}

export function pendingState(start: ExecutionStarted, revision: number): InstanceState {
  return {
    instanceId: start.instance.InstanceId,
    executionId: start.instance.ExecutionId,
    startId: startIdOf(start),
    parentInstanceId: start.parent?.OrchestrationInstance.InstanceId,
    name: start.name,
    version: start.version ?? "",
    runtimeStatus: "Pending",
    input: blobOrText(start.blobs?.Input, start.input),
    createdTime: start.timestamp,
    lastUpdatedTime: start.timestamp,
    scheduledStartTime: start.scheduledStartTime,
    generation: start.generation,
    tags: start.tags,
    trace: start.trace,
    revision,
  };
}

/** The Instances row for a history. The engine, forced replay, rewind and sweeps all write this and no other. */
export function project(progress: Progress, fields: ProjectionFields): InstanceState | undefined {
  const { start, ending, suspension } = progress;
  if (!start) return undefined;
  return {
    ...pendingState(start, fields.revision),
    executionId: fields.executionId,
    trace: undefined,
    runtimeStatus: progress.status,
    output: ending ? outputOf(ending) : blobOrText(suspension?.blobs?.Reason, suspension?.reason),
    customStatus: fields.customStatus,
    lastUpdatedTime: ending?.timestamp ?? progress.lastTimestamp ?? start.timestamp,
    completedTime: ending?.timestamp,
  };
}

export function sameText(a: StoredText | undefined, b: StoredText | undefined): boolean {
  if (typeof a === "object" || typeof b === "object") {
    return typeof a === "object" && typeof b === "object" && a.blob === b.blob;
  }
  // The official runtime spells "nothing" in all three ways.
  return (a || "null") === (b || "null");
}

/** Whether a reader of the row learns the truth. Times may differ: the official runtime stamps its own. */
export function agrees(row: InstanceState, projected: InstanceState): boolean {
  return (
    row.executionId === projected.executionId &&
    row.runtimeStatus === projected.runtimeStatus &&
    row.name === projected.name &&
    sameText(row.customStatus, projected.customStatus) &&
    (!hasEnded(projected.runtimeStatus) ||
      (sameText(row.output, projected.output) && row.completedTime !== undefined))
  );
}

/** A Pending row for a start that History has not seen yet. It is ahead of History, not stale. */
export function awaitsStart(row: InstanceState, projected: InstanceState | undefined): boolean {
  if (row.runtimeStatus !== "Pending") return false;
  if (!projected) return true;
  if (row.startId === projected.startId || row.executionId === projected.executionId) return false;
  return row.revision > 0
    ? row.revision > projected.revision
    : Date.parse(row.createdTime) >= Date.parse(projected.createdTime);
}
