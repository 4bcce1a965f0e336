// Rewinds and undos of many instances: a dry run as a scan, the question, then the real scan.
import type { BulkOutcome } from "../../api/replies/rewinds.js";
import type { ScanStatus } from "../../api/replies/scans.js";
import { badUsage, exitCodes, type ExitCode } from "../errors.js";
import { bulkFilterOf, bulkFilterOptions } from "../input/filter.js";
import { exitOf, finishScan, followScan, showScan } from "../follow.js";
import { tuningOf, tuningOptions } from "../input/shared-options.js";
import { resultsOf, scanPath, showFirst } from "./scans.js";
import type { Session } from "../context.js";
import { counted, totals } from "../output/text.js";

type Bulk = ScanStatus & { readonly outcomes: readonly BulkOutcome[] };

const choosingOptions = { ...bulkFilterOptions, "--max-instances <n>": "rewind at most this many families" };

export const bulkOptions = {
  ...choosingOptions,
  "--from-scan <id>": "rewind what this earlier dry run planned",
  "--per-second <n>": "the most rewinds to start in a second",
  ...tuningOptions,
};

const isLeft = ({ outcome }: BulkOutcome): boolean => outcome === "skipped" || outcome === "failed";

/** To reach the cap that was asked for is no finding. */
const isTrouble = (each: BulkOutcome): boolean => isLeft(each) && each.code !== "over-limit";

const rank = ({ outcome }: BulkOutcome): number => (outcome === "failed" ? 0 : outcome === "skipped" ? 2 : 1);

/** The app's messages name the API's fields. */
function inFlags(message: string | undefined): string | undefined {
  return message?.replace("filter.runtimeStatus", "--status").replace("maxInstances", "--max-instances");
}

async function ended(session: Session, started: ScanStatus): Promise<Bulk> {
  const scan = await followScan(session, started);
  return { ...scan, outcomes: await resultsOf<BulkOutcome>(session, scan.id) };
}

/** Failures come first and what was skipped last, since the list may be cut short. */
function show({ terminal }: Session, bulk: Bulk): void {
  const sorted = bulk.outcomes.toSorted((a, b) => rank(a) - rank(b));
  showFirst(terminal, bulk, sorted, (first) =>
    terminal.table(
      ["INSTANCE", "OUTCOME", "DETAIL"],
      first.map((each) => [
        each.instanceId,
        each.outcome,
        inFlags(each.message) ?? each.point?.description ?? each.operationId,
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
    `Scan ${bulk.id}: ${totals(bulk.outcomes.map(({ outcome }) => outcome)) || "no instance matches"}.`,
  );
}

function finish({ terminal }: Session, bulk: Bulk): ExitCode {
  terminal.result(bulk, () => undefined);
  if (bulk.outcomes.some(({ outcome }) => outcome === "failed")) return exitCodes.failure;
  return exitOf(bulk.state) || (bulk.outcomes.some(isTrouble) ? exitCodes.findings : exitCodes.success);
}

async function carryOut(
  session: Session,
  verb: "Rewind" | "Undo",
  dryRun: ScanStatus,
  start: () => Promise<ScanStatus>,
): Promise<ExitCode | undefined> {
  const { flags, terminal } = session;
  const plan = await ended(session, dryRun);
  show(session, plan);
  const planned = plan.outcomes.filter(({ outcome }) => outcome === "planned").length;
  if (planned === 0 || plan.state !== "completed") return finish(session, plan);
  if (!(await session.agrees(`${verb} ${counted(planned, "instance")}?`, plan))) return;

  const scan = await start();
  if (verb === "Rewind") terminal.line(`To take it back: respool undo --scan ${scan.id}`);
  if (flags.has("--no-wait")) return finishScan(session, scan);
  const done = await ended(session, scan);
  // What the plan skipped is still not done.
  const reported = new Set(done.outcomes.map(({ instanceId }) => instanceId));
  const left = plan.outcomes.filter((each) => isLeft(each) && !reported.has(each.instanceId));
  const whole = { ...done, outcomes: [...done.outcomes, ...left] };
  show(session, whole);
  return finish(session, whole);
}

async function dryRunOf(session: Session, request: object): Promise<ScanStatus> {
  const { client, flags } = session;
  const earlier = flags.text("--from-scan");
  if (earlier !== undefined) {
    flags.refuse(choosingOptions, "with --from-scan");
    return client.get(scanPath(earlier));
  }
  const filter = await bulkFilterOf(session);
  if (!filter) throw badUsage("A rewind needs an id, or a filter.", "Give one, such as --status failed.");
  return client.post("rewinds", {
    ...request,
    filter,
    maxInstances: flags.integer("--max-instances"),
    dryRun: true,
  });
}

/** The real run is held to the instances that the dry run planned, at the versions that it saw. */
export async function rewindMany(session: Session, fields: object): Promise<ExitCode | undefined> {
  const { client, flags } = session;
  const request = { ...fields, perSecond: flags.integer("--per-second"), ...tuningOf(flags) };
  const dryRun = await dryRunOf(session, request);
  if (dryRun.driver !== "rewind" || !dryRun.dryRun) {
    throw badUsage(`Scan ${dryRun.id} is not the dry run of a rewind.`, "Make one with --dry-run.");
  }
  return carryOut(session, "Rewind", dryRun, () =>
    client.post("rewinds", { ...request, fromScan: dryRun.id }),
  );
}

export async function undoMany(session: Session, id: string, request: object): Promise<ExitCode | undefined> {
  const undo = (dryRun: boolean): Promise<ScanStatus> =>
    session.client.post(`${scanPath(id)}/undo`, { ...request, dryRun });
  return carryOut(session, "Undo", await undo(true), () => undo(false));
}
