import type { Rerun, RewindPlan, RowSummary } from "../../api/replies/rewinds.js";
import type { Terminal } from "./terminal.js";
import { countNames } from "./text.js";

function rowsOf(rows: readonly (RowSummary | Rerun)[]): string {
  const shown = rows.filter(({ type }) => !/^(Orchestrator|Generic)/.test(type));
  return countNames(shown.map(({ type, name }) => (name && name !== type ? `${type} ${name}` : type)));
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
