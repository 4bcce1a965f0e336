import type { ReactNode } from "react";
import type { InstanceStatus, ShownEvent } from "../../../../api/replies/instances.js";
import type { Step, Steps } from "../../../../api/replies/steps.js";
import type { FailureDetails } from "../../../../history/events.js";
import { ChangeButton } from "../../actions/change-dialog.js";
import { RewindDialog } from "../../actions/rewind.js";
import { Badge, Facts, InstanceLink, Link, Notice, Quiet, Table, Time } from "../../parts/basics.js";
import { Dialog } from "../../parts/dialog.js";
import { Loaded } from "../../parts/loaded.js";
import { Value } from "../../parts/value.js";
import { ErrorOf, FailureView, useRow } from "./errors.js";
import { durationOf, outcomeOf, titleOf } from "./step-words.js";

function valueIn(event: ShownEvent | null, name: string): ReactNode {
  if (!event)
    return <Quiet>The instance has been rewound or has continued as new. Open the step again.</Quiet>;
  if (event.missingBlob)
    return <Notice>This value is lost, because its blob {event.missingBlob} is gone.</Notice>;
  if (name === "Error") return <ErrorOf event={event} />;
  if (event.type === "TaskScheduled" && event.input === undefined)
    return <Quiet>The official runtime does not keep this.</Quiet>;
  return <Value name={name.toLowerCase()} of={event.result ?? event.input} open />;
}

function RowValue({
  name,
  instanceId,
  executionId,
  index,
}: {
  name: string;
  instanceId: string;
  executionId: string;
  index: number;
}): ReactNode {
  const read = useRow(instanceId, executionId, index);
  return (
    <section aria-label={name}>
      <h3>{name}</h3>
      <Loaded read={read}>{(event) => valueIn(event, name)}</Loaded>
    </section>
  );
}

interface Props {
  readonly instance: InstanceStatus;
  readonly history: Steps;
  readonly close: () => void;
}

function StepDetails({ instance, history, step, close }: Props & { step: Step }): ReactNode {
  const { type, index, resultIndex, attempts, discardedBy, failure, error, instanceId } = step;
  const operation = history.operations.find(({ id }) => id === discardedBy);
  const row = { instanceId: instance.instanceId, executionId: history.executionId };
  const [outcome, outcomeIndex] = [outcomeOf(step), type === "end" ? index : resultIndex];
  const point = {
    index,
    executionId: history.executionId,
    title: `${titleOf(step).toLowerCase()} (row ${index})`,
  };
  const stays = discardedBy === undefined;
  return (
    <>
      {operation && (
        <Notice>
          <p>
            This step was discarded by{" "}
            <Link to="operation" query={{ id: operation.id }}>
              the {operation.kind}
            </Link>{" "}
            of <Time of={operation.createdTime} />: {operation.reason}
          </p>
        </Notice>
      )}
      <Facts
        of={{
          Outcome: outcome && <Badge>{outcome}</Badge>,
          [type === "start" ? "Parent" : "Instance"]: instanceId !== undefined && (
            <InstanceLink id={instanceId} />
          ),
          "Began (UTC)": <Time of={step.startTime} />,
          Took: durationOf(step),
          "Due (UTC)": step.dueTime && <Time of={step.dueTime} />,
          Reason: step.reason,
          "Supplied by an operator": step.supplied,
          Row: index,
        }}
      />
      {stays && type !== "start" && (
        <div className="buttons" onClick={close}>
          <ChangeButton dialog={<RewindDialog instance={instance} step={point} />}>
            Rewind to before this step…
          </ChangeButton>
          {(type === "activity" || type === "child") && (
            <ChangeButton
              dialog={<RewindDialog instance={instance} step={point} preset={{ outcome: "result" }} />}
            >
              Supply its outcome…
            </ChangeButton>
          )}
        </div>
      )}
      {attempts && (
        <Table
          items={attempts}
          keyOf={(each) => each.index}
          columns={{
            Attempt: (each) => attempts.indexOf(each) + 1,
            Took: durationOf,
            Outcome: (each) => (
              <>
                <Badge>{each.outcome}</Badge>{" "}
                {each.instanceId !== undefined && <InstanceLink id={each.instanceId} />} {each.error}
              </>
            ),
          }}
        />
      )}
      {stays && ["start", "activity", "child", "entity", "event"].includes(type) && (
        <RowValue name="Input" {...row} index={index} />
      )}
      {stays && outcomeIndex !== undefined && type !== "timer" && (
        <RowValue
          name={outcome === "failed" && type !== "entity" ? "Error" : "Result"}
          {...row}
          index={outcomeIndex}
        />
      )}
      {!stays && error !== undefined && (
        <section aria-label="Error">
          <h3>Error</h3>
          {failure ? (
            <FailureView failure={failure as FailureDetails} />
          ) : (
            <Value name="error" of={error} asText open />
          )}
        </section>
      )}
    </>
  );
}

/** It follows the history as that moves on. A row's index alone could by then be another step's. */
export function StepDrawer({ chosen, ...props }: Props & { chosen: Step }): ReactNode {
  const same = props.history.steps.filter(
    ({ index, startTime }) => index === chosen.index && startTime === chosen.startTime,
  );
  const step = same.find(({ discardedBy }) => discardedBy === chosen.discardedBy) ?? same[0];
  return (
    <Dialog title={titleOf(chosen)} className="drawer" onClose={props.close}>
      {step ? (
        <StepDetails {...props} step={step} />
      ) : (
        <Notice>
          This step is no longer in the history. The instance has continued as new, or has been started again.
        </Notice>
      )}
    </Dialog>
  );
}
