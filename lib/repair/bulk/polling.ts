import type { Problem } from "../../api/replies/common.js";
import type { Operation } from "../../api/replies/operations.js";
import { isTransient, RespoolError } from "../../util/errors.js";

/** A quarter of the operation's age, so that a long one is not asked about every second. */
export function pollSeconds({ createdTime }: Operation, now: Date): number {
  return Math.min(30, Math.max(1, Math.round((now.getTime() - Date.parse(createdTime)) / 4000)));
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
