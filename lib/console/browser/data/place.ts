/** What the Back button brings back. */
import { useState } from "react";
import { newId } from "./client.js";

const scrolled = new Map<unknown, number>();
const kept = new Map<string, unknown>();

/** Names this entry of the tab's history. */
function entryId(): string {
  if (typeof history.state !== "string") history.replaceState(newId(), "");
  return history.state as string;
}

export function trackScrolling(): void {
  history.scrollRestoration = "manual";
  addEventListener("scroll", () => scrolled.set(entryId(), scrollY), { passive: true });
}

export function restoreScrolling(): void {
  scrollTo(0, scrolled.get(entryId()) ?? 0);
}

/** State that belongs to this entry of the history, and so outlives its view. */
export function usePlaceState<T>(name: string, initial: T): [T, (next: T) => void] {
  const key = `${entryId()} ${name}`;
  const [value, setValue] = useState(() => (kept.get(key) as T | undefined) ?? initial);
  return [
    value,
    (next) => {
      kept.set(key, next);
      setValue(next);
    },
  ];
}
