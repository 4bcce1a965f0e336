import { operationPath } from "../../api/client.js";
import { jobHasEnded } from "../../api/conventions.js";
import type { RepairPlan } from "../../api/replies/diagnosis.js";
import type { Operation } from "../../api/replies/operations.js";
import type { RewindPlan } from "../../api/replies/rewinds.js";
import { api } from "./api.js";
import { badge, button, facts, h, paragraph, row, time, type Content } from "./dom.js";
import { instanceLink, link } from "./navigation.js";
import { showPlan } from "./plans.js";
import { live, loading, paged } from "./regions.js";
import { askUndo } from "./rewind-and-repair-dialogs.js";

function undoButton(operation: Operation): Content {
  const { kind, state, instanceId } = operation;
  const label = { ariaLabel: `Undo the ${kind} of ${instanceId}` };
  return kind !== "undo" && state === "succeeded" && button("Undo", () => askUndo(operation), label);
}

function operationRow(operation: Operation): HTMLTableRowElement {
  const { id, kind, instanceId, state, reason, caller, createdTime } = operation;
  const why = [reason, caller && h("div", { className: "quiet" }, caller)];
  return row(
    link("operation", { id }, kind),
    instanceLink(instanceId),
    badge(state),
    time(createdTime),
    why,
    undoButton(operation),
  );
}

export function operationsView(parameters: URLSearchParams): Content {
  const instanceId = parameters.get("instanceId") ?? undefined;
  const headings = ["Operation", "Instance", "State", "Time", "Reason", "Action"];
  const list = (): Promise<Content> =>
    paged(
      headings,
      "No rewind or repair is on record.",
      { path: "operations", list: "operations", query: { instanceId, top: 50 } },
      operationRow,
    );
  return [
    h("h1", {}, instanceId === undefined ? "Operations" : `Operations on ${instanceId}`),
    loading(list),
  ];
}

function operationPage(operation: Operation): Content {
  const { kind, instanceId, state, reason, caller, createdTime, error, plan } = operation;
  return [
    facts({
      Kind: kind,
      Instance: instanceLink(instanceId),
      State: badge(state),
      Time: time(createdTime),
      Reason: reason,
      Caller: caller,
    }),
    error && paragraph("problem", `${error.message} ${error.remedy}`),
    undoButton(operation),
    showPlan(plan as RewindPlan | RepairPlan),
  ];
}

export function operationView(parameters: URLSearchParams): Content {
  const id = parameters.get("id") ?? "";
  const read = (): Promise<Operation> => api().get(operationPath(id));
  return [h("h1", {}, `Operation ${id}`), live(read, operationPage, jobHasEnded)];
}
