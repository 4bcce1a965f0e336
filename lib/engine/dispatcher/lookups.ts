import { forAll } from "../../util/concurrency.js";
import { hasEnded, startIdOf, type ExecutionStarted, type ParentInstance } from "../../history/events.js";
import { awaitsStart, type InstanceState } from "../../history/projection.js";
import type { TaskHub } from "../../hub/hub.js";
import type { InstanceRow } from "../../hub/tables/instances.js";
import { isHeld, isHeldByPurge } from "../../hub/tables/sentinel.js";
import type { Message } from "../../hub/queues/messages.js";
import { plainFailure } from "../../history/failures.js";
import { putProjection } from "../../instances/status/publish.js";
import { emptyBatch, isTerminate, leaveFresh, readHead, takeBatch, type InboxHead } from "./inbox-batch.js";
import { removeLateWrites } from "../../instances/purge/late-writes.js";
import { failureMessage } from "../../hub/queues/outgoing-messages.js";
import { dropOvertakenHold } from "../../instances/purge/overtaken-hold.js";
import type { CachedInstance } from "./cached-instance.js";
import { claimStart, refusalId, startOf } from "../../instances/start.js";
import type { Versioning } from "../../settings/settings.js";
import { versionRejection } from "../versions.js";
import { hasStarted, type LookupResult } from "./decisions.js";

type Opening = Pick<LookupResult, "begin" | "wait">;

function withInputOf(row: InstanceRow, start: ExecutionStarted): ExecutionStarted {
  return typeof row.input === "object" ? { ...start, blobs: { Input: row.input.blob } } : start;
}

/**
 * Reads what the history cannot say about starts and signals: the inbox, the Pending row, the parent and the receipts.
 * Receipts are written before rows go, so they are read after the history.
 */
export class Lookups {
  /** Whether anything was read. A decision to write nothing must read the history again after that. */
  hasRead = false;

  constructor(
    private readonly hub: TaskHub,
    private readonly cached: CachedInstance,
    private readonly projected: InstanceState | undefined,
    private readonly versioning: Versioning,
  ) {}

  /** With `forcesTerminate`, a terminate does not wait for the code to act on the signals before it. */
  async find(messages: readonly Message[], forcesTerminate: boolean): Promise<LookupResult> {
    const found = await this.read(messages, forcesTerminate);
    const { instanceId, progress } = this.cached;
    const rejection = this.rejectionOf(found.begin);
    if (rejection === undefined) return found;
    // Terminating runs no code, so any version may do it.
    const terminates =
      (!found.begin && progress.termination !== undefined) ||
      found.inbox.signals.some(isTerminate) ||
      messages.some(({ notes }) => notes?.terminate !== undefined);
    if (terminates) return found;
    if (messages.some(({ notes }) => notes?.deferrals === undefined))
      this.hub.runtime.log.warn(`"${instanceId}" waits for another version of the app. ${rejection}`);
    return { rejected: true, inbox: emptyBatch };
  }

  private rejectionOf(begin: ExecutionStarted | undefined): string | undefined {
    const { progress } = this.cached;
    const start = begin ?? (progress.isLive ? progress.start : undefined);
    return start && versionRejection(this.versioning, start.version);
  }

  private async read(messages: readonly Message[], forcesTerminate: boolean): Promise<LookupResult> {
    const { progress, sentinel } = this.cached;
    const [first] = messages;
    if (isHeld(sentinel)) {
      if (isHeldByPurge(sentinel)) await this.outlastPurge();
      return { inbox: emptyBatch };
    }
    if (first?.event.type === "ExecutionStarted") {
      const opening = await this.openStart(first, first.event);
      // What was sent while the start waited belongs in its first episode: it may be a suspend.
      if (opening.begin?.scheduledStartTime === undefined) return { ...opening, inbox: emptyBatch };
      return { ...opening, inbox: await takeBatch(this.hub.inbox, await this.readInbox(true), true, true) };
    }
    if (!messages.some(({ notes }) => notes?.inbox)) return { inbox: emptyBatch };

    // Before the Instances row, so that the start that an entry was sent to is known.
    const head = await this.readInbox(messages.some(({ notes }) => notes?.inbox === "terminate"));
    // A source of an earlier episode may have been finished by another delivery, and would not cover a new one.
    const covers = messages.some(({ id, notes }) => notes?.inbox && !progress.sourceIds.has(id));
    if (!covers) return { inbox: leaveFresh(head) };
    const terminates = head.fresh.some(isTerminate);
    const opening = head.fresh.length === 0 || progress.isLive ? {} : await this.openPending(terminates);
    if (opening.wait) return { ...opening, inbox: emptyBatch };
    if (opening.begin) await this.checkSentTo(opening.begin, head);
    const forces = forcesTerminate || this.rejectionOf(opening.begin) !== undefined;
    const atOnce = opening.begin?.scheduledStartTime !== undefined || (terminates && forces);
    const records = progress.isLive || opening.begin !== undefined;
    return { ...opening, inbox: await takeBatch(this.hub.inbox, head, records, atOnce) };
  }

  private readInbox(whole: boolean): Promise<InboxHead> {
    const { instanceId, progress } = this.cached;
    this.hasRead = true;
    return readHead(this.hub, instanceId, progress, whole);
  }

  /** Between the reads of the inbox and of the row, an entry's start can have run and given way to this one. */
  private async checkSentTo(start: ExecutionStarted, { fresh }: InboxHead): Promise<void> {
    const others = new Set(fresh.flatMap(({ startId }) => startId ?? []));
    others.delete(startIdOf(start));
    if ((await this.hub.receipts.among(this.cached.instanceId, [...others])).size > 0)
      throw new HistoryMoved();
  }

