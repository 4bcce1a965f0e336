import type { z } from "zod";
import { JsonText, parseExact, plainOf } from "../../util/json.js";
import { invalid } from "../../util/errors.js";
import type { TaskHub } from "../../hub/hub.js";
import { MissingBlobError } from "../../hub/payloads.js";

/** A page of a listing or a history ends early once its values hold this many characters. */
export const pageCharacters = 16 * 1024 * 1024;

/** Payloads are JSON, but a failure's output and the reason for terminating are bare text. */
export type Payload = JsonText | string | null;

/** Parses only to tell which of the two it is: what goes on is the stored text. */
export function valueOf(text: string | undefined): Payload {
  if (text === undefined || text === "") return null;
  try {
    return JSON.parse(text) === null ? null : new JsonText(text);
  } catch {
    return text;
  }
}

/** An activity's input is stored as its list of arguments, and there is only one. */
export function argumentOf(input: Payload): unknown {
  if (!(input instanceof JsonText && input.text.startsWith("["))) return input;
  return (parseExact(input.text, 1) as unknown[])[0] ?? null;
}

/** A damaged instance must still be seen and listed, so a missing blob shows as its address. */
export async function orAddress(
  hub: TaskHub,
  text: Promise<string | undefined>,
): Promise<string | undefined> {
  try {
    return await text;
  } catch (error) {
    if (error instanceof MissingBlobError) return hub.payloads.container.url(error.blob);
    throw error;
  }
}

export function cursorOf<T>(token: string, schema: z.ZodType<T>): T {
  const cursor = schema.safeParse(plainOf(valueOf(Buffer.from(token, "base64url").toString())));
  if (cursor.success) return cursor.data;
  throw invalid(
    "invalid-continuation-token",
    "The continuation token is not one that this call gave out.",
    "Send the token of the previous page unchanged, or leave it out to start again.",
  );
}
