import { forAll } from "../../util/concurrency.js";
import { isEntityId } from "../../history/events.js";
import type { TaskHub } from "../../hub/hub.js";
import { instanceIdOf } from "../../hub/names.js";
import { textIn } from "../../storage/rows.js";

const mostScannedInstances = 100_000;
/** Older official runtimes leave the parent out of the Instances row, and each such row then costs a request. */
const mostHistoryLookups = 2000;

/** Who is whose child, by the whole Instances table. */
export interface ParentScan {
  readonly startedAt: Date;
  readonly children: ReadonlyMap<string, readonly string[]>;
  /** Why children may be missing, if any may. */
  readonly gap?: string;
}

export async function scanParents(hub: TaskHub, mostInstances = mostScannedInstances): Promise<ParentScan> {
  const startedAt = hub.runtime.now();
  const children = new Map<string, string[]>();
  const note = (parentId: string | undefined, childId: string): void => {
    if (!parentId) return;
    const siblings = children.get(parentId);
    if (siblings) siblings.push(childId);
    else children.set(parentId, [childId]);
  };

  const unknown: string[] = [];
  let continuation: string | undefined;
  let seen = 0;
  do {
    const top = Math.min(1000, mostInstances - seen);
    const page = await hub.instances.table.query({ select: ["ParentInstanceId"], top, continuation });
    for (const { partitionKey, cells } of page.rows) {
      const [instanceId, parentId] = [instanceIdOf(partitionKey), textIn(cells, "ParentInstanceId")];
      if (parentId === undefined && !isEntityId(instanceId)) unknown.push(instanceId);
      note(parentId, instanceId);
    }
    seen += page.rows.length;
    continuation = page.continuation;
  } while (continuation !== undefined && seen < mostInstances);

  if (continuation !== undefined) {
    return { startedAt, children, gap: `the hub has more than ${mostInstances} instances to search` };
  }
  if (unknown.length > mostHistoryLookups) {
    const gap = `${unknown.length} rows of the Instances table do not name their parent`;
    return { startedAt, children, gap };
  }
  await forAll(unknown, async (id) =>
    note((await hub.histories.start(id))?.parent?.OrchestrationInstance.InstanceId, id),
  );
  return { startedAt, children };
}
