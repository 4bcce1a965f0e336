import { inspect } from "node:util";
import type { ExceptionPropertiesProvider } from "durable-functions";
import type { Failure, FailureDetails } from "./events.js";

const longestText = 1024 * 1024;
const longestSummary = 4096;
const deepestCause = 8;

export function plainFailure(type: string, message: string): FailureDetails {
  return { ErrorType: type, ErrorMessage: message.slice(0, longestText), IsNonRetriable: false };
}

function propertiesOf(error: unknown, provider?: ExceptionPropertiesProvider): FailureDetails["Properties"] {
  try {
    const text = JSON.stringify(provider?.getExceptionProperties(error) ?? null);
    return text.length > longestText
      ? undefined
      : ((JSON.parse(text) as FailureDetails["Properties"]) ?? undefined);
  } catch {
    // A faulty provider must not hide the error that it was asked about.
    return undefined;
  }
}

/** Whatever user code threw, in the stored form. */
export function failureOf(error: unknown, provider?: ExceptionPropertiesProvider, depth = 0): FailureDetails {
  const Properties = propertiesOf(error, provider);
  if (!(error instanceof Error)) {
    return { ...plainFailure("Error", typeof error === "string" ? error : inspect(error)), Properties };
  }
  const hasCause = error.cause !== undefined && depth < deepestCause;
  return {
    ...plainFailure(error.name, error.message),
    StackTrace: error.stack?.slice(0, longestText),
    InnerFailure: hasCause ? failureOf(error.cause, provider, depth + 1) : undefined,
    Properties,
  };
}

/** `reason` and `details` repeat the failure in short, for readers that know only those columns. */
export function failedEvent(
  type: Failure["type"],
  taskId: number,
  failure: FailureDetails,
  timestamp: string,
): Failure {
  const reason = failure.ErrorMessage.slice(0, longestSummary);
  return {
    type,
    timestamp,
    taskId,
    reason,
    details: failure.StackTrace?.slice(0, longestSummary) ?? "",
    failure,
  };
}
