import type { Operation } from "../../api/replies/operations.js";

/** A quarter of the operation's age, so that a long one is not asked about every second. */
export function pollSeconds({ createdTime }: Operation, now: Date): number {
  return Math.min(30, Math.max(1, Math.round((now.getTime() - Date.parse(createdTime)) / 4000)));
}
