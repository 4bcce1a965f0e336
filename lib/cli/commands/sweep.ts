import { findingKinds } from "../../api/finding-kinds.js";
import type { SweepResult } from "../../api/replies/diagnosis.js";
import type { ScanStatus } from "../../api/replies/scans.js";
import { gapsOf } from "../../api/sweep-gaps.js";
import type { CommandSpec } from "../command.js";
import type { CommandContext } from "../context.js";
import { exitCodes, type ExitCode } from "../errors.js";
import { exitCodeOf, finishScan, followScan } from "../follow.js";
import { bulkFilterOf, bulkFilterOptions } from "../input/filter.js";
import { graceOption, jobOptions, tuningOf, tuningOptions } from "../input/shared-options.js";
import { resultsOf } from "../lists.js";
import { showFindings } from "../output/findings.js";
import { showFirst, showScan } from "../output/scans.js";
import { countNames, countOutcomes, formatCount } from "../output/text.js";

type EndedSweep = ScanStatus & { readonly findings: SweepResult[] };

async function followSweep(context: CommandContext, started: ScanStatus): Promise<EndedSweep> {
  const { terminal } = context;
  const scan = await followScan(context, started);
  const findings = await resultsOf<SweepResult>(context, scan.id);
  if (!terminal.wantsJson || findings.some(({ repair }) => repair?.outcome === "planned")) {
    showFirst(terminal, scan, findings, (first) => showFindings(terminal, first));
  }
  if (scan.state !== "completed") showScan(terminal, scan);
  const kinds = findings.length > 0 ? `: ${countNames(findings.map(({ kind }) => kind))}` : "";
  terminal.line(
    `Sweep ${scan.id} read ${formatCount(scan.rows, "row")}, with ${formatCount(findings.length, "finding")}${kinds}.`,
  );
  for (const gap of gapsOf(scan)) terminal.line(gap);
  return { ...scan, findings };
}

function finish({ terminal }: CommandContext, sweep: EndedSweep): ExitCode {
  const outcomes = sweep.findings.map(({ repair }) => repair?.outcome ?? "left");
  const tried = outcomes.filter((outcome) => outcome !== "left");
  terminal.result(sweep, () => {
    if (tried.length > 0) terminal.line(`Repairs: ${countOutcomes(tried)}.`);
  });
  if (outcomes.includes("failed")) return exitCodes.failure;
  const remain = outcomes.some((outcome) => outcome !== "repaired" && outcome !== "not-needed");
  return exitCodeOf(sweep.state) || (remain ? exitCodes.problemsFound : exitCodes.success);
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
  async run(context) {
    const { client, flags } = context;
    const request = {
      kinds: flags.choices("--kinds", findingKinds),
      fix: flags.choices("--fix", findingKinds),
      graceSeconds: flags.integer("--grace-seconds", 0),
      reason: flags.text("--reason"),
      filter: await bulkFilterOf(context),
      ...tuningOf(flags),
    };
    let maxRepairs: number | undefined;
    if (request.fix) {
      const plan = await followSweep(context, await client.post("sweeps", { ...request, dryRun: true }));
      const planned = plan.findings.filter(({ repair }) => repair?.outcome === "planned");
      // A sweep looks again before it repairs, so this keeps it to the size that was agreed.
      maxRepairs = new Set(planned.map(({ instanceId }) => instanceId)).size;
      if (maxRepairs === 0 || plan.state !== "completed") return finish(context, plan);
      if (!(await context.confirm(`Repair ${formatCount(maxRepairs, "instance")}?`, plan)))
        return exitCodes.problemsFound;
    }
    const scan = await client.post<ScanStatus>("sweeps", { ...request, maxRepairs });
    return flags.has("--no-wait")
      ? finishScan(context, scan)
      : finish(context, await followSweep(context, scan));
  },
};
