import { mostPayloadBytes } from "../../hub/payloads.js";
import { azureCredential } from "../../storage/identity.js";

/** `callHttp` is an activity of this name, as in the official runtime. */
export const httpActivityName = "BuiltIn::HttpActivity";

export interface HttpCall {
  readonly method: string;
  readonly uri: string;
  readonly content?: string;
  readonly headers?: Readonly<Record<string, string>>;
  readonly tokenSource?: { readonly resource: string };
}

export interface HttpCallResponse {
  readonly statusCode: number;
  readonly content: string;
  readonly headers: Readonly<Record<string, string>>;
}

const timeoutMilliseconds = 100_000;
export const usualPollSeconds = 30;
const longestPollSeconds = 86_400;

/** What a 202 asks for: where to poll, and after how long. */
export function nextPoll(
  call: HttpCall,
  reply: HttpCallResponse,
  now: Date,
): { readonly call: HttpCall; readonly location: string; readonly seconds: number } | undefined {
  const headers = new Headers(reply.headers);
  const location = headers.get("location");
  if (reply.statusCode !== 202 || !location) return undefined;
  const after = headers.get("retry-after") ?? "";
  const asked = /^\d+$/.test(after) ? Number(after) : (Date.parse(after) - now.getTime()) / 1000;
  const seconds = Number.isNaN(asked) ? usualPollSeconds : Math.min(Math.max(asked, 1), longestPollSeconds);
  const url = new URL(location, call.uri);
  // Credentials were meant for the first server, not for whichever one it names.
  const credentials = url.origin === new URL(call.uri).origin && {
    headers: call.headers,
    tokenSource: call.tokenSource,
  };
  return { call: { method: "GET", uri: url.href, ...credentials }, location, seconds };
}

async function boundedText(response: Response): Promise<string> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
    bytes += chunk.length;
    if (bytes > mostPayloadBytes) throw new RangeError(`The reply is larger than ${mostPayloadBytes} bytes.`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

export async function sendHttpCall(
  call: HttpCall,
  credentialFor = azureCredential,
): Promise<HttpCallResponse> {
  const headers = new Headers(call.headers);
  if (call.content && !headers.has("content-type")) headers.set("content-type", "application/json");
  if (call.tokenSource) {
    const scope = call.tokenSource.resource.replace(/\/?(\.default)?$/, "/.default");
    const credential = await credentialFor({ managed: true, clientId: process.env.AZURE_CLIENT_ID });
    const access = await credential.getToken(scope);
    if (!access) throw new Error(`The managed identity got no token for ${scope}.`);
    headers.set("authorization", `Bearer ${access.token}`);
  }
  const signal = AbortSignal.timeout(timeoutMilliseconds);
  const response = await fetch(call.uri, {
    method: call.method,
    headers,
    body: call.content || null,
    signal,
  });
  return {
    statusCode: response.status,
    content: await boundedText(response),
    headers: Object.fromEntries(response.headers),
  };
}
