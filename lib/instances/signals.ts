import type { Missed } from "../api/replies/instances.js";
import { forAll } from "../util/concurrency.js";
import { conflict, RespoolError } from "../util/errors.js";
import { derivedId } from "../util/runtime.js";
import { hasEnded, isEntityId, type RuntimeStatus, type SignalEvent } from "../history/events.js";
import { Progress } from "../history/progress.js";
import type { InstanceState } from "../history/projection.js";
import type { TaskHub } from "../hub/hub.js";
import { checkPayloadSize } from "../hub/payloads.js";
import { Descendants, liveDescendants, missed } from "./descendants/descendants.js";
import { publishStatus } from "./status/publish.js";
import { isEntity, unknownInstance } from "./unknown-instance.js";

/** Queues count in seconds, and the start must have run by then. */
const afterStartMilliseconds = 3000;

/** By default an idle official worker polls every 30 seconds. */
const parentsMilliseconds = 35_000;
const pollMilliseconds = 500;

export interface SignalRequest {
  readonly type: SignalEvent["type"];
  readonly name?: string;
  /** As JSON. */
  readonly input?: string;
  readonly reason?: string;
  readonly recursive?: boolean;
  /** A signal that is repeated with the same one takes effect once. */
  readonly signalId?: string;
}

function eventOf(request: SignalRequest, signalId: string, timestamp: string): SignalEvent {
  const { type, name = "", input, reason, recursive } = request;
  if (type === "EventRaised") return { type, timestamp, signalId, name, input: input ?? "null" };
  return {
    type,
    timestamp,
    signalId,
    reason,
    ...(type === "ExecutionTerminated" && recursive && { recursive }),
  };
}

type Target = Pick<InstanceState, "instanceId" | "startId" | "scheduledStartTime">;

/** The official runtime deletes a signal that comes before its start, unless it is a terminate. */
function dueAtOnAttachedHub({ scheduledStartTime }: Target, { type }: SignalRequest): Date | undefined {
  if (scheduledStartTime === undefined || type === "ExecutionTerminated") return undefined;
  return new Date(Date.parse(scheduledStartTime) + afterStartMilliseconds);
}

/** On an attached hub the message is all there is, and its sequence number is what keeps it in order. */
async function sendTo(hub: TaskHub, target: Target, request: SignalRequest): Promise<void> {
  const { instanceId, startId } = target;
  const { runtime, queues } = hub;
  const id = runtime.newId();
  const message = {
    id,
    instanceId,
    event: eventOf(request, request.signalId ?? id, runtime.now().toISOString()),
  };
  if (hub.kind === "attached") return queues.send(message, dueAtOnAttachedHub(target, request));
  await hub.inbox.append(message, startId);
  await hub.inbox.wake(instanceId, request.type === "ExecutionTerminated", id);
}

/**
 * The official API refuses a second suspend, and a resume of what is not suspended. Only our own hub can tell
 * that no earlier request is still on its way, and entries leave its inbox only after History has them.
 */
export async function checkSuspension(
  hub: TaskHub,
  instanceId: string,
  request: SignalRequest,
): Promise<void> {
  const { type, signalId = "" } = request;
  if (hub.kind !== "own" || (type !== "ExecutionSuspended" && type !== "ExecutionResumed")) return;
  const changesNothing = (status: RuntimeStatus): boolean =>
    !hasEnded(status) && (status === "Suspended") === (type === "ExecutionSuspended");
  const row = await hub.instances.get(instanceId);
  if (!row || !changesNothing(row.runtimeStatus)) return;
  if (await hub.inbox.holds(instanceId, ["ExecutionSuspended", "ExecutionResumed"])) return;
  const history = await hub.histories.read(instanceId);
  const progress = Progress.of(history?.events ?? []);
  if (history?.sentinel.complete === false || progress.signalIds.has(signalId)) return;
  const status = progress.isLive ? progress.status : row.runtimeStatus;
  if (!changesNothing(status) || (!progress.isLive && status !== "Pending")) return;
  throw conflict(
    status === "Suspended" ? "already-suspended" : "not-suspended",
    `Instance "${instanceId}" is ${status}.`,
    "There is nothing to change. Check the id, if you expected otherwise.",
  );
}

