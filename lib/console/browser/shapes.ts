// The fields of the HTTP API's replies that the console shows.

export interface Hub {
  readonly taskHub: string;
  readonly kind: string;
  readonly writable: boolean;
  readonly error?: { readonly message: string };
}

export interface Instance {
  readonly instanceId: string;
  readonly name: string;
  readonly runtimeStatus: string;
  readonly input: unknown;
  readonly output: unknown;
  readonly customStatus: unknown;
  readonly createdTime: string;
  readonly lastUpdatedTime: string;
}

export interface HistoryEvent {
  readonly index: number;
  readonly type: string;
  readonly timestamp: string;
  readonly name?: string;
  readonly status?: string;
  readonly instanceId?: string;
  readonly parent?: { readonly OrchestrationInstance: { readonly InstanceId: string } };
  readonly input?: unknown;
  readonly result?: unknown;
  readonly reason?: string;
  readonly failure?: { readonly ErrorType: string; readonly ErrorMessage: string };
  readonly fireAt?: string;
  readonly dueAt?: string;
  readonly data?: string;
  readonly missingBlob?: string;
}

export interface PlanRow {
  readonly index?: number;
  readonly type: string;
  readonly name?: string;
}

export interface RewindPlan {
  readonly instances: readonly {
    readonly instanceId: string;
    readonly version: string;
    readonly point: { readonly description: string };
    readonly kept: readonly PlanRow[];
    readonly discarded: readonly PlanRow[];
    readonly rerun: readonly PlanRow[];
  }[];
  readonly warnings: readonly { readonly message: string }[];
}

export interface RepairPlan {
  readonly repairs: readonly { readonly kind: string; readonly message: string; readonly action: string }[];
  readonly skipped: readonly { readonly kind: string; readonly reason: string }[];
}

export interface Operation {
  readonly id: string;
  readonly kind: string;
  readonly instanceId: string;
  readonly state: string;
  readonly reason: string;
  readonly caller?: string;
  readonly createdTime: string;
  readonly plan: RewindPlan | RepairPlan;
  readonly error?: Refusal;
}

export interface Refusal {
  readonly code: string;
  readonly message: string;
  readonly remedy: string;
}

export interface Finding {
  readonly kind: string;
  readonly taskHub?: string;
  readonly instanceId?: string;
  readonly certainty: string;
  readonly message: string;
  readonly evidence: unknown;
  readonly remedy: string;
  readonly repair?: { readonly outcome: string };
}

export interface Diagnosis {
  readonly findings: readonly Finding[];
  readonly waitingFor: readonly {
    readonly type: string;
    readonly name?: string;
    readonly dueTime?: string;
  }[];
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
  readonly requests: number;
  readonly results: number;
  readonly counters: Readonly<Record<string, number>>;
  readonly createdTime: string;
  readonly lastProgressTime: string;
  readonly steps: { readonly open: number; readonly done: number; readonly failed: number };
  readonly failures: readonly { readonly step: string; readonly error: string }[];
}
