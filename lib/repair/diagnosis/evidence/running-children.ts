import { forAll } from "../../../util/concurrency.js";
import { hasEnded } from "../../../history/events.js";
import type { TaskHub } from "../../../hub/hub.js";
import type { InstanceRow } from "../../../hub/tables/instances.js";
import { rangeConditions } from "../../../scan/ranges/key-range.js";
import { allRows } from "../../../storage/rows.js";
import { defaultChildId } from "../../../history/tasks.js";
import type { OpenChild } from "./evidence.js";

const leastForQuery = 20;

function isRunning(row: InstanceRow | undefined): boolean {
  return row !== undefined && !hasEnded(row.runtimeStatus) && row.runtimeStatus !== "Pending";
}

async function runningUnder(hub: TaskHub, executionId: string): Promise<Set<string>> {
  const where = rangeConditions({ from: `${executionId}:`, before: `${executionId};` });
  const stored = await allRows(hub.instances.table, { where, select: ["RuntimeStatus"] });
  const running = stored.map((row) => hub.instances.decode(row)).filter(isRunning);
  return new Set(running.map((row) => row.instanceId));
}

/** The first `most` children whose Instances row does not say that they run. A wide fan-out is read by the page. */
export async function notRunning(
  hub: TaskHub,
  tasks: readonly OpenChild["task"][],
  most: number,
): Promise<OpenChild["task"][]> {
  const ranges = new Map<string, Promise<Set<string>>>();
  async function runs({ event: { instanceId } }: OpenChild["task"]): Promise<boolean> {
    const executionId = tasks.length >= leastForQuery ? defaultChildId.exec(instanceId)?.[1] : undefined;
    if (executionId === undefined) return isRunning(await hub.instances.get(instanceId));
    const range = ranges.get(executionId) ?? runningUnder(hub, executionId);
    ranges.set(executionId, range);
    return (await range).has(instanceId);
  }
  const found: OpenChild["task"][] = [];
  for (let from = 0; from < tasks.length && found.length < most; from += most) {
    const batch = tasks.slice(from, from + most);
    const running = await forAll(batch, runs);
    found.push(...batch.filter((_, n) => !running[n]));
  }
  return found.slice(0, most);
}
