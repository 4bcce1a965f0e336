/**
 * How the Functions host reads HTTP triggers. Azure cannot be told which route to prefer, so these rules come from
 * its source, at host 4.1037.0 and Node worker 3.9.1. They have not been run on Azure.
 *
 * - Azure/azure-functions-host sorts functions by name (FunctionMetadataManager.cs) and adds their routes in that
 *   order, even for disabled functions (WebScriptHostHttpRoutesManager.cs, FunctionInvocationMiddleware.cs).
 *   ScriptHost.cs decides when two routes conflict.
 * - Azure/azure-webjobs-sdk-extensions keeps the routes in a plain list, in which the first match wins
 *   (WebJobsRouteBuilder.cs, WebJobsRouter.cs).
 * - Azure/azure-functions-nodejs-worker lets a registration be withdrawn until the host asks for the functions
 *   (registerFunction.ts, FunctionsMetadataHandler.ts).
 */
import { overlap, parseRoute } from "./route-templates.js";

export interface RegisteredMetadata {
  readonly name: string;
  readonly bindings: Readonly<Record<string, Readonly<Record<string, unknown>>>>;
}

export interface HttpFunction {
  readonly name: string;
  /** The template, without the prefix that all routes share. */
  readonly route: string;
  /** In upper case. None stands for all. */
  readonly methods: readonly string[];
}

/** A function with no route has its name for one. */
export function httpFunctionOf({ name, bindings }: RegisteredMetadata): HttpFunction | undefined {
  const trigger = Object.values(bindings).find(({ type }) => String(type).toLowerCase() === "httptrigger");
  if (!trigger) return undefined;
  const { route, methods } = trigger;
  return {
    name,
    route: typeof route === "string" && route.trim() !== "" ? route : name,
    methods: Array.isArray(methods) ? methods.map((method) => String(method).toUpperCase()) : [],
  };
}

/**
 * The first route that matches gets the request, and they are tried in the order of their functions' names.
 * That is .NET's `OrdinalIgnoreCase`, which compares upper case, so that "_" comes after every letter.
 */
export function inHostOrder(a: { readonly name: string }, b: { readonly name: string }): number {
  const [first, second] = [a.name.toUpperCase(), b.name.toUpperCase()];
  return Number(first > second) - Number(first < second);
}

function shareMethod(a: HttpFunction, b: HttpFunction): boolean {
  return a.methods.length === 0 || b.methods.length === 0 || a.methods.some((m) => b.methods.includes(m));
}

/** The host then refuses the later function. It compares templates as text, so `{a}` and `{b}` do not conflict. */
export function conflict(a: HttpFunction, b: HttpFunction): boolean {
  const text = ({ route }: HttpFunction): string => route.replace(/^\/+|\/+$/g, "").toUpperCase();
  return text(a) === text(b) && shareMethod(a, b);
}

/** Whether one request may match both. It errs only towards yes, whatever the templates hold. */
export function compete(a: HttpFunction, b: HttpFunction): boolean {
  const widely = ({ route }: HttpFunction): ReturnType<typeof parseRoute> =>
    parseRoute(route.replace(/^~?\/+/, ""), () => undefined);
  return shareMethod(a, b) && overlap(widely(a), widely(b));
}
