import { EntityTraffic } from "./entities/traffic.js";
import { answers, isEnding, isResult, isSignal, isTask } from "./events.js";
import type {
  Ending,
  ExecutionStarted,
  ExecutionTerminated,
  HistoryEvent,
  RuntimeStatus,
  Suspension,
  TaskEvent,
} from "./events.js";

export interface OpenTask {
  readonly index: number;
  readonly event: TaskEvent;
  readonly sourceIds: readonly string[];
}

/** Where one execution stands. Events are added one at a time, so a step costs the same in any history. */
export class Progress {
  length = 0;
  start?: ExecutionStarted;
  /** The first one decides, as it does when the official runtime loads a history. */
  ending?: Ending;
  termination?: ExecutionTerminated;
  suspension?: Suspension;
  lastTimestamp?: string;
  /** Activities, children and timers with no result yet, by task id. */
  readonly open = new Map<number, OpenTask>();
  readonly entities = new EntityTraffic();
  readonly signalIds = new Set<string>();
  readonly sourceIds = new Set<string>();
  lastEpisode: { readonly sourceIds: readonly string[]; readonly closed: boolean } = {
    sourceIds: [],
    closed: true,
  };

  static of(events: Iterable<HistoryEvent>): Progress {
    const progress = new Progress();
    for (const event of events) progress.add(event);
    return progress;
  }

  get status(): RuntimeStatus {
    if (this.ending) return this.ending.status;
    if (!this.start) return "Pending";
    return this.suspension ? "Suspended" : "Running";
  }

  get isLive(): boolean {
    return this.start !== undefined && this.ending === undefined;
  }

  add(event: HistoryEvent): void {
    const index = this.length++;
    if (isSignal(event) && event.signalId !== undefined) this.signalIds.add(event.signalId);
    if (event.type !== "GenericEvent") this.lastTimestamp = event.timestamp;
    this.entities.add(index, event);

    if (isTask(event)) {
      this.open.set(event.taskId, { index, event, sourceIds: this.lastEpisode.sourceIds });
    } else if (isResult(event)) {
      if (answers(event, this.open.get(event.taskId)?.event)) this.open.delete(event.taskId);
    } else if (isEnding(event)) {
      this.ending ??= event;
    } else {
      this.addMarker(event);
    }
  }

  /** Swaps an event that was added for a fuller copy of it. */
  replace(added: HistoryEvent | undefined, copy: HistoryEvent): void {
    if (added === this.start) this.start = copy as ExecutionStarted;
    else if (added === this.ending) this.ending = copy as Ending;
    else if (added === this.suspension) this.suspension = copy as Suspension;
  }

  private addMarker(event: HistoryEvent): void {
    switch (event.type) {
      case "OrchestratorStarted":
        this.lastEpisode = { sourceIds: event.sourceIds ?? [], closed: false };
        for (const id of this.lastEpisode.sourceIds) this.sourceIds.add(id);
        break;
      case "OrchestratorCompleted":
        this.lastEpisode = { ...this.lastEpisode, closed: true };
        break;
      case "ExecutionStarted":
        this.start ??= event;
        break;
      case "ExecutionTerminated":
        this.termination ??= event;
        break;
      case "ExecutionSuspended":
        this.suspension = event;
        break;
      case "ExecutionResumed":
        this.suspension = undefined;
        break;
      default:
    }
  }
}
