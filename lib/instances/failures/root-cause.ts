/** Why an instance failed, followed down through the children whose failure it passed on. */
import { LRUCache } from "lru-cache";
import { errorPattern } from "../../history/error-pattern.js";
import { errorOf, errorSummary } from "../../history/error-summary.js";
import { isEnding } from "../../history/events.js";
import { failedCalls, provenCall, type Past } from "../../history/failure-cause.js";
import type { InstanceState } from "../../history/projection.js";
import { isChild, nameOf } from "../../history/tasks.js";
import type { TaskHub } from "../../hub/hub.js";
import { UnreadableHistoryError } from "../../hub/tables/event-rows.js";
import { derivedId } from "../../util/runtime.js";
import { pastOf } from "../status/read-past.js";
import { orAddress } from "../status/reply-values.js";

export interface RootCause {
  readonly name: string;
  readonly task?: string;
  readonly message: string;
  readonly signature: string;
}

/** What one history says of its own failure. */
interface LocalCause extends RootCause {
  readonly parentId?: string;
  /** The task is this child. */
  readonly childId?: string;
}

/** A child is asked for by its own row and by each of its ancestors, and its history is read once for them all. */
const known = new LRUCache<string, Promise<LocalCause>>({
  max: 50_000,
  ttl: 30 * 60_000,
  ttlAutopurge: false,
});

export const signatureLength = 12;

/** Function names match in any letter case. */
function signed(name: string, task: string | undefined, message: string): RootCause {
  const signature = derivedId(name.toLowerCase(), task?.toLowerCase() ?? "", message).slice(
    0,
    signatureLength,
  );
  return { name, task, message, signature };
}

function localCause({ instanceId, name }: InstanceState, past: Past): LocalCause | undefined {
  const ending = past.events.find(isEnding);
  if (ending?.status !== "Failed") return undefined;
  const { parent } = past.events.find((event) => event.type === "ExecutionStarted") ?? {};
  const parentId = parent?.OrchestrationInstance.InstanceId;
  const failure = provenCall(past, ending, failedCalls(past))?.last;
  const task = failure && past.tasks.get(failure.taskId);
  const entityCall = failure && past.entityCalls.find(({ event }) => event.taskId === failure.taskId);
  const childId = task && isChild(task) ? task.event.instanceId : undefined;
  const ids = [childId, instanceId, parentId].filter((id) => id !== undefined);
  const message = errorPattern(errorOf(failure ?? ending), ids);
  return { ...signed(name, task ? nameOf(task.event) : entityCall?.request.op, message), parentId, childId };
}

/** If the history is gone, damaged or says otherwise, the status is all that there is to go by. */
async function readLocalCause(hub: TaskHub, state: InstanceState): Promise<LocalCause> {
  const history = await hub.histories.read(state.instanceId).catch((error: unknown) => {
    if (!(error instanceof UnreadableHistoryError)) throw error;
  });
  const cause = history && localCause(state, await pastOf(hub, history.events));
  if (cause) return cause;
  const output = (await orAddress(hub, hub.payloads.read(state.output))) ?? "";
  const byStatus = signed(state.name, undefined, errorPattern(errorSummary(output), [state.instanceId]));
  // A purge hides the history first. It notes the signature, so that the same request finds it after a crash.
  return { ...byStatus, signature: history?.sentinel.checkpoint?.signature ?? byStatus.signature };
}

function localCauseOf(hub: TaskHub, state: InstanceState): Promise<LocalCause> {
  const key = derivedId(hub.alias, state.instanceId, state.executionId, state.completedTime ?? "");
  const cause = known.get(key) ?? readLocalCause(hub, state);
  known.set(key, cause);
  cause.catch(() => known.delete(key));
  return cause;
}

/** `state` must be Failed. A child that is gone, or has since been rewound, leaves the cause with its parent. */
export async function rootCauseOf(hub: TaskHub, state: InstanceState): Promise<RootCause> {
  // Ids can be used again, even in a circle.
  const line = new Set([state.instanceId]);
  let cause = await localCauseOf(hub, state);
  for (let parentId = state.instanceId; cause.childId !== undefined && !line.has(cause.childId);) {
    const child = await hub.instances.get(cause.childId);
    const below = child?.runtimeStatus === "Failed" ? await localCauseOf(hub, child) : undefined;
    if (below?.parentId !== parentId) break;
    line.add((parentId = cause.childId));
    cause = below;
  }
  return { name: cause.name, task: cause.task, message: cause.message, signature: cause.signature };
}
