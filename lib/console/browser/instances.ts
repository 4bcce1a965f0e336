import type { Diagnosis } from "../../api/replies/diagnosis.js";
import type { InstanceStatus } from "../../api/replies/instances.js";
import { hasEnded } from "../../history/events.js";
import { errorSummary } from "../../history/error-summary.js";
import { api } from "./api.js";
import { badge, button, facts, h, labelled, row, select, table, time, value, type Content } from "./dom.js";
import { findingHeadings, findingRow } from "./findings.js";
import { go, instanceLink, link, reload } from "./navigation.js";
import { live, loading, paged } from "./regions.js";
import { askRewind } from "./rewind-and-repair-dialogs.js";
import { timeline } from "./timeline.js";

const statuses = ["Failed", "Running", "Pending", "Suspended", "Terminated", "Completed"];
const textFilters = {
  instanceIdPrefix: "Id starts with",
  name: "Orchestrator",
  errorContains: "Error contains",
  createdTimeFrom: "Created from (UTC)",
  createdTimeTo: "Created until (UTC)",
};

function filterForm(filter: Readonly<Record<string, string>>): HTMLFormElement {
  const anyStatus = { "": "Any", ...Object.fromEntries(statuses.map((status) => [status, status])) };
  const inputs = Object.entries(textFilters).map(([name, label]) => {
    const placeholder = name.startsWith("created") ? "YYYY-MM-DD hh:mm" : "";
    return labelled(label, h("input", { name, placeholder, value: filter[name] ?? "" }));
  });
  const status = labelled("Status", select("runtimeStatus", anyStatus, filter.runtimeStatus));
  const form = h(
    "form",
    { className: "fields", role: "search" },
    status,
    inputs,
    h("button", { className: "primary" }, "Search"),
  );
  form.onsubmit = (event) => {
    event.preventDefault();
    go("instances", Object.fromEntries(new FormData(form)) as Record<string, string>);
  };
  return form;
}

function instanceRow({ instanceId, name, runtimeStatus, lastUpdatedTime, output }: InstanceStatus): Node {
  const shown = runtimeStatus === "Failed" && typeof output === "string" ? errorSummary(output) : output;
  return row(instanceLink(instanceId), name, badge(runtimeStatus), time(lastUpdatedTime), value(shown));
}

export function instancesView(parameters: URLSearchParams): Content {
  const filter = Object.fromEntries(parameters);
  const headings = ["Instance", "Orchestrator", "Status", "Updated", "Output"];
  const query = { ...filter, top: 100, showInput: false };
  const list = (): Promise<Content> =>
    paged(headings, "No instance matches.", { path: "instances", list: "instances", query }, instanceRow);
  return [h("h1", {}, "Instances"), filterForm(filter), loading(list)];
}

async function diagnosis(instanceId: string): Promise<Content> {
  const { findings, waitingFor } = await api().onInstance<Diagnosis>("GET", instanceId, "/diagnosis");
  const waits = waitingFor
    .slice(0, 10)
    .map(({ type, name, dueTime }) => h("li", {}, type, " ", h("b", {}, name), time(dueTime)));
  return [
    waits.length > 0 && [h("h2", {}, `Waiting for (${waitingFor.length})`), h("ul", {}, waits)],
    findings.length > 0 && [
      h("h2", {}, "Findings"),
      table(findingHeadings, h("tbody", {}, findings.map(findingRow))),
    ],
  ];
}

async function instancePage(instance: InstanceStatus): Promise<Content> {
  const { instanceId, runtimeStatus } = instance;
  const rewind = (): void => askRewind(instanceId);
  return [
    facts({
      Status: h("span", { role: "status" }, badge(runtimeStatus)),
      Orchestrator: instance.name,
      Created: time(instance.createdTime),
      Input: value(instance.input),
      "Custom status": value(instance.customStatus),
      Output: value(instance.output),
    }),
    h(
      "div",
      { className: "fields" },
      runtimeStatus === "Failed" &&
        button("Rewind to the failure", rewind, { id: "rewind", className: "primary" }),
      button("Refresh", reload, { id: "refresh" }),
      link("operations", { instanceId }, "Its operations"),
    ),
    loading(() => diagnosis(instanceId)),
    h("h2", {}, "Timeline"),
    await timeline(instanceId),
  ];
}

export function instanceView(parameters: URLSearchParams): Content {
  const id = parameters.get("id") ?? "";
  const read = (): Promise<InstanceStatus> => api().onInstance("GET", id);
  return [h("h1", {}, id), live(read, instancePage, ({ runtimeStatus }) => hasEnded(runtimeStatus))];
}
