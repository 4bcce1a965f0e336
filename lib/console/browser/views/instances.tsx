import type { ReactNode } from "react";
import type { BriefInstance, ListOrder } from "../../../api/replies/summary.js";
import { formatSpan } from "../../../util/time-spans.js";
import { BulkRewindDialog } from "../actions/bulk.js";
import { ChangeButton } from "../actions/change-dialog.js";
import { actions, ManageDialog } from "../actions/manage.js";
import { go, type Parameters } from "../data/address.js";
import { filterIn } from "../data/filter.js";
import { usePlaceState } from "../data/place.js";
import { useHub } from "../data/reads.js";
import { sumOf, useSummary } from "../data/summary.js";
import { Badge, counted, Heading, InstanceLink, number, Quiet, Table, Time } from "../parts/basics.js";
import { Coverage } from "../parts/coverage.js";
import { ChoiceField } from "../parts/fields.js";
import { Loaded } from "../parts/loaded.js";
import { useSelection } from "../parts/selection.js";
import { FilterForm } from "./filter-form.js";

const orders = { newest: "Newest first", oldest: "Oldest first", id: "By id" };
const sizes = [100, 300, 1000];

function Selected({ instances }: { instances: readonly BriefInstance[] }): ReactNode {
  const ids = instances.map(({ instanceId }) => instanceId);
  const has = (test: (status: BriefInstance["runtimeStatus"]) => boolean): boolean =>
    instances.some(({ runtimeStatus }) => test(runtimeStatus));
  const filter = { instanceIds: ids, runtimeStatus: ["Failed"] };
  return (
    <div className="selected" role="group" aria-label="Selection">
      <b>{number(ids.length)} selected</b>
      {has((status) => status === "Failed") && (
        <ChangeButton
          className="primary"
          dialog={<BulkRewindDialog title="Rewind the selected failures" filter={filter} />}
        >
          Rewind…
        </ChangeButton>
      )}
      {(["suspend", "resume", "terminate", "restart", "purge"] as const).map(
        (action) =>
          has(actions[action].applies) && (
            <ChangeButton key={action} dialog={<ManageDialog action={action} ids={ids} />}>
              {actions[action].verb}…
            </ChangeButton>
          ),
      )}
    </div>
  );
}

function Rows({ instances }: { instances: readonly BriefInstance[] }): ReactNode {
  const { writable } = useHub();
  const { ids, all, box } = useSelection(instances.map(({ instanceId }) => instanceId));
  return (
    <>
      <Table
        items={instances}
        keyOf={({ instanceId }) => instanceId}
        heads={{ Select: all, Created: "Created (UTC)" }}
        columns={{
          Select: writable && (({ instanceId }) => box(instanceId)),
          Instance: ({ instanceId, error }) => (
            <>
              <InstanceLink id={instanceId} />
              {error && <p className="error-text">{error}</p>}
            </>
          ),
          Status: ({ runtimeStatus }) => <Badge>{runtimeStatus}</Badge>,
          Orchestrator: ({ name }) => name,
          Created: ({ createdTime }) => <Time of={createdTime} />,
          Took: ({ createdTime, completedTime }) =>
            completedTime && formatSpan(Date.parse(completedTime) - Date.parse(createdTime)),
        }}
      />
      {ids.length > 0 && (
        <Selected instances={instances.filter(({ instanceId }) => ids.includes(instanceId))} />
      )}
    </>
  );
}

function List({ filter, order }: { filter: Parameters; order: ListOrder }): ReactNode {
  const [top, setTop] = usePlaceState("top", sizes[0]);
  const read = useSummary(filter, order, top);
  const larger = sizes.find((size) => size > (top ?? 0));
  return (
    <Loaded read={read.query}>
      {(stretches) => {
        const { instances, matches, whole } = sumOf(stretches, order, top);
        const total = `${counted(matches, "match", "matches")}${whole ? "" : " so far"}`;
        return (
          <>
            <div className="coverage">
              <b>{instances.length < matches ? `${number(instances.length)} of ${total}` : total}.</b>{" "}
              <Coverage read={read} />
            </div>
            <Rows instances={instances} />
            {instances.length < matches &&
              (larger ? (
                <button
                  className="more"
                  aria-busy={read.query.isPlaceholderData}
                  onClick={() => setTop(larger)}
                >
                  Show more
                </button>
              ) : (
                <Quiet>To see the others, narrow the filter, such as by time.</Quiet>
              ))}
          </>
        );
      }}
    </Loaded>
  );
}

export function InstancesView({ parameters }: { parameters: Parameters }): ReactNode {
  const filter = filterIn(parameters);
  const order = (Object.keys(orders) as ListOrder[]).find((each) => each === parameters.order) ?? "newest";
  return (
    <>
      <Heading title="Instances">
        <ChoiceField
          label="Order"
          value={order}
          choices={orders}
          onChange={(next) => go("instances", { ...filter, order: next })}
        />
      </Heading>
      <FilterForm filter={filter} order={parameters.order} />
      <section className="card" aria-label="Matches">
        <List key={JSON.stringify([filter, order])} filter={filter} order={order} />
      </section>
    </>
  );
}
