import { Fragment, useCallback, useEffect, useRef, useState, type ReactNode } from "react";
import type { Health } from "../../api/replies/health.js";
import { ChangeTray } from "./actions/change-tray.js";
import { go, hrefOf, useAddress, type Parameters } from "./data/address.js";
import { restoreScrolling } from "./data/place.js";
import { HubContext } from "./data/reads.js";
import { Heading, Notice } from "./parts/basics.js";
import { ShowDialog } from "./parts/dialog.js";
import { EntitiesView, EntityView } from "./views/entities.js";
import { FindingsView } from "./views/findings.js";
import { InstanceView } from "./views/instance/instance.js";
import { InstancesView } from "./views/instances.js";
import { OperationsView, OperationView } from "./views/operations.js";
import { Overview } from "./views/overview/overview.js";
import { ParkedView } from "./views/parked.js";
import { ScansView, ScanView } from "./views/scans.js";

type View = (props: { parameters: Parameters }) => ReactNode;

/** Each view, with the section that it belongs to. Their names are in people's bookmarks. */
const views = new Map<string, readonly [View, section: string]>([
  ["overview", [Overview, "overview"]],
  ["instances", [InstancesView, "instances"]],
  ["instance", [InstanceView, "instances"]],
  ["entities", [EntitiesView, "entities"]],
  ["entity", [EntityView, "entities"]],
  ["findings", [FindingsView, "findings"]],
  ["operations", [OperationsView, "operations"]],
  ["operation", [OperationView, "operations"]],
  ["scans", [ScansView, "scans"]],
  ["scan", [ScanView, "scans"]],
  ["parked", [ParkedView, "parked"]],
]);
const sections = ["Overview", "Instances", "Entities", "Findings", "Operations", "Scans", "Parked"];

export function Shell({
  health,
  forgetKey,
  children,
}: {
  health: Health;
  forgetKey?: () => void;
  children: ReactNode;
}): ReactNode {
  const { view, parameters } = useAddress();
  const { taskHub, id } = parameters;
  const hub =
    taskHub === undefined
      ? health.hubs[0]
      : health.hubs.find((each) => each.taskHub.toLowerCase() === taskHub.toLowerCase());
  const [View, section] = views.get(view) ?? [Overview, "overview"];
  const place = JSON.stringify([hub?.taskHub, view, id]);

  // A dialog belongs to the place where it was opened.
  const [dialog, setDialog] = useState<{ place: string; count: number; content?: ReactNode }>({
    place,
    count: 0,
  });
  if (dialog.place !== place) setDialog({ place, count: dialog.count });
  const showDialog = useCallback(
    (content?: ReactNode) => setDialog((last) => ({ ...last, count: last.count + 1, content })),
    [],
  );
  const main = useRef<HTMLElement>(null);
  useEffect(() => {
    if (document.activeElement?.id !== "hub") main.current?.focus({ preventScroll: true });
    restoreScrolling();
  }, [place]);

  return (
    <ShowDialog value={showDialog}>
      <header>
        <strong className="brand">Respool</strong>
        <select
          id="hub"
          aria-label="Task hub"
          value={hub?.taskHub ?? ""}
          onChange={({ target }) => go(section, { taskHub: target.value })}
        >
          {!hub && <option value="">Choose a hub</option>}
          {health.hubs.map(({ taskHub: name, kind, writable }) => (
            <option key={name} value={name}>
              {name} ({writable ? kind : "read-only"})
            </option>
          ))}
        </select>
        <nav aria-label="Sections">
          {sections
            .filter((title) => title !== "Parked" || hub?.kind === "own")
            .map((title) => (
              <a
                key={title}
                href={hrefOf(title.toLowerCase())}
                aria-current={title.toLowerCase() === section ? "page" : undefined}
              >
                {title}
              </a>
            ))}
        </nav>
        {forgetKey && <button onClick={forgetKey}>Forget the key</button>}
      </header>
      <div className="trouble">{children}</div>
      <main ref={main} tabIndex={-1}>
        {hub ? (
          <HubContext value={hub}>
            {hub.error && (
              <Notice tone="bad">
                {hub.error.message} {hub.error.remedy}
              </Notice>
            )}
            {!hub.writable && (
              <p className="read-only">This hub is attached read-only, so the console offers no changes.</p>
            )}
            <View key={place} parameters={parameters} />
            {dialog.place === place && <Fragment key={dialog.count}>{dialog.content}</Fragment>}
          </HubContext>
        ) : (
          <>
            <Heading title="Unknown hub" />
            <Notice tone="bad">This app has no hub called {taskHub}. Choose one above.</Notice>
          </>
        )}
      </main>
      <ChangeTray />
    </ShowDialog>
  );
}
