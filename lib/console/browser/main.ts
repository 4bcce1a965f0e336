import { ApiError } from "../../api/client.js";
import type { Health, HubHealth } from "../../api/replies/health.js";
import { api, key } from "./api.js";
import { button, fill, h, labelled, paragraph, select, type Content } from "./dom.js";
import { instancesView, instanceView } from "./instances.js";
import { currentHub, currentView, go, link } from "./navigation.js";
import { operationsView, operationView } from "./operations.js";
import { problem } from "./regions.js";
import { findingsView, scansView, scanView } from "./scans.js";

const views = new Map<string, (parameters: URLSearchParams, ownHub: string) => Content>([
  ["instances", instancesView],
  ["instance", instanceView],
  ["findings", findingsView],
  ["operations", operationsView],
  ["operation", operationView],
  ["scans", scansView],
  ["scan", scanView],
]);
const sections = { instances: "Instances", findings: "Findings", operations: "Operations", scans: "Scans" };

const header = h("header");
const main = h("main", { tabIndex: -1 });
const brand = h("strong", {}, "Respool");

function askForKey(refused: boolean): void {
  onhashchange = null;
  key.forget();
  const input = h("input", {
    type: "password",
    required: true,
    autocomplete: "off",
    pattern: "\\s*[!-~]+\\s*",
  });
  const form = h(
    "form",
    { className: "fields" },
    labelled("Function key", input),
    h("button", { className: "primary" }, "Open"),
  );
  form.onsubmit = (event) => {
    event.preventDefault();
    key.set(input.value.trim());
    void open();
  };
  fill(header, brand);
  fill(
    main,
    h("h1", {}, "Enter a key"),
    refused && h("p", { className: "problem", role: "alert" }, "The app refused that key."),
    form,
  );
  input.focus();
}

function show(hubs: readonly HubHealth[]): void {
  const { view, parameters } = currentView();
  const hub = hubs.find(({ taskHub }) => taskHub.toLowerCase() === currentHub()?.toLowerCase()) ?? hubs[0];
  const names = hubs.map(
    ({ taskHub, kind, writable }) =>
      [taskHub, `${taskHub} (${kind}${writable ? "" : ", read-only"})`] as const,
  );
  const picker = select("taskHub", Object.fromEntries(names), hub?.taskHub);
  Object.assign(picker, {
    id: "hub",
    ariaLabel: "Task hub",
    onchange: () => go("instances", { taskHub: picker.value }),
  });
  const links = Object.entries(sections).map(([name, title]) =>
    Object.assign(link(name, {}, title), {
      ariaCurrent: name.startsWith(view || "instances") ? "page" : null,
    }),
  );
  const picking = document.activeElement?.id === "hub";
  fill(
    header,
    brand,
    h("nav", {}, links),
    picker,
    key.get() !== null && button("Forget the key", () => askForKey(false)),
  );
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  const draw = views.get(view) ?? instancesView;
  fill(main, hub?.error && paragraph("problem", hub.error.message), draw(parameters, hubs[0]?.taskHub ?? ""));
  if (!picking) main.focus({ preventScroll: true });
}

/** An unhealthy app still lists its hubs, and the others may be fine. */
async function readHubs(): Promise<readonly HubHealth[]> {
  try {
    return (await api().get<Health>("health", { taskHub: undefined })).hubs;
  } catch (error) {
    const health = error instanceof ApiError && (error.response?.body as Partial<Health> | null | undefined);
    if (health && health.hubs) return health.hubs;
    throw error;
  }
}

async function open(): Promise<void> {
  try {
    const hubs = await readHubs();
    onhashchange = () => show(hubs);
    show(hubs);
  } catch (error) {
    if (error instanceof ApiError && error.status === 401) askForKey(key.get() !== null);
    else fill(main, problem(error), button("Try again", open));
  }
}

/** The portal's addresses end in `?code=`. It must not reach a bookmark, or the colleague who is sent the link. */
function takeKeyFromAddress(): void {
  if (location.search === "") return;
  const [, code] = [...new URLSearchParams(location.search)].find(([name]) => /^code$/i.test(name)) ?? [];
  // No key has a space, so a space here was a `+`.
  const given = code?.replaceAll(" ", "+") ?? "";
  if (/^[!-~]+$/.test(given)) key.set(given);
  history.replaceState(null, "", location.pathname + location.hash);
}

takeKeyFromAddress();
fill(header, brand);
document.body.append(header, main);
void open();
