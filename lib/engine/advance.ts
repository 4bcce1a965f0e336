import { startIdOf } from "../history/events.js";
import type { EventRaised, ExecutionStarted, HistoryEvent } from "../history/events.js";
import { sameText } from "../history/projection.js";
import type { TaskHub } from "../hub/hub.js";
import { blobsOf } from "../hub/payloads.js";
import { Receipts } from "../hub/receipts.js";
import type { Checkpoints } from "./checkpoints.js";
import { dueOutcome, quietEpisode, runEpisode } from "./episode.js";
import { logHandlerFor } from "./logs.js";
import type { Registry } from "./registry.js";
import { Replay } from "./replay.js";
import type { Session } from "./session.js";

/** Code that continues as new at once would otherwise hold its message for ever. */
const generationsInARound = 10;

export interface Step {
  /** Replaces whatever execution is there. */
  readonly begin?: ExecutionStarted;
  readonly inputs: readonly HistoryEvent[];
  readonly carriers: readonly string[];
  readonly takesOver: boolean;
}

export interface AdvanceTools {
  readonly hub: TaskHub;
  readonly registry: Registry;
  readonly session: Session;
  readonly checkpoints: Checkpoints;
}

/** Brings the code up to the committed rows. A cached run is fed only those that it has not seen. */
async function catchUp(
  { hub, registry, session }: AdvanceTools,
  name: string,
  executionId: string,
): Promise<void> {
  const replay = (session.replay ??= Replay.of(
    registry,
    name,
    executionId,
    logHandlerFor(hub.runtime.log),
    session.events,
  ));
  if (!replay) return;
  const from = replay.length;
  await session.load(Array.from({ length: session.events.length - from }, (_, offset) => from + offset));
  for (const event of session.events.slice(from)) replay.feed(event, true);
}

async function runAndCommit(
  tools: AdvanceTools,
  step: Step,
  carried: readonly EventRaised[] = [],
): Promise<void> {
  const { hub, session, checkpoints } = tools;
  const { begin, carriers } = step;
  const { sentinel } = session;
  const keptStatus = begin
    ? undefined
    : (sentinel?.checkpoint ?? (await hub.instances.get(session.instanceId)))?.customStatus;
  const inputs = [...(begin ? [begin, ...carried] : await checkpoints.readBacklog()), ...step.inputs];
  const replaced = begin ? blobsOf(session.events) : [];
  if (begin) session.clear();

  const { progress } = session;
  const executionId = begin?.instance.ExecutionId ?? sentinel?.executionId ?? "";
  // Terminating must work when the code or a blob is what is broken.
  const terminates =
    progress.termination !== undefined || inputs.some(({ type }) => type === "ExecutionTerminated");
  if (terminates) session.replay = undefined;
  else await catchUp(tools, (begin ?? progress.start)?.name ?? "", executionId);

  const { replay } = session;
  const episode = { progress, replay, inputs, carriers, now: hub.runtime.now() };
  const quiet = quietEpisode(episode);
  const events = quiet ?? runEpisode(episode);
  const trusted = replay !== undefined && replay.mismatch === undefined;
  const customStatus = trusted ? await checkpoints.storeStatus(replay.executor.customStatus()) : keptStatus;
  if (events.length === 0 && !step.takesOver && sameText(customStatus, keptStatus)) return;
  const takeovers = (sentinel?.takeovers ?? 0) + (step.takesOver ? 1 : 0);
  await checkpoints.commit({ executionId, events, customStatus, carried, takeovers, replaced });
  for (const event of quiet ?? []) {
    progress.add(event);
    replay?.feed(event, false);
  }
}

function nextGeneration({ hub, session }: AdvanceTools): ExecutionStarted | undefined {
  const { progress, replay } = session;
  const outcome = dueOutcome(progress, replay);
  if (!progress.start || outcome?.status !== "ContinuedAsNew") return undefined;
  const { name, version, parent, tags, childrenIndexed, generation = 0 } = progress.start;
  return {
    type: "ExecutionStarted",
    timestamp: hub.runtime.now().toISOString(),
    name,
    version,
    parent,
    tags,
    input: outcome.result,
    instance: { InstanceId: session.instanceId, ExecutionId: hub.runtime.newId() },
    generation: generation + 1,
    startId: startIdOf(progress.start),
    childrenIndexed,
  };
}

/**
 * Runs the code over the step's inputs and commits what it does, through any continue-as-new. The last episode
 * of a generation is committed before its rows are replaced, so a receipt is only ever written for what happened.
 * Tells whether a further generation is waiting to begin.
 */
export async function advance(tools: AdvanceTools, step: Step): Promise<boolean> {
  const { hub, session } = tools;
  await runAndCommit(tools, step);
  for (let generations = 0; ; generations++) {
    const begin = nextGeneration(tools);
    if (!begin || generations === generationsInARound) return begin !== undefined;
    const carried = (session.replay?.unconsumedEvents() ?? []).map((event) => ({
      ...event,
      // Its own blob, since the old generation's are deleted.
      blobs: undefined,
      signalId: event.signalId ?? hub.runtime.newId(),
    }));
    await new Receipts(hub).keep(session.instanceId, session.progress.signalIds);
    await runAndCommit(tools, { begin, inputs: [], carriers: step.carriers, takesOver: false }, carried);
  }
}
