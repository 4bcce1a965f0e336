import { scanPath } from "../../api/client.js";
import { jobHasEnded } from "../../api/conventions.js";
import type { SweepResult } from "../../api/replies/diagnosis.js";
import type { ScanStatus } from "../../api/replies/scans.js";
import { gapsOf } from "../../api/sweep-gaps.js";
import { api } from "./api.js";
import { badge, facts, h, paragraph, row, table, time, value, type Content } from "./dom.js";
import { findingHeadings, findingRow } from "./findings.js";
import { currentHub, go, link, reload } from "./navigation.js";
import { action, live, loading, paged } from "./regions.js";

const subjectOf = (scan: ScanStatus): string =>
  `${scan.table ?? scan.taskHub ?? ""}${scan.dryRun ? " (dry run)" : ""}`;

async function latestScans(): Promise<readonly ScanStatus[]> {
  return (await api().page("scans", "scans", { top: 100 })).items;
}

/** Steps open further steps, so the bar shows the share of those known so far. */
function progress(scan: ScanStatus): Content {
  const { open, done, failed } = scan.steps;
  const bar =
    !jobHasEnded(scan) && h("progress", { max: open + done + failed, value: done, ariaLabel: "Steps done" });
  return [bar, ` ${scan.rows.toLocaleString("en")} rows; ${done} steps done, ${open} open, ${failed} failed`];
}

function scanTable(scans: readonly ScanStatus[]): Content {
  if (scans.length === 0) return paragraph("quiet", "No scan is on record.");
  const rows = scans.map((scan) => {
    const open = Object.assign(link("scan", { id: scan.id }, scan.driver), { id: `scan-${scan.id}` });
    return row(open, subjectOf(scan), badge(scan.state), time(scan.createdTime), progress(scan));
  });
  return table(["Scan", "Of", "State", "Started", "Progress"], h("tbody", {}, rows));
}

export function scansView(): Content {
  return [h("h1", {}, "Scans"), live(latestScans, scanTable, (scans) => scans.every(jobHasEnded))];
}

function results({ id, driver }: ScanStatus): Promise<Content> {
  const isSweep = driver === "sweep";
  return paged(
    isSweep ? findingHeadings : ["Result"],
    isSweep ? "It has no findings." : "It has no results.",
    { path: `${scanPath(id)}/results`, list: "results", query: { top: 100 } },
    (result) => (isSweep ? findingRow(result as SweepResult) : row(value(result))),
  );
}

function scanPage(scan: ScanStatus): Content {
  const control = (label: string, verb: string): Content =>
    action(label, () =>
      api()
        .post(scanPath(scan.id) + verb)
        .then(reload),
    );
  const counts = Object.entries(scan.counters).map(([name, count]) => `${name} ${count}`);
  return [
    facts({
      State: h("span", { role: "status" }, badge(scan.state)),
      Of: `${scan.driver}: ${subjectOf(scan)}`,
      Started: time(scan.createdTime),
      Progress: progress(scan),
      Counts: counts.length > 0 && counts.join(", "),
    }),
    scan.failures.map(({ step, error }) => paragraph("problem", `${step}: ${error}`)),
    scan.driver === "sweep" && jobHasEnded(scan) && h("p", {}, gapsOf(scan).join(" ")),
    !jobHasEnded(scan) && control("Cancel the scan", "/cancel"),
    scan.state === "failed" && control("Retry the failed steps", "/retry"),
    jobHasEnded(scan) ? loading(() => results(scan)) : paragraph("quiet", `${scan.results} results so far.`),
  ];
}

function liveScan(id: string): Content {
  return live(() => api().get<ScanStatus>(scanPath(id)), scanPage, jobHasEnded);
}

export function scanView(parameters: URLSearchParams): Content {
  const id = parameters.get("id") ?? "";
  return [h("h1", {}, `Scan ${id}`), liveScan(id)];
}

/** The findings of a hub are those of its latest whole sweep. A narrow one, as `respool check` makes, would hide them. */
export function findingsView(_: URLSearchParams, ownHub: string): Content {
  const hub = (currentHub() ?? ownHub).toLowerCase();
  const covers = ({ driver, taskHub = "" }: ScanStatus): boolean =>
    driver === "sweep" && taskHub.toLowerCase().split(",").includes(hub);
  const latest = async (): Promise<Content> => {
    const sweeps = (await latestScans()).filter(covers);
    const sweep = sweeps.find(({ partial }) => !partial) ?? sweeps[0];
    return sweep ? liveScan(sweep.id) : paragraph("quiet", "This hub has not been swept lately.");
  };
  const sweep = action("Sweep now", () =>
    api()
      .post("sweeps", {})
      .then(() => go("findings")),
  );
  return [
    h("h1", {}, "Findings"),
    h("p", {}, sweep, " It looks for stuck instances, and changes nothing."),
    loading(latest),
  ];
}
