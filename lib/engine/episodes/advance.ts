import { inServerSpan, type OpenSpan } from "../../util/tracing.js";
import { startIdOf } from "../../history/events.js";
import type { EventRaised, ExecutionStarted, HistoryEvent } from "../../history/events.js";
import { sameText } from "../../history/projection.js";
import { orchestrationSpan } from "../../history/spans.js";
import type { TaskHub } from "../../hub/hub.js";
import { blobsOf } from "../../hub/payloads.js";
import type { Checkpoints } from "./checkpoints.js";
import { dueOutcome, quietEpisode, runEpisode } from "./episode.js";
import { logHandlerFor } from "../logs.js";
import type { Registry } from "../registry.js";
import { Replay } from "../replay/replay.js";
import { versionMismatch } from "../versions.js";
import type { CachedInstance } from "../dispatcher/cached-instance.js";

/** Code that continues as new at once would otherwise hold its message for ever. */
const generationsInARound = 10;

export interface EpisodeRequest {
  /** Replaces whatever execution is there. */
  readonly begin?: ExecutionStarted;
  readonly inputs: readonly HistoryEvent[];
  readonly sourceIds: readonly string[];
  readonly takesOver: boolean;
}

export interface AdvanceTools {
  readonly hub: TaskHub;
  readonly registry: Registry;
  readonly cached: CachedInstance;
  readonly checkpoints: Checkpoints;
}

/** Brings the code up to the committed rows. A cached run is fed only those that it has not seen. */
async function catchUp({ hub, registry, cached }: AdvanceTools, start: ExecutionStarted): Promise<void> {
  const replay = (cached.replay ??= Replay.of(
    registry,
    start,
    logHandlerFor(hub.runtime.log),
    cached.events,
  ));
  if (!replay) return;
  const from = replay.length;
  await cached.load(Array.from({ length: cached.events.length - from }, (_, offset) => from + offset));
  for (const event of cached.events.slice(from)) replay.feed(event, true);
}

/** The start of the execution that this episode is of, under the id that the sentinel gives it. */
function startFor(
  { progress, instanceId, executionId }: CachedInstance,
  begin?: ExecutionStarted,
): ExecutionStarted {
  if (begin) return begin;
  if (!progress.start) throw new Error(`"${instanceId}" has no execution to go on with.`);
  return { ...progress.start, instance: { InstanceId: instanceId, ExecutionId: executionId } };
}

function runInSpan(
  tools: AdvanceTools,
  request: EpisodeRequest,
  carryover: readonly EventRaised[],
): Promise<void> {
  const start = startFor(tools.cached, request.begin);
  return inServerSpan(start.trace, orchestrationSpan("orchestration", start), async (span) => {
    await runAndCommit(tools, request, { start, carryover, span });
    const { failure } = tools.cached.progress.ending ?? {};
    if (failure) span.fail(failure.ErrorType);
  });
}

async function runAndCommit(
  tools: AdvanceTools,
  request: EpisodeRequest,
  { start, carryover, span }: { start: ExecutionStarted; carryover: readonly EventRaised[]; span: OpenSpan },
): Promise<void> {
  const { hub, registry, cached, checkpoints } = tools;
  const { begin, sourceIds } = request;
  const { sentinel } = cached;
  const keptStatus = begin
    ? undefined
    : (sentinel?.checkpoint ?? (await hub.instances.get(cached.instanceId)))?.customStatus;
  const inputs = [...(begin ? [begin, ...carryover] : await checkpoints.readBacklog()), ...request.inputs];
  const arriving = new Set(
    request.inputs.flatMap((event) => (event.type === "EventRaised" ? event.name : [])),
  );
  await cached.entitySender.prepare(cached.progress, { closes: begin !== undefined, arriving })();
  const replaced = begin ? blobsOf(cached.events) : [];
  if (begin) cached.clear();

  const { progress } = cached;
  const executionId = start.instance.ExecutionId;
  // Terminating must work when the code or a blob is what is broken.
  const terminates =
    progress.termination !== undefined || inputs.some(({ type }) => type === "ExecutionTerminated");
  if (terminates) cached.replay = undefined;
  else await catchUp(tools, start);

  const { replay } = cached;
  const episode = {
    progress,
    replay,
    inputs,
    sourceIds,
    now: hub.runtime.now(),
    trace: span.context,
    versionMismatch: versionMismatch(registry.versioning, start.version),
  };
  const quiet = quietEpisode(episode);
  const events = quiet ?? runEpisode(episode);
  const trusted = replay !== undefined && replay.mismatch === undefined;
  const customStatus = trusted ? await checkpoints.storeStatus(replay.executor.customStatus()) : keptStatus;
  if (events.length === 0 && !request.takesOver && sameText(customStatus, keptStatus)) return;
  const takeovers = (sentinel?.takeovers ?? 0) + (request.takesOver ? 1 : 0);
  await checkpoints.commit({ executionId, events, customStatus, carryover, takeovers, replaced });
  for (const event of quiet ?? []) {
    progress.add(event);
    replay?.feed(event, false);
  }
}

function nextGeneration({ hub, cached }: AdvanceTools): ExecutionStarted | undefined {
  const { progress, replay } = cached;
  const outcome = dueOutcome({ progress, replay });
  if (!progress.start || outcome?.status !== "ContinuedAsNew") return undefined;
  const { name, version, parent, tags, trace, childrenIndexed, generation = 0 } = progress.start;
  return {
    type: "ExecutionStarted",
    timestamp: hub.runtime.now().toISOString(),
    name,
    version,
    parent,
    tags,
    trace,
    input: outcome.result,
    instance: { InstanceId: cached.instanceId, ExecutionId: hub.runtime.newId() },
    generation: generation + 1,
    startId: startIdOf(progress.start),
    childrenIndexed,
  };
}

/**
 * Runs the code over the request's inputs and commits what it does, through any continue-as-new. The last episode
 * of a generation is committed before its rows are replaced, so a receipt is only ever written for what happened.
 * Tells whether a further generation is waiting to begin.
 */
export async function advance(tools: AdvanceTools, request: EpisodeRequest): Promise<boolean> {
  const { hub, cached } = tools;
  await runInSpan(tools, request, []);
  for (let generations = 0; ; generations++) {
    const begin = nextGeneration(tools);
    if (!begin || generations === generationsInARound) return begin !== undefined;
    const carryover = (cached.replay?.unconsumedEvents() ?? []).map((event) => ({
      ...event,
      // Its own blob, since the old generation's are deleted.
      blobs: undefined,
      signalId: event.signalId ?? hub.runtime.newId(),
    }));
    await hub.receipts.keep(cached.instanceId, cached.progress.signalIds);
    await runInSpan(tools, { ...request, begin, inputs: [], takesOver: false }, carryover);
  }
}
