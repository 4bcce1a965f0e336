import type { LogHandler } from "@azure/functions";
import { isEnding, isResult, isTask, lastPackageEpisode } from "../../history/events.js";
import type {
  Ending,
  EventRaised,
  EventSent,
  ExecutionStarted,
  FailureDetails,
  HistoryEvent,
  TaskEvent,
} from "../../history/events.js";
import { describeTask, isSameTask, type TaskRequest } from "./task-requests.js";
import { Executor, type ExecutorOptions } from "./executor.js";
import type { Registry } from "../registry.js";
import { versionMismatch } from "../versions.js";

/** The error type of an instance whose code no longer fits its history. */
export const mismatchType = "NonDeterministicOrchestrationError";

/** An orchestrator, run against a history row by row. The executor itself checks nothing, so this does. */
export class Replay {
  /** Rows fed so far. */
  length = 0;
  /** Set at the first row that the code does not account for. No code runs after it. */
  mismatch?: string;
  mismatchRow?: number;
  /** What the code has asked for that has no row, by task id. */
  readonly unrecorded = new Map<number, TaskRequest>();
  readonly executor: Executor;
  private whileSuspended?: HistoryEvent[];
  private ownRulesDue = false;

  private constructor(
    options: Omit<ExecutorOptions, "onRequest">,
    private readonly lastPackageEpisode: number,
  ) {
    this.executor = new Executor({
      ...options,
      onRequest: (request) => this.unrecorded.set(request.taskId, request),
    });
  }

  /** Nothing if this app has no such orchestrator, or not for that version. `recorded` is the history so far; it is not fed. */
  static of(
    registry: Registry,
    { name, version, instance }: Pick<ExecutionStarted, "name" | "version" | "instance">,
    logHandler: LogHandler,
    recorded: readonly HistoryEvent[] = [],
  ): Replay | undefined {
    const handler = registry.orchestration(name)?.handler;
    const { exceptionProperties, versioning } = registry;
    if (!handler || versionMismatch(versioning, version) !== undefined) return undefined;
    const { InstanceId: instanceId, ExecutionId: executionId } = instance;
    const { defaultVersion } = versioning;
    return new Replay(
      { handler, instanceId, executionId, defaultVersion, exceptionProperties, logHandler },
      lastPackageEpisode(recorded),
    );
  }

  /** `event` must be loaded. `replaying` is what the code sees as `isReplaying`. */
  feed(event: HistoryEvent, replaying: boolean): void {
    const index = this.length++;
    if (this.mismatch !== undefined) return;
    this.executor.replaying = replaying;
    if (isTask(event)) return this.checkTask(index, event);
    if (event.type === "EventSent") return this.checkSent(index, event);
    if (isEnding(event)) return this.checkEnding(index, event);
    switch (event.type) {
      case "OrchestratorStarted":
        this.executor.advanceClock(new Date(event.timestamp));
        this.executor.entities.time = event.timestamp;
        this.executor.entities.isOfficial = !event.ownRules;
        this.ownRulesDue ||= event.ownRules === true && index > this.lastPackageEpisode;
        if (this.ownRulesDue && !this.whileSuspended) this.executor.adoptOwnRules();
        return;
      case "ExecutionStarted":
        return this.executor.start(event);
      case "ExecutionSuspended":
        this.whileSuspended ??= [];
        return;
      case "ExecutionResumed":
        if (this.ownRulesDue) this.executor.adoptOwnRules();
        for (const held of this.whileSuspended ?? []) this.deliver(held);
        this.whileSuspended = undefined;
        return;
      default:
        if (this.whileSuspended) this.whileSuspended.push(event);
        else this.deliver(event);
    }
  }

  /** Events that the code has not taken, oldest first. */
  unconsumedEvents(): EventRaised[] {
    return [...this.executor.events.unconsumed];
  }

  private deliver(event: HistoryEvent): void {
    if (event.type === "EventRaised") return this.executor.raise(event);
    if (!isResult(event)) return;
    this.unrecorded.delete(event.taskId);
    this.executor.settle(event);
  }

