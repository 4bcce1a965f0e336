import type { ReactNode } from "react";
import type { RepairPlan } from "../../../api/replies/diagnosis.js";
import type { BulkOutcome, RewindPlan } from "../../../api/replies/rewinds.js";
import { Badge, counted, Facts, InstanceLink, Link, Notice, Quiet, Table } from "../parts/basics.js";

const mostShown = 50;

export const needsForce = (plan?: RewindPlan): boolean =>
  plan?.warnings.some(({ code }) => code === "needs-force") ?? false;

export function RewindPlanView({ plan: { instances, warnings } }: { plan: RewindPlan }): ReactNode {
  return (
    <>
      {instances
        .slice(0, mostShown)
        .map(({ instanceId, name, runtimeStatus, point, inWords, amendments, discarded, rerun }) => (
          <div key={instanceId} className="planned">
            <h3>
              <span className="id">{instanceId}</span> <span className="quiet">{name}</span>{" "}
              <Badge>{runtimeStatus}</Badge>
            </h3>
            <Facts
              of={{
                Point: point.description,
                Keeps: inWords?.keeps,
                Drops: inWords?.drops ?? counted(discarded.length, "row"),
                Changes: amendments?.join("; "),
                "Runs again": (
                  <b>{inWords?.runsAgain ?? (rerun.map((each) => each.name).join(", ") || "nothing")}</b>
                ),
              }}
            />
          </div>
        ))}
      {instances.length > mostShown && (
        <Quiet>And {counted(instances.length - mostShown, "more instance")}.</Quiet>
      )}
      {[...new Set(warnings.map(({ message }) => message))].slice(0, mostShown).map((message) => (
        <Notice key={message}>{message}</Notice>
      ))}
    </>
  );
}

const fixes: Readonly<Record<RepairPlan["repairs"][number]["action"], string>> = {
  "rewrite-status": "Writes the status again from the history.",
  "send-start": "Sends the start again.",
  wake: "Wakes the instance.",
  "finish-purge": "Deletes what is left of it, for good.",
  "send-tasks": "Sends the tasks again. One that is only slow then runs twice.",
  reschedule: "Makes the orchestrator call the tasks again. One that is only slow then runs twice.",
  "send-child-results": "Sends the children's results again.",
  "delete-blobs": "Deletes the blobs, for good.",
  "release-lock": "Releases the lock.",
};

export function RepairPlanView({ plan: { repairs, skipped } }: { plan: RepairPlan }): ReactNode {
  return (
    <>
      {repairs.map(({ kind, message, action }, n) => (
        <Facts key={n} of={{ [kind]: message, Repair: <b>{fixes[action]}</b> }} />
      ))}
      {skipped.map(({ kind, reason }, n) => (
        <Notice key={n}>
          {kind}: {reason}
        </Notice>
      ))}
      {repairs.length === 0 && <Quiet>There is nothing to repair.</Quiet>}
    </>
  );
}

export function Outcomes({ outcomes }: { outcomes: readonly BulkOutcome[] }): ReactNode {
  return (
    <Table
      items={outcomes}
      keyOf={(_, n) => n}
      columns={{
        Instance: ({ instanceId }) => <InstanceLink id={instanceId} />,
        Outcome: ({ outcome }) => <Badge>{outcome}</Badge>,
        Detail: ({ message, point, amendments = [], operationId, warnings = [] }) => (
          <>
            {message ?? [point?.description, ...amendments].join("; ")}{" "}
            {operationId && (
              <Link to="operation" query={{ id: operationId }}>
                Operation
              </Link>
            )}
            {warnings.map((warning, n) => (
              <p key={n} className="caution">
                {warning.message}
              </p>
            ))}
          </>
        ),
      }}
    />
  );
}
