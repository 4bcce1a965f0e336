import type { EventSent, HistoryEvent } from "../events.js";
import { isForEntity, isResponseName, releaseIn, requestIn, type EntityRequest } from "./messages.js";

/** A row that sends something to an entity. */
export interface SentRow {
  readonly index: number;
  readonly event: EventSent;
  /** Nothing for a release, or for a request that is still in its blob. */
  readonly request?: EntityRequest;
}

export interface SentLock extends SentRow {
  readonly request: EntityRequest;
}

/** What one execution of an orchestration has sent to entities, and heard from them. */
export class EntityTraffic {
  /** The lock requests that no release has followed, by id. They need not have been granted. */
  readonly locks = new Map<string, SentLock>();
  /** The calls and lock requests with no response yet, by id. */
  readonly awaited = new Map<string, SentRow>();
  /** The ids of the requests that have a response. */
  readonly answered = new Set<string>();
  private lastEpisode: SentRow[] = [];

  add(index: number, event: HistoryEvent): void {
    if (event.type === "OrchestratorStarted" && this.lastEpisode.length > 0) this.lastEpisode = [];
    if (event.type === "EventRaised" && isResponseName(event.name)) {
      this.answered.add(event.name);
      this.awaited.delete(event.name);
    }
    if (!isForEntity(event)) return;
    const request = requestIn(event);
    this.lastEpisode.push({ index, event, request });
    if (request && !request.signal) this.awaited.set(request.id, { index, event, request });
    if (request?.lockset) this.locks.set(request.id, { index, event, request });
    const released = releaseIn(event)?.id;
    if (released === undefined) return;
    this.locks.delete(released);
    this.awaited.delete(released);
  }

  /**
   * The last episode's rows that may not have reached their entities. A response proves that its request has, and
   * all that went to that entity before it. `arriving` names responses that are not yet recorded.
   */
  unconfirmed(arriving: ReadonlySet<string> = new Set()): SentRow[] {
    const reached = new Set<string>();
    const isUnconfirmed = ({ event, request }: SentRow): boolean => {
      if (request && arriving.has(request.id)) reached.add(event.instanceId);
      return !reached.has(event.instanceId);
    };
    return this.lastEpisode.toReversed().filter(isUnconfirmed).reverse();
  }
}
