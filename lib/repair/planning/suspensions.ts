import type { HistoryEvent } from "../../history/events.js";

/** The status shows a suspension's reason, and so tells without a history whether a rewind made it. */
export const reasonPrefix = "Suspended by a rewind: ";
export const importedReason = "Suspended by an import";

export function suspensionFor(reason: string, now: Date): HistoryEvent {
  return { type: "ExecutionSuspended", timestamp: now.toISOString(), reason: reasonPrefix + reason };
}
