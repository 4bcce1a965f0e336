import { parseConstraint, type Constraint } from "./route-constraints.js";

interface Parameter {
  readonly kind: "parameter";
  readonly name: string;
  readonly constraints: readonly Constraint[];
  readonly optional: boolean;
  readonly catchAll: boolean;
  readonly fallback: string | undefined;
}

type Segment = { readonly kind: "literal"; readonly lowerCase: string } | Parameter;

/** A parsed ASP.NET route template. */
export type Route = readonly Segment[];

/** A slash inside braces, as in a regex constraint, separates nothing. */
const segmentPattern = /(?:\{(?:\{\{|\}\}|[^{}])*\}|[^/])+/g;
const parameterPattern = /^\{(\*{0,2})(\w+)((?::\w+(?:\(.*?\))?)*)(?:(\?)|=([^{}]*))?\}$/;
const constraintPattern = /:(\w+)(?:\((.*?)\))?(?=:\w|$)/g;

export function parseRoute(template: string): Route {
  const texts = template.match(segmentPattern) ?? [];
  if (texts.join("/") !== template.replace(/\/$/, "")) throw new Error("its route has an empty segment");
  const route = texts.map(parseSegment);
  const names = route.filter(isParameter).map(({ name }) => name.toLowerCase());
  if (new Set(names).size < names.length) throw new Error("its route names a parameter twice");
  if (route.slice(0, -1).some(isCatchAll)) throw new Error("its route goes on after a catch-all");
  return route;
}

function parseSegment(text: string): Segment {
  if (!/[{}?]/.test(text)) return { kind: "literal", lowerCase: text.toLowerCase() };
  const [, stars, name, constraints = "", question, fallback] = parameterPattern.exec(text) ?? [];
  if (name === undefined) {
    throw new Error(`the route segment "${text}" is neither plain text nor one parameter`);
  }
  return {
    kind: "parameter",
    name,
    constraints: [...constraints.matchAll(constraintPattern)].map(([, kind = "", argument]) =>
      parseConstraint(kind, argument),
    ),
    optional: Boolean(stars) || question !== undefined || fallback !== undefined,
    catchAll: Boolean(stars),
    fallback,
  };
}

/** Decodes as ASP.NET's server does: once, and leaving alone `%2F` and whatever is not UTF-8. */
export function splitPath(path: string): string[] {
  const segments = path.replace(/\/$/, "").split("/").slice(1);
  return segments.map((segment) => segment.replace(/(?:%(?!2f)[\da-f]{2})+/gi, decodeIfValid));
}

function decodeIfValid(escapes: string): string {
  try {
    return decodeURIComponent(escapes);
  } catch {
    return escapes;
  }
}

/** The route's parameters, if the path is one of its paths. */
export function matchRoute(route: Route, path: readonly string[]): Record<string, string> | undefined {
  if (path.length > route.length && !route.some(isCatchAll)) return undefined;
  const parameters: Record<string, string> = {};
  for (const [index, segment] of route.entries()) {
    const rest = isCatchAll(segment) && index < path.length;
    const value = rest ? path.slice(index).join("/") : path[index];
    if (!accepts(segment, value)) return undefined;
    if (!isParameter(segment)) continue;
    const given = value ?? segment.fallback;
    if (given !== undefined) parameters[segment.name] = given;
  }
  return parameters;
}

/** Sorts the more particular route first: text, then constrained parameters, parameters and catch-alls. */
export function bySpecificity(a: Route, b: Route): number {
  const [first, second] = [a.map(rank).join(""), b.map(rank).join("")];
  return Number(first > second) - Number(first < second);
}

function rank(segment: Segment): number {
  if (!isParameter(segment)) return 0;
  return (segment.catchAll ? 3 : 1) + (segment.constraints.length > 0 ? 0 : 1);
}

/** Whether one path can match both. Two constrained parameters are taken to exclude each other. */
export function overlap([a, ...restOfA]: Route, [b, ...restOfB]: Route): boolean {
  if ([a, b, ...restOfA, ...restOfB].every((segment) => !segment || accepts(segment, undefined))) return true;
  if (!a || !b) return false;
  if (isCatchAll(a) || isCatchAll(b)) return true;
  return shareValue(a, b) && overlap(restOfA, restOfB);
}

function shareValue(a: Segment, b: Segment): boolean {
  if (!isParameter(a)) return accepts(b, a.lowerCase);
  if (!isParameter(b)) return accepts(a, b.lowerCase);
  return a.constraints.length === 0 || b.constraints.length === 0;
}

function accepts(segment: Segment, value: string | undefined): boolean {
  if (!isParameter(segment)) return value?.toLowerCase() === segment.lowerCase;
  if (value === undefined) return segment.optional;
  return value !== "" && segment.constraints.every((holds) => holds(value));
}

function isParameter(segment: Segment): segment is Parameter {
  return segment.kind === "parameter";
}

function isCatchAll(segment: Segment): boolean {
  return isParameter(segment) && segment.catchAll;
}
