import { findingKinds } from "../../api/finding-kinds.js";
import type { SweepResult } from "../../api/replies/diagnosis.js";
import type { ScanStatus } from "../../api/replies/scans.js";
import { gapsOf } from "../../api/sweep-gaps.js";
import type { CommandSpec } from "../command.js";
import { exitCodes, type ExitCode } from "../errors.js";
import { bulkFilterOf, bulkFilterOptions } from "../input/filter.js";
import { graceOption, jobOptions, tuningOf, tuningOptions } from "../input/shared-options.js";
import { showFindings } from "./instances.js";
import { exitOf, finishScan, followScan, showScan } from "../follow.js";
import { resultsOf, showFirst } from "./scans.js";
import type { Session } from "../context.js";
import { counted, tally, totals } from "../output/text.js";

type Swept = ScanStatus & { readonly findings: SweepResult[] };

async function swept(session: Session, started: ScanStatus): Promise<Swept> {
  const { terminal } = session;
  const scan = await followScan(session, started);
  const findings = await resultsOf<SweepResult>(session, scan.id);
  if (!terminal.wantsJson || findings.some(({ repair }) => repair?.outcome === "planned")) {
    showFirst(terminal, scan, findings, (first) => showFindings(terminal, first));
  }
  if (scan.state !== "completed") showScan(terminal, scan);
  const kinds = findings.length > 0 ? `: ${tally(findings.map(({ kind }) => kind))}` : "";
  terminal.line(
    `Sweep ${scan.id} read ${counted(scan.rows, "row")}, with ${counted(findings.length, "finding")}${kinds}.`,
  );
  for (const gap of gapsOf(scan)) terminal.line(gap);
  return { ...scan, findings };
}

function finish({ terminal }: Session, sweep: Swept): ExitCode {
  const outcomes = sweep.findings.map(({ repair }) => repair?.outcome ?? "left");
  const tried = outcomes.filter((outcome) => outcome !== "left");
  terminal.result(sweep, () => {
    if (tried.length > 0) terminal.line(`Repairs: ${totals(tried)}.`);
  });
  if (outcomes.includes("failed")) return exitCodes.failure;
  const remain = outcomes.some((outcome) => outcome !== "repaired" && outcome !== "not-needed");
  return exitOf(sweep.state) || (remain ? exitCodes.findings : exitCodes.success);
}

export const sweepCommand: CommandSpec = {
  usage: "sweep",
  summary: "diagnose every instance of a hub, and repair the kinds that --fix names",
  options: {
    "--kinds <list>": "look only for these kinds of finding",
    "--fix <list>": "repair these kinds",
    "--reason <text>": "kept in the journal",
    ...graceOption,
    ...bulkFilterOptions,
    ...tuningOptions,
    ...jobOptions,
  },
  async run(session) {
    const { client, flags } = session;
    const request = {
      kinds: flags.choices("--kinds", findingKinds),
      fix: flags.choices("--fix", findingKinds),
      graceSeconds: flags.integer("--grace-seconds", 0),
      reason: flags.text("--reason"),
      filter: await bulkFilterOf(session),
      ...tuningOf(flags),
    };
    let maxRepairs: number | undefined;
    if (request.fix) {
      const plan = await swept(session, await client.post("sweeps", { ...request, dryRun: true }));
      const planned = plan.findings.filter(({ repair }) => repair?.outcome === "planned");
      // A sweep looks again before it repairs, so this keeps it to the size that was agreed.
      maxRepairs = new Set(planned.map(({ instanceId }) => instanceId)).size;
      if (maxRepairs === 0 || plan.state !== "completed") return finish(session, plan);
      if (!(await session.agrees(`Repair ${counted(maxRepairs, "instance")}?`, plan)))
        return exitCodes.findings;
    }
    const scan = await client.post<ScanStatus>("sweeps", { ...request, maxRepairs });
    return flags.has("--no-wait") ? finishScan(session, scan) : finish(session, await swept(session, scan));
  },
};
