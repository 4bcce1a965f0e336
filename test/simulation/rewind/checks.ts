import assert from "node:assert/strict";
import type { Rerun, RewindPlan } from "../../../lib/api/replies/rewinds.js";
import { publishStatus } from "../../../lib/instances/status/publish.js";
import { mismatchType } from "../../../lib/engine/replay/replay.js";
import { hasEnded, isResult, isSignal, isTask, type HistoryEvent } from "../../../lib/history/events.js";
import { eventOf } from "../../../lib/hub/tables/event-rows.js";
import type { TaskHub } from "../../../lib/hub/hub.js";
import { instanceIdOf, sentinelKey } from "../../../lib/hub/names.js";
import { rerunOf } from "../../../lib/repair/planning/blank-rows.js";
import type { Row } from "../../../lib/storage/ports.js";
import type { Call } from "../world.js";

/** What a reader can learn of an instance, but for the ids and blob names that a rewind replaces. */
export async function stateOf(hub: TaskHub, id: string) {
  const [history, row] = [(await hub.histories.read(id))!, await hub.instances.get(id)];
  const events = (await hub.payloads.loadAll(history.events)).map((event) => {
    const { sourceIds, instance, parent, startId, blobs, ...rest } = event as Record<string, unknown> &
      HistoryEvent;
    void [sourceIds, instance, parent, startId, blobs];
    return rest as HistoryEvent;
  });
  const [output, customStatus] = [
    await hub.payloads.read(row?.output),
    await hub.payloads.read(row?.customStatus),
  ];
  return { events, status: row?.runtimeStatus, output, customStatus, completedTime: row?.completedTime };
}
export type State = Awaited<ReturnType<typeof stateOf>>;

/** The descendants that have ended below ancestors that have ended. */
export async function endedBelow(hub: TaskHub, parentId: string): Promise<[string, State][]> {
  const found: [string, State][] = [];
  const { events } = (await hub.histories.read(parentId))!;
  const ids = events.flatMap((event) =>
    event.type === "SubOrchestrationInstanceCreated" ? event.instanceId : [],
  );
  const forgotten = hub.kind === "own" ? await hub.children.childrenOf(parentId) : [];
  for (const id of new Set([...ids, ...forgotten])) {
    const status = (await hub.instances.get(id))?.runtimeStatus;
    if (!status || !hasEnded(status)) continue;
    found.push([id, await stateOf(hub, id)], ...(await endedBelow(hub, id)));
  }
  return found;
}

/** An instance that had ended is as it was. One that was live has gone on from where it was. */
export function checkRestored(id: string, before: State, after: State): void {
  if (before.status && hasEnded(before.status))
    return assert.deepEqual(after, before, `${id} is not restored`);
  if (after.events[1]?.timestamp !== before.events[1]?.timestamp) return;
  for (const [index, event] of before.events.entries()) {
    const now = after.events[index];
    const open =
      isTask(event) && !before.events.some((other) => isResult(other) && other.taskId === event.taskId);
    if (open && now?.type === "GenericEvent") continue;
    assert.deepEqual(now, event, `Row ${index} of ${id} is not restored`);
  }
}

const brief = ({ type, taskId, name }: Rerun) => `${taskId} ${type} ${name}`;

/** The calls that a plan says will get a new row. */
export function callsIn(rerun: readonly Rerun[]): string[] {
  return rerun.filter(({ instanceId, dueAt }) => (instanceId ?? dueAt) === undefined).map(brief);
}

/** Sees every commit to History. */
export class Watcher {
  /** Instances that have been written since the last check. */
  private readonly touched = new Set<string>();
  /** For each instance, the first episode after each switch: empty until the engine has written it. */
  private readonly switches = new Map<string, { executionId: unknown; episode: HistoryEvent[] }[]>();

  constructor(private readonly hub: TaskHub) {}

  saw({ resource, writes = [] }: Call): void {
    if (resource !== this.hub.names.history || writes[0]?.row.rowKey !== sentinelKey) return;
    const [{ partitionKey, cells }, ...rows] = writes.map(({ row }) => row as Row) as [Row, ...Row[]];
    const id = instanceIdOf(partitionKey);
    this.touched.add(id);
    for (const row of rows) {
      assert(!String(row.cells?.FailureDetails).includes(mismatchType), `${id}: ${row.cells?.Result}`);
    }
    if (!cells || cells.RespoolHeldBy !== undefined || cells.RespoolEdition !== cells.ExecutionId) return;
    const switches = this.switches.get(id) ?? this.switches.set(id, []).get(id)!;
    const last = switches.at(-1);
    if (last?.executionId !== cells.ExecutionId)
      switches.push({ executionId: cells.ExecutionId, episode: [] });
    else if (!last.episode.some(({ type }) => type === "OrchestratorCompleted"))
      last.episode.push(...rows.map(eventOf));
  }

  /** Marks where each instance's switches stand, for `checkReruns`. */
  mark(): Map<string, number> {
    return new Map(Array.from(this.switches, ([id, switches]) => [id, switches.length]));
  }

  /** The first episode after a rewind calls what the plan said, and more only if it heard something new. */
  checkReruns(plan: RewindPlan, mark: Map<string, number>): void {
    for (const { instanceId, rerun } of plan.instances) {
      const { episode } = this.switches.get(instanceId)![mark.get(instanceId) ?? 0]!;
      const stopped = episode.some(
        ({ type }) => type === "ExecutionTerminated" || type === "ExecutionSuspended",
      );
      // A suspended instance makes its calls only once it is resumed.
      const waits = plan.warnings.some((w) => w.instanceId === instanceId && w.code === "stays-suspended");
      if (episode.length === 0 || stopped || waits) continue;
      const asked = episode.filter(isTask).map((task) => brief(rerunOf(task)));
      const heard = episode.some((event) => isResult(event) || isSignal(event));
      const planned = callsIn(rerun);
      assert.deepEqual(heard ? asked.filter((call) => planned.includes(call)) : asked, planned, instanceId);
    }
  }

  /** Once the hub is at rest. Gives the instances that have not ended. */
  async checkTables(): Promise<string[]> {
    const live: string[] = [];
    for (const id of this.touched) {
      const history = await this.hub.histories.read(id);
      // A child that was kept from starting has left nothing.
      if (!history && this.touched.delete(id)) continue;
      const { sentinel, events } = history!;
      assert(events.length > 0, `${id} has a sentinel and no rows`);
      assert.equal(sentinel.checkpoint?.heldBy, undefined, `${id} is still held`);
      const taskIds = events.filter(isTask).map(({ taskId }) => taskId);
      assert.equal(new Set(taskIds).size, taskIds.length, `${id} has a task twice`);
      const { changed, after } = await publishStatus(this.hub, id, { dryRun: true });
      assert(!changed, `The status of ${id} is stale`);
      if (hasEnded(after!.runtimeStatus)) this.touched.delete(id);
      else live.push(id);
    }
    return live;
  }
}
