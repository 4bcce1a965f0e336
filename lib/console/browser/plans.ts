import type { RepairPlan } from "../../api/replies/diagnosis.js";
import type { RewindPlan, RowSummary } from "../../api/replies/rewinds.js";
import { h, paragraph, type Content } from "./dom.js";
import { eventLabel } from "./event-labels.js";

const mostListed = 50;

function column(
  title: string,
  rows: readonly (Pick<RowSummary, "type" | "name"> & { index?: number })[],
  none: string,
): HTMLElement {
  const items = rows
    .slice(0, mostListed)
    .map(({ index, type, name }) =>
      h(
        "li",
        {},
        index !== undefined && h("span", { className: "quiet" }, `${index} `),
        eventLabel(type),
        " ",
        h("b", {}, name),
      ),
    );
  return h(
    "section",
    { ariaLabel: title },
    h("h4", {}, `${title} (${rows.length})`),
    rows.length === 0 ? paragraph("quiet", none) : h("ul", {}, items),
    rows.length > mostListed && paragraph("quiet", `and ${rows.length - mostListed} more`),
  );
}

function rewindPlan({ instances, warnings }: RewindPlan): Content {
  return [
    warnings.map(({ message }) => paragraph("warning", message)),
    instances.map(({ instanceId, point, kept, discarded, rerun, amendments }) => [
      h("h3", {}, instanceId, h("span", { className: "quiet" }, ` · ${point.description}`)),
      amendments && h("p", {}, `Changes: ${amendments.join("; ")}.`),
      h(
        "div",
        { className: "columns" },
        column("Kept after the point", kept, "Only what came before it."),
        column("Discarded", discarded, "Nothing."),
        column("Runs again", rerun, "Whatever the code asks for next."),
      ),
    ]),
  ];
}

function repairPlan({ repairs, skipped }: RepairPlan): Content {
  return [
    repairs.map(({ kind, message, action }) =>
      h("p", {}, h("b", {}, kind), `: ${message} Repair: `, h("code", {}, action)),
    ),
    skipped.map(({ kind, reason }) => paragraph("warning", `${kind} stays. ${reason}`)),
    repairs.length === 0 && h("p", {}, "There is nothing to repair."),
  ];
}

export function showPlan(plan: RewindPlan | RepairPlan): Content {
  return "instances" in plan ? rewindPlan(plan) : repairPlan(plan);
}
