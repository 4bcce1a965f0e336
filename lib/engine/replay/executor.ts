import azure from "@azure/functions";
import type { LogHandler } from "@azure/functions";
import type {
  ExceptionPropertiesProvider,
  OrchestrationContext,
  OrchestrationHandler,
} from "durable-functions";
import { plainOf } from "../../util/json.js";
import { isFailure } from "../../history/events.js";
import type {
  Ending,
  EventRaised,
  ExecutionStarted,
  FailureDetails,
  ResultEvent,
  TaskEvent,
} from "../../history/events.js";
import { taskRequestOf, inputOf, jsonOf, type TaskRequest } from "./task-requests.js";
import { callResultIn, EntityCalls } from "./entity-calls.js";
import { EventBuffer } from "./combinations/event-buffer.js";
import { failureOf, plainFailure } from "../../history/failures.js";
import { nextPoll, type HttpCallResponse } from "../activities/http-calls.js";
import {
  ActionType,
  CallHttpWithPollingTask,
  isPackageTask,
  newContext,
  RetryableTask,
  taskFailedError,
  TaskOrchestrationExecutor,
  watched,
} from "./package-internals.js";
import type { Action, Combination, RetryTask, PackageTask, TaskMakers } from "./package-internals.js";
import { OwnRules } from "./combinations/own-rules.js";
import { PackageRules } from "./combinations/package-rules.js";
import { retryPause } from "./retries.js";
import { eventNameOf, parse, type TaskRules } from "./combinations/task-rules.js";

/** How the code ended. For ContinuedAsNew, `result` is the next input. */
export type Outcome = Pick<Ending, "status" | "result" | "failure" | "causeTaskId">;

export interface ExecutorOptions {
  readonly handler: OrchestrationHandler;
  readonly instanceId: string;
  readonly executionId: string;
  /** For a child that is given none. */
  readonly defaultVersion?: string;
  readonly exceptionProperties?: ExceptionPropertiesProvider;
  readonly logHandler: LogHandler;
  readonly onRequest: (request: TaskRequest) => void;
}

/** The task that the code holds: the retry, long timer or polled HTTP call that this one is a step of, or itself. */
function callOf(task: PackageTask): PackageTask {
  return task.parent && !task.parent.combines ? task.parent : task;
}

/** One live run of an orchestrator, fed a result or an event at a time. Nothing that the code does throws here. */
export class Executor extends TaskOrchestrationExecutor {
  outcome?: Outcome;
  readonly events = new EventBuffer();
  readonly entities: EntityCalls;
  /** How often the code has been resumed. */
  turns = 0;
  private rules: TaskRules = new PackageRules(this.events, this.startCall.bind(this));
  private arrivals = 0;
  private combinations = 0;
  private inCode = false;
  private readonly tasks = new Map<number, PackageTask>();
  private readonly retries = new WeakMap<
    PackageTask,
    { readonly first: TaskRequest<TaskEvent>; failedAt?: number; isOver?: boolean }
  >();
  /** A poll that has its id, by the timer that it waits behind. */
  private readonly heldPolls = new WeakMap<PackageTask, TaskRequest>();
  private readonly taskErrors = new WeakMap<object, { taskId: number; failure: FailureDetails }>();
  private nextInput?: string;
  private resumptions = 0;
  private clock = new Date(0);

  constructor(private readonly options: ExecutorOptions) {
    super();
    this.entities = new EntityCalls(options.instanceId, options.executionId);
  }

  get nextTaskId(): number {
    return this.sequenceNumber;
  }

  set replaying(replaying: boolean) {
    this._isReplaying = replaying;
  }

  get followsPackage(): boolean {
    return this.rules instanceof PackageRules;
  }

  /** For good. Code that the package's rules had left waiting for what has already happened goes on. */
  adoptOwnRules(): void {
    if (!(this.rules instanceof PackageRules)) return;
    this.rules.handOver();
    this.rules = new OwnRules(this.events, this.startCall.bind(this));
    if (this.turns > 0 && !this.outcome)
      this.step(() => (this.currentTask = this.rules.yielded(this.currentTask)));
  }

