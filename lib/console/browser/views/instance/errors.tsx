import type { UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import type { HistoryRow, ShownEvent } from "../../../../api/replies/instances.js";
import type { FailureDetails } from "../../../../history/events.js";
import { useRead } from "../../data/reads.js";
import { Value } from "../../parts/value.js";

/** A row is the same for as long as the execution is. After a rewind, its index can hold another event. */
export function useRow(
  instanceId: string,
  executionId: string,
  index: number | undefined,
): UseQueryResult<ShownEvent | null> {
  return useRead(
    ["row", instanceId, executionId, index],
    async (api) => {
      const row = await api.onInstance<HistoryRow>("GET", instanceId, `/history/${index ?? 0}`);
      return row.executionId === executionId ? row.event : null;
    },
    { enabled: index !== undefined, once: true },
  );
}

/** An error's stack and properties, and then those of each error that caused it. */
export function FailureView({
  failure,
  inner = false,
}: {
  failure: FailureDetails;
  inner?: boolean;
}): ReactNode {
  const { ErrorType, ErrorMessage, StackTrace, Properties, InnerFailure } = failure;
  return (
    <>
      {inner && (
        <h3>
          Caused by {ErrorType}: {ErrorMessage.slice(0, 300)}
        </h3>
      )}
      {!StackTrace?.includes(ErrorMessage) && <Value name="error" of={ErrorMessage} asText open />}
      {StackTrace && <Value name="stack" of={StackTrace} asText open={!inner} />}
      {Properties && <Value name="properties" of={Properties} />}
      {InnerFailure && <FailureView failure={InnerFailure} inner />}
    </>
  );
}

/** Some official runtimes keep an error only as text. */
export function ErrorOf({ event: { failure, reason, details, result } }: { event: ShownEvent }): ReactNode {
  if (failure) return <FailureView failure={failure} />;
  return [reason, details, result].map(
    (text, n) => Boolean(text) && <Value key={n} name="error" of={text} asText open />,
  );
}
