import type { ReactNode } from "react";
import { usePlaceState } from "../data/place.js";

export interface Selection {
  /** Only those that are still listed. */
  readonly ids: readonly string[];
  readonly all: ReactNode;
  readonly box: (id: string, label?: string) => ReactNode;
}

export function useSelection(listed: readonly string[]): Selection {
  const [chosen, setChosen] = usePlaceState<ReadonlySet<string>>("selection", new Set());
  const ids = listed.filter((id) => chosen.has(id));
  const checkbox = (label: string, checked: boolean, next: () => readonly string[]): ReactNode => (
    <input type="checkbox" aria-label={label} checked={checked} onChange={() => setChosen(new Set(next()))} />
  );
  const allChosen = ids.length === listed.length;
  return {
    ids,
    all: checkbox("Select all that are listed", allChosen, () => (allChosen ? [] : listed)),
    box: (id, label = id) =>
      checkbox(`Select ${label}`, chosen.has(id), () =>
        chosen.has(id) ? ids.filter((each) => each !== id) : [...ids, id],
      ),
  };
}