  advanceClock(time: Date): void {
    if (time > this.clock) this.clock = time;
  }

  start(start: ExecutionStarted): void {
    const { handler, logHandler } = this.options;
    this.step(() => {
      const input = parse(start.input) ?? undefined;
      const context = newContext(start, input, new Date(this.clock), this);
      this.context = Object.assign(context, this.taskMakers(context as unknown as TaskMakers));
      const invocation = new azure.InvocationContext({ functionName: start.name, logHandler });
      const code = guarded(handler, Object.assign(invocation, { df: this.context }));
      this.generator = {
        next: (value?: unknown) => this.resume(() => code.next(value)),
        throw: (error: unknown) => this.resume(() => code.throw(error)),
      };
    });
  }

  raise(event: EventRaised): void {
    const taskId = this.entities.taskIdOf(event);
    if (taskId !== undefined) return this.finish(taskId, (task) => this.setResponse(task, event, taskId));
    this.events.keep(event, ++this.arrivals);
    if (!this.outcome) this.step(() => this.rules.raised(event.name));
  }

  settle(result: ResultEvent): void {
    this.finish(result.taskId, (task) => this.setResult(task, result));
  }

  /** Whether this timer stands before an attempt that the ending must wait for. */
  delaysEnding(timerId: number): boolean {
    const task = this.tasks.get(timerId);
    return task !== undefined && this.outlivesCode(task);
  }

  /** Whether the success of these tasks is sure to run no code, ask for nothing and bring no ending. */
  onlyFillsIn(taskIds: readonly number[], staysOpen: (taskId: number) => boolean): boolean {
    if (this.outcome) {
      for (const taskId of this.tasks.keys()) if (staysOpen(taskId)) return true;
      return false;
    }
    const calls = taskIds.flatMap((id) => this.tasks.get(id) ?? []).map(callOf);
    if (calls.some((call) => call instanceof CallHttpWithPollingTask)) return false;
    return this.rules.onlyFillsIn(calls, (call) => {
      const { id } = (call instanceof RetryableTask && call.children.at(-1)) || call;
      return typeof id === "number" && staysOpen(id);
    });
  }

  cancelledTimers(): number[] {
    return [...this.tasks].flatMap(([taskId, task]) =>
      task.isCanceled || task.parent?.isCanceled ? taskId : [],
    );
  }

  awaitedEvents(): string[] {
    return this.outcome ? [] : this.rules.awaitedEvents();
  }

  /** As JSON. A status that cannot be stored fails the instance. */
  customStatus(): string | undefined {
    try {
      const status = (this.context as typeof this.context | undefined)?.customStatus ?? undefined;
      return status === undefined ? undefined : jsonOf("The custom status", status);
    } catch (error) {
      this.outcome = this.failedBy(error);
      return undefined;
    }
  }

  // The base class recurses once for each settled task, which a long buffer of events would overflow.
  protected override tryResumingUserCode(): void {
    if (this.resumptions++ > 0) return;
    try {
      for (; this.resumptions > 0 && !this.isDoneExecuting(); this.resumptions--) super.tryResumingUserCode();
    } finally {
      this.resumptions = 0;
    }
  }

  protected override addToActions(action: Action): void {
    if (action.actionType === ActionType.ContinueAsNew) this.nextInput ??= inputOf("The next input", action);
  }

  protected override recordFireAndForgetAction(action: Action): void {
    if (this.nextInput !== undefined) return;
    const { entities, sequenceNumber } = this;
    const isSignal = action.actionType === ActionType.SignalEntity;
    const requests = isSignal
      ? [entities.operation(action, sequenceNumber, true)]
      : entities.releases(sequenceNumber);
    this.sequenceNumber += requests.length;
    requests.forEach((request) => this.options.onRequest(request));
  }

