import type { Operation } from "../../api/replies/operations.js";
import type { BulkOutcome, InstancePlan, Point, RewindPlan, Warning } from "../../api/replies/rewinds.js";
import { derivedId } from "../../util/runtime.js";
import type { Problem } from "../../api/replies/common.js";
import { isTransient, RespoolError } from "../../util/errors.js";

/** A result lists this many tasks and warnings. The instance's own dry run has them all. */
const mostListed = 20;

/** What a dry run decided for a family, which a run with `fromScan` must match. Stored in results. */
export interface PlannedFamily {
  /** The top of the family. Its operation's id derives from this and the scan. */
  readonly root: string;
  /** The member that the rewind request names. */
  readonly lead: string;
  /** A hash of every instance in the plan and its version. */
  readonly digest: string;
}

export interface PlannedOutcome extends BulkOutcome, Pick<InstancePlan, "version" | "rerun"> {
  readonly outcome: "planned";
  readonly point: Point;
  readonly warnings: readonly Warning[];
  readonly family: PlannedFamily;
}

/** Why an instance was left alone. */
export interface Skip {
  readonly refusal: Pick<Problem, "code" | "message">;
}

export function skip(code: string, message: string): Skip {
  return { refusal: { code, message } };
}

/** A refusal skips one instance. Transient errors and bugs are thrown on, so that the step is tried again. */
export function asSkip(error: unknown): Skip {
  if (!(error instanceof RespoolError) || isTransient(error)) throw error;
  return skip(error.code, error.message);
}

/** What became of a family. */
export type FamilyResult =
  Skip | { readonly plan: RewindPlan; readonly family: PlannedFamily } | { readonly operation: Operation };

export function versionsIn({ instances }: RewindPlan): Record<string, string> {
  return Object.fromEntries(instances.map(({ instanceId, version }) => [instanceId, version]));
}

export function planDigest({ instances }: RewindPlan): string {
  return derivedId(...instances.map(({ instanceId, version }) => `${version} ${instanceId}`).sort());
}

/** What a family's result means for one member. An operation in it must have ended. */
export function outcomeOf(instanceId: string, result: FamilyResult): BulkOutcome | PlannedOutcome {
  if ("refusal" in result) return { instanceId, outcome: "skipped", ...result.refusal };
  const plan = "plan" in result ? result.plan : (result.operation.plan as RewindPlan);
  const own = plan.instances.find((instance) => instance.instanceId === instanceId);
  if (!own) {
    const member = plan.instances[0]?.instanceId ?? "";
    const message = `Its family is rewound once, through "${member}", and that rewind does not resume this member.`;
    return { instanceId, outcome: "skipped", code: "family-rewound", message };
  }
  if ("operation" in result) return endedAs(instanceId, result.operation, "rewound");
  const warnings = plan.warnings.filter((warning) => warning.instanceId === instanceId);
  return {
    instanceId,
    outcome: "planned",
    version: own.version,
    point: own.point,
    amendments: own.amendments,
    rerun: own.rerun.slice(0, mostListed),
    warnings: warnings.slice(0, mostListed),
    family: result.family,
  };
}

export function endedAs(
  instanceId: string,
  { id, error }: Operation,
  success: "rewound" | "undone",
): BulkOutcome {
  if (!error) return { instanceId, outcome: success, operationId: id };
  return { instanceId, outcome: "failed", operationId: id, code: error.code, message: error.message };
}
