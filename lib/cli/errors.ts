import { invalid, type RespoolError } from "../util/errors.js";

/** Scripts branch on these. */
export const exitCodes = { success: 0, failure: 1, problemsFound: 2, unconfirmed: 3 } as const;
export type ExitCode = (typeof exitCodes)[keyof typeof exitCodes];

export function badUsage(message: string, remedy: string): RespoolError {
  return invalid("bad-usage", message, remedy);
}
