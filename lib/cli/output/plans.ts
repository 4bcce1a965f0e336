import type { RepairPlan } from "../../api/replies/diagnosis.js";
import type { Rerun, RewindPlan, RowSummary } from "../../api/replies/rewinds.js";
import { badUsage } from "../errors.js";
import type { Session } from "../context.js";
import type { Terminal } from "./terminal.js";
import { tally } from "./text.js";

function rowsOf(rows: readonly (RowSummary | Rerun)[]): string {
  const told = rows.filter(({ type }) => !/^(Orchestrator|Generic)/.test(type));
  return tally(told.map(({ type, name }) => (name && name !== type ? `${type} ${name}` : type)));
}

export function showPlan(terminal: Terminal, { instances, warnings }: RewindPlan): void {
  for (const { instanceId, name, runtimeStatus, point, discarded, kept, rerun } of instances) {
    terminal.line(`${instanceId} (${name}, ${runtimeStatus})`);
    terminal.fields({
      "  Point": point.description,
      "  Discards": rowsOf(discarded) || "nothing",
      "  Keeps": rowsOf(kept),
      "  Runs again": rowsOf(rerun),
    });
  }
  for (const { message } of warnings) terminal.line(`warning: ${message}`);
}

/** A plan is given even where the change would be refused. Nobody should say yes only to hear that. */
export function checkForce({ flags }: Session, { warnings }: RewindPlan): void {
  const refused = warnings.some(({ code }) => code === "needs-force") && !flags.has("--force");
  if (refused && !flags.has("--dry-run"))
    throw badUsage("This needs --force.", "Read the warnings above first.");
}

export function showRepairPlan(terminal: Terminal, { repairs, skipped }: RepairPlan): void {
  terminal.table(
    ["FINDING", "CERTAINTY", "REPAIR", "WHY"],
    repairs.map(({ kind, certainty, action, message }) => [kind, certainty, action, message]),
  );
  for (const { kind, reason } of skipped) terminal.line(`${kind} stays: ${reason}`);
}
