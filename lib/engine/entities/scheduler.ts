import { entityIdOf } from "../../history/entities/address.js";
import {
  anyLock,
  releaseIn,
  requestIn,
  requestKey,
  requestMessage,
} from "../../history/entities/messages.js";
import type { EntityRequest, EntityResponse, Release } from "../../history/entities/messages.js";
import { entityExists } from "../../history/entities/state.js";
import { millisecondsOf } from "../../history/entities/ticks.js";
import type { ReceivedEvent } from "../../hub/tables/entity-inbox.js";
import type { KnownRequest } from "../../hub/tables/request-receipts.js";
import type { OperationOutcome, UserState } from "./operation.js";
import { Sorter } from "./sorter.js";
import type { EntityNotes, EntityOutgoing, StoredEntity } from "./stored-entity.js";

/** Past this many, all but the latest few requests get receipts. */
const mostRecent = 128;
const keptRecent = 32;

/** How a request is known again. */
export function knownAs(request: EntityRequest, { timestamp }: ReceivedEvent): KnownRequest {
  const labelled = millisecondsOf(request.due ?? request.Timestamp);
  return [requestKey(request), request.keyed ? 0 : labelled > 0 ? labelled : Date.parse(timestamp)];
}

/** One batch of one entity: which request runs next, who holds the lock, and what is to be sent. It does no I/O. */
export class Scheduler {
  /** Whether there is anything to commit. */
  changed = false;
  user: UserState;
  /** To get their receipts before this batch is committed. All were taken by earlier batches. */
  readonly retiring: readonly KnownRequest[];
  private readonly outbox: EntityOutgoing[] = [];
  private readonly recent: Map<string, number>;
  private readonly sorter: Sorter;
  private queue: EntityRequest[];
  private lockedBy?: string;
  private lock?: EntityNotes["lock"];

  constructor(
    private readonly entityId: string,
    private readonly stored: StoredEntity,
    /** Without its code, an entity keeps its signals for a later deployment. */
    private readonly hasCode: boolean,
    private readonly now: Date,
  ) {
    const { state, notes } = stored;
    this.user = { exists: entityExists(state), state: state.state };
    this.queue = [...(state.queue ?? [])];
    this.lockedBy = state.lockedBy;
    this.lock = notes.lock;
    this.recent = new Map(notes.recent);
    const oldestFirst = notes.recent.length > mostRecent ? notes.recent.toSorted((a, b) => a[1] - b[1]) : [];
    this.retiring = oldestFirst.slice(0, -keptRecent);
    this.sorter = new Sorter(state.sorter ?? {}, notes.sorting, now.getTime());
    const overdue = this.sorter.expired();
    this.queue.push(...overdue);
    this.changed = overdue.length > 0 || stored.pending.length > 0;
  }

  /** Whether an operation is waiting that will run the user's code, now or behind a lock request. */
  get hasOperations(): boolean {
    const mayRun = (request: EntityRequest): boolean =>
      this.lockedBy === undefined || this.isHolders(request);
    return this.hasCode && this.queue.some((request) => !request.lockset && mayRun(request));
  }

  /** How many requests wait that are not held up by a lock. */
  get backlog(): number {
    return this.lockedBy === undefined && this.hasCode ? this.queue.length : 0;
  }

  isRecent(key: string): boolean {
    return this.recent.has(key);
  }

  /**
   * `receipted` has the keys of the requests that earlier batches took, and that are no longer recent. True only if
   * no earlier batch can have taken this event.
   */
  receive(event: ReceivedEvent, receipted: ReadonlySet<string>): boolean {
    const release = releaseIn(event);
    if (release) return this.release(release);
    const request = requestIn(event);
    if (!request) return false;
    const [key, sentAt] = knownAs(request, event);
    if (this.recent.has(key) || receipted.has(key)) return false;
    this.changed = true;
    if (millisecondsOf(request.due) > this.now.getTime()) {
      const dueAt = new Date(millisecondsOf(request.due) + 1).toISOString();
      this.outbox.push({ ...requestMessage(this.entityId, request), dueAt });
      return false;
    }
    this.recent.set(key, sentAt);
    this.queue.push(...this.sorter.sort(request, event.byQueue));
    return true;
  }

  canGoOn(): boolean {
    return this.nextIndex() >= 0;
  }

