/**
 * The parts of `durable-functions` that it does not export, and their shapes. They are those of the exact
 * version in package.json; the executor's tests fail if they change.
 */
import { createRequire } from "node:module";
import type { InvocationContext } from "@azure/functions";
import type {
  DurableOrchestrationContext,
  EntityContext,
  RegisteredActivity,
  RegisteredOrchestration,
  RetryOptions,
} from "durable-functions";
import type { EntityAddress } from "../../history/entities/address.js";
import type { ExecutionStarted, FailureDetails } from "../../history/events.js";
import { usualPollSeconds, type HttpCall } from "../activities/http-calls.js";

export interface Action {
  readonly actionType?: number;
  readonly functionName?: string;
  /** An activity's or a next generation's string is already JSON; any other input is not. */
  readonly input?: unknown;
  readonly instanceId?: string;
  readonly version?: string;
  readonly fireAt?: Date;
  readonly httpRequest?: HttpCall;
  readonly operation?: string;
  /** Sorted, and each once. */
  readonly lockSet?: readonly EntityAddress[];
}

export interface Combination {
  readonly kind: "all" | "any";
  readonly parts: readonly PackageTask[];
  /** Counts the combinations of one run in the order of their making. */
  readonly serial: number;
}

/** What we note on the package's tasks. */
interface TaskNotes {
  combines?: Combination;
  /** The place of what finished it, among the results and events that have reached the code. */
  finishedAt?: number;
  /** It has been yielded, by itself or in a combination. */
  started?: boolean;
  /** It was open under a `Task.all` when that failed. */
  outlivesCode?: boolean;
}

export interface PackageTask extends TaskNotes {
  /** False until it is first yielded. A wait for an event has the event's name. */
  id: number | string | false;
  action: Action;
  /** The one task that the package tells when this one finishes. */
  parent?: PackageTask;
  readonly children?: readonly PackageTask[];
  /** Makes `withRetry` refuse. */
  alreadyScheduled: boolean;
  readonly hasResult: boolean;
  readonly isFaulted: boolean;
  readonly isCanceled?: boolean;
  readonly result?: unknown;
  /** What the code gets when this lock is granted. */
  readonly lockResult?: unknown;
  /** An attempt or a pause of a retry needs the executor. */
  setValue(isError: boolean, value: unknown, executor?: BaseExecutor): void;
}

/** Its children are the first attempt, then by turns a timer and an attempt, the last a timer. */
export interface RetryTask extends PackageTask {
  readonly children: readonly PackageTask[];
  readonly retryOptions: RetryOptions;
  /** Past the most attempts, the next timer's firing fails the task. */
  attemptNumber: number;
}

/** The parts of the context that make waits and combinations. */
export interface TaskMakers {
  Task: Record<Combination["kind"], (parts: PackageTask[]) => PackageTask>;
  waitForExternalEvent: (name: string) => PackageTask;
}

export interface Context extends DurableOrchestrationContext {
  currentUtcDateTime: Date;
  /** Within a lock, it allows the next call of that entity. */
  _onEntityCallResolved(entityId: string | undefined): void;
}

interface EntityBatch {
  readonly self: EntityAddress;
  readonly exists: boolean;
  readonly state?: string;
  readonly batch: readonly { readonly name: string; readonly input?: string }[];
}

interface EntityBatchResult {
  readonly entityExists: boolean;
  readonly entityState?: string;
  readonly results: readonly { readonly result?: string }[];
}

interface EntityRunner {
  listen(): (batch: EntityBatch, context: InvocationContext) => Promise<EntityBatchResult>;
}

export declare class BaseExecutor {
  protected context: Context;
  protected generator: Pick<Generator, "next" | "throw">;
  /** What the code last yielded. */
  protected currentTask: PackageTask;
  protected sequenceNumber: number;
  protected output: unknown;
  protected exception: unknown;
  protected _isReplaying: boolean;
  protected isDoneExecuting(): boolean;
  /** Runs the code to its next open task, calling itself for each task that is already settled. */
  protected tryResumingUserCode(): void;
  protected trackOpenTask(task: PackageTask): void;
  protected addToActions(action: Action): void;
  /** For a signal of an entity, or the release of a lock. */
  protected recordFireAndForgetAction(action: Action): void;
}

