import { forAll } from "../basics/concurrency.js";
import { Progress } from "../history/progress.js";
import type { TaskHub } from "../hub/hub.js";

function openChildren({ open }: Progress): Set<string> {
  const ids = new Set<string>();
  for (const { event } of open.values()) {
    const awaited =
      event.type === "SubOrchestrationInstanceCreated" && event.tags?.FireAndForget === undefined;
    if (awaited) ids.add(event.instanceId);
  }
  return ids;
}

/**
 * The live instances that this one waits for, at every depth, one list a generation. The way leads on through
 * a terminated child, which leaves its own running. A child that has no history yet is not found.
 */
export async function liveDescendants(hub: TaskHub, instanceId: string): Promise<string[][]> {
  const read = async (id: string): Promise<Progress> =>
    Progress.of((await hub.histories.read(id))?.events ?? []);
  const seen = new Set([instanceId]);
  const generations: string[][] = [];
  let calls = Array.from(openChildren(await read(instanceId)), (id) => ({ id, parentId: instanceId }));
  while (calls.length > 0) {
    const live: string[] = [];
    const next = await forAll(calls, async ({ id, parentId }) => {
      const progress = await read(id);
      // An explicit id may have been used again by another.
      if (progress.start?.parent?.OrchestrationInstance.InstanceId !== parentId || seen.has(id)) return [];
      seen.add(id);
      if (progress.isLive) live.push(id);
      return Array.from(openChildren(progress), (child) => ({ id: child, parentId: id }));
    });
    if (live.length > 0) generations.push(live);
    calls = next.flat();
  }
  return generations;
}
