import { useQuery } from "@tanstack/react-query";
import { useEffect, type ReactNode } from "react";
import { operationPath, scanPath } from "../../../api/client.js";
import { jobHasEnded } from "../../../api/conventions.js";
import type { Operation } from "../../../api/replies/operations.js";
import type { ScanStatus } from "../../../api/replies/scans.js";
import { dismissChange, useChanges, type Change } from "../data/changes.js";
import { ConsoleClient, isMissing } from "../data/client.js";
import { refreshAll } from "../data/reads.js";
import { Badge, Link } from "../parts/basics.js";
import { inWords } from "../parts/loaded.js";
import { countersOf } from "../views/scans.js";

const successShownMs = 8000;

function Entry({ change: { id, title, taskHub, outcome } }: { change: Change }): ReactNode {
  const { job, lines = [], failed, summary, started = [] } = outcome ?? {};
  const { data, error } = useQuery({
    queryKey: ["job", id],
    queryFn: () =>
      new ConsoleClient(undefined).get<Operation | ScanStatus>(
        (job?.view === "scan" ? scanPath : operationPath)(job?.id ?? ""),
      ),
    enabled: job !== undefined,
    refetchInterval: ({ state }) =>
      (state.data && jobHasEnded(state.data)) || isMissing(state.error) ? false : 1000,
  });
  const state = failed
    ? "failed"
    : !outcome
      ? "running"
      : job
        ? (data?.state ?? (error ? "unknown" : "running"))
        : "accepted";
  const ended = jobHasEnded({ state });
  const counters = data && "counters" in data ? data.counters : {};
  const needsReading =
    !/succeeded|completed|accepted/.test(state) ||
    lines.length + started.length > 0 ||
    Boolean(counters.skipped ?? counters.failed);
  useEffect(() => {
    if (ended) refreshAll();
  }, [ended]);
  useEffect(() => {
    const timer = needsReading ? undefined : setTimeout(() => dismissChange(id), successShownMs);
    return () => clearTimeout(timer);
  }, [id, needsReading]);

  const trouble = data && "error" in data ? data.error?.message : undefined;
  return (
    <li>
      <div>
        <Badge>{state}</Badge> <b>{title}</b> <span className="quiet">on {taskHub}</span>
        {[summary, ...lines, countersOf(counters), trouble, error && inWords(error)].map(
          (line, n) => line && <p key={n}>{line}</p>,
        )}
        {started.map(({ from, id: next }) => (
          <p key={next}>
            <Link to="instance" query={{ id: next, taskHub }}>
              Open the restart of {from}
            </Link>
          </p>
        ))}
      </div>
      {job && (
        <Link to={job.view} query={{ id: job.id, taskHub }}>
          Details
        </Link>
      )}
      {ended && (
        <button aria-label={`Dismiss: ${title}`} onClick={() => dismissChange(id)}>
          Dismiss
        </button>
      )}
    </li>
  );
}

export function ChangeTray(): ReactNode {
  const changes = useChanges();
  return (
    <aside className="tray" aria-label="Your changes" aria-live="polite">
      <ul>
        {changes.map((change) => (
          <Entry key={change.id} change={change} />
        ))}
      </ul>
    </aside>
  );
}
