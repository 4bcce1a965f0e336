import type { IncomingMessage, ServerResponse } from "node:http";
import type { HttpCookie, HttpOutput } from "../invocation/functions-core.js";

/** An error that the host itself answers with, in the shape of the API's errors. */
export interface HostError {
  readonly status: number;
  readonly code: string;
  readonly message: string;
  readonly remedy: string;
  readonly headers?: Readonly<Record<string, string>>;
}

export function sendError(response: ServerResponse, { status, headers, ...error }: HostError): void {
  response.writeHead(status, { ...headers, "content-type": "application/json" });
  response.end(JSON.stringify({ error }));
}

export function sendReply(response: ServerResponse, reply: HttpOutput | undefined): void {
  response.statusCode = reply ? Number(reply.statusCode) : 204;
  for (const [name, value] of Object.entries(reply?.headers ?? {})) response.setHeader(name, value);
  for (const cookie of reply?.cookies ?? []) response.appendHeader("set-cookie", cookieHeader(cookie));
  response.end(reply?.body?.bytes);
}

const sameSiteNames = { none: undefined, lax: "Lax", strict: "Strict", explicitNone: "None" };

function cookieHeader(cookie: HttpCookie): string {
  const attributes = {
    [cookie.name]: encodeURIComponent(cookie.value),
    Domain: cookie.domain?.value,
    Path: cookie.path?.value,
    Expires: cookie.expires && new Date(cookie.expires.value.seconds * 1000).toUTCString(),
    "Max-Age": cookie.maxAge?.value,
    SameSite: sameSiteNames[cookie.sameSite],
  };
  return [
    ...Object.entries(attributes).flatMap(([name, value]) => (value === undefined ? [] : `${name}=${value}`)),
    ...(cookie.secure?.value ? ["Secure"] : []),
    ...(cookie.httpOnly?.value ? ["HttpOnly"] : []),
  ].join("; ");
}

/** The path is parsed apart from the Host header, so that neither can change the other. */
export function urlOf(request: IncomingMessage): URL {
  const url = new URL(`http://127.0.0.1/${(request.url ?? "").replace(/^\//, "")}`);
  url.host = request.headers.host ?? `127.0.0.1:${request.socket.localPort ?? 80}`;
  return url;
}

/** As in ASP.NET, names ignore case and the values of a repeated one are joined by commas. */
export function queryOf(url: URL): Map<string, { name: string; value: string }> {
  const query = new Map<string, { name: string; value: string }>();
  for (const [name, value] of url.searchParams) {
    const earlier = query.get(name.toLowerCase());
    query.set(
      name.toLowerCase(),
      earlier ? { ...earlier, value: `${earlier.value},${value}` } : { name, value },
    );
  }
  return query;
}

export function headersOf(request: IncomingMessage): Record<string, string> {
  const headers = Object.entries(request.headersDistinct);
  return Object.fromEntries(headers.map(([name, values = []]) => [name, values.join(",")]));
}
