import type { Step, Steps } from "../../api/replies/steps.js";
import { formatSpan } from "../../util/time-spans.js";
import type { Terminal } from "./terminal.js";
import { abbreviate, formatCount, formatTime } from "./text.js";

function durationOf({ startTime, endTime }: Step): string {
  return endTime === undefined ? "" : formatSpan(Date.parse(endTime) - Date.parse(startTime));
}

function outcomeOf({ type, name, outcome, attempts, discardedBy }: Step): string {
  const word =
    type === "end" ? (name ?? "") : type === "timer" && outcome === "succeeded" ? "fired" : (outcome ?? "");
  const tries = attempts ? `, ${attempts.length} attempts` : "";
  return discardedBy === undefined ? word + tries : `(discarded) ${word}${tries}`.trimEnd();
}

function detailOf({ type, instanceId, dueTime, error, reason, supplied, discardedBy }: Step): string {
  return [
    type === "start" ? instanceId && `child of ${instanceId}` : instanceId,
    dueTime && `due ${formatTime(dueTime)}`,
    abbreviate(error ?? reason, 160),
    supplied && `supplied by an operator: ${abbreviate(supplied, 160)}`,
    discardedBy && `[${discardedBy.slice(0, 8)}]`,
  ]
    .filter(Boolean)
    .join("  ");
}

export function showSteps(terminal: Terminal, { steps, operations, unexplainedRows }: Steps): void {
  if (steps.length === 0) terminal.line("It has no history yet.");
  terminal.table(
    ["INDEX", "TIME", "STEP", "TOOK", "OUTCOME", "DETAIL"],
    steps.map((step) => [
      step.index,
      formatTime(step.startTime),
      step.type === "end" ? step.type : `${step.type} ${step.name ?? ""}`.trimEnd(),
      durationOf(step),
      outcomeOf(step),
      detailOf(step),
    ]),
  );
  for (const { id, kind, reason, caller, createdTime, amendments } of operations) {
    const by = caller === undefined ? "" : ` by ${caller}`;
    const changes = amendments ? ` (${amendments.join("; ")})` : "";
    terminal.line(
      `[${id.slice(0, 8)}] ${kind} ${id} at ${formatTime(createdTime)}${by}: ${abbreviate(reason, 200)}${changes}`,
    );
  }
  if (unexplainedRows > 0)
    terminal.line(
      `Not shown: ${formatCount(unexplainedRows, "discarded row")} that the journal does not have.`,
    );
}
