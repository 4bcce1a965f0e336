import type { ReactNode } from "react";
import type { InstanceStatus } from "../../../../api/replies/instances.js";
import type { Step, Steps } from "../../../../api/replies/steps.js";
import { errorSummary } from "../../../../history/error-summary.js";
import { counted, InstanceLink } from "../../parts/basics.js";
import { Value } from "../../parts/value.js";
import { ErrorOf, useRow } from "./errors.js";
import { titleOf } from "./step-words.js";

/** The status has the error at once. The step, the stack and the inner errors follow from the history. */
export function Failure({
  instance,
  history,
  choose,
}: {
  instance: InstanceStatus;
  history?: Steps;
  choose: (step: Step) => void;
}): ReactNode {
  const { instanceId, output } = instance;
  const failed =
    history?.steps.filter(({ outcome, discardedBy }) => outcome === "failed" && discardedBy === undefined) ??
    [];
  const end = failed.find(({ type }) => type === "end");
  // A failure that the code caught and handled is not the cause.
  const message = (error = ""): string => error.replace(/^[\w.]+: /, "");
  const cause = failed.findLast(
    (step) => step !== end && step.error !== undefined && end?.error?.includes(message(step.error)),
  );
  const ending = useRow(instanceId, history?.executionId ?? "", end?.index).data;
  // Where the ending has no stack, the task's own row may.
  const detailed =
    useRow(instanceId, history?.executionId ?? "", ending && !ending.failure ? cause?.resultIndex : undefined)
      .data ?? ending;
  return (
    <section className="card failure" aria-label="Failure">
      <h2>
        {(end?.error ?? (typeof output === "string" ? errorSummary(output) : "It failed.")).slice(0, 500)}
      </h2>
      {cause && (
        <p>
          It failed at{" "}
          <button className="plain-link" aria-haspopup="dialog" onClick={() => choose(cause)}>
            {titleOf(cause).replace(/^./, (first) => first.toLowerCase())}
          </button>
          {cause.attempts && `, after ${counted(cause.attempts.length, "attempt")}`}.{" "}
          {cause.instanceId !== undefined && (
            <>
              The cause is in <InstanceLink id={cause.instanceId} />.
            </>
          )}
        </p>
      )}
      {detailed ? <ErrorOf event={detailed} /> : <Value name="error" of={output} asText />}
    </section>
  );
}
