import { isResult, startIdOf } from "../history/events.js";
import type { OpenTask } from "../history/progress.js";
import { project } from "../history/projection.js";
import type { InstanceState } from "../history/projection.js";
import type { TaskHub } from "../hub/hub.js";
import { Inbox, inboxWakeUp } from "../hub/inbox.js";
import { MissingBlobError } from "../hub/payloads.js";
import { PurgeMarks, retirementIds } from "../hub/purge-marks.js";
import { Receipts } from "../hub/receipts.js";
import { WriteConflictError } from "../storage/errors.js";
import { advance } from "./advance.js";
import { Checkpoints } from "./checkpoints.js";
import type { Answer, Delivery } from "./deliveries.js";
import { Finder, HistoryMoved } from "./findings.js";
import { healByReplay } from "./heal.js";
import { interleave } from "./inbox-batch.js";
import type { InboxBatch } from "./inbox-batch.js";
import { isEmptied, removeLateWrites } from "./late-writes.js";
import { wakeLetter } from "./letters.js";
import { carriedBy, endingLetters, openFrom, owedLetters } from "./owed.js";
import { needsProjection } from "./projector.js";
import type { Registry } from "./registry.js";
import type { Session } from "./session.js";
import { expectsNoHistory } from "./starts.js";
import { grantInline, triage } from "./triage.js";
import type { Findings, Verdict } from "./triage.js";

export interface RoundOptions {
  readonly hub: TaskHub;
  readonly registry: Registry;
  /** An event or a terminate that reaches an ended instance forces a replay, where it would only heal. */
  readonly replaysEnded: boolean;
}

