import type { ReactNode } from "react";
import type { Queues } from "../../../../api/replies/summary.js";
import { formatSpan } from "../../../../util/time-spans.js";
import { refreshAll, useHub, useRead } from "../../data/reads.js";
import { sumOf, useSummary, type HubSummary } from "../../data/summary.js";
import {
  Card,
  counted,
  Heading,
  InstanceLink,
  Link,
  Notice,
  number,
  Quiet,
  Table,
  toneOf,
} from "../../parts/basics.js";
import { Coverage } from "../../parts/coverage.js";
import { Loaded } from "../../parts/loaded.js";
import { LatestFindings } from "../findings.js";
import { statuses } from "../filter-form.js";
import { FailureChart } from "./failure-chart.js";
import { FailureGroups } from "./failure-groups.js";

function Counts({ summary }: { summary: HubSummary }): ReactNode {
  return (
    <div className="counts">
      {[...new Set([...statuses, ...Object.keys(summary.statuses)])].map((runtimeStatus) => {
        const count = summary.statuses[runtimeStatus] ?? 0;
        return (
          <Link
            key={runtimeStatus}
            className={`count ${count > 0 ? toneOf(runtimeStatus) : "plain"}`}
            to="instances"
            query={{ runtimeStatus }}
          >
            <b>
              {number(count)}
              {!summary.whole && "+"}
            </b>{" "}
            {runtimeStatus}
          </Link>
        );
      })}
    </div>
  );
}

function Backlog(): ReactNode {
  const read = useRead(["queues"], (api) => api.get<Queues>("queues"), { every: 15 });
  return (
    <Loaded read={read}>
      {({ queues, findings }) => {
        const holding = queues.filter(({ approximateMessages }) => approximateMessages > 0);
        return (
          <>
            {findings.map(({ message, remedy }) => (
              <Notice key={message}>
                {message} {remedy}
              </Notice>
            ))}
            <Table
              items={holding}
              keyOf={({ name }) => name}
              columns={{
                Queue: ({ name }) => <span className="id">{name}</span>,
                Messages: ({ approximateMessages }) => number(approximateMessages),
                "Longest wait": ({ waitingSince }) =>
                  waitingSince ? formatSpan(read.dataUpdatedAt - Date.parse(waitingSince)) : "None is due",
              }}
            />
            <Quiet>
              {holding.length === 0
                ? `All ${queues.length} queues are empty.`
                : "Timers and work in progress count as messages too."}{" "}
              <Link to="instances" query={{ runtimeStatus: "Pending,Running", order: "oldest" }}>
                See the oldest open instances.
              </Link>
            </Quiet>
          </>
        );
      }}
    </Loaded>
  );
}

function Parked(): ReactNode {
  const read = useRead(["some parked"], (api) => api.page("poison", "messages", { top: 100 }), { every: 15 });
  return (
    <Loaded read={read}>
      {({ items, continuationToken }) => {
        if (items.length === 0) return <Quiet>No message is parked.</Quiet>;
        const ids = [...new Set(items.flatMap(({ instanceId }) => instanceId ?? []))].slice(0, 5);
        return (
          <>
            <p>
              <Link to="parked">
                {continuationToken ? "More than " : ""}
                {counted(items.length, "message")} could not be handled.
              </Link>
            </p>
            <p className="examples">
              {ids.map((id) => (
                <InstanceLink key={id} id={id} />
              ))}
            </p>
          </>
        );
      }}
    </Loaded>
  );
}

export function Overview(): ReactNode {
  const { taskHub, kind } = useHub();
  const read = useSummary({});
  return (
    <>
      <Heading title={`Hub ${taskHub}`}>
        <button onClick={refreshAll}>Refresh</button>
      </Heading>
      <Loaded read={read.query}>
        {(stretches) => {
          const summary = sumOf(stretches);
          return (
            <>
              <Counts summary={summary} />
              <div className="coverage">
                <Coverage read={read} />
              </div>
              <FailureChart failures={summary.failures} now={read.query.dataUpdatedAt} />
              <FailureGroups summary={summary} />
            </>
          );
        }}
      </Loaded>
      <div className="columns">
        <Card title="Open findings" tools={<Link to="findings">All findings</Link>}>
          <LatestFindings brief />
        </Card>
        <Card title="Queues">
          <Backlog />
        </Card>
        {kind === "own" && (
          <Card title="Parked messages">
            <Parked />
          </Card>
        )}
      </div>
    </>
  );
}
