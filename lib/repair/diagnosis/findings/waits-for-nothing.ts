import type { History } from "../../../hub/tables/histories.js";
import { isPastGrace, type Evidence } from "../evidence/evidence.js";
import { waitingFor } from "../waiting.js";
import type { Fault } from "./finding.js";

/**
 * A running instance that no message is going to move as it should. Only its code can show this: History does not
 * record a wait for an event, so without the code an instance that waits for one looks just the same.
 */
export function waitsForNothing(evidence: Evidence, { sentinel, events }: History): Fault[] {
  const { instanceId, hubKind, progress, replay } = evidence;
  if (!replay || replay.finished || replay.hasUnrecordedWork || progress.suspension) return [];
  const { executionId, writtenAt } = sentinel;
  const finding = {
    kind: "waits-for-nothing",
    instanceId,
    message: replay.stalled
      ? "The orchestrator waits for a Task.all or Task.any that was decided by tasks which have already finished."
      : "The orchestrator has not ended, and waits for no task, timer or event.",
    evidence: { name: progress.start?.name, executionId, rows: events.length, writtenAt },
  } as const;
  const idle = waitingFor(evidence).length === 0;

  if (hubKind === "attached") {
    // The code that runs there is another app's, and may only share its name and first steps with ours.
    if (!idle || !isPastGrace(evidence, writtenAt)) return [];
    const point = replay.repeatsFrom === undefined ? "the end" : `row ${replay.repeatsFrom}`;
    const remedy = `The official runtime never resumes it. Terminate it, change the code to combine only open tasks, and rewind it to ${point}.`;
    return [{ finding: { ...finding, certainty: "suspected", remedy } }];
  }
  if (!idle && !replay.stalled) return [];
  // No grace: the rows show this for sure, and a needless wake-up does no harm.
  const remedy = "Repair it: a wake-up makes the orchestrator go on from the results that it has.";
  return [{ finding: { ...finding, certainty: "certain", remedy }, fix: { action: "wake" } }];
}
