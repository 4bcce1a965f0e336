import type { ReactNode } from "react";
import type { Diagnosis, Wait } from "../../../../api/replies/diagnosis.js";
import { ChangeButton } from "../../actions/change-dialog.js";
import { ManageDialog } from "../../actions/manage.js";
import { Card, InstanceLink, number, Time } from "../../parts/basics.js";
import { LockFacts } from "../locks.js";

const mostShown = 10;
const words: Readonly<Record<Wait["type"], string>> = {
  ...{
    activity: "The activity",
    timer: "A timer",
    child: "The child",
    event: "The event",
    entity: "The entity operation",
  },
  ...{ start: "Its start", resume: "A resume", version: "A deployment that runs its version" },
};

export function Waits({
  diagnosis: { instanceId: id, waitingFor, moreWaits = 0, locks = [] },
}: {
  diagnosis: Diagnosis;
}): ReactNode {
  if (waitingFor.length === 0) return undefined;
  const more = Math.max(0, waitingFor.length - mostShown) + moreWaits;
  return (
    <Card title="Waiting for">
      <ul className="findings">
        {waitingFor.slice(0, mostShown).map(({ type, name, instanceId, since, dueTime, raisedAs }, n) => (
          <li key={n}>
            <div>
              {words[type]} {type !== "start" && <b>{name}</b>}{" "}
              {instanceId !== undefined && <InstanceLink id={instanceId} />}{" "}
              {(dueTime ?? since) && (
                <span className="quiet">
                  {dueTime ? "due" : "since"} <Time of={dueTime ?? since} /> UTC
                </span>
              )}
              {raisedAs !== undefined && (
                <span className="quiet">“{raisedAs}” was raised, but the name must be exact.</span>
              )}
            </div>
            {type === "event" && (
              <ChangeButton
                label={`Raise it: ${name ?? ""}`}
                dialog={<ManageDialog action="raiseEvent" ids={[id]} event={name} />}
              >
                Raise it…
              </ChangeButton>
            )}
          </li>
        ))}
        {more > 0 && <li>And {number(more)} more.</li>}
      </ul>
      {locks.map((lock) => (
        <LockFacts key={lock.entityId} lock={lock} />
      ))}
    </Card>
  );
}
