/** A sweep tells which instances to look at. Each is diagnosed again, so that only what is still wrong is shown. */
import type { ReactNode } from "react";
import { scanPath } from "../../../api/client.js";
import { jobHasEnded } from "../../../api/conventions.js";
import type { Diagnosis, Finding, SweepResult } from "../../../api/replies/diagnosis.js";
import type { ScanStatus } from "../../../api/replies/scans.js";
import type { Queues } from "../../../api/replies/summary.js";
import { gapsOf } from "../../../api/sweep-gaps.js";
import { forAll } from "../../../util/concurrency.js";
import { ScanButton } from "../actions/scan-button.js";
import { isMissing, type ConsoleClient } from "../data/client.js";
import { useHub, usePages, useRead } from "../data/reads.js";
import { findScan, isOfHub } from "../data/scans.js";
import { counted, Heading, Link, Quiet, utc } from "../parts/basics.js";
import { Loaded, More } from "../parts/loaded.js";
import { FindingList } from "./finding-list.js";

/** The finding as it is now, if it still holds. */
async function recheck(api: ConsoleClient, old: Finding, graceSeconds?: number): Promise<Finding[]> {
  const { instanceId, kind, evidence } = old;
  try {
    const { findings } = await (instanceId === undefined
      ? api.get<Queues>("queues")
      : api.onInstance<Diagnosis>("GET", instanceId, "/diagnosis", { query: { graceSeconds } }));
    return findings.filter((each) => each.kind === kind && each.evidence.queue === evidence.queue);
  } catch (error) {
    if (isMissing(error)) return [];
    throw error;
  }
}

export function SweepFindings({ sweep, brief }: { sweep: ScanStatus; brief?: boolean }): ReactNode {
  const { taskHub } = useHub();
  const { id, graceSeconds, state } = sweep;
  const pages = usePages(
    ["findings", id, state, brief],
    async (api, token) => {
      const { items, continuationToken } = await api.page(`${scanPath(id)}/results`, "results", {
        top: brief ? 10 : 50,
        continuationToken: token,
      });
      const found = (items as SweepResult[]).filter((each) => each.taskHub === taskHub);
      const now = await forAll(found, (each) => recheck(api, each, graceSeconds), 4);
      return { open: now.flat(), gone: now.filter((each) => each.length === 0).length, continuationToken };
    },
    { every: 60 },
  );
  return (
    <Loaded read={pages}>
      {(all) => {
        const open = [
          ...new Map(all.flatMap((page) => page.open).map((each) => [JSON.stringify(each), each])).values(),
        ];
        const gone = all.reduce((sum, page) => sum + page.gone, 0);
        const swept = (
          <Link to="scan" query={{ id }}>
            The sweep of {utc(sweep.createdTime)} UTC
          </Link>
        );
        return (
          <>
            <FindingList findings={open} graceSeconds={graceSeconds} brief={brief} />
            <p>
              {swept}{" "}
              {pages.hasNextPage
                ? "has more findings than have been checked here."
                : open.length > 0
                  ? `has ${counted(open.length, "open finding")}.`
                  : "has no open findings for this hub."}
              {gone > 0 && ` ${counted(gone, "finding")} no longer ${gone === 1 ? "holds" : "hold"}.`}
            </p>
            {gapsOf(sweep).length > 0 && <p className="caution">{gapsOf(sweep).join(" ")}</p>}
            {!brief && <More pages={pages} />}
          </>
        );
      }}
    </Loaded>
  );
}

/** Of the latest sweep that covered the whole hub and completed. A narrow or cancelled one would hide its findings. */
export function LatestFindings({ brief }: { brief?: boolean }): ReactNode {
  const hub = useHub();
  const read = useRead(
    ["latest sweep"],
    async (api) => {
      const later: ScanStatus[] = [];
      const whole = await findScan(api, (scan) => {
        if (scan.driver !== "sweep" || !isOfHub(scan, hub)) return false;
        later.push(scan);
        return scan.state === "completed" && !scan.partial;
      });
      return { sweep: whole ?? later.find(jobHasEnded), running: later.find((scan) => !jobHasEnded(scan)) };
    },
    { every: ({ running }) => (running ? 2 : 60) },
  );
  return (
    <Loaded read={read}>
      {({ sweep, running }) => (
        <>
          {running && (
            <p>
              <Link to="scan" query={{ id: running.id }}>
                A sweep is running.
              </Link>
            </p>
          )}
          {sweep ? (
            <SweepFindings sweep={sweep} brief={brief} />
          ) : (
            <Quiet>No recent sweep has checked this hub for stuck instances.</Quiet>
          )}
        </>
      )}
    </Loaded>
  );
}

export function FindingsView(): ReactNode {
  return (
    <>
      <Heading title="Findings">
        <ScanButton path="sweeps" title="Sweep">
          Sweep now
        </ScanButton>
      </Heading>
      <Quiet>A sweep looks for stuck instances, and changes nothing.</Quiet>
      <section className="card" aria-label="Open findings">
        <LatestFindings />
      </section>
    </>
  );
}
