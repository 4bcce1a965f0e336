import { z } from "zod";
import { invalid } from "../../util/errors.js";
import { httpLimits } from "../limits.js";
import type { Call } from "../route.js";
import type { Values } from "./fields.js";

/** The official routes take it in the query, and ours in the body. Either place will do on both. */
export const reasonField = { reason: z.string().max(httpLimits.reasonCharacters).optional() };
type Reasoned = Values<typeof reasonField>;

export function eitherReason({ query, body }: Call<Reasoned, Reasoned>): string | undefined {
  if (query.reason !== undefined && body.reason !== undefined && query.reason !== body.reason) {
    throw invalid("repeated-field", "The query and the body give different reasons.", "Give one.");
  }
  return query.reason ?? body.reason;
}

export function requiredReason(call: Call<Reasoned, Reasoned>): string {
  const reason = eitherReason(call)?.trim();
  if (reason) return reason;
  throw invalid(
    "invalid-value",
    "reason is required.",
    "Say why, in the body or as ?reason=. The journal keeps it.",
  );
}
