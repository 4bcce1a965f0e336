// Rewinds and undos of many instances: a dry run as a scan, the question, then the real scan.
import { scanPath } from "../../api/client.js";
import type { BulkOutcome } from "../../api/replies/rewinds.js";
import type { ScanStatus } from "../../api/replies/scans.js";
import type { CommandContext } from "../context.js";
import { badUsage, exitCodes, type ExitCode } from "../errors.js";
import { exitCodeOf, finishScan, followScan } from "../follow.js";
import { bulkFilterOf, bulkFilterOptions } from "../input/filter.js";
import { tuningOf, tuningOptions } from "../input/shared-options.js";
import { resultsOf } from "../lists.js";
import { showFirst, showScan } from "../output/scans.js";
import { countOutcomes, formatCount } from "../output/text.js";

type BulkJob = ScanStatus & { readonly outcomes: readonly BulkOutcome[] };

const selectionOptions = { ...bulkFilterOptions, "--max-instances <n>": "rewind at most this many families" };

export const bulkOptions = {
  ...selectionOptions,
  "--from-scan <id>": "rewind what this earlier dry run planned",
  "--per-second <n>": "the most rewinds to start in a second",
  ...tuningOptions,
};

const isNotDone = ({ outcome }: BulkOutcome): boolean => outcome === "skipped" || outcome === "failed";

/** An instance that is left because of --max-instances is no problem. */
const isProblem = (each: BulkOutcome): boolean => isNotDone(each) && each.code !== "over-limit";

const rank = ({ outcome }: BulkOutcome): number => (outcome === "failed" ? 0 : outcome === "skipped" ? 2 : 1);

/** The app's messages name the API's fields, where the user typed flags. */
function inFlags(message: string | undefined): string | undefined {
  return message?.replace("filter.runtimeStatus", "--status").replace("maxInstances", "--max-instances");
}

function planned({ point, amendments = [] }: BulkOutcome): string | undefined {
  return point && [point.description, ...amendments].join("; ");
}

async function followBulkJob(context: CommandContext, started: ScanStatus): Promise<BulkJob> {
  const scan = await followScan(context, started);
  return { ...scan, outcomes: await resultsOf<BulkOutcome>(context, scan.id) };
}

/** Failures come first and what was skipped last, since the list may be cut short. */
function show({ terminal }: CommandContext, bulk: BulkJob): void {
  const sorted = bulk.outcomes.toSorted((a, b) => rank(a) - rank(b));
  showFirst(terminal, bulk, sorted, (first) =>
    terminal.table(
      ["INSTANCE", "OUTCOME", "DETAIL"],
      first.map((each) => [
        each.instanceId,
        each.outcome,
        inFlags(each.message) ?? planned(each) ?? each.operationId,
      ]),
    ),
  );
  const warnings = bulk.outcomes.flatMap((each) => each.warnings ?? []);
  for (const code of new Set(warnings.map((warning) => warning.code))) {
    const alike = warnings.filter((warning) => warning.code === code);
    terminal.line(
      `warning${alike.length > 1 ? `, ${alike.length} like this` : ""}: ${alike[0]?.message ?? ""}`,
    );
  }
  if (bulk.state !== "completed") showScan(terminal, bulk);
  terminal.line(
    `Scan ${bulk.id}: ${countOutcomes(bulk.outcomes.map(({ outcome }) => outcome)) || "no instance matches"}.`,
  );
}

function finish({ terminal }: CommandContext, bulk: BulkJob): ExitCode {
  terminal.result(bulk);
  if (bulk.outcomes.some(({ outcome }) => outcome === "failed")) return exitCodes.failure;
  return (
    exitCodeOf(bulk.state) || (bulk.outcomes.some(isProblem) ? exitCodes.problemsFound : exitCodes.success)
  );
}

async function carryOut(
  context: CommandContext,
  verb: "Rewind" | "Undo",
  dryRun: ScanStatus,
  start: () => Promise<ScanStatus>,
): Promise<ExitCode | undefined> {
  const { flags, terminal } = context;
  const plan = await followBulkJob(context, dryRun);
  show(context, plan);
  const count = plan.outcomes.filter(({ outcome }) => outcome === "planned").length;
  if (count === 0 || plan.state !== "completed") return finish(context, plan);
  if (!(await context.confirm(`${verb} ${formatCount(count, "instance")}?`, plan))) return;

  const scan = await start();
  if (verb === "Rewind") terminal.line(`To take it back: respool undo --scan ${scan.id}`);
  if (flags.has("--no-wait")) return finishScan(context, scan);
  const done = await followBulkJob(context, scan);
  // What the plan skipped is still not done.
  const reported = new Set(done.outcomes.map(({ instanceId }) => instanceId));
  const left = plan.outcomes.filter((each) => isNotDone(each) && !reported.has(each.instanceId));
  const whole = { ...done, outcomes: [...done.outcomes, ...left] };
  show(context, whole);
  return finish(context, whole);
}

async function dryRunOf(context: CommandContext, request: object): Promise<ScanStatus> {
  const { client, flags } = context;
  const earlier = flags.text("--from-scan");
  if (earlier !== undefined) {
    flags.refuse(selectionOptions, "with --from-scan");
    return client.get(scanPath(earlier));
  }
  const filter = await bulkFilterOf(context);
  if (!filter) throw badUsage("A rewind needs an id, or a filter.", "Give one, such as --status failed.");
  return client.post("rewinds", {
    ...request,
    filter,
    maxInstances: flags.integer("--max-instances"),
    dryRun: true,
  });
}

/** The real run takes only the instances that the dry run planned, at the versions that it saw. */
export async function rewindMany(context: CommandContext, fields: object): Promise<ExitCode | undefined> {
  const { client, flags } = context;
  const request = { ...fields, perSecond: flags.integer("--per-second"), ...tuningOf(flags) };
  const dryRun = await dryRunOf(context, request);
  if (dryRun.driver !== "rewind" || !dryRun.dryRun) {
    throw badUsage(`Scan ${dryRun.id} is not the dry run of a rewind.`, "Make one with --dry-run.");
  }
  return carryOut(context, "Rewind", dryRun, () =>
    client.post("rewinds", { ...request, fromScan: dryRun.id }),
  );
}

export async function undoMany(
  context: CommandContext,
  id: string,
  request: object,
): Promise<ExitCode | undefined> {
  const undo = (dryRun: boolean): Promise<ScanStatus> =>
    context.client.post(`${scanPath(id)}/undo`, { ...request, dryRun });
  return carryOut(context, "Undo", await undo(true), () => undo(false));
}
