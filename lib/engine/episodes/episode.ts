import type { TraceContext } from "../../util/tracing.js";
import { failureText, isSuccess, type HistoryEvent } from "../../history/events.js";
import type { Progress } from "../../history/progress.js";
import type { Outcome } from "../replay/executor.js";
import { traced } from "../replay/task-requests.js";
import { plainFailure } from "../../history/failures.js";
import { mismatchType, type Replay } from "../replay/replay.js";

export interface EpisodeInput {
  /** Both are fed each new row, so they end up ahead of storage. No `replay` means that no code is to run. */
  readonly progress: Progress;
  readonly replay?: Replay;
  /** Why there is no `replay`, if the instance's version is the reason. */
  readonly versionMismatch?: string;
  readonly inputs: readonly HistoryEvent[];
  readonly sourceIds: readonly string[];
  readonly now: Date;
  /** The episode's own span. */
  readonly trace?: TraceContext;
}

function failed(type: string, message: string): Outcome {
  return { status: "Failed", failure: plainFailure(type, message) };
}

/** How the execution ends now, if it does. Results still to come are waited for, since a rewind can keep them. */
export function dueOutcome({
  progress,
  replay,
  versionMismatch,
}: Pick<EpisodeInput, "progress" | "replay" | "versionMismatch">): Outcome | undefined {
  if (progress.ending) return undefined;
  if (progress.termination) return { status: "Terminated", result: progress.termination.reason };
  if (progress.suspension) return undefined;
  if (versionMismatch !== undefined) return failed("VersionMismatch", versionMismatch);
  if (!replay) {
    return failed(
      "OrchestratorNotFoundError",
      `This app has no orchestrator "${progress.start?.name ?? ""}".`,
    );
  }
  if (replay.mismatch !== undefined) return failed(mismatchType, replay.mismatch);
  const { executor } = replay;
  if (!executor.outcome || replay.unrecorded.size > 0) return undefined;
  for (const { event } of progress.open.values()) {
    if (event.type !== "TimerCreated" || executor.delaysEnding(event.taskId)) return undefined;
  }
  return executor.outcome;
}

function endsHere(outcome: Outcome | undefined): outcome is Outcome {
  return outcome !== undefined && outcome.status !== "ContinuedAsNew";
}

/**
 * The rows of an episode that only notes results of a fan-out; nothing for any other. They are made without
 * feeding anything, so losing their commit to another process does not cost a replay of the whole history.
 */
export function quietEpisode(episode: EpisodeInput): HistoryEvent[] | undefined {
  const { progress, replay, inputs, sourceIds, now } = episode;
  const settled = replay && replay.mismatch === undefined && replay.unrecorded.size === 0;
  if (!settled || progress.suspension || inputs.length === 0 || !inputs.every(isSuccess)) return undefined;
  const taskIds = inputs.map(({ taskId }) => taskId);
  // An open timer would not hold up an ending.
  const staysOpen = (taskId: number): boolean => {
    const task = progress.open.get(taskId)?.event;
    return task !== undefined && task.type !== "TimerCreated" && !taskIds.includes(taskId);
  };
  if (!replay.executor.onlyFillsIn(taskIds, staysOpen)) return undefined;
  const timestamp = now.toISOString();
  return [
    { type: "OrchestratorStarted", timestamp, sourceIds, ownRules: true },
    ...inputs,
    { type: "OrchestratorCompleted", timestamp },
  ];
}

/**
 * The rows of one episode; none if there is nothing to record. Inputs come before the actions that they
 * cause, so replay can go on from any prefix.
 */
export function runEpisode(episode: EpisodeInput): HistoryEvent[] {
  const { progress, replay, inputs, sourceIds, now, trace } = episode;
  // What the code asked for just before a suspend waits for the resume.
  const hasRequests = (): boolean =>
    replay !== undefined &&
    replay.mismatch === undefined &&
    replay.unrecorded.size > 0 &&
    !progress.suspension;
  // The change of rules may set the code going, so it takes an episode even with no input.
  const changesRules = replay?.executor.followsPackage === true && progress.status === "Running";
  const idle = inputs.length === 0 && progress.lastEpisode.closed && !hasRequests() && !changesRules;
  if (idle && !endsHere(dueOutcome(episode))) return [];

  const timestamp = now.toISOString();
  const events: HistoryEvent[] = [];
  const add = (event: HistoryEvent): void => {
    events.push(event);
    progress.add(event);
    replay?.feed(event, false);
  };
  add({ type: "OrchestratorStarted", timestamp, sourceIds, ownRules: true });
  inputs.forEach(add);
  // Reading the status first, because one that cannot be stored fails the instance.
  replay?.executor.customStatus();
  for (const request of hasRequests() ? [...(replay?.unrecorded.values() ?? [])] : [])
    add({ ...traced(request, trace), timestamp });

  const outcome = dueOutcome(episode);
  if (endsHere(outcome)) {
    const result = outcome.failure ? failureText(outcome.failure) : outcome.result;
    add({
      ...outcome,
      type: "ExecutionCompleted",
      timestamp,
      taskId: replay?.executor.nextTaskId ?? -1,
      result,
    });
  }
  add({ type: "OrchestratorCompleted", timestamp });
  return events;
}
