import { useEffect, type ReactNode } from "react";
import { operationPath } from "../../../api/client.js";
import { jobHasEnded } from "../../../api/conventions.js";
import type { RepairPlan } from "../../../api/replies/diagnosis.js";
import type { Operation } from "../../../api/replies/operations.js";
import type { RewindPlan } from "../../../api/replies/rewinds.js";
import { ChangeButton } from "../actions/change-dialog.js";
import { RepairPlanView, RewindPlanView } from "../actions/plans.js";
import { UndoDialog } from "../actions/rewind.js";
import { hrefOf, type Parameters } from "../data/address.js";
import { useHub, usePages, useRead } from "../data/reads.js";
import {
  Badge,
  Card,
  Facts,
  Heading,
  InstanceLink,
  Link,
  Notice,
  Quiet,
  Table,
  Time,
} from "../parts/basics.js";
import { Loaded, More } from "../parts/loaded.js";
import { Value } from "../parts/value.js";

/** `newer` must hold every later operation on the same instance. */
function Undo({ operation, newer }: { operation: Operation; newer: readonly Operation[] }): ReactNode {
  const { id, kind, state, instanceId } = operation;
  const undo = newer.find((each) => each.undoes === id && each.state !== "failed");
  if (undo)
    return (
      <Link to="operation" query={{ id: undo.id }}>
        {undo.state === "running" ? "Being undone" : "Undone"}
      </Link>
    );
  if (state !== "succeeded" || kind === "import") return undefined;
  return (
    <ChangeButton label={`Undo the ${kind} of ${instanceId}`} dialog={<UndoDialog operation={operation} />}>
      Undo…
    </ChangeButton>
  );
}

/** `state` is anything whose change means that the list has changed too. */
export function OperationList({ instanceId, state }: { instanceId?: string; state?: string }): ReactNode {
  const pages = usePages(
    ["operations", instanceId, state],
    (api, continuationToken) =>
      api.page("operations", "operations", { instanceId, top: 25, continuationToken }),
    {
      every: ({ pages: all }) => (all.every(({ items }) => items.every(jobHasEnded)) ? 15 : 2),
      keepsData: true,
    },
  );
  return (
    <Loaded read={pages}>
      {(all) => {
        const operations = all.flatMap(({ items }) => items);
        return (
          <>
            {operations.length === 0 && (
              <Quiet>
                The journal has no rewind, undo, repair or import
                {instanceId !== undefined && " of this instance"}.
              </Quiet>
            )}
            <Table
              items={operations}
              keyOf={({ id }) => id}
              heads={{ Action: <span className="unseen">Action</span>, Time: "Time (UTC)" }}
              columns={{
                Operation: ({ id, kind }) => (
                  <Link to="operation" query={{ id }}>
                    {kind}
                  </Link>
                ),
                Instance: (each) => <InstanceLink id={each.instanceId} />,
                State: (each) => <Badge>{each.state}</Badge>,
                Reason: ({ reason, caller }) => (
                  <>
                    {reason} {caller && <span className="quiet">by {caller}</span>}
                  </>
                ),
                Time: ({ createdTime }) => <Time of={createdTime} />,
                Action: (operation) => <Undo operation={operation} newer={operations} />,
              }}
            />
            <More pages={pages} />
          </>
        );
      }}
    </Loaded>
  );
}

export function OperationsView({ parameters: { instanceId } }: { parameters: Parameters }): ReactNode {
  return (
    <>
      <Heading title={instanceId === undefined ? "Operations" : `Operations on ${instanceId}`} />
      <section className="card" aria-label="Journal">
        <OperationList key={instanceId} instanceId={instanceId} />
      </section>
    </>
  );
}

/** An operation or a scan is found by its id alone. Its links and buttons must lead to its own hub. */
export function MoveToHub({ view, id, taskHub }: { view: string; id: string; taskHub?: string }): ReactNode {
  useEffect(() => location.replace(hrefOf(view, { id, taskHub })), [view, id, taskHub]);
  return undefined;
}

function OperationPage({ operation }: { operation: Operation }): ReactNode {
  const { id, kind, state, instanceId, reason, caller, createdTime, scanId, undoes, plan, error } = operation;
  const related = useRead(
    ["operations on", instanceId],
    async (api) => {
      const newer: Operation[] = [];
      for await (const page of api.pages("operations", "operations", { instanceId })) {
        newer.push(...page);
        if (page.some((each) => each.id === id)) break;
      }
      return newer;
    },
    { every: 15 },
  );
  return (
    <>
      <Heading title={`The ${kind} of ${instanceId}`} badge={state}>
        {related.data && <Undo operation={operation} newer={related.data} />}
      </Heading>
      {error && (
        <Notice tone="bad">
          {error.message} {error.remedy}
        </Notice>
      )}
      <section className="card" aria-label="Facts">
        <Facts
          of={{
            Instance: <InstanceLink id={instanceId} />,
            Reason: reason,
            By: caller,
            "Time (UTC)": <Time of={createdTime} />,
            "Part of": scanId && (
              <Link className="id" to="scan" query={{ id: scanId }}>
                scan {scanId}
              </Link>
            ),
            Undoes: undoes && (
              <Link className="id" to="operation" query={{ id: undoes }}>
                {undoes}
              </Link>
            ),
            Id: <span className="id">{id}</span>,
          }}
        />
      </section>
      <Card title="The plan that it began with">
        {!plan ? (
          <Quiet>The journal no longer has it.</Quiet>
        ) : kind === "repair" ? (
          <RepairPlanView plan={plan as RepairPlan} />
        ) : kind === "import" ? (
          <Value name="plan" of={plan} open />
        ) : (
          <RewindPlanView plan={plan as RewindPlan} />
        )}
      </Card>
    </>
  );
}

export function OperationView({ parameters: { id = "" } }: { parameters: Parameters }): ReactNode {
  const { taskHub } = useHub();
  const read = useRead(["operation", id], (api) => api.get<Operation>(operationPath(id)), {
    every: (each) => (jobHasEnded(each) ? undefined : 1),
  });
  return (
    <Loaded read={read}>
      {(operation) =>
        operation.taskHub === taskHub ? (
          <OperationPage operation={operation} />
        ) : (
          <MoveToHub view="operation" id={id} taskHub={operation.taskHub} />
        )
      }
    </Loaded>
  );
}