  private checkTask(index: number, task: TaskEvent | EventSent): void {
    const request = this.unrecorded.get(task.taskId);
    if (request && isSameTask(request, task)) this.unrecorded.delete(task.taskId);
    else this.report(index, `${describeTask(task)} as task ${task.taskId}`, this.describeCode(request));
  }

  private checkSent(index: number, sent: EventSent): void {
    const { entities, outcome } = this.executor;
    entities.recorded(sent);
    // The official runtime adds the releases of a lock that the code still held at its end.
    if (!outcome || sent.name !== "release" || this.unrecorded.has(sent.taskId)) this.checkTask(index, sent);
  }

  private checkEnding(index: number, { status }: Ending): void {
    if (status === "Terminated" || status === "Canceled" || status === this.executor.outcome?.status) return;
    const [request] = this.unrecorded.values();
    this.report(index, `the ending ${status}`, this.describeCode(request));
  }

  private describeCode(request: TaskRequest | undefined): string {
    const { outcome } = this.executor;
    if (request || !outcome) return `asks for ${describeTask(request)}`;
    return `has ended as ${outcome.status}${outcome.failure ? ` (${outcome.failure.ErrorMessage})` : ""}`;
  }

  private report(index: number, recorded: string, actual: string): void {
    this.mismatchRow = index;
    this.mismatch =
      `Row ${index} of the history records ${recorded}, but there the code ${actual}. ` +
      "The orchestrator has changed, or depends on something besides its history.";
  }
}

export interface Replayed {
  readonly mismatch?: string;
  readonly mismatchRow?: number;
  /** As JSON. */
  readonly customStatus?: string;
  /** Asked for by the code, and not in the history. */
  readonly unrecorded: readonly (TaskEvent | EventSent)[];
  /** By task id: each call that has a row, as the code makes it now. */
  readonly recorded: ReadonlyMap<number, TaskRequest>;
  readonly awaitedEvents: readonly string[];
  /** By task id. Their rows stay open. */
  readonly cancelledTimers: readonly number[];
  /** Whether the code has run to its end. */
  readonly finished: boolean;
  /** If that end is an error. */
  readonly failure?: FailureDetails;
  /** The rules of `durable-functions` have left it waiting for what has already happened. */
  readonly stalled: boolean;
}

/** Runs the code against loaded events, and sends and writes nothing. Nothing comes back if this app lacks the code. */
export function replayHistory(registry: Registry, events: readonly HistoryEvent[]): Replayed | undefined {
  const start = events.find((event): event is ExecutionStarted => event.type === "ExecutionStarted");
  const replay = start && Replay.of(registry, start, () => undefined, events);
  if (!replay) return undefined;
  // The engine runs no code in an episode that terminates, and nothing after an ending counts.
  const end = events.findIndex((event) => event.type === "ExecutionTerminated" || isEnding(event));
  const terminated = events[end]?.type === "ExecutionTerminated";
  const episode = events.findLastIndex((event, index) => index < end && event.type === "OrchestratorStarted");
  const requests = new Map<number, TaskRequest>();
  for (const event of end < 0 ? events : events.slice(0, terminated ? episode : end + 1)) {
    const request = (isTask(event) || event.type === "EventSent") && replay.unrecorded.get(event.taskId);
    if (request) requests.set(request.taskId, request);
    replay.feed(event, true);
  }
  const timestamp = events.at(-1)?.timestamp ?? start.timestamp;
  const { executor } = replay;
  const recorded = {
    mismatch: replay.mismatch,
    mismatchRow: replay.mismatchRow,
    customStatus: executor.customStatus(),
    unrecorded: Array.from(replay.unrecorded.values(), (request) => ({ ...request, timestamp })),
    awaitedEvents: executor.awaitedEvents(),
    cancelledTimers: executor.cancelledTimers(),
    recorded: requests,
    finished: executor.outcome !== undefined,
    failure: executor.outcome?.failure,
  };
  // The next episode would show whether the code is stalled, so one is begun.
  const { turns } = executor;
  if (end < 0) replay.feed({ type: "OrchestratorStarted", timestamp, ownRules: true }, true);
  if (executor.turns > turns) return { ...recorded, stalled: true };
  return { ...recorded, stalled: false, awaitedEvents: executor.awaitedEvents() };
}
