import type { HttpRequest, HttpResponseInit, InvocationContext } from "@azure/functions";
import { z } from "zod";
import { idInQuery } from "../api/conventions.js";
import { storedIdOf } from "../history/entities/address.js";
import type { TaskHub } from "../hub/hub.js";
import { invalid, RespoolError } from "../util/errors.js";
import { derivedId } from "../util/runtime.js";
import { inInvocation } from "../util/tracing.js";
import { httpLimits } from "./limits.js";
import { baseOf } from "./links.js";
import { fieldsOf, readJson, readText } from "./request/body.js";
import { exactText, fields, parseFields, trimmedText, type Shape } from "./request/fields.js";
import { errorReply, internalErrorReply, responseOf } from "./responses.js";
import type { Call, Route } from "./route.js";
import type { Services } from "./services.js";

const commonQuery = {
  code: z.string().optional().describe("The function key. Prefer the x-functions-key header."),
  taskHub: trimmedText().optional().describe("The hub, by name or alias. The default is Respool's own."),
  connection: trimmedText().optional().describe("Storage, or the hub's own setting. It chooses nothing."),
};

const instanceQuery = {
  instanceId: exactText().optional().describe(`An id that cannot travel in a path. Put ${idInQuery} there.`),
};

type Common = Partial<Record<keyof typeof commonQuery | keyof typeof instanceQuery, string>>;

const isOfInstance = ({ route }: Route): boolean => route.includes("{instanceId");

export function queryShapeOf(route: Route): Shape {
  return { ...route.query, ...(isOfInstance(route) && instanceQuery), ...commonQuery };
}

/** These say how to answer, not what to do, so a repeat may change them. */
const howToAnswer = ["wait", "timeout", "pollingInterval", "returnInternalServerErrorOnFailure"];

/** A repeated name is a list. With HTTP streams on, the host does not join its values. */
function queryOf({ query }: HttpRequest): Record<string, string> {
  return Object.fromEntries(
    Array.from(new Set(query.keys()), (name) => [name, query.getAll(name).join(",")]),
  );
}

/** Hosts leave `%2F` undecoded. */
function paramsOf(request: HttpRequest, instanceId: string | undefined): Record<string, string> {
  const params = Object.fromEntries(
    Object.entries(request.params).map(([name, value]) => [name, value.replace(/%2f/gi, "/")]),
  );
  if (instanceId !== undefined && (params.instanceId ?? idInQuery) !== idInQuery) {
    throw invalid(
      "repeated-field",
      "Both the path and the query name an instance.",
      `Put ${idInQuery} in the path.`,
    );
  }
  const id = instanceId ?? params.instanceId;
  return id === undefined ? params : { ...params, instanceId: storedIdOf(id) };
}

function checkConnection(hub: TaskHub, connection: string | undefined): void {
  if (["storage", hub.connection.toLowerCase()].includes(connection?.toLowerCase() ?? "storage")) return;
  throw invalid(
    "unknown-connection",
    `connection is neither Storage nor ${hub.connection}, the setting of hub ${hub.alias}.`,
    "Leave it out. taskHub alone picks the hub, and the app's settings say where that is.",
  );
}

/** App Service authentication sets these headers. While it is off, any caller can set them. */
function callerOf(headers: Headers): string | undefined {
  const caller = headers.get("x-ms-client-principal-name") ?? headers.get("x-ms-client-principal-id");
  return caller?.slice(0, 256);
}

/** Checks all of a request that can be checked without storage. */
async function readCall(
  route: Route,
  query: z.ZodType,
  request: HttpRequest,
  services: Services,
): Promise<Call> {
  const { headers } = request;
  const { code, taskHub, connection, ...own } = parseFields(query, queryOf(request), "The query") as Common;
  const hub = services.hubs.named(taskHub);
  checkConnection(hub, connection);
  const params = paramsOf(request, isOfInstance(route) ? own.instanceId : undefined);
  if (isOfInstance(route)) delete own.instanceId;

  const isPayload = route.payload !== undefined;
  const bytes = new Uint8Array(await request.arrayBuffer());
  const isText = route.takesText && !/^application\/json\b/i.test(headers.get("content-type") ?? "");
  const mostBytes = route.document?.mostBytes ?? (isPayload ? httpLimits.payloadBytes : httpLimits.bodyBytes);
  const json = (isText ? readText : readJson)(bytes, headers, mostBytes);
  const payload = isPayload ? json?.text : undefined;
  // A route without a body refuses one too: a `dryRun` sent to it must not be ignored.
  const body = isPayload
    ? undefined
    : parseFields(route.body ?? noFields, fieldsOf(json, route.payloadFields), "The body");

  const key = parseFields(keySchema, headers.get("idempotency-key") ?? undefined, "Idempotency-Key");
  const options = Object.entries(own).filter(([name]) => !howToAnswer.includes(name));
  const fingerprint = (): string =>
    derivedId(JSON.stringify([route.name, hub.alias, Object.entries(params).sort(), options, body, payload]));
  const url = new URL(request.url);
  return {
    ...{ services, hub, params, body, payload, headers, url, code },
    hubNamed: taskHub !== undefined,
    query: own,
    base: baseOf(url, route.route, request.params),
    caller: services.settings.platformAuthenticates ? callerOf(headers) : undefined,
    keyed: key !== undefined,
    once: (change) =>
      key === undefined
        ? change(services.runtime.newId())
        : services.idempotencyKeys.once(key, fingerprint(), change),
  };
}

const noFields = fields({});
const keySchema = trimmedText(httpLimits.keyCharacters).optional();

/** The handler of a route's function. */
export function serve(
  route: Route,
  getServices: () => Services,
): (request: HttpRequest, context: InvocationContext) => Promise<HttpResponseInit> {
  const query = fields(queryShapeOf(route));
  return async (request, context) => {
    try {
      const services = getServices();
      const call = await readCall(route, query, request, services);
      if (!route.withoutStorage) await services.prepare();
      return responseOf(
        await inInvocation(context, () => route.handle(call as Parameters<Route["handle"]>[0])),
      );
    } catch (error) {
      if (error instanceof RespoolError) return responseOf(errorReply(error));
      context.error(error instanceof Error ? error.stack : String(error));
      return responseOf(internalErrorReply(context.invocationId));
    }
  };
}
