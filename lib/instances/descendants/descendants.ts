import type { MayRemain, Missed } from "../../api/replies/instances.js";
import { forAll } from "../../util/concurrency.js";
import { hasEnded } from "../../history/events.js";
import type { TaskHub } from "../../hub/hub.js";
import { ofInstance, rowKeyOf } from "../../hub/names.js";
import type { StoredRow } from "../../storage/ports.js";
import { allRows, equals, numberIn, textIn } from "../../storage/rows.js";
import { publishStatus } from "../status/publish.js";
import { childExecutionId } from "../../hub/queues/outgoing-messages.js";
import { scanParents, type ParentScan } from "./parent-scan.js";

const mostNamed = 100;
/** A child that was called just before its parent's history forgot it has its Instances row by then. */
const settleMilliseconds = 60_000;

export function missed(mayRemain: readonly MayRemain[]): Missed {
  return mayRemain.length > 0 ? { mayRemain } : {};
}

export interface CalledChild {
  readonly instanceId: string;
  /** While the parent has not heard from it: the id of its start on our own hub, which may still be queued. */
  readonly awaitedStartId?: string;
  /** The start that our own hub last began under the id for this parent. Its first commit may not have landed. */
  readonly indexedStartId?: string;
}

/** Lets the steps of one bulk purge share a scan. */
export interface LastScan {
  scan?: ParentScan;
}

const created = "SubOrchestrationInstanceCreated";
const parentChildTypes = [
  "ExecutionStarted",
  created,
  "SubOrchestrationInstanceCompleted",
  "SubOrchestrationInstanceFailed",
];
const parentChildColumns = [
  "EventType",
  "EventId",
  "ExecutionId",
  "InstanceId",
  "TaskScheduledId",
  "Generation",
  "ParentInstance",
  "RespoolStartId",
  "RespoolChildrenIndexed",
];

/** A client's start that has neither continued as new nor been rewound. The official runtime numbers no other. */
function namesAllItsChildren({ cells }: StoredRow): boolean {
  const isChild = (textIn(cells, "ParentInstance") ?? "null") !== "null";
  return !isChild && numberIn(cells, "Generation") === 0 && cells.RespoolStartId === undefined;
}

function calledChildren(rows: readonly StoredRow[], executionId: string | undefined): CalledChild[] {
  const current = rows.filter(({ cells }) => cells.ExecutionId === executionId);
  const answered = new Set(current.map(({ cells }) => numberIn(cells, "TaskScheduledId")));
  return rows.flatMap(({ cells }) => {
    const [instanceId, taskId = -1] = [textIn(cells, "InstanceId"), numberIn(cells, "EventId")];
    if (cells.EventType !== created || instanceId === undefined) return [];
    const awaited = executionId !== undefined && cells.ExecutionId === executionId && !answered.has(taskId);
    return { instanceId, awaitedStartId: awaited ? childExecutionId(executionId, taskId) : undefined };
  });
}

/**
 * Finds children for one request: those that a history names, and those that it has forgotten by continuing as
 * new or being rewound. Our own hub has an index of them; otherwise the Instances table is searched, once.
 * An explicit id may since have been used by another, so callers check whose child each one is.
 */
export class Descendants {
  readonly mayRemain: MayRemain[] = [];
  private ownScan?: Promise<ParentScan>;

  constructor(
    private readonly hub: TaskHub,
    private readonly last: LastScan = {},
  ) {}

