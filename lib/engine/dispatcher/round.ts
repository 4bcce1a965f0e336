import { isResult, startIdOf } from "../../history/events.js";
import type { OpenTask } from "../../history/progress.js";
import { project, type InstanceState } from "../../history/projection.js";
import type { TaskHub } from "../../hub/hub.js";
import { MissingBlobError } from "../../hub/payloads.js";
import { retirementIds } from "../../hub/tables/purge-marks.js";
import { WriteConflictError } from "../../storage/errors.js";
import { shareMessages } from "../activities/shared-messages.js";
import { advance } from "../episodes/advance.js";
import { Checkpoints } from "../episodes/checkpoints.js";
import type { DeliveryOutcome, Delivery } from "./deliveries.js";
import { Lookups, HistoryMoved } from "./lookups.js";
import { replayAndPublish } from "../replay/forced-replay.js";
import { interleave, type InboxBatch } from "./inbox-batch.js";
import { isEmptied, removeLateWrites } from "../../instances/purge/late-writes.js";
import { wakeUp } from "../../hub/queues/outgoing-messages.js";
import { tasksFromSources, endingMessages, lateCommitWakeUps, openFrom, outboxOf } from "./outbox.js";
import { needsProjection } from "../episodes/status-writer.js";
import type { Registry } from "../registry.js";
import type { CachedInstance } from "./cached-instance.js";
import { expectsNoHistory } from "../../instances/start.js";
import { grantInline, decide, type LookupResult, type Decision } from "./decisions.js";

export interface RoundOptions {
  readonly hub: TaskHub;
  readonly registry: Registry;
  /** An event or a terminate that reaches an ended instance forces a replay, where it would only check the status. */
  readonly replaysEnded: boolean;
  /** A wider fan-out shares about this many messages. */
  readonly fanOutMessages: number;
}

/** What a round decided and committed. No delivery is finished until `afterCommit` has succeeded. */
export interface RoundResult {
  readonly outcomes: readonly DeliveryOutcome[];
  readonly afterCommit: () => Promise<void>;
}

const attempts = 12;
const backOffMilliseconds = 5;

/** Takes the deliveries that have gathered for one instance through one commit. */
export class Round {
  private readonly checkpoints: Checkpoints;
  private deliveries: readonly Delivery[];
  /** Terminating must work when running the code is what fails. */
  private forcesTerminate = false;

  constructor(
    private readonly options: RoundOptions,
    private readonly cached: CachedInstance,
    /** Asked again after each lost commit, so that what has arrived meanwhile shares the next. */
    private readonly nextDeliveries: () => readonly Delivery[],
  ) {
    this.deliveries = nextDeliveries();
    this.checkpoints = new Checkpoints(options.hub, cached);
  }

  async run(): Promise<RoundResult> {
    const { cached } = this;
    const { runtime, payloads } = this.options.hub;
    const unread = this.deliveries.every(({ message }) => expectsNoHistory(message));
    let fresh = cached.isLoaded ? cached.contended : !unread;
    if (fresh) cached.contended = (await cached.refresh()) && cached.contended;
    for (let attempt = 1; attempt <= attempts; attempt++, fresh = true) {
      try {
        return await this.attempt(fresh);
      } catch (error) {
        if (error instanceof HistoryMoved) continue;
        if (!(error instanceof WriteConflictError || error instanceof MissingBlobError)) throw error;
        cached.abandonEpisode();
        cached.contended = true;
        if (attempt > 1) await runtime.sleep(runtime.random() * backOffMilliseconds * attempt);
        // Before the read, since what arrives after it may come from a commit that the read has missed.
        if (error instanceof WriteConflictError) this.deliveries = this.nextDeliveries();
        const { etag, executionId } = cached.sentinel ?? {};
        await cached.refresh();
        // A blob also goes when another process replaces the execution that named it.
        const replaced = cached.sentinel?.executionId !== executionId;
        const moved = attempt <= 2 && cached.sentinel?.etag !== etag;
        if (!(error instanceof MissingBlobError) || replaced || moved) continue;
        const terminates = this.deliveries.some(({ message }) => message.notes?.inbox === "terminate");
        if (!terminates || this.forcesTerminate) throw error;
        this.forcesTerminate = true;
      }
    }
    // A result goes on at once, since the process that keeps winning may well get it. The rest back off.
    const outcomes = this.deliveries.map(({ message }): DeliveryOutcome => ({
      kind: "later",
      at: isResult(message.event) ? runtime.now() : undefined,
    }));
    const unused = this.checkpoints.unused();
    return { outcomes, afterCommit: () => payloads.remove(unused) };
  }

