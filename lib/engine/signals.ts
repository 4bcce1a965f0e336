import { forAll } from "../basics/concurrency.js";
import { RespoolError } from "../basics/errors.js";
import { hasEnded } from "../history/events.js";
import type { SignalEvent } from "../history/events.js";
import type { TaskHub } from "../hub/hub.js";
import { checkPayloadSize } from "../hub/payloads.js";
import { liveDescendants } from "./descendants.js";
import { heal, unknownInstance } from "./heal.js";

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

async function post(hub: TaskHub, instanceId: string, request: SignalRequest): Promise<void> {
  const id = hub.runtime.newId();
  const event = eventOf(request, request.signalId ?? id, hub.runtime.now().toISOString());
  await hub.mail.send({ id, instanceId, event });
}

/** Raises an event, or terminates, suspends or resumes. With `replayEnded`, an ended instance takes the first two. */
export async function sendSignal(
  hub: TaskHub,
  instanceId: string,
  request: SignalRequest,
  options: { readonly replayEnded?: boolean } = {},
): Promise<void> {
  checkPayloadSize(
    request.type === "EventRaised" ? "The event" : "The reason",
    request.input ?? request.reason,
  );
  const row = await hub.instances.get(instanceId);
  // Our engine heals when the message reaches it. Older official runtimes never do.
  const trusted = row && !hasEnded(row.runtimeStatus) && hub.kind === "own";
  const state = trusted ? row : (await heal(hub, instanceId)).after;
  if (!state) throw unknownInstance(hub, instanceId);

  // The official runtime terminates one instance only. A repeat finds what a request cut short left running.
  const spreads = hub.kind === "attached" && request.type === "ExecutionTerminated" && request.recursive;
  const open = !hasEnded(state.runtimeStatus) || state.runtimeStatus === "Terminated";
  const generations = spreads && open ? await liveDescendants(hub, instanceId) : [];

  if (generations.length === 0 && hasEnded(state.runtimeStatus) && (!row || hasEnded(row.runtimeStatus))) {
    const replays = request.type === "EventRaised" || request.type === "ExecutionTerminated";
    if (!options.replayEnded || !replays) {
      throw new RespoolError(
        "gone",
        "instance-ended",
        `Instance "${instanceId}" is ${state.runtimeStatus}.`,
        "Rewind it first, if it should go on.",
      );
    }
  }
  if (!hasEnded(state.runtimeStatus) || hub.kind === "own") await post(hub, instanceId, request);
  // Parents first, so that they are seldom still running to see a child fail.
  for (const ids of generations) await forAll(ids, (id) => post(hub, id, request));
}
