import { forAll } from "../../util/concurrency.js";
import { startIdOf, type HistoryEvent, type SignalEvent } from "../../history/events.js";
import type { Progress } from "../../history/progress.js";
import type { Inbox, InboxEntry } from "../../hub/tables/inbox.js";
import type { TaskHub } from "../../hub/hub.js";

const entriesInARound = 64;
/** Each can take 16 MiB. */
const largeEntriesInARound = 8;

/** The head of an inbox, as one round has read it. */
export interface InboxHead {
  readonly entries: readonly InboxEntry[];
  /** Those that are neither recorded, nor meant for a start that is over. */
  readonly fresh: readonly InboxEntry[];
  /** Events that were accepted, and that the instance ended before recording. They stay, for a rewind. */
  readonly late: readonly InboxEntry[];
  readonly more: boolean;
}

/** What a round takes from the inbox. */
export interface InboxBatch {
  /** In order. */
  readonly signals: readonly SignalEvent[];
  /** To be removed after the commit. They are recorded in this round or an earlier one, or no longer apply. */
  readonly settled: readonly InboxEntry[];
  readonly late: readonly InboxEntry[];
  /** Whether entries are left for a further round. */
  readonly more: boolean;
  /** Whether a terminate is among those. */
  readonly terminateWaits: boolean;
}

export const emptyBatch: InboxBatch = {
  signals: [],
  settled: [],
  late: [],
  more: false,
  terminateWaits: false,
};

export function isTerminate({ type }: Pick<HistoryEvent, "type">): boolean {
  return type === "ExecutionTerminated";
}

/**
 * With `whole` it reads to the end, since a terminate may have to be reached behind any number of events. So may
 * the signals of a new start, behind the late events of an instance that has ended.
 */
export async function readHead(
  { inbox, receipts }: TaskHub,
  instanceId: string,
  progress: Progress,
  whole: boolean,
): Promise<InboxHead> {
  const { entries, more } = await inbox.read(
    instanceId,
    whole || progress.ending ? Infinity : entriesInARound,
  );
  const current = progress.start && startIdOf(progress.start);
  const otherStarts = new Set(entries.flatMap(({ startId }) => (startId === current ? [] : (startId ?? []))));
  const over = await receipts.among(instanceId, [...otherStarts]);
  const hasEnded = ({ startId }: InboxEntry): boolean =>
    startId !== undefined && startId === current && !progress.isLive;
  // A request that was repeated has an entry for each try. The first one counts, but a try that came too late for
  // one start does not stand for a try that was sent to the next.
  const firsts = new Map<string, InboxEntry>();
  for (const entry of entries) {
    const request = `${hasEnded(entry)} ${entry.signalId}`;
    const known = progress.signalIds.has(entry.signalId) || firsts.has(request);
    const applies = hasEnded(entry) ? entry.type === "EventRaised" : !over.has(entry.startId ?? "");
    if (!known && applies) firsts.set(request, entry);
  }
  const candidates = [...firsts.values()];
  const received = await receipts.among(
    instanceId,
    candidates.map(({ signalId }) => signalId),
  );
  const open = candidates.filter(({ signalId }) => !received.has(signalId));
  return { entries, fresh: open.filter((entry) => !hasEnded(entry)), late: open.filter(hasEnded), more };
}

/**
 * How many of these go into one episode. The code acts on earlier signals before a suspend or a terminate stops
 * it, unless they are taken `atOnce`. What follows a terminate is never recorded.
 */
function batchLength(fresh: readonly InboxEntry[], atOnce: boolean): number {
  const terminate = fresh.findIndex(isTerminate);
  if (terminate === 0 || (atOnce && terminate > 0)) return terminate + 1;
  let large = 0;
  const end = fresh.findIndex(({ type, blob }, index) => {
    const stops = !atOnce && (type === "ExecutionSuspended" || type === "ExecutionTerminated");
    return (index > 0 && stops) || (blob !== undefined && ++large > largeEntriesInARound);
  });
  return end < 0 ? fresh.length : end;
}

/** Takes the fresh entries of one episode. Without `records` there is nothing to record them in, and it takes all. */
export async function takeBatch(
  inbox: Inbox,
  { entries, fresh, late, more }: InboxHead,
  records: boolean,
  atOnce: boolean,
): Promise<InboxBatch> {
  const length = records ? batchLength(fresh, atOnce) : fresh.length;
  const left = fresh.slice(length);
  const opened = records ? await forAll(fresh.slice(0, length), (entry) => inbox.open(entry)) : [];
  // Something to record in, after an ending, is a new start, which the old one's events are not for.
  const kept = new Set(records ? left : [...left, ...late]);
  return {
    signals: opened.filter((signal) => signal !== undefined),
    settled: entries.filter((entry) => !kept.has(entry)),
    late,
    more: more || left.length > 0,
    terminateWaits: left.some(isTerminate),
  };
}

/** Takes no signal, and leaves them all to a further round. */
export function leaveFresh({ entries, fresh, late, more }: InboxHead): InboxBatch {
  const kept = new Set([...fresh, ...late]);
  return {
    signals: [],
    settled: entries.filter((entry) => !kept.has(entry)),
    late,
    more: more || fresh.length > 0,
    terminateWaits: fresh.some(isTerminate),
  };
}

/** Signals keep their order whatever their times say. Results fall in by time, and a terminate comes last. */
export function interleave(
  results: readonly HistoryEvent[],
  signals: readonly SignalEvent[],
): HistoryEvent[] {
  let latest = 0;
  const timed = [
    ...results.map((event) => ({ event, time: Date.parse(event.timestamp) })),
    ...signals.map((event) => ({ event, time: (latest = Math.max(latest, Date.parse(event.timestamp))) })),
  ];
  const rank = ({ event, time }: (typeof timed)[number]): number =>
    isTerminate(event) ? Number.MAX_SAFE_INTEGER : time;
  return timed.sort((a, b) => rank(a) - rank(b)).map(({ event }) => event);
}
