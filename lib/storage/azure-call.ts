import { RespoolError } from "../util/errors.js";
import { MissingResourceError, StorageUnavailableError } from "./errors.js";

/** Callers are redelivered or retried anyway, so the SDKs only ride out a blip. */
export const retries = { tries: 3, retryDelayInMs: 200, maxRetryDelayInMs: 1000 } as const;

/** A little over the 30 seconds after which the Table service gives up by itself. */
export const defaultTimeoutMilliseconds = 35_000;

/** The service answered, with an error. */
export interface ServiceError {
  readonly status: number;
  readonly code?: string;
}

/** What a request is for, as errors name it, and how long it may take with its retries. */
export interface CallTarget {
  readonly resource: string;
  readonly setting: string;
  readonly timeoutMilliseconds: number;
}

export function errorFor({ resource, setting }: CallTarget, { status, code }: ServiceError): RespoolError {
  const detail = code === undefined ? `status ${status}` : `status ${status}, ${code}`;
  if (status >= 500 || status === 408 || status === 429 || code?.endsWith("BeingDeleted")) {
    return new StorageUnavailableError(resource, detail);
  }
  if (status === 401 || status === 403) {
    return new RespoolError(
      "forbidden",
      "storage-forbidden",
      `Storage denied access to ${resource} (${detail}).`,
      `Check the key or signature in ${setting}, or the identity's Storage Table, Queue and Blob Data roles, and the account's firewall.`,
    );
  }
  if (status === 404) return new MissingResourceError(resource);
  return new RespoolError(
    status === 413 || code?.endsWith("TooLarge") ? "too-large" : "invalid",
    "storage-refused",
    `Storage refused a request for ${resource} (${detail}).`,
    code === "InvalidHeaderValue"
      ? "If this is Azurite, start it with --skipApiVersionCheck."
      : "Look up that code among Azure Storage's errors; the same request will fail again.",
  );
}

type SdkCall<T> = (abortSignal: AbortSignal) => Promise<T>;
type RefusalTest = (refusal: ServiceError) => boolean;

/**
 * Runs an SDK call under a deadline. Nothing comes back for a refusal that `isHarmless`. The SDKs' errors
 * hold the signed request, so only their status and code are passed on.
 */
export function call<T>(target: CallTarget, request: SdkCall<T>): Promise<T>;
export function call<T>(
  target: CallTarget,
  request: SdkCall<T>,
  isHarmless: RefusalTest,
): Promise<T | undefined>;
export async function call<T>(
  target: CallTarget,
  request: SdkCall<T>,
  isHarmless?: RefusalTest,
): Promise<T | undefined> {
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(), target.timeoutMilliseconds);
  try {
    return await request(deadline.signal);
  } catch (error) {
    if (error instanceof RespoolError) throw error;
    const { statusCode: status, code: anyCode, name } = error as Record<string, unknown>;
    const code = typeof anyCode === "string" && /^\w+$/.test(anyCode) ? anyCode : undefined;
    if (typeof status !== "number" || status < 300) {
      const detail = deadline.signal.aborted ? "no answer in time" : (code ?? String(name));
      throw new StorageUnavailableError(target.resource, detail);
    }
    if (isHarmless?.({ status, code })) return undefined;
    throw errorFor(target, { status, code });
  } finally {
    clearTimeout(timer);
  }
}
