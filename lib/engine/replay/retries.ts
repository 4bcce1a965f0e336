import type { RetryOptions } from "durable-functions";

/** As with the official runtime, whose queues cannot hold a message back for longer. */
const longestPauseMilliseconds = 6 * 86_400_000;

/** The pause after that many failed attempts, or nothing if no attempt follows. */
export function retryPause(
  options: RetryOptions,
  failures: number,
  millisecondsSinceFirstFailure: number,
): number | undefined {
  const timedOut = millisecondsSinceFirstFailure >= (options.retryTimeoutInMilliseconds || Infinity);
  if (timedOut || failures >= options.maxNumberOfAttempts) return undefined;
  return Math.min(
    options.firstRetryIntervalInMilliseconds * (options.backoffCoefficient || 1) ** (failures - 1),
    options.maxRetryIntervalInMilliseconds || Infinity,
    longestPauseMilliseconds,
  );
}
