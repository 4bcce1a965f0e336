// What the command reads of the API's replies. It shares no code with the app, which may be another version.

export interface Problem {
  readonly code: string;
  readonly message: string;
  readonly remedy: string;
}

/** What a recursive purge or terminate may have missed. */
export interface Missed {
  readonly mayRemain?: readonly { readonly instanceId: string; readonly message: string }[];
}

export const endedStatuses = ["Completed", "Failed", "Terminated", "Canceled"] as const;
export const statuses = ["Pending", "Running", "Suspended", "ContinuedAsNew", ...endedStatuses] as const;

export interface Instance {
  readonly instanceId: string;
  readonly name: string;
  readonly runtimeStatus: string;
  readonly createdTime: string;
  readonly lastUpdatedTime: string;
  readonly input?: unknown;
  readonly customStatus?: unknown;
  readonly output?: unknown;
}

export interface HistoryEvent {
  readonly index: number;
  readonly type: string;
  readonly timestamp: string;
  readonly name?: string;
  readonly taskId?: number;
  readonly failure?: { readonly ErrorMessage?: string };
  readonly [field: string]: unknown;
}

export interface Finding {
  readonly kind: string;
  readonly instanceId?: string;
  readonly certainty: string;
  readonly message: string;
  readonly remedy: string;
}

export interface Diagnosis {
  readonly findings: readonly Finding[];
  readonly waitingFor: readonly Partial<
    Record<"type" | "name" | "instanceId" | "since" | "dueTime", string>
  >[];
  readonly moreWaits?: number;
}

export interface PlannedRow {
  readonly type: string;
  readonly name?: string;
}

export interface RewindPlan {
  readonly instances: readonly {
    readonly instanceId: string;
    readonly name: string;
    readonly runtimeStatus: string;
    readonly version: string;
    readonly point: { readonly description: string };
    readonly discarded: readonly PlannedRow[];
    readonly kept: readonly PlannedRow[];
    readonly rerun: readonly PlannedRow[];
  }[];
  readonly warnings: readonly { readonly code: string; readonly message: string }[];
}

export interface Operation {
  readonly id: string;
  readonly kind: string;
  readonly taskHub: string;
  readonly instanceId: string;
  readonly state: string;
  readonly reason: string;
  readonly caller?: string;
  readonly createdTime: string;
  readonly plan: unknown;
  readonly result?: unknown;
  readonly error?: Problem;
}

export interface Scan {
  readonly id: string;
  readonly state: string;
  readonly driver: string;
  readonly table?: string;
  readonly taskHub?: string;
  readonly dryRun?: boolean;
  readonly partial?: boolean;
  readonly graceSeconds?: number;
  readonly rows: number;
  readonly results: number;
  readonly counters: Readonly<Record<string, number>>;
  readonly createdTime: string;
  readonly lastProgressTime: string;
  readonly steps: { readonly open: number; readonly done: number; readonly failed: number };
  readonly failures: readonly { readonly step: string; readonly error: string }[];
}

export interface Health {
  readonly hubs: readonly {
    readonly taskHub: string;
    readonly kind: string;
    readonly writable: boolean;
    readonly reachable: boolean;
    readonly error?: Problem;
  }[];
}

export interface RepairPlan {
  readonly repairs: readonly (Omit<Finding, "remedy"> & { readonly action: string })[];
  readonly skipped: readonly { readonly kind: string; readonly reason: string }[];
}

export interface Replay {
  readonly changed: boolean;
  readonly replayed: boolean;
  readonly mismatch?: string;
  readonly before: { readonly runtimeStatus: string } | null;
  readonly after: { readonly runtimeStatus: string } | null;
}

export interface SweepResult extends Finding {
  readonly repair?: { readonly outcome: string; readonly reason?: string };
}

export interface BulkOutcome {
  readonly instanceId: string;
  readonly outcome: string;
  readonly operationId?: string;
  readonly code?: string;
  readonly message?: string;
  readonly point?: { readonly description: string };
  readonly warnings?: RewindPlan["warnings"];
}

export interface ParkedMessage {
  readonly id: string;
  readonly queue: string;
  readonly reason: string;
  readonly instanceId?: string;
  readonly parkedTime: string;
}
