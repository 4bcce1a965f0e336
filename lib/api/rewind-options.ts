// What a rewind can be asked to do. Add an option here, and the compiler names each place that must pass it on.

/** A rewind goes back to just before this. */
export type RewindTarget =
  | "failure"
  | "start"
  | "end"
  | { readonly index: number }
  | { readonly activity: string; readonly occurrence?: number }
  | { readonly time: Date };

/** They apply to every instance of the family that is rewound. */
export interface RewindOptions {
  readonly keepResults?: boolean;
  readonly keepEvents?: boolean;
  readonly timers?: "restart" | "keep";
  readonly children?: "resume" | "restart";
  /** It runs nothing until it is resumed. */
  readonly suspended?: boolean;
}

/** Edits to the instance that the request names. */
export interface Amendments {
  /** As JSON: the result to give the task at the point. */
  readonly result?: string;
  /** The message of the error to give it instead. */
  readonly error?: string;
  /** As JSON: the instance's corrected input. */
  readonly input?: string;
}

export interface SendersOption {
  /** On an attached hub: nothing signals the family while work of its old executions can still answer. */
  readonly sendersStopped?: boolean;
}

export interface RewindRequest extends RewindOptions, Amendments, SendersOption {
  readonly reason: string;
  readonly to?: RewindTarget;
  readonly force?: boolean;
  readonly expectedVersion?: string;
  /** By instance id, as an earlier plan gave them. Every instance that would be rewound must be among them. */
  readonly expectedVersions?: Readonly<Record<string, string>>;
}

/** The fields that decide what a rewind does, as JSON. */
export interface RewindFields extends RewindOptions, Amendments, SendersOption {
  readonly to?: Exclude<RewindTarget, { readonly time: Date }> | { readonly time: string };
  readonly force?: boolean;
}

/** Whatever reads or passes on these fields has this type, so that it cannot miss a new one. */
export type EveryRewindField = Record<keyof RewindFields, unknown>;

export interface UndoRequest extends SendersOption {
  /** Of the plan's first instance. */
  readonly expectedVersion?: string;
  readonly reason?: string;
  readonly force?: boolean;
}
