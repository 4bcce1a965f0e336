import { idInQuery } from "../api/conventions.js";
import type { ManagementLinks } from "../api/replies/instances.js";

export type LinkQuery = Readonly<Record<string, string | undefined>>;

export function withQuery(address: string, query: LinkQuery): string {
  const pairs = Object.entries(query).flatMap(([name, value]) =>
    value === undefined ? [] : `${name}=${encodeURIComponent(value)}`,
  );
  return pairs.length === 0 ? address : `${address}${address.includes("?") ? "&" : "?"}${pairs.join("&")}`;
}

/** Hosts do not tell `%2F` from `%252F`, and clients resolve dots and backslashes. */
function travelsInPath(instanceId: string): boolean {
  return !/[/\\]|%2f|^\.\.?$/i.test(instanceId);
}

function instanceLink(base: string, instanceId: string, action: string, query: LinkQuery): string {
  return travelsInPath(instanceId)
    ? withQuery(`${base}/instances/${encodeURIComponent(instanceId)}${action}`, query)
    : withQuery(`${base}/instances/${idInQuery}${action}`, { instanceId, ...query });
}

/** The official links object. `base` ends with the route prefix, as in `https://host/api`. */
export function managementLinks(base: string, instanceId: string, query: LinkQuery): ManagementLinks {
  const link = (action: string): string => instanceLink(base, instanceId, action, query);
  return {
    id: instanceId,
    statusQueryGetUri: link(""),
    sendEventPostUri: link("/raiseEvent/{eventName}"),
    terminatePostUri: link("/terminate?reason={text}"),
    rewindPostUri: link("/rewind?reason={text}"),
    purgeHistoryDeleteUri: link(""),
    restartPostUri: link("/restart"),
    suspendPostUri: link("/suspend?reason={text}"),
    resumePostUri: link("/resume?reason={text}"),
  };
}

/** What comes before the route in a request's address, whatever prefix host.json gives. */
export function baseOf(url: URL, route: string, params: Readonly<Record<string, string>>): string {
  const absent = Array.from(route.matchAll(/\{(\w+)\?\}/g)).filter(([, name = ""]) => !params[name]);
  const segments = url.pathname.replace(/\/$/, "").split("/");
  return url.origin + segments.slice(0, absent.length - route.split("/").length).join("/");
}