  /** Any message may end the hold: the start that won can be scheduled for much later. */
  private async outlastPurge(): Promise<void> {
    const { hub, cached } = this;
    const overtaken = await dropOvertakenHold(hub, cached.sentinel, await this.readRow());
    if (!overtaken && !(await removeLateWrites(hub, cached.instanceId))) return;
    await cached.refresh();
    throw new HistoryMoved();
  }

  private async openStart(message: Message, start: ExecutionStarted): Promise<Opening> {
    if (hasStarted(this.cached.progress, start)) return {};
    if (start.parent) return this.openChild(message, start, start.parent);
    const seen = await this.readRow();
    const claimed = seen?.startId === startIdOf(start);
    // Only its own Pending row lets a start go ahead with the history unread.
    if (!this.cached.isLoaded && !(claimed && seen.runtimeStatus === "Pending")) {
      await this.cached.refresh();
      throw new HistoryMoved();
    }
    if (this.cached.progress.isLive) return claimed ? this.withdraw(seen) : {};
    // The Pending row of a first start is proof enough that it has not run.
    const ran = claimed && !this.cached.sentinel ? [] : [startIdOf(start)];
    const receiptIds = claimed ? ran : [...ran, refusalId(message.id)];
    if ((await forAll(receiptIds, (id) => this.hasReceipt(id))).includes(true)) return {};
    // The row that stands in its way may be a purged start's.
    if (
      seen &&
      !claimed &&
      seen.executionId !== message.notes?.replaces &&
      (await removeLateWrites(this.hub, seen.instanceId))
    )
      throw new HistoryMoved();
    const row = await claimStart(this.hub, start, message.notes?.replaces, seen);
    this.cached.statusWriter.row = row;
    if (row?.runtimeStatus !== "Pending") return {};
    return this.whenDue(row) ?? { begin: withInputOf(row, start) };
  }

  /** A signal can overtake its start, or cancel one that is scheduled. The Pending row holds all that a start needs. */
  private async openPending(terminates: boolean): Promise<Opening> {
    const row = await this.readRow();
    if (!row || !awaitsStart(row, this.projected) || (await this.hasReceipt(row.startId))) return {};
    const wait = terminates ? undefined : this.whenDue(row);
    if (wait) return wait;
    const begin = await startOf(this.hub, row);
    return { begin: row.revision > 0 ? withInputOf(row, begin) : begin };
  }

  private async openChild(
    message: Message,
    start: ExecutionStarted,
    parent: ParentInstance,
  ): Promise<Opening> {
    const caller = parent.OrchestrationInstance;
    const [row, ran, parentSentinel] = await Promise.all([
      this.readRow(),
      this.hasReceipt(startIdOf(start)),
      this.hub.histories.sentinel(caller.InstanceId),
    ]);
    if (isHeld(parentSentinel)) return { wait: {} };
    if (ran || parentSentinel?.executionId !== caller.ExecutionId) return {};

    const { progress } = this.cached;
    const other = progress.start?.parent?.OrchestrationInstance;
    const orphaned = other?.InstanceId === caller.InstanceId && other.ExecutionId !== caller.ExecutionId;
    const taken = progress.isLive ? !orphaned : row !== undefined && awaitsStart(row, this.projected);
    if (!taken) {
      await this.hub.children.add(caller.InstanceId, this.cached.instanceId, startIdOf(start));
      // A purge holds the parent and then reads the index. Either it finds this entry, or this read sees its hold.
      const parentNow = await this.hub.histories.sentinel(caller.InstanceId);
      if (isHeld(parentNow) || parentNow?.executionId !== caller.ExecutionId) throw new HistoryMoved();
      return { begin: start };
    }
    if (!progress.isLive && (await removeLateWrites(this.hub, this.cached.instanceId)))
      throw new HistoryMoved();
    if (message.notes?.terminate === undefined) await this.refuseChild(start, parent);
    return {};
  }

  // The parent hears first. A receipt without the report would leave it waiting for ever.
  private async refuseChild(start: ExecutionStarted, parent: ParentInstance): Promise<void> {
    const { runtime, queues } = this.hub;
    const { instanceId } = this.cached;
    // This very start may have been committed since the history was read.
    if (await this.cached.refresh()) throw new HistoryMoved();
    const failure = plainFailure(
      "InstanceExistsError",
      `An instance "${instanceId}" exists and has not ended.`,
    );
    await queues.send(failureMessage(runtime.newId(), parent, failure, runtime.now().toISOString()).message);
    await this.hub.receipts.keep(instanceId, [startIdOf(start)]);
  }

  /** The id was taken for free, but a rewind has revived its instance. The start loses, and gives the row back. */
  private async withdraw(row: InstanceRow): Promise<Opening> {
    if (await this.cached.refresh()) throw new HistoryMoved();
    if (!this.projected || hasEnded(this.projected.runtimeStatus) || row.runtimeStatus !== "Pending")
      return {};
    this.hub.runtime.log.warn(`Dropped a start of "${row.instanceId}": that instance is running.`);
    await putProjection(this.hub, this.projected, row);
    await this.hub.receipts.keep(row.instanceId, [row.startId]);
    return {};
  }

  private whenDue({ scheduledStartTime }: InstanceRow): Opening | undefined {
    const at = new Date(scheduledStartTime ?? 0);
    return at > this.hub.runtime.now() ? { wait: { at } } : undefined;
  }

  private async readRow(): Promise<InstanceRow | undefined> {
    this.hasRead = true;
    return (this.cached.statusWriter.row = await this.hub.instances.get(this.cached.instanceId));
  }

  private hasReceipt(id: string): Promise<boolean> {
    this.hasRead = true;
    return this.hub.receipts.has(this.cached.instanceId, id);
  }
}

/** The cache has caught up with another process's commit, so the round begins again. */
export class HistoryMoved extends Error {}
