import { instancePath } from "../../api/client.js";
import { episodeMarkers } from "../../api/conventions.js";
import type { ShownEvent } from "../../api/replies/instances.js";
import { badge, button, h, row, time, value, type Content } from "./dom.js";
import { eventLabel } from "./event-labels.js";
import { instanceLink } from "./navigation.js";
import { loading, paged } from "./regions.js";
import { askRewind } from "./rewind-and-repair-dialogs.js";

function detailsOf(event: ShownEvent): Content {
  const { failure, missingBlob, parent } = event;
  if (missingBlob !== undefined)
    return h("span", { className: "problem" }, `The blob ${missingBlob} is missing.`);
  if (failure) return value(`${failure.ErrorType}: ${failure.ErrorMessage}`);
  if (event.type === "TimerCreated") return ["due ", time(event.dueAt ?? event.fireAt)];
  return [
    value(event.result ?? event.input ?? event.reason ?? event.data),
    parent && h("div", {}, "child of ", instanceLink(parent.OrchestrationInstance.InstanceId)),
  ];
}

/** A child's own timeline is read when it is opened. */
function childRow(childId: string, id: string): HTMLTableRowElement {
  const details = h("details", { id }, h("summary", { id: `${id}-summary` }, `Timeline of ${childId}`));
  const open = (): void =>
    details.append(
      h("p", {}, "Open ", instanceLink(childId)),
      loading(() => timeline(childId)),
    );
  details.addEventListener("toggle", open, { once: true });
  return h("tr", { className: "child" }, h("td"), h("td", { colSpan: 4 }, details));
}

function rowsOf(instanceId: string, event: ShownEvent): HTMLTableRowElement[] {
  const { index, type, name, status } = event;
  const id = `row-${index}-${encodeURIComponent(instanceId)}`;
  const blank = type === "GenericEvent";
  const label = { id, ariaLabel: `Rewind to here: row ${index} of ${instanceId}` };
  const rewind = !blank && button("Rewind to here", () => askRewind(instanceId, index), label);
  const what = [eventLabel(type), " ", status ? badge(status) : h("b", {}, name)];
  const own = row(index, time(event.timestamp), what, detailsOf(event), rewind);
  own.className = type.endsWith("Failed") ? "failure" : blank ? "quiet" : "";
  const childId = type === "SubOrchestrationInstanceCreated" ? event.instanceId : undefined;
  return childId === undefined ? [own] : [own, childRow(childId, `child-${id}`)];
}

export function timeline(instanceId: string): Promise<HTMLElement> {
  return paged(
    ["Row", "Time", "What", "Details", "Action"],
    "It has not started yet.",
    { path: `${instancePath}/history`, list: "events", query: { instanceId, top: 400 } },
    (event) => (episodeMarkers.includes(event.type) ? [] : rowsOf(instanceId, event)),
  );
}
