import { messageOf } from "../util/errors.js";
import { parseExact, stringifyExact } from "../util/json.js";
import type { Runtime } from "../util/runtime.js";
import type { Address } from "./input/address.js";
import { badUsage, RequestError } from "./errors.js";
import { checkServed, notRespool, type Paths } from "./served.js";

export type Query = Readonly<Record<string, string | number | boolean | undefined>>;

export interface Request {
  readonly query?: Query;
  /** Sent as JSON. */
  readonly body?: object;
  /** The user's own JSON, sent to the letter. */
  readonly payload?: string;
  /** A status to give as a reply, if it comes with JSON, though it is an error. */
  readonly accept?: number;
}

export interface Reply<T> {
  readonly status: number;
  readonly headers: Headers;
  readonly body: T;
}

/** Stands in the path for an id given as `?instanceId=`, where every id can travel. */
export const instancePath = "instances/-";

const tries = 5;
const passingStatuses = [408, 429, 502, 503, 504];
/** Azure ends a request after 230 s. */
const answerMs = 240_000;

/** The HTTP API, for one hub. */
export class Client {
  private paths: Promise<Paths | undefined> | undefined;

  constructor(
    readonly address: Address,
    readonly hub: string | undefined,
    private readonly runtime: Runtime,
  ) {
    // `fetch` would quote a header that it cannot send.
    if (/[^\x20-\x7e]/.test(address.key ?? "")) {
      throw badUsage("The key holds a character that no function key has.", "Copy it again.");
    }
  }

  forHub(hub: string | undefined): Client {
    return new Client(this.address, hub, this.runtime);
  }

  async get<T>(path: string, query?: Query): Promise<T> {
    return (await this.send<T>("GET", path, { query })).body;
  }

  async post<T>(path: string, body?: object, query?: Query): Promise<T> {
    return (await this.send<T>("POST", path, { body, query })).body;
  }

  /** `action` is the rest of the route, such as `/rewind`. */
  async onInstance<T>(method: string, instanceId: string, action: string, request: Request = {}): Promise<T> {
    const query = { instanceId, ...request.query };
    return (await this.send<T>(method, instancePath + action, { ...request, query })).body;
  }

  /** Only the absence of a token ends a list: a page can be empty and have another after it. */
  async *pages<T>(path: string, list: string, query: Query = {}): AsyncGenerator<T[]> {
    let continuationToken: string | undefined;
    do {
      const page = await this.get<Record<string, unknown>>(path, { ...query, continuationToken });
      yield page[list] as T[];
      continuationToken = page.continuationToken as string | undefined;
    } while (continuationToken !== undefined);
  }

  /** Tries again through passing trouble. Every try of a change carries one key, so it takes effect once. */
  async send<T>(method: string, path: string, request: Request = {}): Promise<Reply<T>> {
    if (method !== "GET") checkServed(await (this.paths ??= this.describe()), method, path);
    const url = new URL(`${this.address.base}/${path}`);
    const query: Query = { taskHub: this.hub, ...request.query };
    for (const [name, value] of Object.entries(query)) {
      if (value !== undefined) url.searchParams.set(name, String(value));
    }
    const { key } = this.address;
    const body = request.payload ?? (request.body && stringifyExact(request.body));
    const headers = {
      ...(key !== undefined && { "x-functions-key": key }),
      ...(method !== "GET" && { "idempotency-key": this.runtime.newId() }),
      ...(body !== undefined && { "content-type": "application/json" }),
    };
    for (let tried = 1; ; tried++) {
      const { outcome, retryAfterSeconds } = await this.tryOnce<T>(
        url,
        { method, headers, body },
        request.accept,
      );
      if (!(outcome instanceof RequestError)) return outcome;
      if (retryAfterSeconds === undefined || tried === tries) throw outcome;
      await this.runtime.sleep(1000 * Math.min(retryAfterSeconds * tried, 30));
    }
  }

  /** Nothing if the key does not open the description, or the app has taken that route too. */
  private async describe(): Promise<Paths | undefined> {
    try {
      return (await this.forHub(undefined).get<{ paths: Paths }>("openapi.json")).paths;
    } catch (error) {
      if (error instanceof RequestError && (error.status ?? 500) < 500) return undefined;
      throw error;
    }
  }

  private async tryOnce<T>(url: URL, init: RequestInit, accept?: number): Promise<Try<T>> {
    let response: Response, text: string;
    try {
      // A redirect would take the key along to wherever it leads.
      response = await fetch(url, { ...init, redirect: "manual", signal: AbortSignal.timeout(answerMs) });
      text = await response.text();
    } catch (error) {
      return unreachable(this.address.base, error);
    }
    const { status, headers } = response;
    const body = jsonIn(text);
    const answered = body === undefined ? status === 202 && text === "" : response.ok || status === accept;
    if (answered && !headers.has("x-respool")) return { outcome: notRespool(status, init.method, url) };
    if (answered) return { outcome: { status, headers, body: body as T } };
    const passing = passingStatuses.includes(status);
    return {
      outcome: refusal(this.address.base, status, body),
      retryAfterSeconds: passing ? Number(headers.get("retry-after")) || 1 : undefined,
    };
  }
}

interface Try<T> {
  readonly outcome: Reply<T> | RequestError;
  /** Set if another try may fare better. */
  readonly retryAfterSeconds?: number;
}

function jsonIn(text: string): unknown {
  try {
    return parseExact(text);
  } catch {
    return undefined;
  }
}

function unreachable(base: string, error: unknown): Try<never> {
  const cause = (error as { cause?: { code?: string } }).cause ?? error;
  const { code = messageOf(cause) } = cause as { code?: string };
  const remedy = 'Run "respool start", or give the address of a running app in --url or RESPOOL_URL.';
  return {
    outcome: new RequestError(undefined, "unreachable", `Cannot reach ${base}: ${code}.`, remedy),
    retryAfterSeconds: /^(ECONNRESET|EPIPE|EAI_AGAIN|UND_ERR_SOCKET)$/.test(code) ? 0.5 : undefined,
  };
}

/** Azure's own answers, such as its 401 and 404, have no body. */
function refusal(base: string, status: number, body: unknown): RequestError {
  if (status === 401) {
    const remedy = "Give a key that opens this function, in RESPOOL_KEY or --key.";
    return new RequestError(status, "unauthorized", "The function key is missing or wrong.", remedy);
  }
  const { code, message, remedy } =
    (body as { error?: Record<string, unknown> } | null | undefined)?.error ?? {};
  if (typeof code === "string" && typeof message === "string" && typeof remedy === "string") {
    return new RequestError(status, code, message, remedy);
  }
  const advice =
    status >= 500
      ? "The app may be stopped, or failing to start: see its log."
      : "Check the address, that Respool is deployed there, and that no sign-in page stands before it.";
  return new RequestError(
    status,
    "not-respool",
    `${base} answered ${status}, and not as Respool does.`,
    advice,
  );
}
