import { useMemo, useState, type ReactNode } from "react";
import type { Diagnosis } from "../../../../api/replies/diagnosis.js";
import type { InstanceStatus } from "../../../../api/replies/instances.js";
import type { Step, Steps } from "../../../../api/replies/steps.js";
import { hasEnded, isEntityId } from "../../../../history/events.js";
import { ChangeButton } from "../../actions/change-dialog.js";
import { ExportDialog } from "../../actions/export.js";
import { actions, ManageDialog, type ActionName } from "../../actions/manage.js";
import { RewindDialog } from "../../actions/rewind.js";
import type { Parameters } from "../../data/address.js";
import { codeOf, isMissing } from "../../data/client.js";
import { useRead } from "../../data/reads.js";
import { Card, Facts, Heading, InstanceLink, Link, Quiet, Time } from "../../parts/basics.js";
import { DialogButton } from "../../parts/dialog.js";
import { Loaded, Problem } from "../../parts/loaded.js";
import { Value } from "../../parts/value.js";
import { EntityView } from "../entities.js";
import { FindingList } from "../finding-list.js";
import { OperationList } from "../operations.js";
import { Failure } from "./failure.js";
import { StepDrawer } from "./step-details.js";
import { Timeline } from "./timeline.js";
import { Waits } from "./waits.js";

function Actions({ instance }: { instance: InstanceStatus }): ReactNode {
  const { instanceId, runtimeStatus } = instance;
  return (
    <>
      {runtimeStatus !== "Pending" && (
        <ChangeButton
          className={runtimeStatus === "Failed" ? "primary" : undefined}
          dialog={<RewindDialog instance={instance} />}
        >
          Rewind or amend…
        </ChangeButton>
      )}
      {(Object.keys(actions) as ActionName[]).map(
        (action) =>
          actions[action].applies(runtimeStatus) && (
            <ChangeButton key={action} dialog={<ManageDialog action={action} ids={[instanceId]} />}>
              {actions[action].verb}…
            </ChangeButton>
          ),
      )}
      <DialogButton dialog={<ExportDialog instanceId={instanceId} />}>Export…</DialogButton>
    </>
  );
}

/** Only a replay knows that the code has cancelled a timer, and the diagnosis leaves such a one out. */
function withCancelledTimers(history: Steps, { waitingFor, moreWaits }: Diagnosis): Steps {
  const awaited = new Set(waitingFor.map(({ taskId }) => taskId));
  const isCancelled = ({ type, outcome, taskId }: Step): boolean =>
    type === "timer" && outcome === "open" && !moreWaits && waitingFor.length > 0 && !awaited.has(taskId);
  return {
    ...history,
    steps: history.steps.map((step) => (isCancelled(step) ? { ...step, outcome: "abandoned" } : step)),
  };
}

function Orchestration({ id }: { id: string }): ReactNode {
  const status = useRead(["instance", id], (api) => api.onInstance<InstanceStatus>("GET", id), {
    every: ({ runtimeStatus }) => (hasEnded(runtimeStatus) ? 10 : 2),
  });
  const { data: known } = status;
  const instance = isMissing(status.error) ? undefined : known;
  const live = instance !== undefined && !hasEnded(instance.runtimeStatus);
  // The status of a live instance is not written at every step, so its history is polled too, and a long one less often.
  const state = JSON.stringify([instance?.runtimeStatus, live || instance?.lastUpdatedTime]);
  const options = { keepsData: true, enabled: !status.isPending };
  const history = useRead(["steps", id, state], (api) => api.onInstance<Steps>("GET", id, "/steps"), {
    ...options,
    every: (read) => (live ? 2 + read.steps.length / 200 : undefined),
  });
  const diagnosis = useRead(
    ["diagnosis", id, state, live && history.data?.version],
    (api) => api.onInstance<Diagnosis>("GET", id, "/diagnosis"),
    { ...options, every: live ? 60 : undefined },
  );
  const current = diagnosis.isPlaceholderData ? undefined : diagnosis.data;
  const steps = useMemo(
    () => (history.data && current ? withCancelledTimers(history.data, current) : history.data),
    [history.data, current],
  );
  const [chosen, choose] = useState<Step>();
  const parentId = history.data?.steps.find(({ type }) => type === "start")?.instanceId;
  const findings = diagnosis.isError ? [] : (diagnosis.data?.findings ?? []);
  return (
    <>
      <Heading title={id} badge={instance?.runtimeStatus}>
        {instance && <Actions instance={instance} />}
      </Heading>
      {findings.length > 0 && (
        <Card title="Findings" className="attention">
          <FindingList findings={findings} />
        </Card>
      )}
      {codeOf(status.error) === "unknown-instance" ? (
        <Quiet>
          This hub has no such instance. It may have been purged, and the letter case of an id counts.
        </Quiet>
      ) : (
        <Loaded read={status}>
          {(shown) => (
            <>
              {shown.runtimeStatus === "Failed" && (
                <Failure
                  instance={shown}
                  history={history.isPlaceholderData ? undefined : history.data}
                  choose={choose}
                />
              )}
              {diagnosis.isError && !status.isError && (
                <Problem error={diagnosis.error} retry={diagnosis.refetch} />
              )}
              {live && diagnosis.data && <Waits diagnosis={diagnosis.data} />}
              <section className="card two" aria-label="Facts">
                <Facts
                  of={{
                    Orchestrator: (
                      <Link className="id" to="instances" query={{ name: shown.name }}>
                        {shown.name}
                      </Link>
                    ),
                    Version: shown.version,
                    Parent: parentId !== undefined && <InstanceLink id={parentId} />,
                    "Created (UTC)": <Time of={shown.createdTime} />,
                    "Ended (UTC)": shown.completedTime && <Time of={shown.completedTime} />,
                  }}
                />
                <Facts
                  of={{
                    Input: <Value name="input" of={shown.input} />,
                    "Custom status": shown.customStatus !== null && (
                      <Value name="custom status" of={shown.customStatus} />
                    ),
                    [shown.runtimeStatus === "Completed" ? "Output" : "Reason"]: shown.runtimeStatus !==
                      "Failed" &&
                      shown.output !== null && (
                        <Value name="output" of={shown.output} asText={shown.runtimeStatus !== "Completed"} />
                      ),
                  }}
                />
              </section>
              <Card title="Steps">
                <Loaded read={history}>
                  {(stored) => (
                    <Timeline
                      history={steps ?? stored}
                      choose={choose}
                      now={history.dataUpdatedAt || status.dataUpdatedAt}
                    />
                  )}
                </Loaded>
              </Card>
              {chosen && steps && (
                <StepDrawer
                  instance={shown}
                  history={steps}
                  chosen={chosen}
                  close={() => choose(undefined)}
                />
              )}
              <Card title="Operations">
                <OperationList instanceId={id} state={history.data?.executionId} />
              </Card>
            </>
          )}
        </Loaded>
      )}
    </>
  );
}

export function InstanceView({ parameters }: { parameters: Parameters }): ReactNode {
  const { id = "" } = parameters;
  return isEntityId(id) ? <EntityView parameters={parameters} /> : <Orchestration id={id} />;
}
