import azure from "@azure/functions";
import type { EntityContext } from "durable-functions";
import type { Runtime } from "../../util/runtime.js";
import { functionTraceContext, inServerSpan, type TraceContext } from "../../util/tracing.js";
import { addressOf, entityIdOf } from "../../history/entities/address.js";
import { guidOf, requestMessage } from "../../history/entities/messages.js";
import type { EntityMessage, EntityRequest, EntityResponse } from "../../history/entities/messages.js";
import { failureText, type FailureDetails } from "../../history/events.js";
import { failureOf, plainFailure } from "../../history/failures.js";
import { entitySpan } from "../../history/spans.js";
import { checkPayloadSize } from "../../hub/payloads.js";
import { logHandlerFor } from "../logs.js";
import type { Registry } from "../registry.js";
import { PackageEntity } from "../replay/package-internals.js";
import { jsonOf } from "../replay/task-requests.js";

export interface UserState {
  readonly exists: boolean;
  /** As JSON. */
  readonly state?: string;
}

export interface OperationOutcome {
  readonly user: UserState;
  readonly response: EntityResponse;
  readonly signals: readonly EntityMessage[];
}

export interface OperationTools {
  readonly runtime: Runtime;
  readonly registry: Registry;
}

/** An official JavaScript caller makes its error of `result`. */
function failedResponse(failure: FailureDetails): EntityResponse {
  const result = JSON.stringify(failureText(failure));
  return { result, exceptionType: failure.ErrorType, failureDetails: failure };
}

/** The package's own `signalEntity` drops an input of 0, false or "". */
function signalMaker(
  runtime: Runtime,
  sender: Pick<EntityRequest, "parent" | "parentTraceContext">,
  signals: EntityMessage[],
): EntityContext<unknown>["df"]["signalEntity"] {
  return (target, op, value) => {
    const input = value === undefined ? undefined : jsonOf(`The input of ${op}`, value);
    const [id, Timestamp] = [guidOf(runtime.newId()), runtime.now().toISOString()];
    signals.push(requestMessage(entityIdOf(target), { op, signal: true, input, id, ...sender, Timestamp }));
  };
}

/**
 * The package runs one operation at a time here. In a longer batch, code that returns twice would shift the results
 * of later callers. As on the official runtime, an operation that throws keeps the state and the signals that it set.
 */
async function runCode(
  { runtime, registry }: OperationTools,
  entityId: string,
  user: UserState,
  { op = "", input }: EntityRequest,
  parentTraceContext: TraceContext | undefined,
): Promise<OperationOutcome> {
  const self = addressOf(entityId);
  const entity = registry.entity(self.name);
  if (!entity) {
    const failure = plainFailure("EntityNotFoundError", `This app has no entity "${self.name}".`);
    return { user, response: failedResponse(failure), signals: [] };
  }
  const signals: EntityMessage[] = [];
  let failure: FailureDetails | undefined;
  // The package keeps only the JSON of an error, which for an `Error` is empty.
  const handler = async (context: EntityContext<unknown>): Promise<void> => {
    context.df.signalEntity = signalMaker(runtime, { parent: entityId, parentTraceContext }, signals);
    try {
      // The package's type says void, and its own code awaits the handler all the same.
      await (entity.handler as (context: EntityContext<unknown>) => unknown)(context);
    } catch (error) {
      failure = failureOf(error, registry.exceptionProperties);
    }
  };
  const context = new azure.InvocationContext({
    functionName: entity.name,
    traceContext: parentTraceContext && functionTraceContext(parentTraceContext),
    logHandler: logHandlerFor(runtime.log),
  });
  const batch = [{ name: op, input }];
  const ran = await new PackageEntity(handler).listen()({ self, ...user, batch }, context);
  const result = ran.results[0]?.result;
  try {
    checkPayloadSize(`The state of ${entityId}`, ran.entityState);
    checkPayloadSize(`The result of ${op}`, result);
  } catch (error) {
    return { user, response: failedResponse(failureOf(error)), signals: [] };
  }
  const response = failure ? failedResponse(failure) : { result };
  return { user: { exists: ran.entityExists, state: ran.entityState }, response, signals: [...signals] };
}

/** Runs the operation once. Whatever it does comes back as an outcome. */
export async function runOperation(
  tools: OperationTools,
  entityId: string,
  user: UserState,
  request: EntityRequest,
): Promise<OperationOutcome> {
  if (request.force) return { user: { exists: false }, response: {}, signals: [] };
  const spec = entitySpan(entityId, request.op ?? "");
  const outcome = await inServerSpan(request.parentTraceContext, spec, async (span) => {
    const ran = await runCode(tools, entityId, user, request, span.context);
    if (ran.response.exceptionType !== undefined) span.fail(ran.response.exceptionType);
    return ran;
  });
  const failure = outcome.response.failureDetails;
  // Nobody waits for a signal, so the log is the only place for its error.
  if (failure && request.signal)
    tools.runtime.log.error(
      `The signal "${request.op ?? ""}" of "${entityId}" failed. ${failureText(failure)}`,
    );
  return outcome;
}
