import type { ReactNode } from "react";
import type { Lock } from "../../../api/replies/diagnosis.js";
import { Badge, Facts, InstanceLink, number } from "../parts/basics.js";

export function LockFacts({
  lock: { entityId, lockedBy, holderStatus, waiting, queueSize },
}: {
  lock: Lock;
}): ReactNode {
  const waiters = (
    <ol>
      {waiting.map(({ instanceId, name }, n) => (
        <li key={n}>
          {name}, from {instanceId === undefined ? "a client" : <InstanceLink id={instanceId} />}
        </li>
      ))}
      {queueSize > waiting.length && <li>and {number(queueSize - waiting.length)} more</li>}
    </ol>
  );
  return (
    <Facts
      of={{
        Entity: <InstanceLink id={entityId} />,
        "Locked by": (
          <>
            <InstanceLink id={lockedBy} /> <Badge>{holderStatus ?? "Gone"}</Badge>
          </>
        ),
        Waiting: queueSize === 0 ? "Nothing" : waiters,
      }}
    />
  );
}
