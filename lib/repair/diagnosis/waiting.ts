import { z } from "zod";
import type { Wait } from "../../api/replies/diagnosis.js";
import { dueTimeOf, type HistoryEvent } from "../../history/events.js";
import type { OpenTask } from "../../history/progress.js";
import { awaitsStart } from "../../history/projection.js";
import { entityRequestIn, isForEntity } from "../planning/entities.js";
import { awaitedTasks, type Evidence } from "./evidence/evidence.js";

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

/** The reply to a call or a lock request is an event named by the request's id. A signal gets none. */
const entityRequest = z.object({ id: z.string(), op: z.string().nullish(), signal: z.boolean().nullish() });

function entityWaits(events: readonly HistoryEvent[]): Map<string, Wait> {
  const waits = new Map<string, Wait>();
  for (const event of events) {
    if (event.type === "EventRaised") waits.delete(event.name.toLowerCase());
    if (!isForEntity(event) || event.name !== "op") continue;
    const request = entityRequestIn(event, entityRequest);
    if (!request || request.signal) continue;
    const { instanceId, taskId, timestamp: since } = event;
    const name = request.op ?? "lock";
    waits.set(request.id.toLowerCase(), { type: "entity", name, instanceId, taskId, since });
  }
  return waits;
}

/** History does not record a wait for an event, so its name is known only where the code could be replayed. */
export function waitingFor({ row, projected, history, progress, replay }: Evidence): Wait[] {
  if (history?.sentinel.checkpoint?.heldBy !== undefined) return [];
  if (row && awaitsStart(row, projected)) {
    return [{ type: "start", name: row.name, since: row.createdTime, dueTime: row.scheduledStartTime }];
  }
  if (!history || !progress.isLive) return [];
  const entities = entityWaits(history.events);
  const events = (replay?.awaitedEvents ?? []).filter((name) => !entities.has(name.toLowerCase()));
  const waits: Wait[] = [
    ...(progress.suspension ? [{ type: "resume", since: progress.suspension.timestamp } as const] : []),
    ...events.map((name) => ({ type: "event", name }) as const),
    ...entities.values(),
    ...awaitedTasks(progress).map(waitOf),
  ];
  // With nothing else open, an event is all that can move it.
  return waits.length > 0 || replay ? waits : [{ type: "event", since: progress.lastTimestamp }];
}
