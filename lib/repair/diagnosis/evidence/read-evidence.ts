import { forAll } from "../../../util/concurrency.js";
import { projectionOf, rowAgrees } from "../../../instances/status/publish.js";
import type { Registry } from "../../../engine/registry.js";
import { replayHistory } from "../../../engine/replay/replay.js";
import { isEntityId } from "../../../history/events.js";
import { Progress } from "../../../history/progress.js";
import type { InstanceState } from "../../../history/projection.js";
import { sharesBlobFolder } from "../../../hub/blob-folders.js";
import { UnreadableHistoryError } from "../../../hub/tables/event-rows.js";
import type { History } from "../../../hub/tables/histories.js";
import type { TaskHub } from "../../../hub/hub.js";
import type { InstanceRow } from "../../../hub/tables/instances.js";
import { keyOf, sentinelKey } from "../../../hub/names.js";
import { MissingBlobError } from "../../../hub/payloads.js";
import { onlyGrew } from "../../../hub/tables/sentinel.js";
import type { BlobEntry } from "../../../storage/ports.js";
import { eachBlob, eachRow, equals } from "../../../storage/rows.js";
import { isChild } from "../../../history/tasks.js";
import { ownerOfBlob } from "../findings/orphans.js";
import { awaitedTasks, isPastGrace, writtenAt } from "./evidence.js";
import type { Cutoffs, EntityLock, Evidence, MissingBlob, OpenChild, StrayBlob } from "./evidence.js";
import { readAwaitedLocks, readLock } from "./read-locks.js";
import { notRunning } from "./running-children.js";

/** Read for one instance at a time, oldest first. The rest are read once these have been repaired. */
const mostChildHistories = 1000;
/** Far longer than the requests between the upload of a large input and the first row can take. */
const uploadToRowsMs = 600_000;

const noSentinel = "The history has no sentinel row.";

export interface EvidenceOptions extends Cutoffs {
  readonly registry: Registry;
  /** Runs the code even where it could only name the awaited events. */
  readonly alwaysReplay?: boolean;
  /** Reads the entities that an orchestration waits for. A sweep comes to those by itself. */
  readonly withLocks?: boolean;
}

async function readHistory(
  hub: TaskHub,
  instanceId: string,
): Promise<Pick<Evidence, "history" | "brokenHistory">> {
  let problem = noSentinel;
  try {
    const history = await hub.histories.read(instanceId);
    const isHeld = history?.sentinel.checkpoint?.heldBy !== undefined;
    if (isHeld || history?.events.some((event) => event.type === "ExecutionStarted")) return { history };
    if (history) problem = "The history has no ExecutionStarted row.";
  } catch (error) {
    if (!(error instanceof UnreadableHistoryError)) throw error;
    problem = error.message;
  }
  let newest: string | undefined;
  let sentinelEtag: string | undefined;
  const query = { where: [equals("PartitionKey", keyOf(instanceId))], select: ["ExecutionId"] };
  for await (const { rowKey, etag, timestamp } of eachRow(hub.histories.table, query)) {
    if (rowKey === sentinelKey) sentinelEtag = etag;
    if (newest === undefined || timestamp > newest) newest = timestamp;
  }
  if (newest === undefined) return {};
  // The instance started between the two reads.
  if (sentinelEtag !== undefined && problem === noSentinel) return readHistory(hub, instanceId);
  return { brokenHistory: { problem, sentinelEtag, writtenAt: newest } };
}

function ignoreMissingBlob(error: unknown): undefined {
  if (!(error instanceof MissingBlobError)) throw error;
}

async function projectionFor(
  hub: TaskHub,
  history: History,
  row?: InstanceRow,
): Promise<InstanceState | undefined> {
  // A checkpoint that stopped for good has to be judged by the rows that it left.
  const projected = projectionOf({ ...history, sentinel: { ...history.sentinel, complete: true } }, row);
  if (!projected || typeof row?.output !== "object") return projected;
  const isRight = await rowAgrees(hub, row, projected).catch(ignoreMissingBlob);
  // The row may name a second blob with the same output.
  return isRight ? { ...projected, output: row.output } : projected;
}

async function listBlobs(hub: TaskHub, folder: string): Promise<BlobEntry[]> {
  const blobs: BlobEntry[] = [];
  for await (const blob of eachBlob(hub.payloads.container, `${folder}/`)) blobs.push(blob);
  return blobs;
}

async function missingBlobsOf(
  hub: TaskHub,
  { instanceId, events, sentinel }: History,
): Promise<MissingBlob[]> {
  const needed = events.flatMap(({ type, blobs = {} }, index) =>
    Object.entries(blobs).map(([column, blob]) => ({ index, type, column, blob })),
  );
  if (needed.length === 0) return [];
  const listed = new Set((await listBlobs(hub, keyOf(instanceId))).map(({ name }) => name));
  const unlisted = needed.filter(({ blob }) => !listed.has(blob));
  const exists = await forAll(unlisted, ({ blob }) => hub.payloads.container.exists(blob));
  const missing = unlisted.filter((_, n) => !exists[n]);
  if (missing.length === 0) return [];
  // Continue-as-new and purge delete blobs, but only after they have changed the sentinel.
  const now = await hub.histories.sentinel(instanceId);
  return now?.executionId === sentinel.executionId && now.edition === sentinel.edition ? missing : [];
}

