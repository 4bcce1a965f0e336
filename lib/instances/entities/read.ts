import { schedulerStateIn, type SchedulerState } from "../../history/entities/state.js";
import type { TaskHub } from "../../hub/hub.js";
import { MissingBlobError } from "../../hub/payloads.js";
import type { History } from "../../hub/tables/histories.js";

export interface EntityRecord {
  /** Its large values are loaded. */
  readonly history: History;
  readonly state: SchedulerState;
}

/** From History, which both runtimes write before the Instances row. Nothing if the entity has no rows. */
export async function readEntity(hub: TaskHub, entityId: string): Promise<EntityRecord | undefined> {
  for (let history = await hub.histories.read(entityId); history;) {
    try {
      const events = await hub.payloads.loadAll(history.events);
      const start = events.find((event) => event.type === "ExecutionStarted");
      return { history: { ...history, events }, state: schedulerStateIn(entityId, start?.input) };
    } catch (error) {
      if (!(error instanceof MissingBlobError)) throw error;
      // A blob also goes when the next batch replaces the one that named it.
      const { etag } = history.sentinel;
      history = await hub.histories.read(entityId);
      if (history?.sentinel.etag === etag) throw error;
    }
  }
  return undefined;
}
