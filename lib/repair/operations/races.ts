import { WriteConflictError } from "../../storage/errors.js";

/** What a guarded write gives, or nothing if someone else came first. */
export async function unlessLost<T>(write: Promise<T>): Promise<T | undefined> {
  try {
    return await write;
  } catch (error) {
    if (!(error instanceof WriteConflictError)) throw error;
    return undefined;
  }
}
