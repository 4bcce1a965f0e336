import type { Finding, Lock, RepairPlan, SweepResult } from "../../api/replies/diagnosis.js";
import type { Terminal } from "./terminal.js";
import { countNames } from "./text.js";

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

export function showLocks(terminal: Terminal, locks: readonly Lock[]): void {
  for (const { entityId, lockedBy, holderStatus = "gone", waiting, queueSize } of locks) {
    const waiters = countNames(waiting.map(({ instanceId = "a client", name }) => `${instanceId} (${name})`));
    terminal.line(`${entityId} is locked by ${lockedBy}, which is ${holderStatus}.`);
    if (queueSize > 0) terminal.line(`  ${queueSize} waiting: ${waiters}`);
  }
}

export function showRepairPlan(terminal: Terminal, { repairs, skipped }: RepairPlan): void {
  terminal.table(
    ["FINDING", "CERTAINTY", "REPAIR", "WHY"],
    repairs.map(({ kind, certainty, action, message }) => [kind, certainty, action, message]),
  );
  for (const { kind, reason } of skipped) terminal.line(`${kind} stays: ${reason}`);
}
