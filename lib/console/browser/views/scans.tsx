import { useState, type ReactNode } from "react";
import { scanPath } from "../../../api/client.js";
import { jobHasEnded } from "../../../api/conventions.js";
import type { BulkOutcome } from "../../../api/replies/rewinds.js";
import type { ScanStatus } from "../../../api/replies/scans.js";
import { BulkUndoDialog } from "../actions/bulk.js";
import { ChangeButton, ChangeDialog } from "../actions/change-dialog.js";
import { Outcomes } from "../actions/plans.js";
import { ScanButton } from "../actions/scan-button.js";
import type { Parameters } from "../data/address.js";
import { useHub, usePages, useRead } from "../data/reads.js";
import { findScan, isOfHub } from "../data/scans.js";
import {
  Badge,
  Card,
  counted,
  Facts,
  Heading,
  Link,
  Notice,
  number,
  Quiet,
  Table,
  Time,
} from "../parts/basics.js";
import { CheckField } from "../parts/fields.js";
import { Loaded, More } from "../parts/loaded.js";
import { Value } from "../parts/value.js";
import { SweepFindings } from "./findings.js";
import { MoveToHub } from "./operations.js";

export function countersOf(counters: ScanStatus["counters"]): string {
  return Object.entries(counters)
    .map(([name, count]) => `${number(count)} ${name.replace(/[A-Z]/g, " $&").toLowerCase()}`)
    .join(", ");
}

const titleOf = ({ driver, table, dryRun }: ScanStatus): string =>
  `${driver}${table ? ` of ${table}` : ""}${dryRun ? " (dry run)" : ""}`;

/** Steps open further steps, so the bar shows the share of those known so far. */
function Progress({ scan }: { scan: ScanStatus }): ReactNode {
  const { open, done, failed } = scan.steps;
  return (
    <>
      {!jobHasEnded(scan) && <progress max={open + done + failed} value={done} aria-label="Steps done" />}{" "}
      {counted(scan.rows, "row")}
      {failed > 0 && `, ${counted(failed, "failed step")}`}
    </>
  );
}

export function ScansView(): ReactNode {
  const [withPreviews, setWithPreviews] = useState(false);
  const isShown = ({ driver, dryRun }: ScanStatus): boolean =>
    withPreviews || (driver !== "triage" && !dryRun);
  const hub = useHub();
  const pages = usePages(
    ["scans"],
    (api, continuationToken) => api.page("scans", "scans", { top: 25, continuationToken }),
    {
      every: ({ pages: all }) => (all.every(({ items }) => items.every(jobHasEnded)) ? 15 : 2),
    },
  );
  return (
    <>
      <Heading title="Scans">
        <CheckField label="Show triages and dry runs" value={withPreviews} onChange={setWithPreviews} />
      </Heading>
      <section className="card" aria-label="Latest scans">
        <Loaded read={pages}>
          {(all) => {
            const scans = all
              .flatMap(({ items }) => items)
              .filter((scan) => isOfHub(scan, hub) && isShown(scan));
            return (
              <>
                {scans.length === 0 && (
                  <Quiet>
                    {pages.hasNextPage
                      ? "None of the latest scans belongs here."
                      : "This hub has no such scans."}
                  </Quiet>
                )}
                <Table
                  items={scans}
                  keyOf={({ id }) => id}
                  heads={{ Started: "Started (UTC)" }}
                  columns={{
                    Scan: (scan) => (
                      <Link to="scan" query={{ id: scan.id }}>
                        {titleOf(scan)}
                      </Link>
                    ),
                    State: ({ state }) => <Badge>{state}</Badge>,
                    Started: ({ createdTime }) => <Time of={createdTime} />,
                    Progress: (scan) => <Progress scan={scan} />,
                    Counts: ({ counters }) => countersOf(counters),
                  }}
                />
                <More pages={pages} />
              </>
            );
          }}
        </Loaded>
      </section>
    </>
  );
}

