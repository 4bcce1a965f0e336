import { useEffect, useState } from "react";
import { comparing } from "../../../api/list-order.js";
import type { BriefInstance, ListOrder, Summary } from "../../../api/replies/summary.js";
import type { Parameters } from "./address.js";
import { resolved } from "./filter.js";
import { usePages, type Pages } from "./reads.js";

/** About 100,000 instances, or 20 seconds. */
const stretchesUnasked = 10;

export interface HubSummary {
  readonly statuses: Readonly<Partial<Record<string, number>>>;
  readonly failures: Readonly<Partial<Record<string, number>>>;
  readonly matches: number;
  readonly instances: readonly BriefInstance[];
  readonly lastId?: string;
  /** Whether it covers all of the hub. */
  readonly whole: boolean;
}

function added(parts: readonly Readonly<Partial<Record<string, number>>>[]): Record<string, number> {
  const sums: Record<string, number> = {};
  for (const [name, count = 0] of parts.flatMap((part) => Object.entries(part)))
    sums[name] = (sums[name] ?? 0) + count;
  return sums;
}

export function sumOf(stretches: readonly Summary[], order: ListOrder = "newest", top = 0): HubSummary {
  const statuses = added(stretches.map((each) => each.statuses));
  return {
    statuses,
    failures: added(stretches.map((each) => each.failures)),
    matches: Object.values(statuses).reduce((sum, count) => sum + count, 0),
    instances: stretches
      .flatMap((each) => each.instances)
      .sort(comparing(order))
      .slice(0, top),
    lastId: stretches.findLast((each) => each.lastId !== undefined)?.lastId,
    whole: stretches.at(-1)?.continuationToken === undefined,
  };
}

export interface SummaryRead {
  readonly query: Pages<Summary>;
  /** It is still going through the hub. */
  readonly reading: boolean;
  readonly readOn: () => void;
}

/** Goes through the hub until its end, or until it has read as much as is reasonable unasked. */
export function useSummary(filter: Parameters, order?: ListOrder, top?: number): SummaryRead {
  const [most, setMost] = useState(stretchesUnasked);
  const query = usePages(
    ["summary", filter, order, top],
    (api, continuationToken) =>
      api.get<Summary>("summary", { ...resolved(filter), order, top, continuationToken }),
    // A pass over a large hub is too costly to repeat unasked.
    {
      every: ({ pages }) => (pages.length === 1 ? 10 : undefined),
      keepsData: true,
      keptSeconds: top === undefined ? 0 : 600,
    },
  );
  const { data = [], hasNextPage, isFetching, isError, isPlaceholderData, fetchNextPage } = query;
  const reading = hasNextPage && data.length < most && !isError;
  useEffect(() => {
    if (reading && !isFetching && !isPlaceholderData) void fetchNextPage();
  }, [reading, isFetching, isPlaceholderData, fetchNextPage, data.length]);
  return { query, reading, readOn: () => setMost(Infinity) };
}
