import { invalid, messageOf, RespoolError } from "../../util/errors.js";
import { parseExact } from "../../util/json.js";
import { httpLimits } from "../limits.js";
import { isRecord } from "./fields.js";

export interface JsonBody {
  /** As it was sent, so that no digit of a large number is lost. */
  readonly text: string;
  readonly value: unknown;
}

/** Windows PowerShell saves files as UTF-16, with a byte-order mark. */
function encodingOf(bytes: Uint8Array, contentType: string): string {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return "utf-16le";
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return "utf-16be";
  if (bytes[0] === 0xef && bytes[1] === 0xbb) return "utf-8";
  return /;\s*charset="?([\w-]{1,40})/i.exec(contentType)?.[1] ?? "utf-8";
}

function decode(bytes: Uint8Array, encoding: string): string {
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw invalid(
      "invalid-encoding",
      `The body cannot be read as ${encoding}.`,
      "Send UTF-8. In Windows PowerShell, add -ContentType 'application/json; charset=utf-8'.",
    );
  }
}

/** Counted on the text, before any recursive code has seen it. */
function nestsDeeperThan(most: number, text: string): boolean {
  let depth = 0;
  let quoted = false;
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (character === '"') quoted = !quoted;
    else if (quoted) at += character === "\\" ? 1 : 0;
    else if (character === "]" || character === "}") depth--;
    else if ((character === "[" || character === "{") && ++depth > most) return true;
  }
  return false;
}

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    const lostQuotes = /^'|^\{\s*\w+\s*:/.test(text);
    throw invalid(
      "invalid-json",
      `The body is not JSON: ${messageOf(error)}.`,
      lostQuotes
        ? "Names need double quotes, and a shell may have removed them. Send a file: curl -d @body.json."
        : "Send one JSON value. Text needs double quotes around it.",
    );
  }
}

function textOf(bytes: Uint8Array, headers: Headers, mostBytes: number): string {
  if (bytes.length > mostBytes) {
    throw new RespoolError(
      "too-large",
      "body-too-large",
      `The body has ${bytes.length} bytes; the limit on this route is ${mostBytes}.`,
      "Send less: split the request, or pass the name of a blob in place of its data.",
    );
  }
  // Azure drops a chunked body. Going on without it could turn a dry run into a real one.
  if (bytes.length === 0 && headers.has("transfer-encoding")) {
    throw invalid("length-required", "The body came in chunks, and was lost.", "Send a Content-Length.");
  }
  return decode(bytes, encodingOf(bytes, headers.get("content-type") ?? ""));
}

/** The body as one JSON string. An empty body is none. */
export function readText(bytes: Uint8Array, headers: Headers, mostBytes: number): JsonBody | undefined {
  const value = textOf(bytes, headers, mostBytes);
  return value === "" ? undefined : { text: JSON.stringify(value), value };
}

/** Reads JSON whatever the media type says, since `curl -d` calls everything a form. A blank body is none. */
export function readJson(bytes: Uint8Array, headers: Headers, mostBytes: number): JsonBody | undefined {
  const text = textOf(bytes, headers, mostBytes).trim();
  if (text === "") return undefined;
  if (nestsDeeperThan(httpLimits.nesting, text)) {
    throw invalid(
      "nested-too-deep",
      `The body is nested more than ${httpLimits.nesting} levels deep.`,
      "Flatten it, or send the deep part as a string.",
    );
  }
  return { text, value: parse(text) };
}

/** The body's value, in which those fields that hold a payload keep every digit. Names match in any letter case. */
export function fieldsOf(body: JsonBody | undefined, payloads: readonly string[] = []): unknown {
  if (!body || payloads.length === 0 || !isRecord(body.value)) return body?.value ?? {};
  const exact = Object.entries(parseExact(body.text, 1) as object).filter(([given]) =>
    payloads.some((name) => name.toLowerCase() === given.toLowerCase()),
  );
  return { ...body.value, ...Object.fromEntries(exact) };
}
