import { useState, type ReactNode } from "react";
import { scanPath } from "../../../../api/client.js";
import type { FailureGroup } from "../../../../api/replies/triage.js";
import { BulkRewindDialog } from "../../actions/bulk.js";
import { ChangeButton } from "../../actions/change-dialog.js";
import { useRead } from "../../data/reads.js";
import { scanToEnd } from "../../data/scans.js";
import type { HubSummary } from "../../data/summary.js";
import { Card, InstanceLink, Link, Notice, number, Quiet, Table, Time } from "../../parts/basics.js";
import { Loaded } from "../../parts/loaded.js";

/** A triage reads each failed instance's history. Past this many, or this often, it runs only on request. */
const mostUnasked = { failures: 2000, runs: 5 };
const mostShown = 50;

const placeOf = ({ name, task }: FailureGroup): string => (task === undefined ? name : `${name}, at ${task}`);

function Groups({ groups }: { groups: readonly FailureGroup[] }): ReactNode {
  return (
    <Table
      items={groups}
      keyOf={({ signature = "" }) => signature}
      heads={{ Action: <span className="unseen">Action</span> }}
      columns={{
        Count: ({ signature, count }) =>
          signature ? (
            <Link className="tally" to="instances" query={{ signature }}>
              {number(count)}
            </Link>
          ) : (
            number(count)
          ),
        Cause: (group) => (
          <>
            <b className="id">{placeOf(group)}</b>
            <p className="error-text">{group.message}</p>
            <p className="examples">
              {group.examples.slice(0, 3).map((id) => (
                <InstanceLink key={id} id={id} />
              ))}
            </p>
          </>
        ),
        First: ({ firstTime }) => <Time of={firstTime} />,
        Last: ({ lastTime }) => <Time of={lastTime} />,
        Action: (group) =>
          group.signature && (
            <ChangeButton
              label={`Rewind the group: ${placeOf(group)}`}
              dialog={
                <BulkRewindDialog
                  title={`Rewind the failures in ${placeOf(group)}`}
                  filter={{ signature: group.signature }}
                />
              }
            >
              Rewind…
            </ChangeButton>
          ),
      }}
    />
  );
}

/** The groups are worked out again, or marked as outdated, whenever the hub's failures are no longer the same. */
export function FailureGroups({
  summary: { statuses, failures, whole },
}: {
  summary: HubSummary;
}): ReactNode {
  const failed = statuses.Failed ?? 0;
  const present = JSON.stringify(failures);
  const [grouped, setGrouped] = useState<{ failures?: string; runs: number }>({ runs: 0 });
  const group = (): void => setGrouped({ failures: present, runs: grouped.runs + 1 });
  const outdated = grouped.failures !== present;
  if (outdated && whole && failed > 0 && failed <= mostUnasked.failures && grouped.runs < mostUnasked.runs)
    group();

  const read = useRead(
    ["triage", grouped.runs],
    async (api, signal) => {
      const { id } = await scanToEnd(api, "triage", {}, signal);
      return api.page(`${scanPath(id)}/results`, "results", { top: mostShown });
    },
    { enabled: grouped.runs > 0, once: true, keepsData: true },
  );
  return (
    <Card title="Failures by cause" tools={read.isFetching && <span className="quiet">Grouping…</span>}>
      {whole && failed === 0 ? (
        <Quiet>No instance has the status Failed.</Quiet>
      ) : (
        <>
          {outdated && (
            <Notice tone={grouped.runs > 0 ? "warn" : "busy"}>
              <p>
                {grouped.runs > 0
                  ? "The failures have changed since these groups were made."
                  : "Grouping reads the history of every failed instance."}
              </p>
              <button onClick={group}>Group the failures</button>
            </Notice>
          )}
          {grouped.runs > 0 && (
            <div className={outdated || read.isPlaceholderData ? "old" : undefined}>
              <Loaded read={read}>
                {({ items, continuationToken }) => (
                  <>
                    <Groups groups={items as FailureGroup[]} />
                    {continuationToken && <Quiet>These are the {mostShown} largest groups.</Quiet>}
                  </>
                )}
              </Loaded>
            </div>
          )}
        </>
      )}
    </Card>
  );
}
