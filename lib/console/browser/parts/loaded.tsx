import { createContext, useContext, type ReactNode } from "react";
import { ApiError } from "../../../api/client.js";
import { messageOf } from "../../../util/errors.js";
import { codeOf, isMissing } from "../data/client.js";
import type { Pages } from "../data/reads.js";
import { Notice, Quiet, secondsIn } from "./basics.js";

/** Opens the form for a key. */
export const AskForKey = createContext<() => void>(() => undefined);

export function inWords(error: unknown): string {
  return error instanceof ApiError ? `${error.message} ${error.remedy}` : messageOf(error);
}

export function Problem({ error, retry }: { error: unknown; retry?: () => unknown }): ReactNode {
  const askForKey = useContext(AskForKey);
  return (
    <Notice tone="bad">
      <p>{inWords(error)}</p>
      {codeOf(error) === "no-key" && (
        <button type="button" onClick={askForKey}>
          Enter a key
        </button>
      )}
      {retry && (
        <button type="button" onClick={() => void retry()}>
          Try again
        </button>
      )}
    </Notice>
  );
}

interface Read<T> {
  readonly data: T | undefined;
  readonly error: unknown;
  readonly dataUpdatedAt: number;
  readonly refetch: () => unknown;
}

/** After a failed refresh the data stays in its place, marked as old. What no longer exists does not. */
export function Loaded<T>({
  read,
  children,
}: {
  read: Read<T>;
  children: (data: T) => ReactNode;
}): ReactNode {
  const { data, error, dataUpdatedAt, refetch } = read;
  if (data === undefined || isMissing(error))
    return error ? <Problem error={error} retry={refetch} /> : <Quiet>Loading…</Quiet>;
  return (
    <>
      {children(data)}
      {Boolean(error) && (
        <p className="outdated">
          This is as of {secondsIn(dataUpdatedAt)} UTC. {inWords(error)}
        </p>
      )}
    </>
  );
}

export function More({ pages }: { pages: Pages<unknown> }): ReactNode {
  const { hasNextPage, isFetchingNextPage, fetchNextPage } = pages;
  return (
    hasNextPage && (
      <button
        className="more"
        aria-busy={isFetchingNextPage}
        onClick={() => void fetchNextPage({ cancelRefetch: false })}
      >
        Show more
      </button>
    )
  );
}
