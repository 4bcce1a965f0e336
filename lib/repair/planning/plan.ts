import type { EventType, RuntimeStatus } from "../../history/events.js";

export interface SendersOption {
  /** On an attached hub: nothing signals the family while work of its old executions can still answer. */
  readonly sendersStopped?: boolean;
}

export interface UndoRequest extends SendersOption {
  readonly reason?: string;
  readonly force?: boolean;
}

export interface RowSummary {
  readonly index: number;
  readonly type: EventType;
  readonly taskId?: number;
  /** Of the event, or of the activity or child that the row is about. */
  readonly name?: string;
}

export interface Point {
  /** The first row that is not part of the kept past. */
  readonly index: number;
  readonly description: string;
}

export interface Rerun {
  readonly type: "activity" | "child" | "timer";
  readonly name: string;
  readonly taskId: number;
  /** Of a child that keeps its instance. */
  readonly instanceId?: string;
  /** Of a timer that keeps its row. */
  readonly dueAt?: string;
}

export interface InstancePlan {
  readonly instanceId: string;
  readonly name: string;
  /** The status and history version that the plan was made from. */
  readonly runtimeStatus: RuntimeStatus;
  readonly version: string;
  readonly point: Point;
  readonly discarded: readonly RowSummary[];
  /** The results and events after the point that stay. */
  readonly kept: readonly RowSummary[];
  /** What is issued straight away. Later steps follow as the code reaches them. */
  readonly rerun: readonly Rerun[];
  /** Whether this app ran the orchestrator against the new history. */
  readonly replayed: boolean;
}

export type WarningCode =
  | "side-effects"
  | "work-in-flight"
  | "events-dropped"
  | "point-moved"
  | "point-guessed"
  | "no-cause"
  | "ends-again"
  | "not-replayed"
  | "missing-blob"
  | "stays-suspended"
  | "suspension-lifted"
  | "timer-fires-at-once"
  | "retries-unlinked"
  | "child-missing"
  | "child-ended"
  | "child-replaced"
  | "child-reports-again"
  | "parent-missing"
  | "parent-moved-on"
  | "parent-not-undone"
  | "not-taken-back"
  | "needs-force";

export interface Warning {
  readonly code: WarningCode;
  readonly instanceId: string;
  readonly message: string;
}

/** Holds names and ids, never payloads. */
export interface RewindPlan {
  /** The instance that was asked for comes first. */
  readonly instances: readonly InstancePlan[];
  readonly warnings: readonly Warning[];
}