function Results({ scan: { id, driver, state, taskHub } }: { scan: ScanStatus }): ReactNode {
  const pages = usePages(["results", id, state], (api, continuationToken) =>
    api.page(`${scanPath(id)}/results`, "results", { top: 100, continuationToken }),
  );
  const isBulk = taskHub !== undefined && /^(rewind|undo)$/.test(driver);
  return (
    <Loaded read={pages}>
      {(all) => {
        const results = all.flatMap(({ items }) => items);
        return (
          <>
            {results.length === 0 && <Quiet>It has no results.</Quiet>}
            {isBulk ? (
              <Outcomes outcomes={results as BulkOutcome[]} />
            ) : (
              <Table
                items={results}
                keyOf={(_, n) => n}
                columns={{ Result: (result) => <Value name="result" of={result} /> }}
              />
            )}
            <More pages={pages} />
          </>
        );
      }}
    </Loaded>
  );
}

function BulkUndo({ scan }: { scan: ScanStatus }): ReactNode {
  const undoes = (each: ScanStatus): boolean =>
    each.undoes === scan.id && !each.dryRun && each.state !== "cancelled";
  const { data } = useRead(
    ["undo of", scan.id],
    (api) => findScan(api, (each) => undoes(each) || each.id === scan.id),
    { every: 15 },
  );
  if (data === undefined) return undefined;
  if (data && undoes(data))
    return (
      <Link to="scan" query={{ id: data.id }}>
        See its undo
      </Link>
    );
  return <ChangeButton dialog={<BulkUndoDialog scanId={scan.id} />}>Undo…</ChangeButton>;
}

function RetryDialog({ id }: { id: string }): ReactNode {
  return (
    <ChangeDialog
      title="Retry the scan"
      verb="Retry"
      options={{}}
      plan={(api) => api.get<ScanStatus>(scanPath(id))}
      show={(scan) => (
        <p>
          The {titleOf(scan)} runs its {counted(scan.steps.failed, "failed step")} again.
        </p>
      )}
      canSend={({ state }) => state === "failed"}
      send={(api) => api.post(`${scanPath(id)}/retry`).then(() => ({ job: { view: "scan", id } }))}
    />
  );
}

function ScanPage({ scan }: { scan: ScanStatus }): ReactNode {
  const { id, driver, state, taskHub, dryRun, counters, failures } = scan;
  const ended = jobHasEnded(scan);
  return (
    <>
      <Heading title={`Scan: ${titleOf(scan)}`} badge={state}>
        {!ended && (
          <ScanButton path={`${scanPath(id)}/cancel`} title="Cancel the scan">
            Cancel the scan
          </ScanButton>
        )}
        {state === "failed" && <ChangeButton dialog={<RetryDialog id={id} />}>Retry…</ChangeButton>}
        {ended && driver === "rewind" && !dryRun && Boolean(counters.rewound) && <BulkUndo scan={scan} />}
      </Heading>
      {failures.map(({ stepId, step, error }) => (
        <Notice key={stepId} tone="bad">
          {step}: {error}
        </Notice>
      ))}
      <section className="card" aria-label="Facts">
        <Facts
          of={{
            Id: <span className="id">{id}</span>,
            "Started (UTC)": <Time of={scan.createdTime} />,
            Progress: <Progress scan={scan} />,
            [taskHub?.includes(",") ? "Counts, for all hubs" : "Counts"]: countersOf(counters),
          }}
        />
      </section>
      <Card title={driver === "sweep" ? "Open findings" : "Results, as they were then"}>
        {!ended ? (
          <Quiet>They appear once the scan has ended.</Quiet>
        ) : driver === "sweep" && taskHub ? (
          <SweepFindings sweep={scan} />
        ) : (
          <Results scan={scan} />
        )}
      </Card>
    </>
  );
}

export function ScanView({ parameters: { id = "" } }: { parameters: Parameters }): ReactNode {
  const hub = useHub();
  const read = useRead(["scan", id], (api) => api.get<ScanStatus>(scanPath(id)), {
    every: (scan) => (jobHasEnded(scan) ? 30 : 1),
  });
  return (
    <Loaded read={read}>
      {(scan) =>
        isOfHub(scan, hub) ? (
          <ScanPage scan={scan} />
        ) : (
          <MoveToHub view="scan" id={id} taskHub={scan.taskHub?.split(",")[0]} />
        )
      }
    </Loaded>
  );
}
