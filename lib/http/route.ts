import type { z } from "zod";
import type { TaskHub } from "../hub/hub.js";
import type { Change } from "./idempotency-keys.js";
import type { Shape, Values } from "./request/fields.js";
import type { Services } from "./services.js";

/** Azure grants keys by function. A runbook gets one key, set on the functions of the groups that it needs. */
export const groups = ["read", "manage", "repair", "destroy"] as const;

export interface Reply {
  readonly status: number;
  readonly headers?: Readonly<Record<string, string>>;
  /** Sent as JSON, with each `JsonText` unchanged. */
  readonly body?: unknown;
  /** Sent as it is, under the `content-type` in `headers`. */
  readonly text?: string;
}

export const ok = (body: unknown): Reply => ({ status: 200, body });

/** One request, read and checked. */
export interface Call<Query = unknown, Body = unknown> {
  readonly services: Services;
  readonly hub: TaskHub;
  /** Whether the request named its hub. */
  readonly hubNamed: boolean;
  readonly params: Readonly<Record<string, string>>;
  readonly query: Query;
  readonly body: Body;
  /** A `payload` body, as JSON text. */
  readonly payload: string | undefined;
  readonly headers: Headers;
  readonly url: URL;
  /** The address that routes are under. */
  readonly base: string;
  /** The caller's own `?code=`. It goes back in `Location` and nowhere else. */
  readonly code: string | undefined;
  /** Who the platform says is calling. */
  readonly caller: string | undefined;
  /** Whether the request has an `Idempotency-Key`. */
  readonly keyed: boolean;
  /** Makes a change, or recalls its outcome if this request's `Idempotency-Key` has made it before. */
  readonly once: <T extends object>(change: Change<T>) => Promise<T>;
}

/** All that there is to know of a route: its function, its checks and its OpenAPI entry are made from this. */
export interface RouteSpec<Query extends Shape, Body> {
  /**
   * The function's name. Keys are granted by it, so it never changes. It has no hyphen, because the setting that
   * disables a function cannot have one on Linux.
   */
  readonly name: string;
  readonly method: "GET" | "POST" | "DELETE";
  readonly route: string;
  readonly group: (typeof groups)[number];
  readonly summary: string;
  /** Besides the parameters that every route takes. */
  readonly query?: Query;
  /** A missing body reads as `{}`. */
  readonly body?: z.ZodType<Body>;
  /** The fields of `body` that hold a value of the user's. Each can come as a `JsonText`. */
  readonly payloadFields?: readonly string[];
  /** Says what the body is, if it is any JSON value of the user's. */
  readonly payload?: string;
  /** For a `payload` that is a file of Respool's, which the handler checks. */
  readonly document?: { readonly schema: z.ZodType; readonly mostBytes: number };
  /** A `payload` that is not labelled as JSON is text, as on the official route for entities. */
  readonly takesText?: true;
  /** Headers that the handler reads, with what each means. */
  readonly headers?: Readonly<Record<string, string>>;
  /** By status: the JSON body's schema, a media type for other text, or null. Errors need no entry. */
  readonly replies: Readonly<Record<number, z.ZodType | string | null>>;
  /** It answers even when storage does not. */
  readonly withoutStorage?: true;
  /** It needs no key, so it must hold no data. */
  readonly anonymous?: true;
  handle(call: Call<Values<Query>, Body>): Reply | Promise<Reply>;
}

export type Route = RouteSpec<Shape, unknown>;

/** Ties a handler's types to its schemas. */
export function route<Query extends Shape, Body = undefined>(spec: RouteSpec<Query, Body>): Route {
  return spec;
}

/** A parameter that the route's template guarantees. */
export function param({ params }: Pick<Call, "params">, name: string): string {
  const value = params[name];
  if (value === undefined) throw new Error(`The route has no {${name}}.`);
  return value;
}
