import { forAll } from "../../util/concurrency.js";
import { addressOf } from "../../history/entities/address.js";
import { requestIn } from "../../history/entities/messages.js";
import { entityStatusOf } from "../../history/entities/state.js";
import { isEntityId } from "../../history/events.js";
import { Progress } from "../../history/progress.js";
import { project } from "../../history/projection.js";
import { blobsOf, MissingBlobError } from "../../hub/payloads.js";
import type { ReceivedEvent } from "../../hub/tables/entity-inbox.js";
import type { InboxEntry, InboxPage } from "../../hub/tables/inbox.js";
import { isHeld } from "../../hub/tables/sentinel.js";
import { WriteConflictError } from "../../storage/errors.js";
import type { CachedInstance } from "../dispatcher/cached-instance.js";
import type { Delivery, DeliveryOutcome } from "../dispatcher/deliveries.js";
import type { RoundOptions, RoundResult } from "../dispatcher/round.js";
import { Checkpoints } from "../episodes/checkpoints.js";
import { Lease } from "./lease.js";
import { runOperation } from "./operation.js";
import { knownAs, Scheduler } from "./scheduler.js";
import { entityHistory, storedEntityOf, type EntityNotes, type StoredEntity } from "./stored-entity.js";

const attempts = 12;
const entriesInABatch = 64;
/** Each can take 16 MiB. */
const largeValuesInABatch = 8;
const largeCharacters = 1024 * 1024;
const requestsInABatch = 500;
/** A batch begins no further operation after this long, so that slow ones do not hold back every response. */
const batchMilliseconds = 1000;

/**
 * Takes one entity through one batch. Its messages are only wake-ups: a round does whatever the inbox and the stored
 * state leave to be done, so any later one finishes the work of one that was cut short.
 */
export class EntityRound {
  private readonly checkpoints: Checkpoints;
  private readonly lease: Lease;

  constructor(
    private readonly options: RoundOptions,
    private readonly cached: CachedInstance,
    private readonly deliveries: readonly Delivery[],
    processId: string,
  ) {
    this.checkpoints = new Checkpoints(options.hub, cached);
    this.lease = new Lease(options.hub, cached, processId);
  }

  async run(): Promise<RoundResult> {
    const first = await this.settle();
    const outcomes = this.deliveries.map((_, index): DeliveryOutcome =>
      index === 0 ? first : { kind: "done" },
    );
    const unused = this.checkpoints.unused();
    return { outcomes, afterCommit: () => this.options.hub.payloads.remove(unused) };
  }

  /** What becomes of the first wake-up. One that comes again stands for all. */
  private async settle(): Promise<DeliveryOutcome> {
    const { cached } = this;
    let fresh = !cached.isLoaded || cached.contended || cached.sentinel?.checkpoint?.lease !== undefined;
    if (fresh) cached.contended = (await cached.reload()) && cached.contended;
    for (let attempt = 1; attempt <= attempts; attempt++, fresh = true) {
      if (isHeld(cached.sentinel)) break;
      const at = this.lease.othersUntil();
      if (at) return this.putOff(at);
      const { etag } = cached.sentinel ?? {};
      try {
        if (await this.attempt(fresh)) return { kind: "done" };
      } catch (error) {
        if (!(error instanceof WriteConflictError || error instanceof MissingBlobError)) throw error;
        await cached.reload();
        // A blob also goes when another process replaces the batch that named it.
        if (error instanceof MissingBlobError && cached.sentinel?.etag === etag) throw error;
      }
      cached.contended = true;
    }
    return { kind: "later" };
  }

  /** The process with the lease reads the inbox again when it is done. In case it dies, one wake-up comes again. */
  private putOff(at: Date): DeliveryOutcome {
    const { cached } = this;
    if (cached.putOffUntil && cached.putOffUntil > this.options.hub.runtime.now()) return { kind: "done" };
    cached.putOffUntil = at;
    return { kind: "later", at };
  }

  /** False if the cache has turned out to be behind. */
  private async attempt(fresh: boolean): Promise<boolean> {
    const { cached } = this;
    const { hub, registry } = this.options;
    const { instanceId } = cached;
    await cached.load([...cached.events.keys()]);
    const stored = storedEntityOf(instanceId, cached.events, hub.runtime.now());
    const hasCode = registry.entity(addressOf(instanceId).name) !== undefined;
    const scheduler = new Scheduler(instanceId, stored, hasCode, hub.runtime.now());
    const head = await hub.inbox.read(instanceId, entriesInABatch);
    const { taken, firstTaken } = await this.receive(scheduler, stored, head.entries);
    const left = head.more || taken.length < head.entries.length;

    const commits = scheduler.changed || scheduler.canGoOn();
    if (!commits && !fresh && (await cached.reload())) return false;
    if (!this.isSent(stored.notes, head)) await this.handOn(stored.notes, false);
    const leased = scheduler.hasOperations;
    if (commits) {
      await hub.requestReceipts.keep(instanceId, scheduler.retiring);
      if (leased) await this.takeLease(scheduler);
      await this.runBatch(scheduler);
      const result = scheduler.result(firstTaken);
      await this.commit(result);
      await this.handOn(result.notes, true);
    }
    const keys = new Set(taken.map(({ key }) => key));
    const [, now] = await Promise.all([
      hub.inbox.remove(taken),
      leased && !left ? hub.inbox.read(instanceId, taken.length + 1) : undefined,
    ]);
    if (left || scheduler.canGoOn() || now?.entries.some(({ key }) => !keys.has(key)))
      await hub.inbox.wake(instanceId, false);
    return true;
  }

