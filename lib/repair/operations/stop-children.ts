import { forAll } from "../../util/concurrency.js";
import { RespoolError } from "../../util/errors.js";
import { derivedId } from "../../util/runtime.js";
import { publishStatus } from "../../instances/status/publish.js";
import { releasesOfHeldLocks, unsentMessages, sendToEntities } from "../../instances/entities/unsent.js";
import { childExecutionId } from "../../hub/queues/outgoing-messages.js";
import { isTask, sameCaller } from "../../history/events.js";
import { Progress } from "../../history/progress.js";
import { nextRevision } from "../../history/projection.js";
import { eventRow } from "../../hub/tables/event-rows.js";
import type { History } from "../../hub/tables/histories.js";
import type { TaskHub } from "../../hub/hub.js";
import { WriteConflictError } from "../../storage/errors.js";
import { episodeAfter } from "../planning/added-episode.js";
import { childLinkOf, type ChildLink } from "../planning/change.js";
import { instancesAtOnce } from "../planning/family.js";
import { openChildren, tasksOf } from "../../history/tasks.js";
import { editChild } from "./relink-child.js";

export interface ChildStopperOptions {
  readonly hub: TaskHub;
  readonly operationId: string;
  /** The signal id of the terminations. */
  readonly stopId: string;
  /** Has `recheck` called for the child once no write that was on its way can still land. */
  readonly recheckLater: (child: ChildLink) => Promise<void>;
}

/** Ends the children whose creation an operation discards, whether or not they have started. */
export class ChildStopper {
  constructor(private readonly options: ChildStopperOptions) {}

  async stop(child: ChildLink): Promise<void> {
    const { hub, recheckLater } = this.options;
    const { instanceId, parent } = child;
    // Its start may still be on its way, and would take the id from the child that replaces it.
    const startId = childExecutionId(parent.OrchestrationInstance.ExecutionId, parent.TaskScheduleId);
    if (hub.kind === "own") await hub.receipts.keep(instanceId, [startId]);
    await this.end(child, async (history) => {
      await this.fence(instanceId, history);
      await recheckLater(child);
    });
  }

  /** Takes the fence away. The official runtime ignores fences, so there the child may have started. */
  async recheck(child: ChildLink): Promise<void> {
    const { hub, recheckLater } = this.options;
    const { instanceId } = child;
    try {
      await this.end(child, async (history) => {
        if (history?.sentinel.executionId === this.fenceId(instanceId))
          await hub.histories.erase(instanceId, history.sentinel);
      });
    } catch (error) {
      if (!(error instanceof RespoolError) || error.code !== "instance-busy") throw error;
      await recheckLater(child);
    }
  }

  private async end(
    child: ChildLink,
    ifAbsent: (history: History | undefined) => Promise<void>,
  ): Promise<void> {
    const { hub, operationId } = this.options;
    const { instanceId } = child;
    await editChild(hub, instanceId, operationId, async (sentinel) => {
      const history = sentinel && (await hub.histories.readFrom(instanceId, sentinel, 0));
      if (sentinel && !history) throw new WriteConflictError(hub.histories.table.name);
      const progress = Progress.of(history?.events ?? []);
      if (!history || !sameCaller(progress.start?.parent, child.parent)) return ifAbsent(history);
      await sendToEntities(hub, await unsentMessages(hub, progress));
      if (progress.isLive) await this.terminate(history);
      await sendToEntities(hub, releasesOfHeldLocks(progress));
      await publishStatus(hub, instanceId);
      await this.stopDescendants(instanceId);
    });
  }

  /**
   * A process may have read the parent before the switch, with its first commit for the child still on its way.
   * That commit expects the sentinel as it was, so any write defeats it. Where there is none, a sentinel with no
   * rows is written, which any other start can replace.
   */
  private async fence(instanceId: string, history: History | undefined): Promise<void> {
    const { histories, runtime } = this.options.hub;
    const empty = {
      executionId: this.fenceId(instanceId),
      revision: nextRevision(runtime.now(), history?.sentinel.revision),
      takeovers: 0,
      checkpoint: { length: 0 },
    };
    const next = history && history.events.length > 0 ? history.sentinel : empty;
    await histories.commit(instanceId, [], history?.sentinel, next);
  }

  private fenceId(instanceId: string): string {
    return derivedId(this.options.stopId, instanceId);
  }

  /**
   * Writes the episode itself. A terminate message could arrive after the parent has started a new child under
   * the same id, and the official runtime would mark that one Terminated.
   */
  private async terminate({ instanceId, sentinel, events }: History): Promise<void> {
    const { hub, operationId, stopId: signalId } = this.options;
    const reason = `Its creation was discarded by operation ${operationId}.`;
    const now = hub.runtime.now();
    const timestamp = now.toISOString();
    const taskId = events.reduce(
      (next, event) =>
        isTask(event) || event.type === "EventSent" ? Math.max(next, event.taskId + 1) : next,
      0,
    );
    const ending = [
      { type: "ExecutionTerminated", timestamp, reason, signalId },
      { type: "ExecutionCompleted", timestamp, taskId, status: "Terminated", result: reason },
    ] as const;
    const episode = episodeAfter(events, ending, hub.kind === "own");
    const { length } = events;
    const rows = episode.map((event, n) => eventRow(instanceId, sentinel.executionId, length + n, event));
    await hub.histories.commit(
      instanceId,
      rows.map((row) => ({ kind: "upsert", row })),
      sentinel,
      {
        ...sentinel,
        revision: nextRevision(now, sentinel.revision),
        checkpoint: sentinel.checkpoint && { ...sentinel.checkpoint, length: length + rows.length },
      },
    );
  }

  /** The child ran on after the plan was made, so only its final history tells which children it has. */
  private async stopDescendants(parentId: string): Promise<void> {
    const history = await this.options.hub.histories.read(parentId);
    const { start, isLive } = Progress.of(history?.events ?? []);
    if (!history || !start || isLive) return;
    const open = openChildren({ tasks: tasksOf(history.events, "linked") });
    await forAll(open, ({ event }) => this.stop(childLinkOf(start, event)), instancesAtOnce);
  }
}
