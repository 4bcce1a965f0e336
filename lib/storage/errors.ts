import { invalid, RespoolError } from "../util/errors.js";

/**
 * A guarded write lost: the row exists (insert), or has changed or gone (ETag). The SDK retries, so a
 * write that succeeded can also come back as a conflict. Read again before concluding anything.
 */
export class WriteConflictError extends RespoolError {
  constructor(resource: string) {
    super("unavailable", "write-conflict", `A row of ${resource} was changed meanwhile.`, "Try again.");
  }
}

/** Throttling, a server fault or a broken connection. A write may or may not have happened. */
export class StorageUnavailableError extends RespoolError {
  constructor(resource: string, detail: string) {
    super(
      "unavailable",
      "storage-unavailable",
      `Storage did not serve ${resource}: ${detail}.`,
      "Try again shortly. If it lasts, check the storage account and the network.",
    );
  }
}

/** The table, queue or container itself does not exist. */
export class MissingResourceError extends RespoolError {
  constructor(resource: string) {
    super("missing", "missing-resource", `Storage has no ${resource}.`, "Check the name and the account.");
  }
}

export function badContinuation(): RespoolError {
  return invalid(
    "bad-continuation",
    "The continuation token is not one that this query gave.",
    "Send the token back exactly as it came, or start again without one.",
  );
}

/** What a guarded write gives, or nothing if someone else came first. */
export async function unlessLost<T>(write: Promise<T>): Promise<T | undefined> {
  try {
    return await write;
  } catch (error) {
    if (!(error instanceof WriteConflictError)) throw error;
    return undefined;
  }
}
