import type { Verdict } from "../../api/replies/verdicts.js";
import { failureText, type ExecutionStarted, type HistoryEvent } from "../../history/events.js";
import { Progress } from "../../history/progress.js";
import type { Registry } from "../registry.js";
import { versionMismatch } from "../versions.js";
import { replayHistory } from "./replay.js";

const longestError = 500;

export interface Candidate {
  readonly start: ExecutionStarted;
  /** Loaded. A Pending instance has only its start. */
  readonly events: readonly HistoryEvent[];
}

type Finding = Omit<Verdict, "instanceId" | "name">;

function findingOf(registry: Registry, { start, events }: Candidate, onlyOpen: boolean): Finding {
  const { ending, termination } = Progress.of(events);
  if (onlyOpen && (ending ?? termination)) return { outcome: "gone", message: "It has ended." };
  const otherVersion = versionMismatch(registry.versioning, start.version);
  if (otherVersion !== undefined) {
    return registry.versioning.failure === "Fail"
      ? { outcome: "version-fails", message: `${otherVersion} So it would fail.` }
      : { outcome: "version-waits", message: `${otherVersion} So it would wait for another deployment.` };
  }
  const opening = { type: "OrchestratorStarted", timestamp: start.timestamp, ownRules: true } as const;
  const replayed = replayHistory(registry, events.length === 1 ? [opening, start] : events);
  if (!replayed)
    return { outcome: "no-orchestrator", message: `The code has no orchestrator "${start.name}".` };
  const { mismatch, mismatchRow, failure } = replayed;
  if (mismatch !== undefined) return { outcome: "mismatch", row: mismatchRow, message: mismatch };
  if (!failure || ending) return { outcome: "fits" };
  const row = events.length - 1;
  const error = failureText(failure).slice(0, longestError);
  return {
    outcome: "throws",
    row,
    message: `At row ${row} the instance is still open, but the code throws ${error}`,
  };
}

/** What would become of an instance under this code. With `onlyOpen`, one that has ended is passed over. */
export function verdictOf(registry: Registry, candidate: Candidate, onlyOpen: boolean): Verdict {
  const { instance, name } = candidate.start;
  return { instanceId: instance.InstanceId, name, ...findingOf(registry, candidate, onlyOpen) };
}
