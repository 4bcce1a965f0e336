import type { EntityRequest } from "../../history/entities/messages.js";
import type { SortedSender, SorterState } from "../../history/entities/state.js";
import { millisecondsOf, noTime, ticksOf, timeOfTicks } from "../../history/entities/ticks.js";

/** The official runtime's default for how long a request may be overtaken. */
const reorderMilliseconds = 30 * 60_000;

/** While requests of the official runtime may still come. */
export interface Sorting {
  /** The horizon as the official runtime left it. */
  readonly horizon?: string;
  /** In milliseconds. */
  readonly until: number;
}

const byTimestamp = (a: EntityRequest, b: EntityRequest): number =>
  Number(ticksOf(a.Timestamp) - ticksOf(b.Timestamp));
const bufferOf = (sender: SortedSender | undefined): EntityRequest[] =>
  Object.values(sender?.Buffered ?? {}).sort(byTimestamp);

/**
 * Serves a handover. The official runtime sends requests on a queue, so each names its predecessor, and the entity
 * puts them back in order. Ours come in order, and only move the horizon, so that the official runtime never
 * waits for one of them.
 */
export class Sorter {
  private readonly senders: Map<string, SortedSender>;
  private latest?: string;

  constructor(
    private readonly stored: SorterState,
    public sorting: Sorting | undefined,
    private readonly now: number,
  ) {
    this.senders = new Map(Object.entries(stored.ReceivedFromInstance ?? {}));
    this.latest = stored.ReceiveHorizon;
    if (this.senders.size > 0) this.sorting ??= this.renewed();
  }

  get holdsRequests(): boolean {
    return [...this.senders.values()].some((sender) => sender.Buffered !== undefined);
  }

  /** Gives up on predecessors that have not come in time. */
  expired(): EntityRequest[] {
    if (!this.sorting || this.sorting.until > this.now) return [];
    const held = [...this.senders.values()].flatMap(bufferOf);
    this.senders.clear();
    this.sorting = undefined;
    return held;
  }

  /** The requests that may now join the queue. */
  sort(request: EntityRequest, byQueue: boolean): EntityRequest[] {
    const { parent, parentExecution, Timestamp, Predecessor, pos, due } = request;
    if (parent === undefined || pos || due !== undefined || millisecondsOf(Timestamp) <= 0) return [request];
    const follows = byQueue || Predecessor !== undefined;
    if (follows) this.sorting = this.renewed();
    if (parentExecution !== undefined && ticksOf(Timestamp) >= ticksOf(this.latest))
      this.latest = timeOfTicks(ticksOf(Timestamp) + 1n);
    const known = this.senders.get(parent);
    if (!follows && !known?.Buffered) return [request];

    const same = known?.ExecutionId === parentExecution ? known : undefined;
    const ready = same ? [] : bufferOf(known);
    let Last = same?.Last ?? noTime;
    const horizon = ticksOf(this.sorting?.horizon);
    if (byQueue && ticksOf(Timestamp) <= ticksOf(Last)) return ticksOf(Timestamp) < horizon ? [request] : [];
    const Buffered: Record<string, EntityRequest> = {};
    let waits = false;
    for (const each of [...bufferOf(same), request].sort(byTimestamp)) {
      const predecessor = ticksOf(each.Predecessor);
      waits ||= predecessor > ticksOf(Last) && predecessor >= horizon;
      if (waits) Buffered[each.Timestamp ?? noTime] = each;
      else {
        ready.push(each);
        Last = each.Timestamp ?? Last;
      }
    }
    this.senders.set(parent, { Last, ExecutionId: parentExecution, Buffered: waits ? Buffered : undefined });
    return ready;
  }

  state(): SorterState {
    const ReceivedFromInstance = this.senders.size > 0 ? Object.fromEntries(this.senders) : undefined;
    return { ...this.stored, ReceivedFromInstance, ReceiveHorizon: this.latest };
  }

  private renewed(): Sorting {
    return {
      horizon: this.sorting ? this.sorting.horizon : this.latest,
      until: this.now + reorderMilliseconds,
    };
  }
}
