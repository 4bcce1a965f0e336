import type { DescendantList } from "../../api/replies/instances.js";
import type { TaskHub } from "../../hub/hub.js";
import { forAll } from "../../util/concurrency.js";
import { Descendants, missed } from "./descendants.js";

const mostListed = 1000;

/** Those that a recursive purge or terminate would reach now, parents first. It only reads. */
export async function listDescendants(hub: TaskHub, rootId: string): Promise<DescendantList> {
  const search = new Descendants(hub);
  const seen = new Set([rootId]);
  const descendants: DescendantList["descendants"][number][] = [];
  let more = false;
  for (let parents = [rootId]; parents.length > 0 && !more;) {
    const called = await forAll(parents, async (parentId) =>
      (await search.childrenOf(parentId)).map(({ instanceId }) => ({ instanceId, parentId })),
    );
    const room = mostListed - descendants.length;
    more = called.flat().length > room;
    const found = await forAll(called.flat().slice(0, room), async ({ instanceId, parentId }) => {
      const start = await hub.histories.start(instanceId);
      if (start?.parent?.OrchestrationInstance.InstanceId !== parentId || seen.has(instanceId)) return [];
      seen.add(instanceId);
      return { instanceId, parentId, runtimeStatus: (await hub.instances.get(instanceId))?.runtimeStatus };
    });
    descendants.push(...found.flat());
    parents = found.flat().map(({ instanceId }) => instanceId);
  }
  return { descendants, more, ...missed(search.mayRemain) };
}
