/** An operator can correct an instance's input. The steps that it has done stay, though they saw the old one. */
import type { TaskRequest } from "../../engine/replay/task-requests.js";
import { requestIn } from "../../history/entities/messages.js";
import type { ExecutionStarted } from "../../history/events.js";

type Requests = ReadonlyMap<number, TaskRequest>;

export function withInput(start: ExecutionStarted, input: string): ExecutionStarted {
  const others = Object.entries(start.blobs ?? {}).filter(([column]) => column !== "Input");
  return { ...start, input, blobs: others.length > 0 ? Object.fromEntries(others) : undefined };
}

/** All of a call that replay does not compare with its row. */
function argumentsOf(request: TaskRequest | undefined): string {
  if (request?.type === "TimerCreated") return request.fireAt;
  const input = request?.type === "EventSent" ? requestIn(request)?.input : request?.input;
  return JSON.stringify([input, request && "instanceId" in request ? request.instanceId : undefined]);
}

/** By task id: the recorded calls that the code makes otherwise under the new input, as it makes them now. */
export function differingCalls(withOld: Requests, withNew: Requests): Map<number, TaskRequest> {
  return new Map(
    [...withNew].filter(([taskId, call]) => argumentsOf(call) !== argumentsOf(withOld.get(taskId))),
  );
}