  // Waits and combinations are the rules' concern.
  protected override trackOpenTask(task: PackageTask): void {
    if (task.hasResult || task.combines || eventNameOf(task) !== undefined) return;
    if (this.nextInput !== undefined && !this.outcome) return;
    if (task.children) {
      for (const child of task.children) this.trackOpenTask(child);
    } else if (task.id === false) {
      task.id = this.sequenceNumber++;
      this.tasks.set(task.id, task);
      this.request(task, task.id);
    }
  }

  private startCall(call: PackageTask): void {
    call.alreadyScheduled = true;
    this.trackOpenTask(call);
  }

  private taskMakers(context: TaskMakers): TaskMakers {
    const { Task: byPackage, waitForExternalEvent } = context;
    // The engine too reads tasks, as when it stores one that is in the custom status, and not at fixed points.
    const watch = (task: PackageTask): PackageTask =>
      watched(task, () => this.inCode && this.rules.read(task));
    const combiner = (kind: Combination["kind"]) => (parts: PackageTask[]) => {
      const task = this.rules.combine(kind, parts, () => byPackage[kind](parts));
      task.combines = { kind, parts: [...parts], serial: this.combinations++ };
      return watch(task);
    };
    return {
      Task: { all: combiner("all"), any: combiner("any") },
      waitForExternalEvent: (name) => watch(waitForExternalEvent.call(context, name)),
    };
  }

  /** The base class is silent about a yielded task that has finished, so each is taken on its way there. */
  private resume(runCode: () => IteratorResult<unknown>): IteratorResult<unknown> {
    this.turns++;
    this.inCode = true;
    let next: IteratorResult<unknown>;
    try {
      next = runCode();
    } finally {
      this.inCode = false;
    }
    if (next.done || !isPackageTask(next.value) || this.nextInput !== undefined) return next;
    return { value: this.rules.yielded(next.value) };
  }

  private finish(taskId: number, setValue: (task: PackageTask) => void): void {
    const task = this.tasks.get(taskId);
    this.tasks.delete(taskId);
    if (!task || (this.outcome && !this.outlivesCode(task))) return;
    const call = callOf(task);
    if (this.rules.isVoid(call)) return;
    this.step(() => {
      setValue(task);
      if (call.hasResult) this.rules.finished(call, ++this.arrivals);
    });
  }

  private setResponse(task: PackageTask, response: EventRaised, taskId: number): void {
    const { lockSet, instanceId, operation } = task.action;
    if (lockSet) return task.setValue(false, task.lockResult, this);
    this.context._onEntityCallResolved(instanceId);
    const { value, failed, failure } = callResultIn(response);
    if (!failed) return task.setValue(false, value, this);
    const error = failure ? taskFailedError(failure, operation, taskId) : new Error(String(value));
    this.taskErrors.set(error, { taskId, failure: failure ?? plainFailure("Error", error.message) });
    task.setValue(true, error, this);
  }

  private setResult(task: PackageTask, result: ResultEvent): void {
    if (isFailure(result)) {
      const failure = result.failure ?? plainFailure("Error", result.reason ?? "");
      const name = (task.parent instanceof RetryableTask ? task.parent : task).action.functionName;
      const retry = task.parent && this.retries.get(task.parent);
      if (retry && result.supplied !== undefined && failure.IsNonRetriable) retry.isOver = true;
      // The code may have read an official app's failure already, in the words that the package gives it.
      const error =
        result.failure || result.details === undefined
          ? taskFailedError(plainOf(failure), name, result.taskId)
          : new Error(`${result.reason ?? ""} \n ${result.details}`);
      this.taskErrors.set(error, { taskId: result.taskId, failure });
      return task.setValue(true, error, this);
    }
    const poll = this.heldPolls.get(task);
    if (poll) this.options.onRequest(poll);
    const value = result.type === "TimerFired" ? undefined : (parse(result.result) ?? null);
    const polls = task.action.httpRequest && callOf(task) instanceof CallHttpWithPollingTask;
    task.setValue(false, polls ? this.preparePoll(callOf(task), value as HttpCallResponse) : value, this);
  }

  private outlivesCode({ parent }: PackageTask): boolean {
    return parent instanceof RetryableTask && this.rules.outlivesCode(parent);
  }

