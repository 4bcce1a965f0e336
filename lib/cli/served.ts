/** An app's own function can take a route of Respool's. A request that went there would not mean what it says. */
import { matchRoute, parseRoute, splitPath } from "../routing/route-templates.js";
import { RequestError } from "./errors.js";

/** The `paths` of an OpenAPI description. */
export type Paths = Readonly<Record<string, Readonly<Record<string, unknown>>>>;

const remedy = "The app's start-up log names its function. Call that directly, or give it another route.";

/** The app's function would know nothing of a dry run, a hub or an id, so a change must not go to it. */
export function checkServed(paths: Paths | undefined, method: string, path: string): void {
  const takes = ([template, methods]: [string, object]): boolean =>
    method.toLowerCase() in methods &&
    matchRoute(parseRoute(template.slice(1)), splitPath(`/${path}`)) !== undefined;
  if (!paths || Object.entries(paths).some(takes)) return;
  const message = `Respool leaves ${method} ${path} to a function of the app's own. Nothing was sent.`;
  throw new RequestError(undefined, "route-left-out", message, remedy);
}

export function notRespool(status: number, method: string | undefined, { pathname }: URL): RequestError {
  const message = `${method ?? "GET"} ${pathname} was answered ${status}, and not by Respool: the app may have a function of its own there.`;
  return new RequestError(status, "not-respool", message, remedy);
}
