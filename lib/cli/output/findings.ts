import type { Finding, RepairPlan, SweepResult } from "../../api/replies/diagnosis.js";
import type { Terminal } from "./terminal.js";

export function showFindings(
  terminal: Terminal,
  findings: readonly (Finding & Partial<SweepResult>)[],
): void {
  for (const { kind, certainty, instanceId, message, remedy, repair } of findings) {
    terminal.line(`${instanceId === undefined ? "" : `${instanceId}: `}${kind} (${certainty})`);
    terminal.line(`  ${message}`);
    terminal.line(repair ? `  Repair: ${repair.outcome}. ${repair.reason ?? ""}`.trimEnd() : `  ${remedy}`);
  }
}

export function showRepairPlan(terminal: Terminal, { repairs, skipped }: RepairPlan): void {
  terminal.table(
    ["FINDING", "CERTAINTY", "REPAIR", "WHY"],
    repairs.map(({ kind, certainty, action, message }) => [kind, certainty, action, message]),
  );
  for (const { kind, reason } of skipped) terminal.line(`${kind} stays: ${reason}`);
}
