/** What the caller should do next. Only `unavailable` is worth trying again unchanged. */
export type ErrorKind =
  "invalid" | "forbidden" | "missing" | "conflict" | "gone" | "moved-on" | "too-large" | "unavailable";

/** An error that is safe to show: a stable code for programs and a remedy for the operator. */
export class RespoolError extends Error {
  override readonly name: string = "RespoolError";

  constructor(
    readonly kind: ErrorKind,
    readonly code: string,
    message: string,
    readonly remedy: string,
  ) {
    super(message);
  }
}

export function invalid(code: string, message: string, remedy: string): RespoolError {
  return new RespoolError("invalid", code, message, remedy);
}

export function conflict(code: string, message: string, remedy: string): RespoolError {
  return new RespoolError("conflict", code, message, remedy);
}

export function isTransient(error: unknown): boolean {
  return error instanceof RespoolError && error.kind === "unavailable";
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function unreachable(value: never): never {
  throw new Error(`Unhandled case: ${JSON.stringify(value)}`);
}
