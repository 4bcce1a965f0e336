import { z } from "zod";
import type { Wait } from "../../api/replies/diagnosis.js";
import { dueTimeOf, isEntityId, type EventSent, type HistoryEvent } from "../../history/events.js";
import type { OpenTask } from "../../history/progress.js";
import { awaitsStart } from "../../history/projection.js";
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

function requestIn({ instanceId, input }: EventSent): z.infer<typeof entityRequest> | undefined {
  if (!isEntityId(instanceId)) return undefined;
  try {
    return entityRequest.parse(JSON.parse(input ?? ""));
  } catch {
    return undefined;
  }
}

function entityWaits(events: readonly HistoryEvent[]): Map<string, Wait> {
  const waits = new Map<string, Wait>();
  for (const event of events) {
    if (event.type === "EventRaised") waits.delete(event.name.toLowerCase());
    if (event.type !== "EventSent" || event.name !== "op") continue;
    const request = requestIn(event);
    if (!request || request.signal) continue;
    const { instanceId, taskId, timestamp: since } = event;
    waits.set(request.id.toLowerCase(), {
      type: "entity",
      name: request.op ?? "lock",
      instanceId,
      taskId,
      since,
    });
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
