import type { Lock, Wait } from "../../api/replies/diagnosis.js";
import { entityIdOf } from "../../history/entities/address.js";
import { dueTimeOf, isEntityId } from "../../history/events.js";
import type { OpenTask } from "../../history/progress.js";
import { awaitsStart } from "../../history/projection.js";
import { operationOf } from "../planning/entities.js";
import { isChild } from "../../history/tasks.js";
import { awaitedTasks, waitsForVersion, type Evidence } from "./evidence/evidence.js";

export function waitOf({ event }: OpenTask): Wait {
  const { taskId, timestamp: since } = event;
  switch (event.type) {
    case "TaskScheduled":
      return { type: "activity", name: event.name, taskId, since };
    case "SubOrchestrationInstanceCreated":
      return { type: "child", name: event.name, instanceId: event.instanceId, taskId, since };
    case "TimerCreated":
      return { type: "timer", dueTime: dueTimeOf(event).toISOString(), taskId, since };
  }
}

const mostWaiters = 100;

/** A lock request waits at the first of its entities that another instance has locked. */
function entityWaits({ progress, locks }: Evidence): Wait[] {
  return Array.from(progress.entities.awaited.values(), ({ event, request }) => {
    const entityIds = request?.lockset?.map(entityIdOf) ?? [event.instanceId];
    const { entityId = event.instanceId, lockedBy } =
      locks.find((lock) => entityIds.includes(lock.entityId)) ?? {};
    const { taskId, timestamp: since } = event;
    return { type: "entity", name: operationOf(request), instanceId: entityId, lockedBy, taskId, since };
  });
}

/** A deployment for each version among these that the app does not run. */
function versionWaits(
  evidence: Evidence,
  of: readonly ({ readonly version?: string } | undefined)[],
): Wait[] {
  const versions = of.filter((each) => waitsForVersion(evidence, each)).map((each) => each?.version ?? "");
  return [...new Set(versions)].map((name) => ({ type: "version", name }));
}

/** Who holds each lock, and who waits for it. */
export function locksIn({ locks }: Evidence): Lock[] {
  return locks.map(({ entityId, lockedBy, holder, queue }) => ({
    entityId,
    lockedBy,
    holderStatus: holder.status,
    waiting: queue
      .slice(0, mostWaiters)
      .map((request) => ({ instanceId: request.parent, name: operationOf(request) })),
    queueSize: queue.length,
  }));
}

const roughly = (name: string): string => name.trim().toLowerCase();

/** `raised` has the names of the events that came, by their rough spelling. */
function eventWait(name: string, raised: ReadonlyMap<string, string>): Wait {
  const raisedAs = raised.get(roughly(name)) ?? name;
  return { type: "event", name, ...(raisedAs !== name && { raisedAs }) };
}

/** History does not record a wait for an event, so its name is known only where the code could be replayed. */
export function waitingFor(evidence: Evidence): Wait[] {
  const { instanceId, row, projected, history, progress, replay } = evidence;
  if (isEntityId(instanceId) || history?.sentinel.checkpoint?.heldBy !== undefined) return [];
  if (row && awaitsStart(row, projected)) {
    const start: Wait = {
      type: "start",
      name: row.name,
      since: row.createdTime,
      dueTime: row.scheduledStartTime,
    };
    return [...versionWaits(evidence, [row]), start];
  }
  if (!history || !progress.isLive) return [];
  const children = awaitedTasks(progress).filter(isChild);
  const cancelled = new Set(replay?.cancelledTimers);
  const names = history.events.flatMap((event) => (event.type === "EventRaised" ? event.name : []));
  const raised = new Map(names.map((name) => [roughly(name), name]));
  const waits: Wait[] = [
    ...versionWaits(evidence, [progress.start, ...children.map(({ event }) => event)]),
    ...(progress.suspension ? [{ type: "resume", since: progress.suspension.timestamp } as const] : []),
    ...(replay?.awaitedEvents ?? []).map((name) => eventWait(name, raised)),
    ...entityWaits(evidence),
    ...awaitedTasks(progress)
      .filter(({ event }) => !cancelled.has(event.taskId))
      .map(waitOf),
  ];
  // With nothing else open, an event is all that can move it.
  return waits.length > 0 || replay ? waits : [{ type: "event", since: progress.lastTimestamp }];
}
