import { RespoolError } from "../util/errors.js";
import type { ErrorKind } from "../util/errors.js";
import type { Reply } from "./route.js";

const statusOf: Readonly<Record<ErrorKind, number>> = {
  invalid: 400,
  forbidden: 403,
  missing: 404,
  conflict: 409,
  gone: 410,
  "moved-on": 412,
  "too-large": 413,
  unavailable: 503,
};

export function invalid(code: string, message: string, remedy: string): RespoolError {
  return new RespoolError("invalid", code, message, remedy);
}

export function errorReply({ kind, code, message, remedy }: RespoolError): Reply {
  return {
    status: statusOf[kind],
    headers: kind === "unavailable" ? { "retry-after": "2" } : {},
    body: { error: { code, message, remedy } },
  };
}

/** Nothing is known of what an unexpected error's text holds, so it goes to the log alone. */
export function faultReply(invocationId: string): Reply {
  const error = {
    code: "internal-error",
    message: "Respool failed in a way that it did not expect.",
    remedy: `Look for invocation ${invocationId} in the app's log.`,
  };
  return { status: 500, body: { error } };
}
