import { requestIn, requestKey } from "../../../lib/history/entities/messages.js";
import type { EventSent } from "../../../lib/history/events.js";
import type { TaskHub } from "../../../lib/hub/hub.js";
import { eventOf } from "../../../lib/hub/tables/event-rows.js";
import type { Row } from "../../../lib/storage/ports.js";
import type { Call } from "../world.js";
import type { Note } from "./programs.js";

/** An operation that somebody has asked of an entity. */
export interface Asked {
  readonly tag: string;
  /** The lock request of its critical section. */
  readonly section?: string;
  /** Its sender never learned that it was accepted, or was purged before its row landed. */
  readonly doubtful?: boolean;
}

/** Notes each request as its row is committed, since rows are later replaced, blanked and purged. */
export class Witness {
  /** By entity and then by sender, in order. */
  readonly asked = new Map<string, Map<string, Asked[]>>();
  readonly purged = new Set<string>();
  locks = 0;
  /** Such a history is taken back, whichever of its commits holds a request. */
  private readonly begunAfterPurge = new Set<string>();
  private readonly seen = new Set<string>();
  private readonly sections = new Map<string, string>();

  constructor(private readonly hub: TaskHub) {}

  add(entityId: string, sender: string, asked: Asked): void {
    const senders = this.asked.get(entityId) ?? new Map<string, Asked[]>();
    this.asked.set(entityId, senders.set(sender, senders.get(sender) ?? []));
    senders.get(sender)!.push(asked);
  }

  async saw({ resource, writes = [] }: Call): Promise<void> {
    if (resource !== this.hub.names.history) return;
    const [first] = writes;
    if (first?.kind === "insert" && this.purged.has(first.row.partitionKey))
      this.begunAfterPurge.add(first.row.partitionKey);
    for (const { row } of writes) {
      if (!("cells" in row) || row.cells.EventType !== "EventSent") continue;
      const event = await this.hub.payloads.load(eventOf(row as Row) as EventSent);
      const request = requestIn(event);
      if (!request || this.seen.has(requestKey(request))) continue;
      this.seen.add(requestKey(request));
      if (request.lockset) {
        this.locks++;
        this.sections.set(request.parent!, requestKey(request));
        continue;
      }
      const { tag, sender, locked } = JSON.parse(request.input!) as Note;
      const doubtful = this.begunAfterPurge.has(sender);
      this.add(event.instanceId, sender, {
        tag,
        section: locked ? this.sections.get(sender) : undefined,
        doubtful,
      });
    }
  }
}
