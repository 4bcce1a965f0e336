import { forAll } from "../../util/concurrency.js";
import { startIdOf } from "../../history/events.js";
import type { HistoryEvent, SignalEvent } from "../../history/events.js";
import type { Progress } from "../../history/progress.js";
import type { Inbox, InboxEntry } from "../../hub/tables/inbox.js";

const entriesInARound = 64;
/** Each can take 16 MiB. */
const largeEntriesInARound = 8;

/** The head of an inbox, as one round has read it. */
export interface InboxHead {
  readonly entries: readonly InboxEntry[];
  /** Those that are neither recorded, nor meant for a start that is over. */
  readonly fresh: readonly InboxEntry[];
  readonly more: boolean;
}

/** What a round takes from the inbox. */
export interface InboxBatch {
  /** In order. */
  readonly signals: readonly SignalEvent[];
  /** To be removed after the commit. They are recorded in this round or an earlier one, or no longer apply. */
  readonly settled: readonly InboxEntry[];
  /** Whether entries are left for a further round. */
  readonly more: boolean;
  /** Whether a terminate is among those. */
  readonly terminateWaits: boolean;
}

export const emptyBatch: InboxBatch = { signals: [], settled: [], more: false, terminateWaits: false };

export function isTerminate({ type }: Pick<HistoryEvent, "type">): boolean {
  return type === "ExecutionTerminated";
}

/** With `whole` it reads to the end, since a terminate may have to be reached behind any number of events. */
export async function readHead(
  inbox: Inbox,
  instanceId: string,
  { progress, whole }: { readonly progress: Progress; readonly whole: boolean },
  hasReceipt: (id: string) => Promise<boolean>,
): Promise<InboxHead> {
  const { entries, more } = await inbox.read(instanceId, whole ? Infinity : entriesInARound);
  const current = progress.start && startIdOf(progress.start);
  const over = new Set<string | undefined>();
  await forAll(new Set(entries.flatMap(({ startId }) => startId ?? [])), async (startId) => {
    if (startId === current ? !progress.isLive : await hasReceipt(startId)) over.add(startId);
  });
  // A request that was repeated has an entry for each try. The first one counts.
  const firsts = new Map<string, InboxEntry>();
  for (const entry of entries) {
    const known = progress.signalIds.has(entry.signalId) || firsts.has(entry.signalId);
    if (!known && !over.has(entry.startId)) firsts.set(entry.signalId, entry);
  }
  const fresh = await forAll(firsts.values(), async (entry) =>
    (await hasReceipt(entry.signalId)) ? [] : [entry],
  );
  return { entries, fresh: fresh.flat(), more };
}

/**
 * How many of these go into one episode. The code acts on earlier signals before a suspend or a terminate stops
 * it, unless they are taken `atOnce`. What follows a terminate is never recorded.
 */
export function batchLength(fresh: readonly InboxEntry[], atOnce: boolean): number {
  const terminate = fresh.findIndex(isTerminate);
  if (terminate === 0 || (atOnce && terminate > 0)) return terminate + 1;
  let large = 0;
  const end = fresh.findIndex(({ type, blob }, index) => {
    const stops = !atOnce && (type === "ExecutionSuspended" || type === "ExecutionTerminated");
    return (index > 0 && stops) || (blob !== undefined && ++large > largeEntriesInARound);
  });
  return end < 0 ? fresh.length : end;
}

/** Takes the first `length` fresh entries. Without `records`, there is nothing left to record them in. */
export async function takeBatch(
  inbox: Inbox,
  { entries, fresh, more }: InboxHead,
  length: number,
  records: boolean,
): Promise<InboxBatch> {
  const left = fresh.slice(length);
  const opened = records ? await forAll(fresh.slice(0, length), (entry) => inbox.open(entry)) : [];
  const kept = new Set(left);
  return {
    signals: opened.filter((signal) => signal !== undefined),
    settled: entries.filter((entry) => !kept.has(entry)),
    more: more || left.length > 0,
    terminateWaits: left.some(isTerminate),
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
