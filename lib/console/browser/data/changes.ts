/** The changes that were made from this tab. They stay in view whatever happens to their dialog, and across a reload. */
import { useSyncExternalStore } from "react";
import { newId } from "./client.js";
import { refreshAll } from "./reads.js";

const storageName = "respool-changes";

/** What a request has led to. */
export interface Outcome {
  /** It goes on in the app. */
  readonly job?: { readonly view: "operation" | "scan"; readonly id: string };
  readonly summary?: string;
  /** What the reader must not miss. */
  readonly lines?: readonly string[];
  readonly failed?: boolean;
  /** The new instances of a restart. */
  readonly started?: readonly { readonly from: string; readonly id: string }[];
}

export interface Change {
  readonly id: string;
  readonly title: string;
  readonly taskHub: string;
  /** Nothing while its request is on its way. */
  readonly outcome?: Outcome;
}

const interrupted: Outcome = {
  failed: true,
  lines: ["The page was reloaded meanwhile. Check what has been done."],
};
let changes = (JSON.parse(sessionStorage.getItem(storageName) ?? "[]") as readonly Change[]).map(
  (change): Change => ({ ...change, outcome: change.outcome ?? interrupted }),
);
const listeners = new Set<() => void>();

function store(next: Change[]): void {
  changes = next;
  sessionStorage.setItem(storageName, JSON.stringify(changes));
  for (const listener of listeners) listener();
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function useChanges(): readonly Change[] {
  return useSyncExternalStore(subscribe, () => changes);
}

export function beginChange(title: string, taskHub: string): string {
  const id = newId();
  store([...changes, { id, title, taskHub }]);
  return id;
}

export function settleChange(id: string, outcome: Outcome): void {
  store(changes.map((change) => (change.id === id ? { ...change, outcome } : change)));
  refreshAll();
  // A signal is accepted before it takes effect.
  setTimeout(refreshAll, 1500);
}

export function dismissChange(id: string): void {
  store(changes.filter((change) => change.id !== id));
}
