import type { HttpResponseInit } from "@azure/functions";
import { respoolHeader } from "../api/conventions.js";
import type { ErrorKind, RespoolError } from "../util/errors.js";
import { stringifyExact } from "../util/json.js";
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

export function errorReply({ kind, code, message, remedy }: RespoolError): Reply {
  return {
    status: statusOf[kind],
    headers: kind === "unavailable" ? { "retry-after": "2" } : {},
    body: { error: { code, message, remedy } },
  };
}

/** An unexpected error's text may hold a secret, so it goes only to the log. */
export function internalErrorReply(invocationId: string): Reply {
  const error = {
    code: "internal-error",
    message: "Respool failed in a way that it did not expect.",
    remedy: `Look for invocation ${invocationId} in the app's log.`,
  };
  return { status: 500, body: { error } };
}

export function responseOf({ status, headers, body, text }: Reply): HttpResponseInit {
  const all = {
    "cache-control": "no-store",
    "x-content-type-options": "nosniff",
    [respoolHeader]: "1",
    ...headers,
  };
  if (body === undefined) return { status, headers: all, body: text };
  // `jsonBody` would send nothing for null, which is a valid output.
  return {
    status,
    headers: { ...all, "content-type": "application/json; charset=utf-8" },
    body: stringifyExact(body),
  };
}
