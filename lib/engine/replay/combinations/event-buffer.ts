import type { EventRaised } from "../../../history/events.js";

export interface BufferedEvent {
  readonly event: EventRaised;
  /** Its place among all the events and results that have reached the code. */
  readonly arrival: number;
}

/** The events that no wait has taken. */
export class EventBuffer {
  /** In order of arrival. */
  readonly unconsumed = new Set<EventRaised>();
  private readonly byName = new Map<string, BufferedEvent[]>();

  keep(event: EventRaised, arrival: number): void {
    append(this.byName, event.name, { event, arrival });
    this.unconsumed.add(event);
  }

  oldest(name: string, count: number): BufferedEvent[] {
    return this.byName.get(name)?.slice(0, count) ?? [];
  }

  takeOldest(name: string): BufferedEvent | undefined {
    const oldest = this.byName.get(name)?.shift();
    if (oldest) this.unconsumed.delete(oldest.event);
    return oldest;
  }
}

export function append<Key, Item>(lists: Map<Key, Item[]>, key: Key, item: Item): void {
  if (!lists.get(key)?.push(item)) lists.set(key, [item]);
}
