import type { Finding, SweepResult } from "../../api/replies/diagnosis.js";
import { badge, button, h, row, value } from "./dom.js";
import { instanceLink } from "./navigation.js";
import { askRepair } from "./rewind-and-repair-dialogs.js";

export const findingHeadings = ["Instance", "Kind", "What is wrong", "Remedy", "Action"];

export function findingRow(finding: Finding & Partial<SweepResult>): HTMLTableRowElement {
  const { instanceId, taskHub, kind, certainty, message, evidence, remedy, repair } = finding;
  const wrong = [message, h("details", {}, h("summary", {}, "Evidence"), value(evidence))];
  const cells = [[h("b", {}, kind), " ", badge(certainty)], wrong, remedy];
  if (instanceId === undefined) return row(`Hub ${taskHub ?? ""}`, ...cells, "");
  const label = { ariaLabel: `Repair ${kind} of ${instanceId}` };
  const act =
    repair?.outcome === "repaired"
      ? badge("repaired")
      : button("Repair", () => askRepair(instanceId, finding), label);
  return row(instanceLink(instanceId, taskHub), ...cells, act);
}
