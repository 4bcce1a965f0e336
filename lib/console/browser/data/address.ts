/** The view and its parameters are in the fragment, so they can be bookmarked and never reach a server's log. */
import { useSyncExternalStore } from "react";
import type { Query } from "../../../api/client.js";
import { takeKeyFromAddress } from "./key.js";

export type Parameters = Readonly<Partial<Record<string, string>>>;

export interface Address {
  readonly view: string;
  /** A blank parameter counts as none. */
  readonly parameters: Parameters;
}

function addressIn(hash: string): Address {
  const [view = "", ...rest] = hash.slice(1).split("?");
  return {
    view,
    parameters: Object.fromEntries(
      [...new URLSearchParams(rest.join("?"))].filter(([, value]) => value !== ""),
    ),
  };
}

function subscribe(changed: () => void): () => void {
  const listener = (): void => {
    takeKeyFromAddress();
    changed();
  };
  addEventListener("hashchange", listener);
  return () => removeEventListener("hashchange", listener);
}

export function useAddress(): Address {
  return addressIn(useSyncExternalStore(subscribe, () => location.hash));
}

/** On the present hub, unless the query names another. */
export function hrefOf(view: string, query: Query = {}): string {
  const all = Object.entries<Query[string]>({
    taskHub: addressIn(location.hash).parameters.taskHub,
    ...query,
  });
  const given = all.flatMap(([name, value]) =>
    value === undefined || value === "" ? [] : [[name, String(value)]],
  );
  return `#${view}${given.length > 0 ? "?" : ""}${new URLSearchParams(given).toString()}`;
}

export function go(view: string, query?: Query): void {
  location.hash = hrefOf(view, query);
}
