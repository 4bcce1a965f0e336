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

/** Told of what is wrong with a template, or beyond this parser. If it returns, that part is read widely. */
export type OnFault = (fault: string) => void;

function refuse(fault: string): never {
  throw new Error(fault);
}

export function parseRoute(template: string, onFault: OnFault = refuse): Route {
  const texts = template.match(segmentPattern) ?? [];
  if (texts.join("/") !== template.replace(/\/$/, "")) onFault("its route has an empty segment");
  const route = texts.map((text) => parseSegment(text, onFault));
  const names = route.filter(isParameter).map(({ name }) => name.toLowerCase());
  if (new Set(names).size < names.length) onFault("its route names a parameter twice");
  if (route.slice(0, -1).some(isCatchAll)) onFault("its route goes on after a catch-all");
  return route;
}

function parseSegment(text: string, onFault: OnFault): Segment {
  if (!/[{}?]/.test(text)) return { kind: "literal", lowerCase: text.toLowerCase() };
  const [, stars, name, constraints = "", question, fallback] = parameterPattern.exec(text) ?? [];
  if (name === undefined) {
    onFault(`the route segment "${text}" is neither plain text nor one parameter`);
    return widestReading(text);
  }
  return {
    kind: "parameter",
    name,
    constraints: [...constraints.matchAll(constraintPattern)].flatMap(([, kind = "", argument]) => {
      const constraint = parseConstraint(kind, argument);
      if (!constraint) onFault(`its route has a constraint "${kind}" that only ASP.NET can check`);
      return constraint ?? [];
    }),
    optional: Boolean(stars) || question !== undefined || fallback !== undefined,
    catchAll: Boolean(stars),
    fallback,
  };
}

/** Of a segment such as `{file}.css`, only the text that it must hold is checked. */
function widestReading(text: string): Parameter {
  const pieces = text.toLowerCase().split(/\.?\{(?:\{\{|\}\}|[^{}])*\?\}|\{(?:\{\{|\}\}|[^{}])*\}/);
  const holdsPieces: Constraint = (value) => pieces.every((piece) => value.toLowerCase().includes(piece));
  const alone = pieces.length === 2 && pieces.join("") === "";
  return {
    kind: "parameter",
    name: text,
    constraints: [holdsPieces],
    optional: alone && /^\{\*|=|\?\}$/.test(text),
    catchAll: text.startsWith("{*"),
    fallback: undefined,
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

/** Whether one path may match both. Only text is held against a constraint, so two parameters always may. */
export function overlap(first: Route, second: Route): boolean {
  if ([...first, ...second].every((segment) => accepts(segment, undefined))) return true;
  const [[a, ...restOfA], [b, ...restOfB]] = [first, second];
  if (!a || !b) return false;
  if (isCatchAll(a)) return mayTakeRest(a, second);
  if (isCatchAll(b)) return mayTakeRest(b, first);
  return shareValue(a, b) && overlap(restOfA, restOfB);
}

function mayTakeRest(catchAll: Segment, rest: Route): boolean {
  const texts = rest.flatMap((segment) => (isParameter(segment) ? [] : segment.lowerCase));
  // A catch-all's value keeps a final slash.
  return texts.length < rest.length || ["", "/"].some((end) => accepts(catchAll, texts.join("/") + end));
}

function shareValue(a: Segment, b: Segment): boolean {
  if (!isParameter(a)) return accepts(b, a.lowerCase);
  return isParameter(b) || accepts(a, b.lowerCase);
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
