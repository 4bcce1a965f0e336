import { Progress } from "../../history/progress.js";
import type { HistoryEvent } from "../../history/events.js";
import type { History } from "../../hub/tables/histories.js";
import type { TaskHub } from "../../hub/hub.js";
import { onlyAppended, type Sentinel } from "../../hub/tables/sentinel.js";
import { EntitySender } from "../episodes/entity-sender.js";
import { StatusWriter } from "../episodes/status-writer.js";
import type { Replay } from "../replay/replay.js";

const bytesPerEvent = 600;
const bytesPerInstance = 10_240;

// The code holds a parsed copy of each value, and strings take up to two bytes a character.
function weigh(event: HistoryEvent): number {
  return Object.values(event).reduce<number>(
    (sum, v) => sum + (typeof v === "string" ? 4 * v.length : 0),
    bytesPerEvent,
  );
}

/** What this process knows of one instance. It is only a cache: the sentinel's ETag checks it at each commit. */
export class CachedInstance {
  sentinel?: Sentinel;
  /** The committed rows of the current execution. */
  events: HistoryEvent[] = [];
  /** During an episode these two run ahead of `events`. */
  progress = new Progress();
  replay?: Replay;
  /** The text of the custom status, when the sentinel keeps it in this blob. */
  largeStatus?: { readonly blob: string; readonly text: string };
  /** Another process wrote last time, so it is cheaper to read the history before running the code. */
  contended = false;
  /** The history is known not to have been inserted after its own purge. */
  confirmed = false;
  bytes = bytesPerInstance;
  readonly statusWriter: StatusWriter;
  readonly entitySender: EntitySender;
  /** Of an entity: the execution whose outbox this process has sent. */
  handedOn?: string;
  /** Of an entity: when a wake-up comes again that this process has put off. */
  putOffUntil?: Date;
  /** Whether storage has been read or written. Until then a missing `sentinel` proves nothing. */
  isLoaded = false;

  constructor(
    private readonly hub: TaskHub,
    readonly instanceId: string,
  ) {
    this.statusWriter = new StatusWriter(hub);
    this.entitySender = new EntitySender(hub);
  }

  get executionId(): string {
    return this.sentinel?.executionId ?? "";
  }

  /** Catches up with storage, and tells whether anything had changed. */
  async refresh(): Promise<boolean> {
    const { histories } = this.hub;
    const { instanceId, sentinel: known } = this;
    const { length } = this.events;
    if (!known) {
      this.adopt(await histories.read(instanceId));
      return this.sentinel !== undefined;
    }
    // The sooner a commit follows this read, the better its chance against the other process's next.
    let tail = this.contended ? await histories.readAppended(instanceId, known, length) : undefined;
    const current = tail?.sentinel ?? (await histories.sentinel(instanceId));
    if (current?.etag === known.etag) return false;
    if (current && onlyAppended(known, current))
      tail ??= await histories.readFrom(instanceId, current, length);
    if (tail) {
      for (const event of tail.events) this.progress.add(event);
      this.committed(tail.sentinel, tail.events);
    } else {
      this.adopt(current && (await histories.read(instanceId)));
    }
    return true;
  }

  /** The same for an entity, whose rows are all replaced by each batch. */
  async reload(): Promise<boolean> {
    const history = await this.hub.histories.read(this.instanceId);
    const changed = history?.sentinel.etag !== this.sentinel?.etag;
    if (changed || history?.events.length !== this.events.length) this.adopt(history);
    return changed;
  }

  committed(sentinel: Sentinel, events: readonly HistoryEvent[]): void {
    this.isLoaded = true;
    this.sentinel = sentinel;
    for (const event of events) {
      this.events.push(event);
      this.bytes += weigh(event);
    }
  }

  /** Makes the large values of these rows available. */
  async load(indexes: readonly number[]): Promise<void> {
    const large = indexes.filter((index) => this.events[index]?.blobs);
    const loaded = await this.hub.payloads.loadAll(large.flatMap((index) => this.events[index] ?? []));
    for (const [offset, event] of loaded.entries()) {
      const index = large[offset] ?? 0;
      this.bytes += weigh(event) - weigh(this.events[index] ?? event);
      this.events[index] = event;
    }
  }

  /** Starts over for a new execution. The sentinel stays, since its ETag guards the first commit. */
  clear(): void {
    this.events = [];
    this.progress = new Progress();
    this.replay = undefined;
    this.bytes = bytesPerInstance;
  }

  /** Drops whatever ran ahead of the committed rows. A generator cannot be wound back. */
  abandonEpisode(): void {
    if (this.progress.length !== this.events.length) {
      this.progress = Progress.of(this.events);
      this.replay = undefined;
    }
    // After `clear`, the rows of the old execution have to be read again.
    if (this.events.length === 0) this.sentinel = undefined;
  }

  private adopt(history: History | undefined): void {
    this.clear();
    this.confirmed = false;
    this.isLoaded = true;
    this.sentinel = undefined;
    if (!history) return;
    this.committed(history.sentinel, history.events);
    this.progress = Progress.of(history.events);
  }
}