  private request(task: PackageTask, taskId: number): void {
    const { parent, action } = task;
    if (action.lockSet) return this.options.onRequest(this.entities.lockRequest(action, taskId));
    if (action.actionType === ActionType.CallEntity)
      return this.options.onRequest(this.entities.operation(action, taskId, false));
    if (parent instanceof RetryableTask) return this.options.onRequest(this.retryRequest(parent, taskId));
    const request = taskRequestOf(task.action, taskId, this.options);
    const timer =
      parent instanceof CallHttpWithPollingTask && task.action.httpRequest && parent.children?.at(-2);
    if (timer) this.heldPolls.set(timer, request);
    else this.options.onRequest(request);
  }

  // The package only counts the timers and attempts of a retry. The official extension makes them, so we do.
  private retryRequest(retry: RetryTask, taskId: number): TaskRequest {
    const state = this.retries.get(retry);
    if (!state) {
      const first = taskRequestOf(retry.action, taskId, this.options);
      this.retries.set(retry, { first });
      return first;
    }
    const { first } = state;
    const retryOf = first.taskId;
    if (retry.children.length % 2 === 1) {
      const renamed = first.type === "SubOrchestrationInstanceCreated" && !retry.action.instanceId;
      return {
        ...first,
        taskId,
        retryOf,
        ...(renamed && { instanceId: `${this.options.executionId}:${taskId}` }),
      };
    }
    const now = this.clock.getTime();
    state.failedAt ??= now;
    const pause = state.isOver
      ? undefined
      : retryPause(retry.retryOptions, retry.children.length / 2, now - state.failedAt);
    if (pause === undefined) retry.attemptNumber = Infinity;
    return { type: "TimerCreated", taskId, retryOf, fireAt: new Date(now + (pause ?? 0)).toISOString() };
  }

  // The package repeats the first request and reads only seconds, so it is handed the poll and the pause.
  private preparePoll(polling: PackageTask, reply: HttpCallResponse): HttpCallResponse {
    const { httpRequest } = polling.action;
    const poll = httpRequest && nextPoll(httpRequest, reply, this.clock);
    if (!poll) return reply;
    polling.action = { httpRequest: poll.call };
    return { ...reply, headers: { location: poll.location, "retry-after": String(poll.seconds) } };
  }

  private step(act: () => void): void {
    try {
      // A copy, since code often adds to this date in place.
      if (this.context as unknown) this.context.currentUtcDateTime = new Date(this.clock);
      act();
      if (this.outcome) return;
      this.tryResumingUserCode();
      if (this.exception !== undefined) this.outcome = this.failedBy(this.exception);
      else if (this.nextInput !== undefined)
        this.outcome = { status: "ContinuedAsNew", result: this.nextInput };
      else if (this.isDoneExecuting())
        this.outcome = { status: "Completed", result: jsonOf("The output", this.output) };
    } catch (error) {
      this.outcome = this.failedBy(error);
    }
  }

  private failedBy(error: unknown): Outcome {
    const own = error instanceof Error ? this.taskErrors.get(error) : undefined;
    const cause =
      error instanceof Error && error.cause instanceof Error ? this.taskErrors.get(error.cause) : undefined;
    const failure = own?.failure ?? failureOf(error, this.options.exceptionProperties);
    return { status: "Failed", failure, causeTaskId: (own ?? cause)?.taskId };
  }
}

function* guarded(handler: OrchestrationHandler, context: OrchestrationContext): Generator {
  try {
    const generator = handler(context) as Partial<Generator> | undefined;
    if (!generator?.[Symbol.iterator]) {
      // An async function has started by now, and its rejection would end the process.
      Promise.resolve(generator).catch(() => undefined);
      throw new TypeError("An orchestrator must be a generator function (function*), and not async.");
    }
    return yield* generator as Generator<unknown, unknown>;
  } catch (error) {
    // The base class takes a missing exception for none.
    throw (error ?? new Error(`The orchestrator threw ${String(error)}.`)) as Error;
  }
}
