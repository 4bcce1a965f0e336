import { RespoolError } from "../util/errors.js";

/** Scripts branch on these. */
export const exitCodes = { success: 0, failure: 1, findings: 2, unconfirmed: 3 } as const;
export type ExitCode = (typeof exitCodes)[keyof typeof exitCodes];

export function badUsage(message: string, remedy: string): RespoolError {
  return new RespoolError("invalid", "bad-usage", message, remedy);
}

/** A request that the app refused, or that did not reach it; then there is no status. */
export class RequestError extends Error {
  constructor(
    readonly status: number | undefined,
    readonly code: string,
    message: string,
    readonly remedy: string,
  ) {
    super(message);
  }
}
