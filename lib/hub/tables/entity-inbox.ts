import { forAll } from "../../util/concurrency.js";
import type { Runtime } from "../../util/runtime.js";
import type { EntityEvent, EntityMessage } from "../../history/entities/messages.js";
import type { Inbox, InboxEntry } from "./inbox.js";

/** No official message has this name. Its input is a list of events, so that one row holds many. */
const listName = "list";
/** A list of this length still fits a row after it has been quoted again. */
const listCharacters = 24_000;
const eventsInAList = 100;

/** An event as it came out of the inbox. */
export interface ReceivedEvent extends EntityEvent {
  /** When it was sent, or sent again. */
  readonly timestamp: string;
  /** It came on a queue, as the official runtime's do, so its place in the inbox says little. */
  readonly byQueue: boolean;
}

function inLists(events: readonly EntityEvent[]): EntityEvent[][] {
  const lists: EntityEvent[][] = [];
  let characters = Infinity;
  for (const { name, input } of events) {
    const size = 2 * (input?.length ?? 0);
    if (characters + size > listCharacters || lists.at(-1)?.length === eventsInAList) {
      lists.push([]);
      characters = 0;
    }
    lists.at(-1)?.push({ name, input });
    characters += size;
  }
  return lists;
}

interface Append {
  readonly events: EntityEvent[];
  readonly done: Promise<void>;
}

/** The inboxes of entities on our own hub. What one sender has sent in turn, an entity reads in that order. */
export class EntityInbox {
  /** For each entity, the latest append of this process, and whether it has yet to begin. */
  private readonly appends = new Map<string, Append & { waits: boolean }>();

  constructor(
    private readonly inbox: Inbox,
    private readonly runtime: Runtime,
  ) {}

  /** Each entity gets its messages in their order. */
  async send(messages: readonly EntityMessage[]): Promise<void> {
    await forAll(messages, ({ instanceId, name, input }) => this.join(instanceId, { name, input }), Infinity);
  }

  /** Nothing if another process has removed it meanwhile. A terminate or a suspend means nothing to an entity. */
  async open(entry: InboxEntry): Promise<ReceivedEvent[]> {
    const event = await this.inbox.open(entry);
    if (event?.type !== "EventRaised") return [];
    const { name, input, timestamp } = event;
    if (entry.startId === undefined) return [{ name, input, timestamp, byQueue: true }];
    const events = JSON.parse(input ?? "") as EntityEvent[];
    return events.map((each) => ({ ...each, timestamp, byQueue: false }));
  }

  /** What is sent while an append is under way shares the next one, and its wake-up. */
  private join(entityId: string, event: EntityEvent): Promise<void> {
    const latest = this.appends.get(entityId);
    if (latest?.waits) {
      latest.events.push(event);
      return latest.done;
    }
    const events = [event];
    const begin = async (): Promise<void> => {
      append.waits = false;
      try {
        await this.append(entityId, events);
      } finally {
        if (this.appends.get(entityId) === append) this.appends.delete(entityId);
      }
    };
    const append = { events, waits: true, done: (latest?.done ?? Promise.resolve()).then(begin, begin) };
    this.appends.set(entityId, append);
    return append.done;
  }

  private async append(instanceId: string, events: readonly EntityEvent[]): Promise<void> {
    const { inbox, runtime } = this;
    for (const list of inLists(events)) {
      const timestamp = runtime.now().toISOString();
      const event = { type: "EventRaised", timestamp, name: listName, input: JSON.stringify(list) } as const;
      // An entity has one start, under its own id. That marks the entry as a list.
      await inbox.append({ id: runtime.newId(), instanceId, event }, instanceId);
    }
    await inbox.wake(instanceId, false);
  }
}
