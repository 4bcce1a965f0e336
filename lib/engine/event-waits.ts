import type { EventRaised } from "../history/events.js";

function listIn<T>(lists: Map<string, T[]>, name: string): T[] {
  const list = lists.get(name) ?? [];
  lists.set(name, list);
  return list;
}

/** Pairs events with waits as `durable-functions` does: the oldest event with the newest wait of its name. */
export class EventWaits<Wait> {
  /** In order of arrival. */
  readonly unconsumed = new Set<EventRaised>();
  private readonly events = new Map<string, EventRaised[]>();
  private readonly waits = new Map<string, Wait[]>();

  /** The event that ends this wait at once, if one has come. */
  wait(name: string, wait: Wait): EventRaised | undefined {
    const event = this.events.get(name)?.shift();
    if (event) {
      this.unconsumed.delete(event);
      return event;
    }
    // A wait that is yielded again becomes the newest, and still takes only one event.
    const waits = listIn(this.waits, name);
    const earlier = waits.lastIndexOf(wait);
    if (earlier >= 0) waits.splice(earlier, 1);
    waits.push(wait);
    return undefined;
  }

  /** The wait that this event ends, if there is one. */
  raise(event: EventRaised): Wait | undefined {
    const wait = this.waits.get(event.name)?.pop();
    if (wait === undefined) this.keep(event);
    return wait;
  }

  keep(event: EventRaised): void {
    listIn(this.events, event.name).push(event);
    this.unconsumed.add(event);
  }

  names(matters: (wait: Wait) => boolean): string[] {
    return [...this.waits].filter(([, waits]) => waits.some(matters)).map(([name]) => name);
  }
}
