import type { Finding, Fix } from "../../../api/replies/diagnosis.js";

/** A finding about one instance, with what is needed to repair it. */
export interface Fault {
  readonly finding: Finding;
  /** Left out where only a person can decide. */
  readonly fix?: Fix;
  /** Where the message that seems lost would be if it were only late. */
  readonly mayWaitIn?: {
    readonly controlQueuesOf: readonly string[] | "any";
    readonly activityQueue?: boolean;
    /** Activities by name, since one with bindings has queues of its own. */
    readonly activities?: readonly string[];
  };
}

/** Takes the fields of the finding and of the fault in one object. */
export function fault({ fix, mayWaitIn, ...finding }: Finding & Omit<Fault, "finding">): Fault {
  return { finding, fix, mayWaitIn };
}

/** A fault, and the findings about the hub that account for it. With any, it is not reported or repaired. */
export interface ExplainedFault extends Fault {
  readonly explainedBy: readonly Finding[];
}

/** Evidence lists this many tasks or blobs, and counts the rest. */
export const mostListed = 20;

export function andMore(items: readonly unknown[]): string {
  return items.length > 1 ? ` (and ${items.length - 1} more)` : "";
}