/** The official runtime keeps no signal ids. Ours has receipts for those of earlier generations. */
async function wasRecorded(hub: TaskHub, instanceId: string, { signalId }: SignalRequest): Promise<boolean> {
  if (hub.kind !== "own" || signalId === undefined) return false;
  const history = await hub.histories.read(instanceId);
  return Progress.of(history?.events ?? []).signalIds.has(signalId) || hub.receipts.has(instanceId, signalId);
}

/** An official JavaScript parent that hears of a terminated child along with its own terminate ends as Failed. */
async function waitForEnd(hub: TaskHub, parents: readonly Target[], deadline: number): Promise<void> {
  let live = parents;
  while (hub.runtime.now().getTime() < deadline) {
    const rows = await forAll(live, ({ instanceId }) => hub.instances.get(instanceId));
    live = rows.flatMap((row) => (row && !hasEnded(row.runtimeStatus) ? row : []));
    if (live.length === 0) return;
    await hub.runtime.sleep(pollMilliseconds);
  }
}

/**
 * Raises an event, or terminates, suspends or resumes. With `replayEnded`, an ended instance takes the first two.
 * Gives the descendants that a recursive terminate may have missed.
 */
export async function sendSignal(
  hub: TaskHub,
  instanceId: string,
  request: SignalRequest,
  options: { readonly replayEnded?: boolean } = {},
): Promise<Missed> {
  const { type, recursive } = request;
  if (hub.kind === "own" && isEntityId(instanceId))
    throw isEntity(instanceId, "Signal it through its own route.");
  checkPayloadSize(type === "EventRaised" ? "The event" : "The reason", request.input ?? request.reason);
  const row = await hub.instances.get(instanceId);
  // Our engine corrects a stale status when the message reaches it. Older official runtimes never do.
  const trusted = row && !hasEnded(row.runtimeStatus) && hub.kind === "own";
  const state = trusted ? row : (await publishStatus(hub, instanceId)).after;
  if (!state) throw unknownInstance(hub, instanceId);
  const isLive = !hasEnded(state.runtimeStatus);

  // An instance that has ended may still have live descendants, such as those that a request cut short left.
  const descendants = new Descendants(hub);
  const spreads = type === "ExecutionTerminated" && recursive;
  const levels = spreads ? await liveDescendants(hub, descendants, { instanceId, isLive }) : [];

  const nothingToDo = levels.length === 0 && descendants.mayRemain.length === 0 && !isLive;
  const replays = options.replayEnded && (type === "EventRaised" || type === "ExecutionTerminated");
  if (nothingToDo && (!row || hasEnded(row.runtimeStatus)) && !replays) {
    // A repeated request may be for the very signal that ended the instance.
    if (await wasRecorded(hub, instanceId, request)) return {};
    throw new RespoolError(
      "gone",
      "instance-ended",
      `Instance "${instanceId}" is ${state.runtimeStatus}.`,
      "Rewind it first, if it should go on.",
    );
  }
  if (isLive) await sendTo(hub, state, request);
  else if (hub.kind === "own") {
    // It only makes the engine look at the instance. The receipt keeps a later rewind from delivering it.
    const signalId = request.signalId ?? hub.runtime.newId();
    if (type === "EventRaised") await hub.receipts.keep(instanceId, [signalId]);
    await sendTo(hub, state, { ...request, signalId });
  }
  // Our engine passes a terminate on to the children that an instance waits for, once that instance has ended.
  const deadline = hub.runtime.now().getTime() + parentsMilliseconds;
  for (const [depth, level] of levels.entries()) {
    if (hub.kind === "attached") await waitForEnd(hub, levels[depth - 1] ?? [state], deadline);
    const unreached = level.filter(({ awaited }) => hub.kind === "attached" || !awaited);
    await forAll(unreached, (each) =>
      sendTo(hub, each, {
        ...request,
        signalId: request.signalId && derivedId(request.signalId, each.instanceId),
      }),
    );
  }
  return missed(descendants.mayRemain);
}
