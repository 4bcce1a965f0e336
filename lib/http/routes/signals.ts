import { RespoolError } from "../../basics/errors.js";
import { sendSignal } from "../../engine/signals.js";
import type { SignalRequest } from "../../engine/signals.js";
import { hasEnded } from "../../history/events.js";
import type { TaskHub } from "../../hub/hub.js";
import { eitherReason, reasonField } from "../reason.js";
import { exactText, fields, flag, parseFields } from "../fields.js";
import { param, route } from "../route.js";
import type { Call, Reply, Route } from "../route.js";
import { checkWritable } from "../services.js";

/** The official API refuses a second suspend, and a resume of what is not suspended. */
async function checkSuspension(hub: TaskHub, instanceId: string, { type }: SignalRequest): Promise<void> {
  if (type !== "ExecutionSuspended" && type !== "ExecutionResumed") return;
  const status = (await hub.instances.get(instanceId))?.runtimeStatus;
  if (!status || hasEnded(status) || (status === "Suspended") === (type === "ExecutionResumed")) return;
  throw new RespoolError(
    "conflict",
    status === "Suspended" ? "already-suspended" : "not-suspended",
    `Instance "${instanceId}" is ${status}.`,
    "If it was only just suspended or resumed, wait until its status says so.",
  );
}

async function sent(call: Call, signal: SignalRequest): Promise<Reply> {
  const { hub, services } = call;
  const replayEnded = services.settings.allowReplayingTerminalInstances;
  checkWritable(hub);
  await call.once(async (signalId) => {
    const instanceId = param(call, "instanceId");
    await checkSuspension(hub, instanceId, signal);
    await sendSignal(hub, instanceId, { ...signal, signalId }, { replayEnded });
    return {};
  });
  return { status: 202 };
}

const replies = { 202: null };

function suspension(action: string, type: "ExecutionSuspended" | "ExecutionResumed", summary: string): Route {
  return route({
    name: `respool_${action}`,
    method: "POST",
    route: `instances/{instanceId}/${action}`,
    group: "manage",
    summary,
    query: reasonField,
    body: fields(reasonField),
    replies,
    handle: (call) => sent(call, { type, reason: eitherReason(call) }),
  });
}

export const signalRoutes = [
  route({
    name: "respool_raise_event",
    method: "POST",
    route: "instances/{instanceId}/raiseEvent/{eventName}",
    group: "manage",
    summary: "Raises an external event.",
    payload: "The event's data.",
    replies,
    handle(call) {
      const name = parseFields(exactText(), param(call, "eventName"), "The event's name");
      return sent(call, { type: "EventRaised", name, input: call.payload });
    },
  }),
  route({
    name: "respool_terminate",
    method: "POST",
    route: "instances/{instanceId}/terminate",
    group: "manage",
    summary: "Terminates an instance.",
    query: { ...reasonField, recursive: flag.optional().describe("Also its children, at every depth.") },
    body: fields(reasonField),
    replies,
    handle: (call) =>
      sent(call, {
        type: "ExecutionTerminated",
        reason: eitherReason(call),
        recursive: call.query.recursive,
      }),
  }),
  suspension("suspend", "ExecutionSuspended", "Suspends an instance. Results and events wait for it."),
  suspension("resume", "ExecutionResumed", "Resumes a suspended instance."),
];
