import type { ReactNode } from "react";
import { hubKinds } from "../../../api/finding-kinds.js";
import type { Finding } from "../../../api/replies/diagnosis.js";
import { ChangeButton } from "../actions/change-dialog.js";
import { RepairDialog } from "../actions/rewind.js";
import { Badge, InstanceLink } from "../parts/basics.js";
import { Value } from "../parts/value.js";

interface Props {
  readonly findings: readonly Finding[];
  /** The one that they were found with. */
  readonly graceSeconds?: number;
  readonly brief?: boolean;
}

export function FindingList({ findings, graceSeconds, brief }: Props): ReactNode {
  return (
    <ul className="findings">
      {findings.map(({ instanceId, kind, certainty, message, remedy, evidence }) => (
        <li key={`${instanceId ?? ""} ${kind} ${message}`}>
          <div>
            <b>{kind}</b> <Badge>{certainty}</Badge>{" "}
            {instanceId !== undefined && <InstanceLink id={instanceId} />}
            {!brief && (
              <>
                <p>{message}</p>
                <p className="quiet">{remedy}</p>
                <details>
                  <summary>Evidence</summary>
                  <Value name="evidence" of={evidence} open />
                </details>
              </>
            )}
          </div>
          {!brief && instanceId !== undefined && !hubKinds.includes(kind) && kind !== "missing-blob" && (
            <ChangeButton
              label={`Repair ${kind} of ${instanceId}`}
              dialog={<RepairDialog instanceId={instanceId} kind={kind} graceSeconds={graceSeconds} />}
            >
              Repair…
            </ChangeButton>
          )}
        </li>
      ))}
    </ul>
  );
}
