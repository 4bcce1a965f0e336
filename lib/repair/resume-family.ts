/** A rewind or an import can leave a family suspended. Its members are resumed together. */
import { forAll } from "../util/concurrency.js";
import type { ImportPlan } from "../api/replies/exports.js";
import type { RewindPlan } from "../api/replies/rewinds.js";
import type { TaskHub } from "../hub/hub.js";
import { sendSignal } from "../instances/signals.js";
import type { Operations } from "./operations/operations.js";
import { importedReason, reasonPrefix } from "./planning/suspensions.js";

/** The other instances that were suspended by the same operation as this one, and still are. */
async function suspendedWith(
  operations: Pick<Operations, "list">,
  hub: TaskHub,
  instanceId: string,
): Promise<string[]> {
  const reasonOf = async (id: string): Promise<unknown> => {
    const row = await hub.instances.get(id);
    return row?.runtimeStatus === "Suspended" ? row.output : undefined;
  };
  const reason = await reasonOf(instanceId);
  if (typeof reason !== "string" || !(reason.startsWith(reasonPrefix) || reason === importedReason))
    return [];
  const { operations: past } = await operations.list(hub, { instanceId });
  const operation = past.find((each) =>
    reason === importedReason
      ? each.kind === "import"
      : each.kind === "rewind" && reasonPrefix + each.reason === reason,
  );
  const members = (operation?.plan as RewindPlan | ImportPlan | undefined)?.instances ?? [];
  const others = members.map((member) => member.instanceId).filter((id) => id !== instanceId);
  const reasons = await forAll(others, reasonOf);
  return others.filter((_, n) => reasons[n] === reason);
}

/** For a resume of this instance, and before it, so that repeating one that was cut short still reaches them all. */
export async function resumeOthers(
  operations: Pick<Operations, "list">,
  hub: TaskHub,
  instanceId: string,
  reason: string | undefined,
): Promise<void> {
  const others = await suspendedWith(operations, hub, instanceId);
  await forAll(others, (id) => sendSignal(hub, id, { type: "ExecutionResumed", reason }));
}
