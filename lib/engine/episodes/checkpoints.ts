import { forAll } from "../../util/concurrency.js";
import { isSignal, type EventRaised, type HistoryEvent } from "../../history/events.js";
import { nextRevision, type StoredText } from "../../history/projection.js";
import { eventRow } from "../../hub/tables/event-rows.js";
import { packCommits } from "../../hub/tables/histories.js";
import type { TaskHub } from "../../hub/hub.js";
import { blobsIn, blobsOf } from "../../hub/payloads.js";
import { isHeld, type Sentinel } from "../../hub/tables/sentinel.js";
import type { CachedInstance } from "../dispatcher/cached-instance.js";

export interface CheckpointInput {
  readonly executionId: string;
  readonly events: readonly HistoryEvent[];
  readonly customStatus?: StoredText;
  /** Events that continue-as-new brings along. No message would bring them again. */
  readonly carryover?: readonly EventRaised[];
  readonly takeovers: number;
  /** The blobs of the execution that this one replaces. */
  readonly replaced: readonly string[];
}

function blobsOfSentinel(sentinel: Sentinel | undefined): string[] {
  const { customStatus, backlog } = sentinel?.checkpoint ?? {};
  return [...blobsIn(customStatus), ...(backlog === undefined ? [] : [backlog])];
}

/** Appends episodes to one instance's history, and keeps account of the blobs that this frees. */
export class Checkpoints {
  /** Uploaded for a commit that may have lost, or named by something that a commit has replaced. */
  private readonly maybeUnused = new Set<string>();

  constructor(
    private readonly hub: TaskHub,
    private readonly cached: CachedInstance,
  ) {}

  /** The stored form of a custom status: the present one if the text is the same. */
  async storeStatus(text: string | undefined): Promise<StoredText | undefined> {
    const { cached } = this;
    const stored = cached.sentinel?.checkpoint?.customStatus;
    if (
      typeof stored === "object" &&
      stored.blob === cached.largeStatus?.blob &&
      text === cached.largeStatus.text
    ) {
      return stored;
    }
    const status = await this.hub.payloads.store(cached.instanceId, "status", text);
    cached.largeStatus = typeof status === "object" ? { blob: status.blob, text: text ?? "" } : undefined;
    this.noteMaybeUnused(blobsIn(status));
    return status;
  }

  /** The carryover events that a crash kept from their rows. */
  async readBacklog(): Promise<EventRaised[]> {
    const { sentinel, progress } = this.cached;
    const blob = sentinel?.checkpoint?.backlog;
    if (blob === undefined) return [];
    const events = JSON.parse(await this.hub.payloads.get(blob)) as EventRaised[];
    return events.filter(({ signalId = "" }) => !progress.signalIds.has(signalId));
  }

  /** One transaction, or several for a long episode. Throws `WriteConflictError`, perhaps after some have landed. */
  async commit(input: CheckpointInput): Promise<void> {
    const { executionId, events, customStatus, carryover = [], takeovers } = input;
    const { hub, cached } = this;
    const { instanceId } = cached;
    const from = cached.events.length;
    const moved = await forAll(events.entries(), ([i, event]) =>
      hub.payloads.moveOut(instanceId, from + i, event),
    );
    const earlier = new Set(blobsOf(events));
    this.noteMaybeUnused(blobsOf(moved).filter((blob) => !earlier.has(blob)));

    const writes = moved.map((event, i) => ({
      kind: "upsert" as const,
      row: eventRow(instanceId, executionId, from + i, event),
    }));
    const batches = writes.length > 0 ? packCommits(writes) : [[]];
    const lastSignal = events.findLastIndex(isSignal);
    const spills = carryover.length > 0 && lastSignal >= (batches[0]?.length ?? 0);
    const backlog = spills ? await this.storeBacklog(carryover) : cached.sentinel?.checkpoint?.backlog;

    for (const batch of batches) {
      const { sentinel } = cached;
      const done = cached.events.length - from;
      const length = cached.events.length + batch.length;
      const next = {
        executionId,
        revision: nextRevision(hub.runtime.now(), sentinel?.revision, cached.statusWriter.row?.revision),
        edition: sentinel?.edition,
        insertId: sentinel ? sentinel.insertId : hub.runtime.newId(),
        takeovers,
        checkpoint: { length, customStatus, backlog: batch === batches.at(-1) ? undefined : backlog },
      };
      cached.committed(
        await hub.histories.commit(instanceId, batch, sentinel, next),
        moved.slice(done, done + batch.length),
      );
      this.noteMaybeUnused([...input.replaced, ...blobsOfSentinel(sentinel)]);
    }
    // The projection needs the names of the blobs.
    for (const [i, event] of moved.entries()) cached.progress.replace(events[i], event);
    hub.runtime.telemetry.metric("respool.episodes", 1);
  }

  /** What can be deleted once the Instances row is written. The cache must be current. */
  unused(): string[] {
    const { events, sentinel } = this.cached;
    // While an operation holds the history, its rows are hidden.
    if (this.maybeUnused.size === 0 || isHeld(sentinel)) return [];
    const used = new Set([...blobsOf(events), ...blobsOfSentinel(sentinel)]);
    return [...this.maybeUnused].filter((blob) => !used.has(blob));
  }

  private noteMaybeUnused(blobs: readonly string[]): void {
    for (const blob of blobs) this.maybeUnused.add(blob);
  }

  private async storeBacklog(carryover: readonly EventRaised[]): Promise<string> {
    const blob = this.hub.payloads.newName(this.cached.instanceId, "backlog");
    await this.hub.payloads.put(blob, JSON.stringify(carryover));
    this.noteMaybeUnused([blob]);
    return blob;
  }
}