  /** It reads rows, not events, so that it also works on a history that is held or damaged. */
  async childrenOf(parentId: string): Promise<CalledChild[]> {
    const { hub } = this;
    const anyOf = parentChildTypes.map((type) => equals("EventType", type));
    const query = { where: [ofInstance(parentId), { anyOf }], select: parentChildColumns };
    const rows = await allRows(hub.histories.table, query);
    const start = rows.find(({ rowKey }) => rowKey === rowKeyOf(1));

    const indexed = hub.kind === "own" ? await hub.children.startIdsOf(parentId) : undefined;
    const complete =
      !start ||
      namesAllItsChildren(start) ||
      (hub.kind === "own" && start.cells.RespoolChildrenIndexed === true);
    const found = complete ? [] : await this.search(parentId, new Date(start.timestamp));
    const children = new Map<string, CalledChild>(
      [...(indexed?.keys() ?? []), ...found].map((id) => [id, { instanceId: id }]),
    );
    for (const child of calledChildren(rows, start && textIn(start.cells, "ExecutionId"))) {
      if (!children.get(child.instanceId)?.awaitedStartId) children.set(child.instanceId, child);
    }
    return Array.from(children.values(), (each) => ({
      ...each,
      indexedStartId: indexed?.get(each.instanceId),
    }));
  }

  /** For a child of an attached hub that was called and has no rows. Nothing can stop its queued start. */
  noteUnstarted(instanceId: string, parentId: string): void {
    this.note(instanceId, `"${parentId}" called "${instanceId}", which has no rows yet and may still start.`);
  }

  /** For a child that a purge by filter must leave. */
  noteKept(instanceId: string, reason: string): void {
    this.note(instanceId, `The child "${instanceId}" was kept as ${reason}. Purge it by its id.`);
  }

  private note(instanceId: string, message: string): void {
    if (this.mayRemain.length < mostNamed) this.mayRemain.push({ instanceId, message });
  }

  /** A history forgets only when its start row is written, so any scan from well after that will do. */
  private async search(parentId: string, forgotAt: Date): Promise<readonly string[]> {
    const { last } = this;
    const serves = last.scan && last.scan.startedAt.getTime() > forgotAt.getTime() + settleMilliseconds;
    const scan = (serves && last.scan) || (last.scan = await (this.ownScan ??= scanParents(this.hub)));
    if (scan.gap !== undefined) {
      this.note(
        parentId,
        `If "${parentId}" continued as new or was rewound, its earlier children may be left: ${scan.gap}.`,
      );
    }
    return scan.children.get(parentId) ?? [];
  }
}

/** A descendant that has not ended. */
export interface LiveDescendant {
  readonly instanceId: string;
  readonly startId: string;
  /** Whether its parent is live and waits for it. */
  readonly awaited: boolean;
}

/**
 * What a recursive terminate must reach, in one list for each depth. The way leads on through descendants that
 * have ended. Such a one passes no terminate on, so the starts of its children that are still queued are stopped.
 */
export async function liveDescendants(
  hub: TaskHub,
  descendants: Descendants,
  root: { readonly instanceId: string; readonly isLive: boolean },
): Promise<LiveDescendant[][]> {
  const seen = new Set([root.instanceId]);
  const levels: LiveDescendant[][] = [];
  for (let parents = [root]; parents.length > 0;) {
    const calls = await forAll(parents, async (parent) =>
      (await descendants.childrenOf(parent.instanceId)).map((child) => ({ parent, ...child })),
    );
    const live: LiveDescendant[] = [];
    const next = await forAll(calls.flat(), async ({ parent, instanceId, awaitedStartId }) => {
      let start = await hub.histories.start(instanceId);
      if (!start && awaitedStartId && hub.kind === "attached")
        descendants.noteUnstarted(instanceId, parent.instanceId);
      if (!start && awaitedStartId && hub.kind === "own" && !parent.isLive) {
        await hub.receipts.keep(instanceId, [awaitedStartId]);
        start = await hub.histories.start(instanceId);
      }
      if (start?.parent?.OrchestrationInstance.InstanceId !== parent.instanceId || seen.has(instanceId))
        return [];
      seen.add(instanceId);
      const { after } = await publishStatus(hub, instanceId, { dryRun: true });
      // A Pending row is that of a client's new start under the id.
      const isLive =
        after !== undefined && after.runtimeStatus !== "Pending" && !hasEnded(after.runtimeStatus);
      if (isLive)
        live.push({ instanceId, startId: after.startId, awaited: parent.isLive && !!awaitedStartId });
      return { instanceId, isLive };
    });
    if (live.length > 0) levels.push(live);
    parents = next.flat();
  }
  return levels;
}
