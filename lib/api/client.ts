// The command line and the console both call the API through this, so it uses nothing of Node's or a browser's own.
import { parseExact, stringifyExact } from "../util/json.js";
import { continuationHeader, idInQuery, respoolHeader } from "./conventions.js";
import type { Problem } from "./replies/common.js";
import type { ListedEntity } from "./replies/entities.js";
import type { InstanceStatus, ShownEvent } from "./replies/instances.js";
import type { Operation } from "./replies/operations.js";
import type { ParkedMessage } from "./replies/poison.js";
import type { ScanStatus } from "./replies/scans.js";
import type { Verdict } from "./replies/verdicts.js";

export interface Endpoint {
  /** What the routes are under, with no final slash. */
  readonly base: string;
  readonly key?: string;
  readonly hub?: string;
}

export type Query = Readonly<Record<string, string | number | boolean | undefined>>;

export interface ApiRequest {
  readonly query?: Query;
  /** Sent as JSON. */
  readonly body?: object;
  /** The user's own JSON, sent unchanged. */
  readonly payload?: string;
  /** A change that is sent again under the same key takes effect once. */
  readonly idempotencyKey?: string;
  /** An error status to treat as success, if it comes with JSON. */
  readonly accept?: number;
}

export interface ApiResponse<T> {
  readonly headers: Headers;
  readonly body: T;
}

/** A request that failed. It has no status if it got no response. */
export class ApiError extends Error implements Problem {
  readonly code: string;
  readonly remedy: string;

  constructor(
    { code, message, remedy }: Problem,
    readonly status?: number,
    readonly response?: ApiResponse<unknown>,
  ) {
    super(message);
    this.code = code;
    this.remedy = remedy;
  }

  /** The app answered, and the fault is in the request. */
  get isRefusal(): boolean {
    return this.status !== undefined && this.status < 500;
  }
}

/** A response that did not come from Respool, such as Azure's own 401 and 404, which have no body. */
export interface ForeignResponse {
  readonly method: string;
  readonly url: URL;
  readonly status: number;
  /** It would pass for a success, so it is most likely from a function of the app's own. */
  readonly looksSuccessful: boolean;
}

/** The items of each paged list, by the field that holds them. */
export interface Lists {
  readonly instances: InstanceStatus;
  readonly entities: ListedEntity;
  readonly events: ShownEvent;
  readonly operations: Operation;
  readonly scans: ScanStatus;
  readonly results: unknown;
  readonly messages: ParkedMessage;
  readonly verdicts: Verdict;
}

interface ListPage<Item> {
  readonly items: readonly Item[];
  /** Only its absence ends a list: a page can be empty and have another after it. */
  readonly continuationToken?: string;
}

/** The id goes in the query, as `instanceId`. */
export const instancePath = `instances/${idInQuery}`;
export const scanPath = (id: string): string => `scans/${encodeURIComponent(id.trim())}`;
export const operationPath = (id: string): string => `operations/${encodeURIComponent(id.trim())}`;

export abstract class ApiClient {
  constructor(readonly endpoint: Endpoint) {}

  async get<T>(path: string, query?: Query): Promise<T> {
    return (await this.send<T>("GET", path, { query })).body;
  }

  async post<T>(path: string, body?: object, query?: Query): Promise<T> {
    return (await this.send<T>("POST", path, { body, query })).body;
  }

  /** `action` is the rest of the route, such as `/rewind`. */
  async onInstance<T>(method: string, instanceId: string, action = "", request: ApiRequest = {}): Promise<T> {
    const query = { instanceId, ...request.query };
    return (await this.send<T>(method, instancePath + action, { ...request, query })).body;
  }

  async page<List extends keyof Lists>(
    path: string,
    list: List,
    query: Query,
  ): Promise<ListPage<Lists[List]>> {
    type Items = Lists[List][];
    type Body = Items | (Record<List, Items> & { continuationToken?: string });
    const { body, headers } = await this.send<Body>("GET", path, { query });
    return Array.isArray(body)
      ? { items: body, continuationToken: headers.get(continuationHeader) ?? undefined }
      : { items: body[list], continuationToken: body.continuationToken };
  }

  async *pages<List extends keyof Lists>(
    path: string,
    list: List,
    query: Query = {},
  ): AsyncGenerator<readonly Lists[List][]> {
    let continuationToken: string | undefined;
    do {
      const page = await this.page(path, list, { ...query, continuationToken });
      yield page.items;
      continuationToken = page.continuationToken;
    } while (continuationToken !== undefined);
  }

  /** Numbers keep every digit, both ways. */
  async send<T>(method: string, path: string, request: ApiRequest = {}): Promise<ApiResponse<T>> {
    const { base, key, hub } = this.endpoint;
    const url = new URL(`${base}/${path}`);
    for (const [name, value] of Object.entries<Query[string]>({ taskHub: hub, ...request.query })) {
      if (value !== undefined) url.searchParams.set(name, String(value));
    }
    const json = request.payload ?? (request.body && stringifyExact(request.body));
    const [{ ok, status, headers }, text] = await this.transfer(url, {
      method,
      body: json,
      headers: {
        ...(key !== undefined && { "x-functions-key": key }),
        ...(request.idempotencyKey !== undefined && { "idempotency-key": request.idempotencyKey }),
        ...(json !== undefined && { "content-type": "application/json" }),
      },
    });
    const body = jsonIn(text);
    const looksSuccessful =
      body === undefined ? status === 202 && text === "" : ok || status === request.accept;
    if (looksSuccessful && headers.has(respoolHeader)) return { headers, body: body as T };
    const foreign = { method, url, status, looksSuccessful };
    if (looksSuccessful) throw new ApiError(this.explain(foreign), status);
    const stated = status === 401 ? undefined : problemIn(body);
    throw new ApiError(stated ?? this.explain(foreign), status, { headers, body });
  }

  protected async transfer(url: URL, init: RequestInit): Promise<[response: Response, text: string]> {
    const response = await fetch(url, init);
    return [response, await response.text()];
  }

  /** Each client says in its own terms what its user should do. */
  protected abstract explain(response: ForeignResponse): Problem;
}

function jsonIn(text: string): unknown {
  try {
    return parseExact(text);
  } catch {
    return undefined;
  }
}

function problemIn(body: unknown): Problem | undefined {
  const { code, message, remedy } =
    (body as { error?: Record<string, unknown> } | null | undefined)?.error ?? {};
  const isWhole = typeof code === "string" && typeof message === "string" && typeof remedy === "string";
  return isWhole ? { code, message, remedy } : undefined;
}
