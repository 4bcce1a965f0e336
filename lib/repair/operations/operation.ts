import type { TaskHub } from "../../hub/hub.js";

export type OperationKind = "rewind" | "undo" | "repair";
export type OperationState = "running" | "succeeded" | "failed";

export interface OperationError {
  readonly code: string;
  readonly message: string;
  readonly remedy: string;
}

/** As callers see it. */
export interface Operation {
  readonly id: string;
  readonly kind: OperationKind;
  /** The hub's alias. */
  readonly taskHub: string;
  readonly instanceId: string;
  readonly state: OperationState;
  readonly reason: string;
  readonly caller?: string;
  readonly scanId?: string;
  readonly createdTime: string;
  readonly completedTime?: string;
  /** The operation that an undo takes back. */
  readonly undoes?: string;
  /** A `RewindPlan`, or what a repair gave as its plan. */
  readonly plan: unknown;
  /** What a repair's step returned. */
  readonly result?: unknown;
  /** Why it failed, or, while it is running, what holds it up. */
  readonly error?: OperationError;
}

export interface Origin {
  /** 1 to 100 letters, digits, "-" or "_". A request repeated under its id gets the first one's operation. */
  readonly id?: string;
  /** Who asked, where the platform names anyone. */
  readonly caller?: string;
  /** The sweep or bulk rewind that asked. */
  readonly scanId?: string;
}

export interface OperationQuery {
  readonly instanceId?: string;
  readonly scanId?: string;
  /** At most 100, which is the default. */
  readonly top?: number;
  readonly continuationToken?: string;
}

/** Newest first. */
export interface OperationPage {
  readonly operations: readonly Operation[];
  readonly continuationToken?: string;
}

export interface RepairRequest {
  readonly reason: string;
  /** Shown as the operation's plan. JSON, without payloads. */
  readonly plan: unknown;
  /** JSON for the step, with the originals of whatever it changes. It is journalled before the step runs. */
  readonly data: unknown;
}

/**
 * Carries out a repair while its operation holds the instance. It may run again, even beside itself. It is
 * tried again after a passing error; any other fails the operation. It returns JSON without payloads.
 */
export type RepairStep = (hub: TaskHub, instanceId: string, data: unknown) => Promise<unknown>;
