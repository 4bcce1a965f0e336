import type { Replayed } from "../../../engine/replay/replay.js";
import { versionRejection } from "../../../engine/versions.js";
import type { EntityRequest } from "../../../history/entities/messages.js";
import type {
  ChildCreated,
  Ending,
  EventType,
  ExecutionStarted,
  RuntimeStatus,
} from "../../../history/events.js";
import type { OpenTask, Progress } from "../../../history/progress.js";
import type { InstanceState } from "../../../history/projection.js";
import type { History } from "../../../hub/tables/histories.js";
import type { InstanceRow } from "../../../hub/tables/instances.js";
import type { Versioning } from "../../../settings/settings.js";

export interface MissingBlob {
  readonly index: number;
  readonly type: EventType;
  readonly column: string;
  readonly blob: string;
}

/** The history under an open child's instance id. It may be another parent's. */
export interface ChildHistory {
  readonly start: ExecutionStarted;
  readonly ending?: Ending;
  readonly writtenAt: string;
}

export interface OpenChild {
  readonly task: OpenTask & { readonly event: ChildCreated };
  readonly found?: ChildHistory;
}

/** History rows that cannot be run. */
export interface BrokenHistory {
  readonly problem: string;
  readonly sentinelEtag?: string;
  readonly writtenAt: string;
}

export interface StrayBlob {
  readonly name: string;
  readonly modifiedAt: Date;
  /** So new that its instance's first rows may be on their way, whatever the grace. */
  readonly recent?: boolean;
}

/** A locked entity, and what is known of its holder. */
export interface EntityLock {
  readonly entityId: string;
  readonly lockedBy: string;
  /** Of the lock request. Only our engine keeps it. */
  readonly lockId?: string;
  readonly queue: readonly EntityRequest[];
  readonly writtenAt: string;
  readonly holder: {
    readonly status?: RuntimeStatus;
    /** Its history has the lock, or cannot be judged just now. */
    readonly mayHold: boolean;
    /** When it can last have given up a lock. */
    readonly since?: string;
  };
}

/** What was written after a cutoff counts as work in flight, and not as a fault. */
export interface Cutoffs {
  readonly cutoff: number;
  /** For the Instances row, which trails History by moments and is always safe to write again. */
  readonly statusCutoff: number;
}

/** All that was read about one instance. Every finding is decided from this alone. */
export interface Evidence extends Cutoffs {
  readonly instanceId: string;
  readonly hubKind: "own" | "attached";
  /** Of the app that runs the hub, where that is this one. */
  readonly versioning?: Versioning;
  /** Read before History, so it is never the newer of the two. */
  readonly row?: InstanceRow;
  readonly history?: History;
  readonly brokenHistory?: BrokenHistory;
  readonly progress: Progress;
  /** What the Instances row should be, according to History. */
  readonly projected?: InstanceState;
  readonly missingBlobs: readonly MissingBlob[];
  /** Open children from before the cutoff that are not plainly running. */
  readonly children: readonly OpenChild[];
  /** What the orchestrator does with this history, where this app has its code and the code fits. */
  readonly replay?: Pick<Replayed, "awaitedEvents" | "finished" | "stalled"> &
    Partial<Pick<Replayed, "cancelledTimers">> & {
      readonly hasUnrecordedWork: boolean;
      /** The row from which the official runtime called again what the stalled code had combined. */
      readonly repeatsFrom?: number;
    };
  /** Blobs under this id. Listed only where there is no row and no history. */
  readonly strayBlobs: readonly StrayBlob[];
  /** The lock on this entity, or the locks that this orchestration waits behind. */
  readonly locks: readonly EntityLock[];
}

/** Whether every one of these times is older than the grace period. */
export function isPastGrace(
  { cutoff }: Pick<Evidence, "cutoff">,
  ...times: (string | Date | undefined)[]
): boolean {
  return times.every((time) => time === undefined || new Date(time).getTime() <= cutoff);
}

/** The messages of such an instance are put off and not lost, so sending them again would only add to them. */
export function waitsForVersion(
  { versioning }: Evidence,
  of: { readonly version?: string } | undefined,
): boolean {
  return of !== undefined && versionRejection(versioning, of.version) !== undefined;
}

/** A rewind keeps an event's own time, so its age goes by when storage last wrote its row. */
export function writtenAt(history: History | undefined, task: OpenTask): string {
  return history?.rows[task.index]?.timestamp ?? task.event.timestamp;
}

/** The open tasks that the orchestrator expects an answer to. */
export function awaitedTasks(progress: Progress): OpenTask[] {
  if (!progress.isLive) return [];
  return [...progress.open.values()].filter(
    ({ event }) =>
      // The official runtime numbers its internal timers below zero.
      event.taskId >= 0 &&
      !(event.type === "SubOrchestrationInstanceCreated" && event.tags?.FireAndForget !== undefined),
  );
}
