// Every change to an instance shows its plan, and asks, in one kind of dialog.
import { ApiError, instancePath, operationPath, type Query } from "../../api/client.js";
import type { Finding, RepairPlan, SweepResult } from "../../api/replies/diagnosis.js";
import type { Operation } from "../../api/replies/operations.js";
import type { RewindPlan } from "../../api/replies/rewinds.js";
import type { EveryRewindField } from "../../api/rewind-options.js";
import { parseExact } from "../../util/json.js";
import { api } from "./api.js";
import { button, fill, h, labelled, select, type Content } from "./dom.js";
import { currentHub, go } from "./navigation.js";
import { showPlan } from "./plans.js";
import { problem } from "./regions.js";

interface Change {
  readonly title: string;
  readonly verb: string;
  readonly call: [string, Query];
  readonly options?: Content;
  readonly fields: (form: FormData) => object;
  /** The change is refused if the instance is no longer as the plan saw it. */
  readonly pinned?: boolean;
}

function confirmChange({ title, verb, call: [path, query], options, fields, pinned }: Change): void {
  const reason = h("input", { name: "reason", required: true, autofocus: true, autocomplete: "off" });
  const confirm = h("button", { type: "submit", className: "primary", disabled: true }, verb);
  const [shown, notice] = [h("div", { ariaLive: "polite" }), h("div")];
  const choices = h("div", { className: "fields", onchange: () => void preview() }, options);
  const buttons = h(
    "div",
    { className: "fields" },
    labelled("Reason", reason),
    confirm,
    button("Cancel", () => dialog.close()),
  );
  const form = h("form", {}, h("h2", { id: "change-title" }, title), choices, shown, notice, buttons);
  const dialog: HTMLDialogElement = h("dialog", { onclose: () => dialog.remove() }, form);
  dialog.setAttribute("aria-labelledby", "change-title");
  let planned: { readonly body: object; readonly id: string } | undefined;
  let previews = 0;

  async function preview(): Promise<void> {
    const turn = ++previews;
    confirm.disabled = true;
    try {
      const body = fields(new FormData(form));
      const dryRun = { ...body, reason: "preview", dryRun: true };
      const { plan } = await api().post<{ plan: RewindPlan | RepairPlan }>(path, dryRun, query);
      if (turn !== previews) return;
      const expectedVersion = pinned && "instances" in plan ? plan.instances[0]?.version : undefined;
      planned = { body: { ...body, expectedVersion }, id: crypto.randomUUID() };
      fill(shown, showPlan(plan));
      confirm.disabled = "repairs" in plan && plan.repairs.length === 0;
    } catch (error) {
      if (turn === previews) fill(shown, problem(error));
    }
  }

  async function carryOut(): Promise<void> {
    confirm.disabled = true;
    try {
      const body = { ...planned?.body, reason: reason.value };
      const request = { query: { ...query, wait: 20 }, body, idempotencyKey: planned?.id };
      const { body: operation } = await api().send<Operation>("POST", path, request);
      dialog.close();
      const { taskHub = currentHub() } = query;
      if (operation.state === "succeeded") go("instance", { id: operation.instanceId, taskHub });
      else go("operation", { id: operation.id, taskHub });
    } catch (error) {
      fill(notice, problem(error));
      // After a refusal the plan may be out of date. After a lost answer, the same request is safe to repeat.
      if (error instanceof ApiError && error.isRefusal) await preview();
      else confirm.disabled = false;
    }
  }

  form.onsubmit = (event) => {
    event.preventDefault();
    void carryOut();
  };
  document.body.append(dialog);
  dialog.showModal();
  void preview();
}

function tick(name: string, label: string): HTMLElement {
  return h("label", { className: "check" }, h("input", { type: "checkbox", name }), label);
}

export function askRewind(instanceId: string, index?: number): void {
  confirmChange({
    title: `Rewind ${instanceId} to just before ${index === undefined ? "its failure" : `row ${index}`}`,
    verb: "Rewind",
    call: [`${instancePath}/rewind`, { instanceId }],
    pinned: true,
    options: [
      labelled("Later results", select("keepResults", { true: "Keep", false: "Discard" })),
      labelled(
        "Later events",
        select("keepEvents", { "": "Keep if safe", true: "Keep all", false: "Discard" }),
      ),
      labelled("Overdue timers", select("timers", { restart: "Run again", keep: "Fire at once" })),
      labelled("Children", select("children", { resume: "Resume", restart: "Restart" })),
      labelled(
        "Amend",
        select("amend", { "": "Nothing", result: "Task's result", error: "Task's error", input: "Input" }),
      ),
      labelled("New value", h("input", { name: "value", autocomplete: "off" })),
      tick("suspended", "Suspended"),
      tick("force", "Force"),
      tick("sendersStopped", "Senders stopped"),
    ],
    fields: (form): EveryRewindField => ({
      to: index === undefined ? "failure" : { index },
      keepResults: form.get("keepResults") === "true",
      keepEvents: form.get("keepEvents") ? form.get("keepEvents") === "true" : undefined,
      timers: form.get("timers"),
      children: form.get("children"),
      result: form.get("amend") === "result" ? parseExact(form.get("value") as string) : undefined,
      error: form.get("amend") === "error" ? form.get("value") : undefined,
      input: form.get("amend") === "input" ? parseExact(form.get("value") as string) : undefined,
      suspended: form.has("suspended"),
      force: form.has("force"),
      sendersStopped: form.has("sendersStopped"),
    }),
  });
}

export function askUndo({ id, kind, instanceId }: Operation): void {
  confirmChange({
    title: `Undo the ${kind} of ${instanceId}`,
    verb: "Undo",
    call: [`${operationPath(id)}/undo`, {}],
    options: [
      tick("force", "Force: also discard what has been recorded since"),
      tick("sendersStopped", "Senders stopped"),
    ],
    fields: (form) => ({ force: form.has("force"), sendersStopped: form.has("sendersStopped") }),
  });
}

export function askRepair(
  instanceId: string,
  { kind, taskHub = currentHub() }: Finding & Partial<SweepResult>,
): void {
  confirmChange({
    title: `Repair ${instanceId}`,
    verb: "Repair",
    call: [`${instancePath}/repair`, { instanceId, taskHub }],
    fields: () => ({ kinds: [kind] }),
  });
}
