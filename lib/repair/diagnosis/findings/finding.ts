import type { FindingKind } from "../../../api/finding-kinds.js";

export interface Finding {
  readonly kind: FindingKind;
  /** Left out of a sweep's findings about a whole hub. */
  readonly instanceId?: string;
  /** A queue cannot be searched, so work that is slow and work that is lost can look alike. */
  readonly certainty: "certain" | "suspected";
  readonly message: string;
  /** Names, ids and times. Never a payload. */
  readonly evidence: Readonly<Record<string, unknown>>;
  readonly remedy: string;
}

/** One thing that an instance needs before it can go on. */
export interface Wait {
  readonly type: "activity" | "timer" | "child" | "event" | "entity" | "start" | "resume";
  readonly name?: string;
  readonly taskId?: number;
  /** Of the child or the entity. */
  readonly instanceId?: string;
  readonly since?: string;
  readonly dueTime?: string;
}

export interface Diagnosis {
  readonly instanceId: string;
  readonly findings: readonly Finding[];
  readonly waitingFor: readonly Wait[];
  /** How many more waits there are than `waitingFor` lists. */
  readonly moreWaits?: number;
}

export type Fix =
  | { readonly action: "rewrite-status" | "send-start" | "wake" | "finish-purge" }
  /** `reschedule` blanks the tasks' rows, so that the orchestrator asks again with the real inputs. */
  | {
      readonly action: "send-tasks" | "reschedule" | "send-child-results";
      readonly taskIds: readonly number[];
    }
  | { readonly action: "delete-blobs"; readonly blobs: readonly string[] };

export interface Fault {
  readonly finding: Finding;
  /** Left out where only a person can decide. */
  readonly fix?: Fix;
  /** Where the message that seems lost would be if it were only late. */
  readonly mayWaitIn?: { readonly controlQueuesOf: readonly string[]; readonly activityQueue?: boolean };
}

/** A fault, and the findings about the hub that account for it. With any, it is not reported or repaired. */
export interface ExplainedFault extends Fault {
  readonly explainedBy: readonly Finding[];
}

export const hubKinds: readonly FindingKind[] = ["queue-backlog", "partition-unowned"];

/** Their repair deletes data, so it runs only where the kind is named. */
export const deletingKinds: readonly FindingKind[] = ["orphan-history", "orphan-blobs"];

/** Evidence lists this many tasks or blobs, and counts the rest. */
export const mostListed = 20;

export function andMore(items: readonly unknown[]): string {
  return items.length > 1 ? ` (and ${items.length - 1} more)` : "";
}