  private async attempt(fresh: boolean): Promise<RoundResult> {
    const { cached, deliveries } = this;
    const { hub, registry } = this.options;
    await this.confirm();
    const { sentinel, progress } = cached;
    const before = this.projected();
    const lookups = new Lookups(hub, cached, before, registry.versioning);
    const found = await lookups.find(
      deliveries.map(({ message }) => message),
      this.forcesTerminate || deliveries.some(({ redelivered }) => redelivered),
    );
    const decisions = decide(deliveries, { sentinel, progress, now: hub.runtime.now() }, found);
    const resent = this.idsWith(decisions, "resend");
    const sourceIds = new Set([...this.idsWith(decisions, "record"), ...resent]);

    const length = progress.length;
    const continues = await this.commit(decisions, found, sourceIds, resent);
    const committed = cached.sentinel !== sentinel;
    if (committed) await this.confirm();
    // A commit proves that the cache was current. Any other decision needs the sentinel, read after all else.
    if (!committed && (!fresh || lookups.hasRead) && (await cached.refresh())) throw new HistoryMoved();

    const recorded = openFrom(cached, cached.progress === progress ? length : 0);
    const inline = grantInline(deliveries, decisions, cached.progress.ending ? [] : recorded);
    const granted = new Set(inline.values());
    const unsent = new Set(
      [...tasksFromSources(cached.progress, resent), ...recorded].filter((task) => !granted.has(task)),
    );
    const outbox = await outboxOf(hub, cached, [...unsent], sourceIds);
    if (continues)
      outbox.push(wakeUp(hub.runtime.newId(), cached.instanceId, cached.executionId, hub.runtime.now()));
    const dropped = deliveries.filter((_, index) => decisions[index]?.kind === "drop");
    outbox.push(...dropped.flatMap((each) => lateCommitWakeUps(each, cached.progress, hub.runtime.now())));
    const closes = cached.progress.ending !== undefined;
    const sendToEntities =
      committed || resent.size > 0 ? cached.entitySender.prepare(cached.progress, { closes }) : undefined;
    const after = this.projected();
    const unused = this.checkpoints.unused();
    return {
      outcomes: decisions.map((decision, index) => this.outcomeOf(decision, inline.get(index))),
      afterCommit: async () => {
        // First, so that whoever sees the new status and then signals an entity comes after these.
        await sendToEntities?.();
        if (after && committed && (resent.size > 0 || needsProjection(before, after)))
          await cached.statusWriter.write(after);
        else if (after && !committed && (resent.size > 0 || progress.ending))
          await this.checkStatus(after, found.inbox);
        await hub.queues.sendAll(shareMessages(outbox, this.options.fanOutMessages));
        await hub.payloads.remove(unused);
        await this.settle(found.inbox);
      },
    };
  }

  /** Nothing is sent or run for a history that was read or inserted, until it is known not to be a purged one's. */
  private async confirm(): Promise<void> {
    const { cached } = this;
    const { hub } = this.options;
    const { start } = cached.progress;
    if (cached.confirmed || !(start || isEmptied(cached.sentinel))) return;
    cached.confirmed =
      start !== undefined && !(await hub.purgeMarks.has(cached.instanceId, startIdOf(start)));
    if (cached.confirmed) return;
    await removeLateWrites(hub, cached.instanceId);
    await cached.refresh();
    throw new HistoryMoved();
  }

  private async commit(
    decisions: Decision[],
    { begin, inbox }: LookupResult,
    sourceIds: Set<string>,
    resent: Set<string>,
  ): Promise<boolean> {
    const { cached, checkpoints } = this;
    const { hub, registry } = this.options;
    const { progress } = cached;
    if (sourceIds.size === 0 || !(begin || progress.isLive)) return false;
    if (begin && progress.start) {
      // Once these rows are gone, no redelivered message can tell that it was their source.
      await hub.queues.sendAll(await endingMessages(hub, cached));
      await hub.receipts.keep(cached.instanceId, [
        ...retirementIds(startIdOf(progress.start)),
        ...progress.signalIds,
      ]);
    }
    const brought = decisions.flatMap((decision) => (decision.kind === "record" && decision.event) || []);
    const inputs = interleave(brought, inbox.signals);
    const takesOver = tasksFromSources(progress, resent).some(({ event }) => event.type === "TaskScheduled");
    return advance(
      { hub, registry, cached, checkpoints },
      { begin: begin && { ...begin, childrenIndexed: true }, inputs, sourceIds: [...sourceIds], takesOver },
    );
  }

  /** The wake-ups of what is left may all have been finished, by this round or by earlier ones. */
  private async settle({ settled, more, terminateWaits }: InboxBatch): Promise<void> {
    const { inbox } = this.options.hub;
    if (settled.length > 0) await inbox.remove(settled);
    if (more) await inbox.wake(this.cached.instanceId, terminateWaits);
  }

  private outcomeOf(decision: Decision, inline: OpenTask | undefined): DeliveryOutcome {
    if (decision.kind === "later") return decision;
    if (decision.kind === "admit") return { kind: this.cached.progress.isLive ? "admitted" : "done" };
    if (inline?.event.type !== "TaskScheduled") return { kind: "done" };
    const takeovers = this.cached.sentinel?.takeovers ?? 0;
    return { kind: "inline", task: inline.event, executionId: this.cached.executionId, takeovers };
  }

  private async checkStatus(projected: InstanceState, { settled, late }: InboxBatch): Promise<void> {
    const { hub, registry, replaysEnded } = this.options;
    const forces = [...settled, ...late].some(
      ({ type }) => type === "EventRaised" || type === "ExecutionTerminated",
    );
    if (!replaysEnded || !forces || projected.completedTime === undefined)
      return this.cached.statusWriter.check(projected);
    const { mismatch } = await replayAndPublish(hub, registry, projected.instanceId);
    if (mismatch !== undefined)
      hub.runtime.log.warn(`The replay of "${projected.instanceId}" does not fit. ${mismatch}`);
  }

  private idsWith(decisions: Decision[], kind: Decision["kind"]): Set<string> {
    return new Set(
      this.deliveries.filter((_, index) => decisions[index]?.kind === kind).map(({ message }) => message.id),
    );
  }

  private projected(): InstanceState | undefined {
    const { sentinel, progress } = this.cached;
    return sentinel && project(progress, { ...sentinel, customStatus: sentinel.checkpoint?.customStatus });
  }
}