async function strayBlobsOf(hub: TaskHub, instanceId: string): Promise<StrayBlob[]> {
  const folders = await forAll(new Set([keyOf(instanceId), instanceId]), (folder) => listBlobs(hub, folder));
  const cutoff = hub.runtime.now().getTime() - uploadToRowsMs;
  const blobs = folders.flat().filter(({ name }) => ownerOfBlob(name) === instanceId);
  if (blobs.length === 0 || (await sharesBlobFolder(hub, instanceId))) return [];
  return blobs.map(({ name, modifiedAt }) => ({
    name,
    modifiedAt,
    recent: !isPastGrace({ cutoff }, modifiedAt),
  }));
}

/** Nothing for a child that has a fault of its own to be put right first. */
async function childOf(hub: TaskHub, task: OpenChild["task"]): Promise<OpenChild | undefined> {
  const { history, brokenHistory } = await readHistory(hub, task.event.instanceId);
  if (brokenHistory || history?.sentinel.complete === false) return undefined;
  const { start, ending } = Progress.of(history?.events ?? []);
  return { task, found: history && start && { start, ending, writtenAt: history.sentinel.writtenAt } };
}

async function childrenOf(
  hub: TaskHub,
  history: History,
  progress: Progress,
  cutoffs: Cutoffs,
): Promise<OpenChild[]> {
  const old = awaitedTasks(progress)
    .filter(isChild)
    .filter((task) => isPastGrace(cutoffs, writtenAt(history, task)));
  const candidates = await notRunning(hub, old, mostChildHistories);
  const children = (await forAll(candidates, (task) => childOf(hub, task), 8)).filter((c) => c !== undefined);
  if (children.length === 0) return [];
  if ((await hub.histories.sentinel(history.instanceId))?.etag === history.sentinel.etag) return children;
  // A child that ended while the others were read may have been heard since.
  const { history: later } = await readHistory(hub, history.instanceId);
  if (!later || !onlyGrew(history.sentinel, later.sentinel)) return [];
  const stillOpen = new Set(awaitedTasks(Progress.of(later.events)).map(({ event }) => event.taskId));
  return children.filter(({ task }) => stillOpen.has(task.event.taskId));
}

async function replayOf(
  hub: TaskHub,
  registry: Registry,
  history: History,
  progress: Progress,
): Promise<Evidence["replay"]> {
  if (!registry.orchestration(progress.start?.name ?? "")) return undefined;
  // Every blob was there a moment ago, so if one is missing the instance has moved on.
  const events = await hub.payloads.loadAll(history.events).catch(ignoreMissingBlob);
  const run = events && replayHistory(registry, events);
  if (!run) return undefined;
  const repeatsFrom = run.mismatchRow;
  if (repeatsFrom !== undefined) {
    // The extension takes a combination of finished tasks for new calls, whose results the code never hears.
    const stalled = hub.kind === "attached" && replayHistory(registry, events.slice(0, repeatsFrom))?.stalled;
    return stalled
      ? { awaitedEvents: [], finished: false, stalled, hasUnrecordedWork: false, repeatsFrom }
      : undefined;
  }
  const hasUnrecordedWork = run.unrecorded.length > 0 || (run.finished && progress.open.size === 0);
  const { awaitedEvents, cancelledTimers, finished, stalled } = run;
  return { awaitedEvents, cancelledTimers, finished, stalled, hasUnrecordedWork };
}

/** Whether there may be a fault that only a replay shows. */
function needsCode({ kind }: TaskHub, { sentinel, events }: History, progress: Progress): boolean {
  if (awaitedTasks(progress).length === 0) return true;
  if (kind === "attached") return false;
  // The engine records every call of the code, so only an edited history can lack one.
  const lastEpisode = events.findLast((event) => event.type === "OrchestratorStarted");
  return sentinel.edition !== undefined || !lastEpisode?.ownRules;
}

async function locksOf(
  hub: TaskHub,
  instanceId: string,
  progress: Progress,
  { withLocks }: EvidenceOptions,
): Promise<EntityLock[]> {
  if (!isEntityId(instanceId)) return withLocks ? readAwaitedLocks(hub, instanceId, progress) : [];
  const lock = await readLock(hub, instanceId);
  return lock ? [lock] : [];
}

/** Reads one instance, and changes nothing. */
export async function readEvidence(
  hub: TaskHub,
  instanceId: string,
  options: EvidenceOptions,
): Promise<Evidence> {
  const { registry, cutoff, statusCutoff } = options;
  const row = await hub.instances.get(instanceId);
  const { history, brokenHistory } = await readHistory(hub, instanceId);
  const progress = Progress.of(history?.events ?? []);
  const locks = await locksOf(hub, instanceId, progress, options);
  const read = {
    instanceId,
    hubKind: hub.kind,
    versioning: hub.kind === "own" ? registry.versioning : undefined,
    cutoff,
    statusCutoff,
    row,
    history,
    brokenHistory,
    progress,
    locks,
  };
  if (isEntityId(instanceId)) return { ...read, missingBlobs: [], children: [], strayBlobs: [] };
  if (!history) {
    const strayBlobs = row || brokenHistory ? [] : await strayBlobsOf(hub, instanceId);
    return { ...read, missingBlobs: [], children: [], strayBlobs };
  }

  const missingBlobs = await missingBlobsOf(hub, history);
  const runnable = progress.isLive && missingBlobs.length === 0;
  return {
    ...read,
    projected: await projectionFor(hub, history, row),
    missingBlobs,
    children: runnable ? await childrenOf(hub, history, progress, options) : [],
    replay:
      runnable && (options.alwaysReplay || needsCode(hub, history, progress))
        ? await replayOf(hub, registry, history, progress)
        : undefined,
    strayBlobs: [],
  };
}