  /** Gives the entries that it took. While there is enough to do, the rest wait more cheaply in the inbox. */
  private async receive(
    scheduler: Scheduler,
    { notes, pending }: StoredEntity,
    entries: readonly InboxEntry[],
  ): Promise<{ taken: InboxEntry[]; firstTaken?: string }> {
    const { hub } = this.options;
    const events: (ReceivedEvent & { key?: string })[] = [...pending];
    const taken: InboxEntry[] = [];
    let blobs = 0;
    for (const entry of entries) {
      if (scheduler.backlog + events.length >= requestsInABatch) break;
      if (entry.blob !== undefined && ++blobs > largeValuesInABatch) break;
      for (const event of await hub.entityInbox.open(entry)) events.push({ ...event, key: entry.key });
      taken.push(entry);
    }
    const unknown = events.flatMap((event) => {
      const request = requestIn(event);
      const known = request && knownAs(request, event);
      return known && !scheduler.isRecent(known[0]) ? [known] : [];
    });
    const receipted = await hub.requestReceipts.among(this.cached.instanceId, unknown, notes.receiptsUpTo);
    const firsts = events.filter((event) => scheduler.receive(event, receipted));
    return { taken, firstTaken: firsts.at(-1)?.key };
  }

  /** `head` was read after the history. */
  private isSent({ entry }: EntityNotes, { entries, more }: InboxPage): boolean {
    const { cached } = this;
    if (!cached.sentinel?.checkpoint || cached.handedOn === cached.executionId) return true;
    if (entry === undefined || entries.some(({ key }) => key === entry)) return false;
    return !more || entries.some(({ key }) => key > entry);
  }

  /** A lease is part of a checkpoint, and an entity has none until our engine has written it. */
  private async takeLease(scheduler: Scheduler): Promise<void> {
    if (!this.cached.sentinel?.checkpoint) await this.commit(scheduler.result());
    if (this.cached.sentinel) await this.lease.take(this.cached.sentinel);
  }

  private async runBatch(scheduler: Scheduler): Promise<void> {
    const { hub, registry } = this.options;
    const { runtime } = hub;
    const deadline = runtime.now().getTime() + batchMilliseconds;
    let characters = 0;
    for (let count = 0; count < requestsInABatch; count++) {
      const request = scheduler.nextOperation();
      if (!request) return;
      const running = runOperation({ runtime, registry }, this.cached.instanceId, scheduler.user, request);
      const outcome = await this.lease.during(running);
      scheduler.finish(request, outcome);
      for (const { input } of [...outcome.signals, { input: outcome.response.result }])
        characters += input?.length ?? 0;
      if (characters > largeValuesInABatch * largeCharacters || runtime.now().getTime() >= deadline) return;
    }
  }

  private async commit(entity: Omit<StoredEntity, "pending">): Promise<void> {
    const { cached } = this;
    const { runtime } = this.options.hub;
    const executionId = runtime.newId();
    const events = entityHistory(cached.instanceId, executionId, entity, runtime.now());
    const customStatus = JSON.stringify(entityStatusOf(entity.state));
    const replaced = blobsOf(cached.events);
    cached.clear();
    cached.progress = Progress.of(events);
    await this.checkpoints.commit({ executionId, events, customStatus, takeovers: 0, replaced });
  }

  /** Writes the status and sends the outbox of the latest batch. */
  private async handOn({ outbox }: EntityNotes, justCommitted: boolean): Promise<void> {
    const { cached } = this;
    const { sentinel, statusWriter, instanceId: sender } = cached;
    const { entityInbox, queues, runtime } = this.options.hub;
    const status =
      sentinel && project(cached.progress, { ...sentinel, customStatus: sentinel.checkpoint?.customStatus });
    const timestamp = runtime.now().toISOString();
    const byQueue = outbox.filter(({ instanceId, dueAt }) => dueAt !== undefined || !isEntityId(instanceId));
    const messages = byQueue.map(({ instanceId, executionId, name, input, dueAt }) => {
      const event = { type: "EventRaised", timestamp, name, input } as const;
      const message = { id: runtime.newId(), instanceId, executionId, sender, event };
      return { message, dueAt: dueAt === undefined ? undefined : new Date(dueAt) };
    });
    const queued = new Set(byQueue);
    const jobs = [
      () => queues.sendAll(messages),
      () => entityInbox.send(outbox.filter((each) => !queued.has(each))),
      async () => status && (justCommitted ? statusWriter.write(status) : statusWriter.check(status)),
    ];
    await forAll(jobs, (job) => job());
    cached.handedOn = cached.executionId;
  }
}
