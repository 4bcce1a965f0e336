import { isUtf8 } from "node:buffer";
import type { ReceivedMessage } from "../../storage/ports.js";
import type { QueueOptions } from "../config/host-json.js";
import type { OutputData } from "../invocation/functions-core.js";

const shortestPollMs = 100;

/** The sleep after that many empty receives in a row: 100 ms, then about 200, 300, 500, 900 and so on. */
export function idleDelayMs(emptyReceives: number, maxPollingIntervalMs: number, random: number): number {
  const growth = emptyReceives < 2 ? 0 : shortestPollMs * 2 ** (emptyReceives - 2) * (0.8 + 0.4 * random);
  return Math.min(shortestPollMs + growth, maxPollingIntervalMs);
}

/** Nothing, if the body is not in that encoding. Node's own decoder would skip whatever is not base64. */
export function decodeBody(body: string, encoding: QueueOptions["messageEncoding"]): string | undefined {
  if (encoding === "none") return body;
  const compact = body.replace(/[ \t\r\n]/g, "");
  if (compact.length % 4 !== 0 || !/^[A-Za-z\d+/]*={0,2}$/.test(compact)) return undefined;
  const bytes = Buffer.from(compact, "base64");
  return isUtf8(bytes) ? bytes.toString() : undefined;
}

export function triggerMetadata(message: ReceivedMessage, text: string): Record<string, OutputData> {
  return {
    QueueTrigger: { string: text },
    Id: { string: message.id },
    PopReceipt: { string: message.popReceipt },
    DequeueCount: { json: JSON.stringify(message.dequeueCount) },
    InsertionTime: { json: JSON.stringify(message.insertedAt) },
    ExpirationTime: { json: JSON.stringify(message.expiresAt) },
    NextVisibleTime: { json: JSON.stringify(message.nextVisibleAt) },
  };
}
