import type { Rerun, RewindPlan, RowSummary } from "../../api/replies/rewinds.js";
import type { Terminal } from "./terminal.js";
import { countNames } from "./text.js";

/** For the plans of journals that were written without words. */
function rowsOf(rows: readonly (RowSummary | Rerun)[]): string {
  const shown = rows.filter(({ type }) => !/^(Orchestrator|Generic)/.test(type));
  return countNames(shown.map(({ type, name }) => (name && name !== type ? `${type} ${name}` : type)));
}

export function showPlan(terminal: Terminal, { instances, warnings }: RewindPlan): void {
  for (const { instanceId, name, runtimeStatus, point, inWords, amendments = [], ...rows } of instances) {
    terminal.line(`${instanceId} (${name}, ${runtimeStatus})`);
    terminal.fields({
      "  Point": point.description,
      "  Keeps": inWords?.keeps ?? rowsOf(rows.kept),
      "  Drops": inWords?.drops ?? rowsOf(rows.discarded),
      "  Changes": amendments.join("; "),
      "  Runs again": inWords?.runsAgain ?? rowsOf(rows.rerun),
    });
  }
  for (const { message } of warnings) terminal.line(`warning: ${message}`);
}
