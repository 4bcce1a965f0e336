import { missedSchema } from "../../api/replies/instances.js";
import { checkSuspension, sendSignal, type SignalRequest } from "../../instances/signals.js";
import { resumeOthers } from "../../repair/resume-family.js";
import { checkVersion, versionField } from "../request/expected-version.js";
import { exactText, fields, flag, parseFields, type Values } from "../request/fields.js";
import { eitherReason, reasonField } from "../request/reason.js";
import { param, route, type Call, type Reply, type Route } from "../route.js";
import { checkWritable } from "../services.js";

async function sent(call: Call<Values<typeof versionField>>, signal: SignalRequest): Promise<Reply> {
  const { hub, services } = call;
  const replayEnded = services.settings.allowReplayingTerminalInstances;
  checkWritable(hub);
  const body = await call.once(async (signalId) => {
    const instanceId = param(call, "instanceId");
    await checkVersion(call, call.query.expectedVersion);
    await checkSuspension(hub, instanceId, { ...signal, signalId });
    if (signal.type === "ExecutionResumed")
      await resumeOthers(services.operations, hub, instanceId, signal.reason);
    return sendSignal(hub, instanceId, { ...signal, signalId }, { replayEnded });
  });
  return body.mayRemain ? { status: 202, body } : { status: 202 };
}

const replies = { 202: null };

function suspension(action: string, type: "ExecutionSuspended" | "ExecutionResumed", summary: string): Route {
  return route({
    name: `respool_${action}`,
    method: "POST",
    route: `instances/{instanceId}/${action}`,
    group: "manage",
    summary,
    query: { ...reasonField, ...versionField },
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
    query: versionField,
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
    query: { ...reasonField, ...versionField, recursive: flag.optional().describe("Also every descendant.") },
    body: fields(reasonField),
    replies: { 202: missedSchema },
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