/** What a round decided and committed. No delivery is finished until `handOn` has succeeded. */
export interface RoundResult {
  readonly answers: readonly Answer[];
  readonly handOn: () => Promise<void>;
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
    private readonly session: Session,
    /** Asked again after each lost commit, so that what has arrived meanwhile shares the next. */
    private readonly gather: () => readonly Delivery[],
  ) {
    this.deliveries = gather();
    this.checkpoints = new Checkpoints(options.hub, session);
  }

  async run(): Promise<RoundResult> {
    const { session } = this;
    const { runtime, payloads } = this.options.hub;
    const unread = this.deliveries.every(({ message }) => expectsNoHistory(message));
    let fresh = session.isLoaded ? session.contended : !unread;
    if (fresh) session.contended = (await session.refresh()) && session.contended;
    for (let attempt = 1; attempt <= attempts; attempt++, fresh = true) {
      try {
        return await this.attempt(fresh);
      } catch (error) {
        if (error instanceof HistoryMoved) continue;
        if (!(error instanceof WriteConflictError || error instanceof MissingBlobError)) throw error;
        session.abandonEpisode();
        session.contended = true;
        if (attempt > 1) await runtime.sleep(runtime.random() * backOffMilliseconds * attempt);
        // Before the look: what arrives after it may come from a commit that the look has missed.
        if (error instanceof WriteConflictError) this.deliveries = this.gather();
        const etag = session.sentinel?.etag;
        await session.refresh();
        // A blob also goes when another process replaces the execution that named it.
        if (!(error instanceof MissingBlobError) || (attempt <= 2 && session.sentinel?.etag !== etag))
          continue;
        const terminates = this.deliveries.some(({ message }) => message.notes?.inbox === "terminate");
        if (!terminates || this.forcesTerminate) throw error;
        this.forcesTerminate = true;
      }
    }
    // A result goes on at once, since the process that keeps winning may well get it. The rest back off.
    const answers = this.deliveries.map(({ message }): Answer => ({
      kind: "later",
      at: isResult(message.event) ? runtime.now() : undefined,
    }));
    const unused = this.checkpoints.unused();
    return { answers, handOn: () => payloads.remove(unused) };
  }

  private async attempt(fresh: boolean): Promise<RoundResult> {
    const { session, deliveries } = this;
    const { hub } = this.options;
    await this.confirm();
    const { sentinel, progress } = session;
    const before = this.truth();
    const finder = new Finder(hub, session, before);
    const found = await finder.find(
      deliveries.map(({ message }) => message),
      this.forcesTerminate || deliveries.some(({ redelivered }) => redelivered),
    );
    const verdicts = triage(deliveries, { sentinel, progress, now: hub.runtime.now() }, found);
    const resent = this.idsWith(verdicts, "resend");
    const carriers = new Set([...this.idsWith(verdicts, "record"), ...resent]);

    const length = progress.length;
    const continues = await this.commit(verdicts, found, carriers, resent);
    const committed = session.sentinel !== sentinel;
    if (committed) await this.confirm();
    // A commit proves that the session was current. Any other decision needs a look, after all other reads.
    if (!committed && (!fresh || finder.hasRead) && (await session.refresh())) throw new HistoryMoved();

    const recorded = openFrom(session, session.progress === progress ? length : 0);
    const inline = grantInline(deliveries, verdicts, session.progress.ending ? [] : recorded);
    const granted = new Set(inline.values());
    const owed = new Set(
      [...carriedBy(session.progress, resent), ...recorded].filter((task) => !granted.has(task)),
    );
    const letters = await owedLetters(hub, session, [...owed], carriers);
    if (continues)
      letters.push(wakeLetter(hub.runtime.newId(), session.instanceId, this.executionId, hub.runtime.now()));
    const after = this.truth();
    const unused = this.checkpoints.unused();
    return {
      answers: verdicts.map((verdict, index) => this.answerTo(verdict, inline.get(index))),
      handOn: async () => {
        if (after && committed && (resent.size > 0 || needsProjection(before, after)))
          await session.projector.write(after);
        else if (after && !committed && (resent.size > 0 || progress.ending))
          await this.healRow(after, found.inbox);
        await hub.mail.sendAll(letters);
        await hub.payloads.remove(unused);
        await this.settle(found.inbox);
      },
    };
  }

  /** Nothing is sent or run for a history that was read or inserted, until it is known not to be a purged one's. */
  private async confirm(): Promise<void> {
    const { session } = this;
    const { hub } = this.options;
    const { start } = session.progress;
    if (session.confirmed || !(start || isEmptied(session.sentinel))) return;
    session.confirmed =
      start !== undefined && !(await new PurgeMarks(hub).has(session.instanceId, startIdOf(start)));
    if (session.confirmed) return;
    await removeLateWrites(hub, session.instanceId);
    await session.refresh();
    throw new HistoryMoved();
  }

  private async commit(
    verdicts: Verdict[],
    { begin, inbox }: Findings,
    carriers: Set<string>,
    resent: Set<string>,
  ): Promise<boolean> {
    const { session, checkpoints } = this;
    const { hub, registry } = this.options;
    const { progress } = session;
    if (carriers.size === 0 || !(begin || progress.isLive)) return false;
    if (begin && progress.start) {
      // Once these rows are gone, no redelivery can tell that it carried them.
      await hub.mail.sendAll(await endingLetters(hub, session));
      await new Receipts(hub).keep(session.instanceId, [
        ...retirementIds(startIdOf(progress.start)),
        ...progress.signalIds,
      ]);
    }
    const brought = verdicts.flatMap((verdict) => (verdict.kind === "record" && verdict.event) || []);
    const inputs = interleave(brought, inbox.signals);
    const takesOver = carriedBy(progress, resent).some(({ event }) => event.type === "TaskScheduled");
    return advance(
      { hub, registry, session, checkpoints },
      { begin: begin && { ...begin, childrenIndexed: true }, inputs, carriers: [...carriers], takesOver },
    );
  }

  /** The wake-ups of what is left may all have been finished, by this round or by earlier ones. */
  private async settle({ settled, more, terminateWaits }: InboxBatch): Promise<void> {
    const { hub } = this.options;
    if (settled.length > 0) await new Inbox(hub).remove(settled);
    if (!more) return;
    const { runtime } = hub;
    await hub.mail.send(inboxWakeUp(runtime.newId(), this.session.instanceId, runtime.now(), terminateWaits));
  }

  private answerTo(verdict: Verdict, inline: OpenTask | undefined): Answer {
    if (verdict.kind === "later") return verdict;
    if (verdict.kind === "admit") return { kind: this.session.progress.isLive ? "admitted" : "done" };
    if (inline?.event.type !== "TaskScheduled") return { kind: "done" };
    const takeovers = this.session.sentinel?.takeovers ?? 0;
    return { kind: "inline", task: inline.event, executionId: this.executionId, takeovers };
  }

  private async healRow(truth: InstanceState, { settled }: InboxBatch): Promise<void> {
    const { hub, registry, replaysEnded } = this.options;
    const forces = settled.some(({ type }) => type === "EventRaised" || type === "ExecutionTerminated");
    if (!replaysEnded || !forces || truth.completedTime === undefined)
      return this.session.projector.check(truth);
    const { mismatch } = await healByReplay(hub, registry, truth.instanceId);
    if (mismatch !== undefined)
      hub.runtime.log.warn(`The replay of "${truth.instanceId}" does not fit. ${mismatch}`);
  }

  private idsWith(verdicts: Verdict[], kind: Verdict["kind"]): Set<string> {
    return new Set(
      this.deliveries.filter((_, index) => verdicts[index]?.kind === kind).map(({ message }) => message.id),
    );
  }

  private get executionId(): string {
    return this.session.sentinel?.executionId ?? "";
  }

  private truth(): InstanceState | undefined {
    const { sentinel, progress } = this.session;
    return sentinel && project(progress, { ...sentinel, customStatus: sentinel.checkpoint?.customStatus });
  }
}
