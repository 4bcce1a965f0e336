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
}

export interface SendersOption {
  /** On an attached hub: nothing signals the family while work of its old executions can still answer. */
  readonly sendersStopped?: boolean;
}

export interface RewindRequest extends RewindOptions, SendersOption {
  readonly reason: string;
  readonly to?: RewindTarget;
  readonly force?: boolean;
  readonly expectedVersion?: string;
  /** By instance id, as an earlier plan gave them. Every instance that would be rewound must be among them. */
  readonly expectedVersions?: Readonly<Record<string, string>>;
}

/** The fields that decide what a rewind does, as JSON. */
export interface RewindFields extends RewindOptions, SendersOption {
  readonly to?: Exclude<RewindTarget, { readonly time: Date }> | { readonly time: string };
  readonly force?: boolean;
}

/** Whatever reads or passes on these fields has this type, so that it cannot miss a new one. */
export type EveryRewindField = Record<keyof RewindFields, unknown>;

export interface UndoRequest extends SendersOption {
  readonly reason?: string;
  readonly force?: boolean;
}
