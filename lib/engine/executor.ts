import azure from "@azure/functions";
import type { LogHandler } from "@azure/functions";
import type {
  ExceptionPropertiesProvider,
  OrchestrationContext,
  OrchestrationHandler,
} from "durable-functions";
import { plainOf } from "../basics/json.js";
import { isFailure } from "../history/events.js";
import type {
  Ending,
  EventRaised,
  ExecutionStarted,
  FailureDetails,
  ResultEvent,
} from "../history/events.js";
import { askOf, inputOf, jsonOf } from "./asks.js";
import type { Ask } from "./asks.js";
import { EventWaits } from "./event-waits.js";
import { failureOf, plainFailure } from "./failures.js";
import { nextPoll, usualPollSeconds } from "./http-calls.js";
import type { HttpReply } from "./http-calls.js";
import {
  ActionType,
  CallHttpWithPollingTask,
  newContext,
  RetryableTask,
  taskFailedError,
  TaskOrchestrationExecutor,
  WhenAllTask,
} from "./internals.js";
import type { Action, RetryTask, Task } from "./internals.js";
import { retryPause } from "./retries.js";

/** How the code ended. For ContinuedAsNew, `result` is the next input. */
export type Outcome = Pick<Ending, "status" | "result" | "failure" | "causeTaskId">;

export interface ExecutorOptions {
  readonly handler: OrchestrationHandler;
  readonly executionId: string;
  readonly exceptionProperties?: ExceptionPropertiesProvider;
  readonly logHandler: LogHandler;
  readonly onAsk: (ask: Ask) => void;
}

function refuseEntities(): never {
  throw new Error("Respool does not run entities or locks. Keep this orchestrator on the official runtime.");
}

function parse(json: string | undefined): unknown {
  return json ? JSON.parse(json) : undefined;
}

function* ancestorsOf(task: Task): Generator<Task> {
  for (let parent = task.parent; parent; parent = parent.parent) yield parent;
}

/** One live run of an orchestrator, fed a result or an event at a time. Nothing that the code does throws here. */
export class Executor extends TaskOrchestrationExecutor {
  outcome?: Outcome;
  readonly events = new EventWaits<Task>();
  private readonly tasks = new Map<number, Task>();
  private readonly retries = new WeakMap<Task, { readonly first: Ask; failedAt?: number }>();
  /** A poll that has its id, by the timer that it waits behind. */
  private readonly heldPolls = new WeakMap<Task, Ask>();
  private readonly taskErrors = new WeakMap<object, { taskId: number; failure: FailureDetails }>();
  private nextInput?: string;
  private resumptions = 0;
  private clock = new Date(0);

  constructor(private readonly options: ExecutorOptions) {
    super();
  }

  get nextTaskId(): number {
    return this.sequenceNumber;
  }

  set replaying(replaying: boolean) {
    this._isReplaying = replaying;
  }

  advanceClock(time: Date): void {
    if (time > this.clock) this.clock = time;
  }

  start(start: ExecutionStarted): void {
    const { handler, logHandler } = this.options;
    this.step(() => {
      const fields = {
        instanceId: start.instance.InstanceId,
        parentInstanceId: start.parent?.OrchestrationInstance.InstanceId,
        version: start.version,
        input: parse(start.input) ?? undefined,
        now: new Date(this.clock),
        pollMilliseconds: usualPollSeconds * 1000,
      };
      const refusals = { callEntity: refuseEntities, signalEntity: refuseEntities, lock: refuseEntities };
      this.context = Object.assign(newContext(fields, this), refusals);
      const invocation = new azure.InvocationContext({ functionName: start.name, logHandler });
      this.generator = guarded(handler, Object.assign(invocation, { df: this.context }));
    });
  }

  raise(event: EventRaised): void {
    if (this.outcome) return this.events.keep(event);
    this.step(() => this.events.raise(event)?.setValue(false, parse(event.input), this));
  }

