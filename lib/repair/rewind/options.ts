import type { SendersOption } from "../planning/plan.js";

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

export interface RewindRequest extends RewindOptions, SendersOption {
  readonly reason: string;
  readonly to?: RewindTarget;
  readonly force?: boolean;
  readonly expectedVersion?: string;
  /** By instance id, as an earlier plan gave them. Every instance that would be rewound must be among them. */
  readonly expectedVersions?: Readonly<Record<string, string>>;
}
