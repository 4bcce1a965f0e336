import type { Query } from "../../api/client.js";
import { h, type Content } from "./dom.js";

function queryText(query: Query): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== "");
  return given.map(([name, value]) => `${name}=${encodeURIComponent(String(value))}`).join("&");
}

/** The view and its parameters are in the fragment, so they can be bookmarked and never reach a server's log. */
export function currentView(): { readonly view: string; readonly parameters: URLSearchParams } {
  const [view = "", ...rest] = location.hash.slice(1).split("?");
  return { view, parameters: new URLSearchParams(rest.join("?")) };
}

export function currentHub(): string | undefined {
  return currentView().parameters.get("taskHub") ?? undefined;
}

function addressOf(view: string, query: Query = {}): string {
  return `#${view}?${queryText({ taskHub: currentHub(), ...query })}`;
}

export function go(view: string, query?: Query): void {
  const before = location.hash;
  location.hash = addressOf(view, query);
  if (location.hash === before) reload();
}

export function reload(): void {
  dispatchEvent(new HashChangeEvent("hashchange"));
}

export function link(view: string, query: Query, ...content: Content[]): HTMLAnchorElement {
  return h("a", { href: addressOf(view, query) }, content);
}

export function instanceLink(id: string, taskHub = currentHub()): HTMLAnchorElement {
  return link("instance", { id, taskHub }, id);
}