  /** Grants the locks that are next in turn, and takes the operation after them out of the queue. */
  nextOperation(): EntityRequest | undefined {
    for (let index = this.nextIndex(); index >= 0; index = this.nextIndex()) {
      const [request] = this.queue.splice(index, 1);
      this.changed = true;
      if (!request?.lockset) return request;
      this.grant(request);
    }
    return undefined;
  }

  finish(request: EntityRequest, { user, response, signals }: OperationOutcome): void {
    this.user = user;
    for (const signal of signals) this.outbox.push(signal);
    if (!request.signal) this.respond(request, response);
  }

  result(entry?: string): Omit<StoredEntity, "pending"> {
    const { user, lockedBy, lock, sorter, retiring } = this;
    const queue = this.holderFirst();
    const retired = new Set(retiring.map(([key]) => key));
    const { sorting } = sorter;
    const timeOut = sorting && sorter.holdsRequests && new Date(sorting.until).toISOString();
    const wakeUps = timeOut ? [{ instanceId: this.entityId, name: "continue", dueAt: timeOut }] : [];
    return {
      state: {
        exists: user.exists || undefined,
        state: user.state,
        queue: queue.length > 0 ? queue : undefined,
        lockedBy,
        sorter: sorter.state(),
      },
      notes: {
        recent: [...this.recent].filter(([key]) => !retired.has(key)),
        receiptsUpTo: Math.max(this.stored.notes.receiptsUpTo, retiring.at(-1)?.[1] ?? 0),
        lock,
        sorting,
        outbox: [...this.outbox, ...wakeUps],
        entry,
      },
    };
  }

  /** A further lock request of the holder waits like any other, since its release may still be on the way. */
  private isHolders({ parent, parentExecution, lockset }: EntityRequest): boolean {
    const sameExecution = this.lock === undefined || this.lock.executionId === parentExecution;
    return parent !== undefined && parent === this.lockedBy && sameExecution && !lockset;
  }

  private nextIndex(): number {
    return this.queue.findIndex(
      (request) =>
        (this.lockedBy === undefined || this.isHolders(request)) &&
        (this.hasCode || !request.signal || request.force === true),
    );
  }

  /** What the holder sent within its lock runs before anything that waited for the lock. */
  private holderFirst(): EntityRequest[] {
    const { queue } = this;
    return [
      ...queue.filter((each) => this.isHolders(each)),
      ...queue.filter((each) => !this.isHolders(each)),
    ];
  }

  private grant(request: EntityRequest): void {
    this.lockedBy = request.parent;
    this.lock = { id: request.id, executionId: request.parentExecution };
    const pos = (request.pos ?? 0) + 1;
    const next = request.lockset?.[pos];
    if (next) this.outbox.push(requestMessage(entityIdOf(next), { ...request, pos }));
    else this.respond(request, { result: "Lock Acquisition Completed" });
  }

  private release(release: Release): boolean {
    const { parent, id, parentExecution, Timestamp } = release;
    const names = (requestId: string, executionId: string | undefined): boolean =>
      requestId === id && (parentExecution ?? executionId) === executionId;
    const { lock } = this;
    const namesLock = parent === this.lockedBy && lock !== undefined && names(lock.id, lock.executionId);
    if (namesLock || (parent === this.lockedBy && (!lock || id === anyLock))) {
      this.queue = this.holderFirst();
      this.lockedBy = this.lock = undefined;
      this.changed = true;
    }
    // Its sender has given up on a lock that it was never granted here. The request may be queued, or yet to come.
    const waiting = this.queue.findIndex(
      (each) => each.lockset && each.parent === parent && names(each.id, each.parentExecution),
    );
    if (waiting >= 0) this.queue.splice(waiting, 1);
    const cancels = parentExecution !== undefined && !this.recent.has(requestKey(release));
    if (cancels) this.recent.set(requestKey(release), Math.max(0, millisecondsOf(Timestamp)));
    this.changed ||= waiting >= 0 || cancels;
    return namesLock;
  }

  private respond({ id, parent, parentExecution }: EntityRequest, response: EntityResponse): void {
    if (parent === undefined) return;
    const input = JSON.stringify(response);
    this.outbox.push({ instanceId: parent, executionId: parentExecution, name: id, input });
  }
}
