import { z } from "zod";
import { errorSchema } from "../api/replies/common.js";
import { httpLimits } from "./limits.js";
import type { Route } from "./route.js";
import { queryShapeOf } from "./serve.js";

type Json = Record<string, unknown>;

const statusTexts: Readonly<Record<string, string>> = {
  200: "Done.",
  202: "Accepted, or still going.",
  500: "It failed, and returnInternalServerErrorOnFailure was set; or an error.",
  503: "Passing trouble. Try again after Retry-After.",
};

/** Converts schemas, and collects those that have an id as components. */
class Schemas {
  readonly components: Json = {};

  convert(schema: z.ZodType, io: "input" | "output"): Json {
    const wrapped = JSON.stringify(z.toJSONSchema(z.object({ schema }), { io }));
    const { properties, $defs } = JSON.parse(wrapped.replaceAll('"#/$defs/', '"#/components/schemas/')) as {
      properties: { schema: Json };
      $defs?: Json;
    };
    Object.assign(this.components, $defs);
    return properties.schema;
  }

  json(schema: z.ZodType, io: "input" | "output"): Json {
    return { "application/json": { schema: this.convert(schema, io) } };
  }
}

function parametersOf(route: Route, path: string, schemas: Schemas): Json[] {
  const text = { type: "string" };
  const key = `The same key and request within ${httpLimits.keyDays} days has its effect once.`;
  const headers = { ...route.headers, ...(route.method !== "GET" && { "Idempotency-Key": key }) };
  return [
    ...Array.from(path.matchAll(/\{(\w+)\}/g), ([, name]) => ({
      name,
      in: "path",
      required: true,
      schema: text,
    })),
    ...Object.entries(queryShapeOf(route)).map(([name, field]) => {
      const { description, ...schema } = schemas.convert(field, "input");
      const required = !field.safeParse(undefined).success;
      return { name, in: "query", description, required, schema, explode: false };
    }),
    ...Object.entries(headers).map(([name, description]) => ({
      name,
      in: "header",
      description,
      schema: text,
    })),
  ];
}

function responsesOf(route: Route, schemas: Schemas): Json {
  const responses = Object.entries(route.replies).map(([status, body]): [string, Json] => {
    const description = statusTexts[status];
    if (body === null) return [status, { description }];
    if (typeof body === "string") return [status, { description, content: { [body]: {} } }];
    const schema = Number(status) >= 500 ? z.union([body, errorSchema]) : body;
    return [status, { description, content: schemas.json(schema, "output") }];
  });
  const refusal = { description: "A refusal or a fault.", content: schemas.json(errorSchema, "output") };
  return { ...Object.fromEntries(responses), default: refusal };
}

function requestBodyOf({ body, payload, document }: Route, schemas: Schemas): Json | undefined {
  if (payload !== undefined)
    return { description: payload, content: schemas.json(document?.schema ?? z.unknown(), "input") };
  return body && { required: !body.safeParse({}).success, content: schemas.json(body, "input") };
}

/** OpenAPI has no optional path parameter, so such a route is two paths. */
function pathsOf({ name, route }: Route): { path: string; operationId: string }[] {
  const short = { path: `/${route.replace(/\/\{\w+\?\}$/, "")}`, operationId: name };
  const long = { path: `/${route.replace("?", "")}`, operationId: `${name}-with-id` };
  return route.includes("?") ? [short, long] : [short];
}

/** The OpenAPI 3.1 description. Each operation is tagged with its group, and names its function. */
export function openApiOf(routes: readonly Route[], base: string): Json {
  const schemas = new Schemas();
  const paths: Record<string, Json> = {};
  for (const route of routes) {
    for (const { path, operationId } of pathsOf(route)) {
      (paths[path] ??= {})[route.method.toLowerCase()] = {
        operationId,
        "x-function": route.name,
        summary: route.summary,
        tags: [route.group],
        security: route.anonymous && [],
        parameters: parametersOf(route, path, schemas),
        requestBody: requestBodyOf(route, schemas),
        responses: responsesOf(route, schemas),
      };
    }
  }
  const securitySchemes = {
    header: { type: "apiKey", in: "header", name: "x-functions-key" },
    query: { type: "apiKey", in: "query", name: "code" },
  };
  return {
    openapi: "3.1.0",
    info: { title: "Respool", version: "1" },
    servers: [{ url: base }],
    security: [{ header: [] }, { query: [] }],
    paths,
    components: { schemas: schemas.components, securitySchemes },
  };
}