type Class<T> = new (...args: unknown[]) => T;

interface Modules {
  "orchestrations/TaskOrchestrationExecutor": { TaskOrchestrationExecutor: typeof BaseExecutor };
  "orchestrations/DurableOrchestrationContext": { DurableOrchestrationContext: Class<Context> };
  "actions/ActionType": {
    ActionType: Record<
      | "CallSubOrchestrator"
      | "CallSubOrchestratorWithRetry"
      | "ContinueAsNew"
      | "CallEntity"
      | "SignalEntity",
      number
    >;
  };
  "entities/Entity": {
    Entity: new (handler: (context: EntityContext<unknown>) => Promise<void>) => EntityRunner;
  };
  "error/TaskFailedError": {
    taskFailedErrorFromWireDto: (failure: FailureDetails, name: string | undefined, taskId: number) => Error;
  };
  "task/index": {
    RetryableTask: Class<RetryTask>;
    DFTask: Class<PackageTask>;
    CallHttpWithPollingTask: Class<PackageTask>;
  };
  "task/RegisteredActivityTask": { RegisteredActivityTask: Class<ReturnType<RegisteredActivity>> };
  "task/RegisteredOrchestrationTask": {
    RegisteredOrchestrationTask: Class<ReturnType<RegisteredOrchestration>>;
  };
}

const require = createRequire(import.meta.url);

function load<Name extends keyof Modules>(name: Name): Modules[Name] {
  return require(`durable-functions/lib/src/${name}.js`) as Modules[Name];
}

// The task modules import one another, and load only in the order that their index gives.
export const { RetryableTask, CallHttpWithPollingTask } = load("task/index");
const { DFTask } = load("task/index");
export const { TaskOrchestrationExecutor } = load("orchestrations/TaskOrchestrationExecutor");
export const { Entity: PackageEntity } = load("entities/Entity");
export const { ActionType } = load("actions/ActionType");
export const { taskFailedErrorFromWireDto: taskFailedError } = load("error/TaskFailedError");
const { DurableOrchestrationContext: OrchestrationContext } = load(
  "orchestrations/DurableOrchestrationContext",
);
const { RegisteredActivityTask } = load("task/RegisteredActivityTask");
const { RegisteredOrchestrationTask } = load("task/RegisteredOrchestrationTask");

/** Timers over six days go in hops of three, as in the official runtime, so that task ids agree with it. */
export function newContext(
  start: ExecutionStarted,
  input: unknown,
  now: Date,
  executor: BaseExecutor,
): Context {
  const history = [{ EventType: 0, Version: start.version }];
  const replaySchemaV4 = 3;
  const timing = ["P3D", "P6D", usualPollSeconds * 1000];
  return new OrchestrationContext(
    history,
    start.instance.InstanceId,
    now,
    false,
    start.parent?.OrchestrationInstance.InstanceId,
    ...timing,
    replaySchemaV4,
    input,
    executor,
  );
}

export function isPackageTask(value: unknown): value is PackageTask {
  return value instanceof DFTask;
}

/** A task that the code may yield, and that the package never settles. */
export function plainTask(): PackageTask {
  return new DFTask(false, {});
}

/** Calls `onRead` before each reading of an open task's state. */
export function watched(task: PackageTask, onRead: (task: PackageTask) => void): PackageTask {
  let { result } = task;
  const reading = (value: () => unknown): PropertyDescriptor => ({
    get(): unknown {
      if (!task.hasResult) onRead(task);
      return value();
    },
  });
  const inherited = (name: string) => (): unknown => Reflect.get(DFTask.prototype as object, name, task);
  return Object.defineProperties(task, {
    isCompleted: reading(inherited("isCompleted")),
    isFaulted: reading(inherited("isFaulted")),
    result: { ...reading(() => result), set: (value: unknown) => (result = value), enumerable: true },
  });
}

export function callableActivity(name: string): RegisteredActivity {
  return (input) => new RegisteredActivityTask(name, input);
}

export function callableOrchestration(name: string): RegisteredOrchestration {
  return (input, instanceId) => new RegisteredOrchestrationTask(name, input, instanceId);
}
