// What the app and the command line must agree on when they check code against a hub.
import { hasEnded, runtimeStatuses } from "../history/events.js";
import type { Problem } from "./replies/common.js";
import type { Verdict } from "./replies/verdicts.js";

export const openStatuses = runtimeStatuses.filter((status) => !hasEnded(status));

/** For an instance that was listed, and whose history could then not be had. */
export function unreadVerdict(
  { instanceId, name }: Pick<Verdict, "instanceId" | "name">,
  { code, message }: Pick<Problem, "code" | "message">,
): Verdict {
  return { instanceId, name, outcome: code === "unknown-instance" ? "gone" : "unchecked", message };
}

export function wouldFail({ outcome }: Verdict): boolean {
  return ["mismatch", "throws", "no-orchestrator", "version-fails"].includes(outcome);
}
