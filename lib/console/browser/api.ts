import type { Problem } from "../../api/replies/common.js";
import { parseExact } from "../../util/json.js";
import { currentHub, queryText } from "./navigation.js";
import type { Query } from "./navigation.js";

const keyName = "respool-key";
const base = location.pathname.replace(/console\/?$/i, "");

export class ApiError extends Error {
  constructor(
    readonly status: number,
    readonly refusal: Problem,
    readonly body?: unknown,
  ) {
    super(refusal.message);
  }
}

/** The key lasts as long as the tab, and travels only in a header. */
export const key = {
  get: (): string | null => sessionStorage.getItem(keyName),
  set: (text: string): void => sessionStorage.setItem(keyName, text),
  forget: (): void => sessionStorage.removeItem(keyName),
};

function refusalFor(status: number): Problem {
  return status === 401
    ? {
        code: "no-key",
        message: "The app refused the key for this call.",
        remedy: "Enter a key that grants it.",
      }
    : { code: "http", message: `The app answered with status ${status}.`, remedy: "Try again shortly." };
}

const notRespool: Problem = {
  code: "not-respool",
  message: "A function of the app's own answered, and not Respool.",
  remedy: "The app's start-up log names it. Give it another route.",
};

export interface Answer<T> {
  readonly body: T;
  readonly headers: Headers;
}

export async function request<T>(
  path: string,
  query: Query = {},
  init: RequestInit = {},
): Promise<Answer<T>> {
  const headers = new Headers(init.headers);
  const secret = key.get();
  if (secret) headers.set("x-functions-key", secret);
  const response = await fetch(`${base}${path}?${queryText({ taskHub: currentHub(), ...query })}`, {
    ...init,
    headers,
  });
  const isJson = response.headers.get("content-type")?.includes("json");
  const body = (isJson ? parseExact(await response.text()) : {}) as T & { error?: Problem };
  if (!response.ok) throw new ApiError(response.status, body.error ?? refusalFor(response.status), body);
  if (!response.headers.has("x-respool")) throw new ApiError(response.status, notRespool);
  return { body, headers: response.headers };
}

export async function get<T>(path: string, query?: Query): Promise<T> {
  return (await request<T>(path, query)).body;
}

/** A change that is sent again under the same `once` is made only once. */
export async function post<T>(path: string, query: Query, json?: object, once?: string): Promise<T> {
  const headers = once === undefined ? undefined : { "idempotency-key": once };
  return (await request<T>(path, query, { method: "POST", headers, body: JSON.stringify(json) })).body;
}

/** The id goes in the query, where any id can travel. */
export function ofInstance(instanceId: string, action = ""): [string, Query] {
  return [`instances/-${action && `/${action}`}`, { instanceId }];
}
