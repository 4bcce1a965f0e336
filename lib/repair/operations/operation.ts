import type { Operation } from "../../api/replies/operations.js";
import type { TaskHub } from "../../hub/hub.js";
import type { HistorySwitch } from "../planning/change.js";

export interface PastChange {
  readonly operation: Operation;
  readonly change: HistorySwitch;
}

export interface Origin {
  /** 1 to 100 letters, digits, "-" or "_". A request repeated under its id gets the first one's operation. */
  readonly id?: string;
  /** Who made the request, where the platform names anyone. */
  readonly caller?: string;
  /** The sweep or bulk rewind that made it. */
  readonly scanId?: string;
}

export interface OperationQuery {
  readonly instanceId?: string;
  readonly scanId?: string;
  /** At most 100, which is the default. */
  readonly top?: number;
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
 * Carries out a repair while its operation holds the instance. It may run twice, even at the same time. It is
 * tried again after a transient error; any other fails the operation. It returns JSON without payloads.
 */
export type RepairStep = (hub: TaskHub, instanceId: string, data: unknown) => Promise<unknown>;
