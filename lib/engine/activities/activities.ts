import azure from "@azure/functions";
import type { InvocationContext, LogHandler } from "@azure/functions";
import { derivedId, type Runtime } from "../../util/runtime.js";
import { functionTraceContext, inServerSpan, type TraceContext } from "../../util/tracing.js";
import { isFailure, type Failure, type Success, type TaskScheduled } from "../../history/events.js";
import { activitySpan } from "../../history/spans.js";
import { jsonOf } from "../replay/task-requests.js";
import { failedEvent, failureOf, plainFailure } from "../../history/failures.js";
import { httpActivityName, sendHttpCall, type HttpCall } from "./http-calls.js";
import { logHandlerFor } from "../logs.js";
import type { Registry } from "../registry.js";

export interface ActivityTools {
  readonly runtime: Runtime;
  readonly registry: Registry;
}

export interface ActivityRun {
  readonly instanceId: string;
  readonly executionId: string;
  readonly task: TaskScheduled;
  /** The queue function's own context, whose log and trace the activity shares. */
  readonly invocation?: InvocationContext;
}

type OnReturn = (context: InvocationContext, returned: unknown) => void;

const logMethods = { information: "log", warning: "warn", critical: "error", none: "trace" } as const;

function contextFor(
  tools: ActivityTools,
  { instanceId, executionId, task, invocation }: ActivityRun,
  trace: TraceContext | undefined,
): InvocationContext {
  const { taskId } = task;
  const forward: LogHandler = (level, ...args) =>
    invocation?.[level === "trace" || level === "debug" || level === "error" ? level : logMethods[level]](
      ...args,
    );
  const context = new azure.InvocationContext({
    invocationId: invocation?.invocationId,
    functionName: task.name,
    traceContext: trace ? functionTraceContext(trace) : invocation?.traceContext,
    // The key is the same for every delivery of one task, and new for each retry and after a rewind.
    triggerMetadata: {
      instanceId,
      executionId,
      taskId,
      idempotencyKey: derivedId("activity", executionId, taskId),
    },
    logHandler: invocation ? forward : logHandlerFor(tools.runtime.log),
  });
  // Only an activity's own function has inputs.
  if (invocation) context.extraInputs = invocation.extraInputs;
  return context;
}

/** Runs the activity once. Whatever it does comes back as a result, and so does what `onReturn` throws. */
export function runActivity(
  tools: ActivityTools,
  run: ActivityRun,
  onReturn?: OnReturn,
): Promise<Success | Failure> {
  const { task, instanceId: InstanceId, executionId: ExecutionId } = run;
  return inServerSpan(task.trace, activitySpan(task, { InstanceId, ExecutionId }), async (span) => {
    const result = await runHandler(tools, run, span.context, onReturn);
    if (isFailure(result)) span.fail(result.failure?.ErrorType ?? "Error");
    return result;
  });
}

async function runHandler(
  tools: ActivityTools,
  run: ActivityRun,
  trace: TraceContext | undefined,
  onReturn: OnReturn | undefined,
): Promise<Success | Failure> {
  const { taskId, name, input = "[]" } = run.task;
  const now = (): string => tools.runtime.now().toISOString();
  const handler =
    name === httpActivityName
      ? (call: HttpCall) => sendHttpCall(call)
      : tools.registry.activity(name)?.handler;
  if (!handler) {
    const failure = plainFailure("ActivityNotFoundError", `This app has no activity "${name}".`);
    return failedEvent("TaskFailed", taskId, failure, now());
  }
  try {
    const [argument] = JSON.parse(input) as unknown[];
    const context = contextFor(tools, run, trace);
    const returned = await handler((argument ?? undefined) as never, context);
    const result = jsonOf(`The result of ${name}`, returned);
    onReturn?.(context, returned);
    return { type: "TaskCompleted", timestamp: now(), taskId, result };
  } catch (error) {
    return failedEvent("TaskFailed", taskId, failureOf(error, tools.registry.exceptionProperties), now());
  }
}