  settle(result: ResultEvent): void {
    const task = this.tasks.get(result.taskId);
    this.tasks.delete(result.taskId);
    if (!task || (this.outcome && !outlivesCode(task))) return;
    this.step(() => {
      if (isFailure(result)) {
        const failure = result.failure ?? plainFailure("Error", result.reason ?? "");
        const name = (task.parent instanceof RetryableTask ? task.parent : task).action.functionName;
        const error = taskFailedError(plainOf(failure), name, result.taskId);
        this.taskErrors.set(error, { taskId: result.taskId, failure });
        return task.setValue(true, error, this);
      }
      const poll = this.heldPolls.get(task);
      if (poll) this.options.onAsk(poll);
      const value = result.type === "TimerFired" ? undefined : (parse(result.result) ?? null);
      const polls = task.action.httpRequest && task.parent instanceof CallHttpWithPollingTask;
      task.setValue(false, polls ? this.preparePoll(task.parent, value as HttpReply) : value, this);
    });
  }

  /** Whether this timer stands before an attempt that the ending must wait for. */
  delaysEnding(timerId: number): boolean {
    const task = this.tasks.get(timerId);
    return task !== undefined && outlivesCode(task);
  }

  /** Whether each of these tasks is part of a `Task.all` with a task that stays open, so that its success runs no code. */
  onlyFillsIn(taskIds: readonly number[], staysOpen: (taskId: number) => boolean): boolean {
    const parts = taskIds.map((id) => {
      const task = this.tasks.get(id);
      return task?.parent instanceof RetryableTask ? task.parent : task;
    });
    const waits = (part: Task): boolean => {
      const { id } = (part instanceof RetryableTask && part.children.at(-1)) || part;
      return typeof id === "number" && staysOpen(id);
    };
    const wholes = new Set(parts.map((part) => (part === this.currentTask ? undefined : part?.parent)));
    // From the end, since results tend to come in order.
    return [...wholes].every((whole) => whole instanceof WhenAllTask && whole.children?.findLast(waits));
  }

  /** A wait that lost a race is still there, but nothing hangs on it. */
  awaitedEvents(): string[] {
    return this.outcome ? [] : this.events.names((wait) => ![...ancestorsOf(wait)].some((t) => t.hasResult));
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

  protected override trackOpenTask(task: Task): void {
    if (task.hasResult || (this.nextInput !== undefined && !this.outcome)) return;
    if (task.children) {
      for (const child of task.children) this.trackOpenTask(child);
    } else if (typeof task.id === "string") {
      const event = this.events.wait(task.id, task);
      if (event) task.setValue(false, parse(event.input), this);
    } else if (task.id === false) {
      task.id = this.sequenceNumber++;
      this.tasks.set(task.id, task);
      this.ask(task, task.id);
    }
  }

  private ask(task: Task, taskId: number): void {
    const { parent } = task;
    if (parent instanceof RetryableTask) return this.options.onAsk(this.retryAsk(parent, taskId));
    const ask = askOf(task.action, taskId, this.options.executionId);
    const timer =
      parent instanceof CallHttpWithPollingTask && task.action.httpRequest && parent.children?.at(-2);
    if (timer) this.heldPolls.set(timer, ask);
    else this.options.onAsk(ask);
  }

  // The package only counts the timers and attempts of a retry. The official extension makes them, so we do.
  private retryAsk(retry: RetryTask, taskId: number): Ask {
    const state = this.retries.get(retry);
    if (!state) {
      const first = askOf(retry.action, taskId, this.options.executionId);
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
    const pause = retryPause(retry.retryOptions, retry.children.length / 2, now - state.failedAt);
    if (pause === undefined) retry.attemptNumber = Infinity;
    return { type: "TimerCreated", taskId, retryOf, fireAt: new Date(now + (pause ?? 0)).toISOString() };
  }

  // The package repeats the first request and reads only seconds, so it is handed the poll and the pause.
  private preparePoll(polling: Task, reply: HttpReply): HttpReply {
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

/** When `Task.all` throws, its other retries run on, so that a rewind need not redo them. */
function outlivesCode(task: Task): boolean {
  if (!(task.parent instanceof RetryableTask)) return false;
  return [...ancestorsOf(task.parent)].some((parent) => parent instanceof WhenAllTask && parent.isFaulted);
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
