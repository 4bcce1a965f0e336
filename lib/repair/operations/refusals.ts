import { RespoolError } from "../../util/errors.js";
import type { TaskHub } from "../../hub/hub.js";

const longestReason = 2000;

export function checkReason(reason: string): void {
  if (reason.trim() !== "" && reason.length <= longestReason) return;
  const message = `The reason must have 1 to ${longestReason} characters; it is kept in the journal.`;
  throw new RespoolError("invalid", "invalid-reason", message, "Say briefly why.");
}

export function requireWritable({ alias, writable }: TaskHub): void {
  if (writable) return;
  const remedy = `Name it in RESPOOL_WRITABLE_HUBS. A dry run works without that.`;
  throw new RespoolError("forbidden", "read-only-hub", `Hub ${alias} is read-only.`, remedy);
}

export function unknownOperation(id: string, journalDays: number): RespoolError {
  return new RespoolError(
    "missing",
    "unknown-operation",
    `There is no operation ${JSON.stringify(id.slice(0, 100))}.`,
    `Check the id. Operations are kept for ${journalDays} days, or until their instance is purged.`,
  );
}
