import { badContinuation } from "./errors.js";

export function encodeContinuation(cursor: object): string {
  return Buffer.from(JSON.stringify(cursor)).toString("base64url");
}

/** Tokens come back from users, so anything but `length` texts is refused. */
export function decodeContinuation(token: string, length: number): string[] {
  let parts: unknown;
  try {
    parts = JSON.parse(Buffer.from(token, "base64url").toString());
  } catch {
    throw badContinuation();
  }
  const isText = (part: unknown): part is string => typeof part === "string" && !/\p{Surrogate}/u.test(part);
  if (Array.isArray(parts) && parts.length === length && parts.every(isText)) return parts;
  throw badContinuation();
}
