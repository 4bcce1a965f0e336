import type { History } from "../../../hub/tables/histories.js";
import { isChild } from "../../../history/tasks.js";
import { awaitedTasks, type Evidence } from "../evidence/evidence.js";
import { fault, type Fault } from "./finding.js";

export function unfinishedStep(
  { hubKind, progress, replay }: Evidence,
  history: History,
): string | undefined {
  if (!history.sentinel.complete) return "A checkpoint stopped between two of its batches";
  if (hubKind === "attached") {
    // The official rewind leaves a parent for its child's result to wake.
    if (awaitedTasks(progress).some(isChild)) return undefined;
    const episode = history.events.findLastIndex((event) => event.type === "OrchestratorStarted");
    // The official rewind blanks the ending and keeps its id. Waking the instance adds an episode.
    const rewound = history.rows
      .slice(episode)
      .some(({ cells }) => cells.EventType === "GenericEvent" && Number(cells.EventId) >= 0);
    return rewound ? "The official rewind edited this history, and no worker has run it since" : undefined;
  }
  if (!progress.lastEpisode.closed || history.sentinel.checkpoint?.backlog !== undefined) {
    return "A step stopped between two of its commits";
  }
  return replay?.hasUnrecordedWork && !progress.suspension
    ? "The orchestrator's next step was never recorded"
    : undefined;
}

export function halfWritten({ instanceId }: Evidence, { sentinel, events }: History, what: string): Fault {
  return fault({
    kind: "half-written",
    instanceId,
    certainty: "certain",
    message: `${what}; nothing has been written after ${sentinel.writtenAt}.`,
    evidence: { executionId: sentinel.executionId, rows: events.length, writtenAt: sentinel.writtenAt },
    remedy: "Repair it: a wake-up makes the orchestrator carry on from the rows that were written.",
    fix: { action: "wake" },
    mayWaitIn: { controlQueuesOf: [instanceId] },
  });
}
