/** Every read is cached under its hub, so that no view can show another hub's data. */
import { keepPreviousData, QueryCache, QueryClient, useInfiniteQuery, useQuery } from "@tanstack/react-query";
import type { InfiniteData, UseInfiniteQueryResult, UseQueryResult } from "@tanstack/react-query";
import { createContext, useContext } from "react";
import type { HubHealth } from "../../../api/replies/health.js";
import { ConsoleClient, isRefusal } from "./client.js";

export const healthKey = ["health"];
const afterFailureMs = 3000;

export const queryClient: QueryClient = new QueryClient({
  // The health check tells an outage or a changed key from one read's own trouble.
  queryCache: new QueryCache({
    onError: (_, { queryKey }) => {
      if (queryKey[0] !== healthKey[0])
        void queryClient.refetchQueries({ queryKey: healthKey }, { cancelRefetch: false });
    },
  }),
  // A browser with no network calls itself offline, though the app may be on this machine. Nothing is kept for a
  // view that has been left, since it would be shown again before it had been checked.
  defaultOptions: { queries: { networkMode: "always", retry: false, gcTime: 0 } },
});

/** After a change, an outage or a new key. A plan stays as it was shown. */
export function refreshAll(): void {
  void queryClient.invalidateQueries({ queryKey: ["read"] });
}

export const HubContext = createContext<HubHealth | undefined>(undefined);

export function useHub(): HubHealth {
  const hub = useContext(HubContext);
  if (!hub) throw new Error("No hub has been chosen.");
  return hub;
}

export interface ReadOptions<T> {
  /** Seconds between reads. By default, it is read again only after a change, or when the tab gets the focus. */
  readonly every?: number | ((data: T) => number | undefined);
  readonly enabled?: boolean;
  /** While a new key is being read, the old data stays in view. */
  readonly keepsData?: boolean;
  /** Kept after its view is left, for the Back button. Such a view must say how old its data is. */
  readonly keptSeconds?: number;
  /** Too costly to repeat unasked. */
  readonly once?: boolean;
}

function intervalOf<T>(
  { data, error }: { data?: T; error: unknown },
  every: ReadOptions<T>["every"],
): number | false {
  if (error && !isRefusal(error)) return afterFailureMs;
  const seconds = typeof every === "function" ? (data === undefined ? undefined : every(data)) : every;
  return seconds === undefined ? false : seconds * 1000;
}

export function useRead<T>(
  name: readonly unknown[],
  read: (api: ConsoleClient, signal: AbortSignal) => Promise<T>,
  { every, enabled, keepsData, once }: ReadOptions<T> = {},
): UseQueryResult<T> {
  const { taskHub } = useHub();
  return useQuery({
    queryKey: [once ? "once" : "read", taskHub, ...name],
    queryFn: ({ signal }) => read(new ConsoleClient(taskHub), signal),
    refetchInterval: ({ state }) => intervalOf(state, every),
    refetchOnWindowFocus: !once,
    enabled,
    ...(keepsData && { placeholderData: keepPreviousData }),
  });
}

export type Pages<Page> = UseInfiniteQueryResult<readonly Page[]>;

export function usePages<Page extends { readonly continuationToken?: string }>(
  name: readonly unknown[],
  read: (api: ConsoleClient, continuationToken: string | undefined) => Promise<Page>,
  { every, keepsData, keptSeconds = 0 }: ReadOptions<InfiniteData<Page>> = {},
): Pages<Page> {
  const { taskHub } = useHub();
  return useInfiniteQuery({
    queryKey: ["read", taskHub, ...name],
    queryFn: ({ pageParam }) => read(new ConsoleClient(taskHub), pageParam),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: ({ continuationToken }) => continuationToken,
    gcTime: keptSeconds * 1000,
    select: ({ pages }) => pages,
    refetchInterval: ({ state }) => intervalOf(state, every),
    ...(keepsData && { placeholderData: keepPreviousData }),
  });
}
