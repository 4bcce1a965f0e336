import type { TaskScheduled } from "../../history/events.js";
import type { Message } from "../../hub/queues/messages.js";

/**
 * A message, handed to the dispatcher. An activity's own message asks only whether it may run; its result
 * comes later under the same message id.
 */
export interface Delivery {
  readonly message: Message;
  /** An earlier delivery of it was never finished. */
  readonly redelivered?: boolean;
  /** The activity function that brings this result can run one more activity itself. */
  readonly offersInline?: boolean;
  /** For the result of an activity that ran inline: the sentinel's count of takeovers when it was granted. */
  readonly takeovers?: number;
}

/** What the deliverer does next. Unless it is `later`, all that the message caused has been sent. */
export type DeliveryOutcome =
  | { readonly kind: "done" }
  | { readonly kind: "admitted" }
  | {
      readonly kind: "inline";
      readonly task: TaskScheduled;
      readonly executionId: string;
      readonly takeovers: number;
    }
  | { readonly kind: "later"; readonly at?: Date };
