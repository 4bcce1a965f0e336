/**
 * The parts of `durable-functions` that it does not export, and their shapes. They are those of the exact
 * version in package.json; the executor's tests fail if they change.
 */
import { createRequire } from "node:module";
import type {
  DurableOrchestrationContext,
  RegisteredActivity,
  RegisteredOrchestration,
  RetryOptions,
} from "durable-functions";
import type { FailureDetails } from "../history/events.js";
import type { HttpCall } from "./http-calls.js";

export interface Action {
  readonly actionType?: number;
  readonly functionName?: string;
  /** An activity's or a next generation's string is already JSON; any other input is not. */
  readonly input?: unknown;
  readonly instanceId?: string;
  readonly version?: string;
  readonly fireAt?: Date;
  readonly httpRequest?: HttpCall;
}

export interface Task {
  /** False until it is first yielded. A wait for an event has the event's name. */
  id: number | string | false;
  action: Action;
  readonly parent?: Task;
  readonly children?: readonly Task[];
  readonly hasResult: boolean;
  readonly isFaulted: boolean;
  setValue(isError: boolean, value: unknown, executor: BaseExecutor): void;
}

/** Its children are the first attempt, then by turns a timer and an attempt, the last a timer. */
export interface RetryTask extends Task {
  readonly children: readonly Task[];
  readonly retryOptions: RetryOptions;
  /** Past the most attempts, the next timer's firing fails the task. */
  attemptNumber: number;
}

export interface Context extends DurableOrchestrationContext {
  currentUtcDateTime: Date;
}

export declare class BaseExecutor {
  protected context: Context;
  protected generator: Generator;
  /** What the code last yielded. */
  protected currentTask: Task;
  protected sequenceNumber: number;
  protected output: unknown;
  protected exception: unknown;
  protected _isReplaying: boolean;
  protected isDoneExecuting(): boolean;
  /** Runs the code to its next open task, calling itself for each task that is already settled. */
  protected tryResumingUserCode(): void;
  protected trackOpenTask(task: Task): void;
  protected addToActions(action: Action): void;
}

type Class<T> = new (...args: unknown[]) => T;

interface Modules {
  "orchestrations/TaskOrchestrationExecutor": { TaskOrchestrationExecutor: typeof BaseExecutor };
  "orchestrations/DurableOrchestrationContext": { DurableOrchestrationContext: Class<Context> };
  "actions/ActionType": {
    ActionType: Record<"CallSubOrchestrator" | "CallSubOrchestratorWithRetry" | "ContinueAsNew", number>;
  };
  "error/TaskFailedError": {
    taskFailedErrorFromWireDto: (failure: FailureDetails, name: string | undefined, taskId: number) => Error;
  };
  "task/index": {
    RetryableTask: Class<RetryTask>;
    WhenAllTask: Class<Task>;
    CallHttpWithPollingTask: Class<Task>;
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
export const { RetryableTask, WhenAllTask, CallHttpWithPollingTask } = load("task/index");
export const { TaskOrchestrationExecutor } = load("orchestrations/TaskOrchestrationExecutor");
export const { ActionType } = load("actions/ActionType");
export const { taskFailedErrorFromWireDto: taskFailedError } = load("error/TaskFailedError");
const { DurableOrchestrationContext: OrchestrationContext } = load(
  "orchestrations/DurableOrchestrationContext",
);
const { RegisteredActivityTask } = load("task/RegisteredActivityTask");
const { RegisteredOrchestrationTask } = load("task/RegisteredOrchestrationTask");

export interface ContextFields {
  readonly instanceId: string;
  readonly parentInstanceId?: string;
  readonly version?: string;
  readonly input: unknown;
  readonly now: Date;
  readonly pollMilliseconds: number;
}

/** Timers over six days go in hops of three, as in the official runtime, so that task ids agree with it. */
export function newContext(fields: ContextFields, executor: BaseExecutor): Context {
  const history = [{ EventType: 0, Version: fields.version }];
  const replaySchemaV3 = 2;
  const { instanceId, now, parentInstanceId, pollMilliseconds, input } = fields;
  const timing = ["P3D", "P6D", pollMilliseconds];
  return new OrchestrationContext(
    history,
    instanceId,
    now,
    false,
    parentInstanceId,
    ...timing,
    replaySchemaV3,
    input,
    executor,
  );
}

export function callableActivity(name: string): RegisteredActivity {
  return (input) => new RegisteredActivityTask(name, input);
}

export function callableOrchestration(name: string): RegisteredOrchestration {
  return (input, instanceId) => new RegisteredOrchestrationTask(name, input, instanceId);
}
