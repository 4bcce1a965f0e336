import { useState, type ReactNode } from "react";
import { idInQuery, emptyKey } from "../../../api/conventions.js";
import type { Diagnosis } from "../../../api/replies/diagnosis.js";
import { addressOf } from "../../../history/entities/address.js";
import { go, type Parameters } from "../data/address.js";
import { isMissing } from "../data/client.js";
import { usePages, useRead } from "../data/reads.js";
import { Card, Heading, InstanceLink, number, Quiet, Table, Time } from "../parts/basics.js";
import { TextField } from "../parts/fields.js";
import { Loaded, More } from "../parts/loaded.js";
import { Value } from "../parts/value.js";
import { FindingList } from "./finding-list.js";
import { LockFacts } from "./locks.js";

export function EntitiesView({ parameters: { name = "" } }: { parameters: Parameters }): ReactNode {
  const [draft, setDraft] = useState(name);
  const path = name === "" ? "entities" : `entities/${encodeURIComponent(name)}`;
  const pages = usePages(
    ["entities", name],
    (api, continuationToken) => api.page(path, "entities", { top: 50, fetchState: true, continuationToken }),
    { every: 10 },
  );
  return (
    <>
      <Heading title="Entities" />
      <section className="card" aria-label="Matches">
        <form
          className="fields"
          role="search"
          onSubmit={(event) => {
            event.preventDefault();
            go("entities", { name: draft.trim() });
          }}
        >
          <TextField label="Entity name" value={draft} onChange={setDraft} />
          <button className="primary">Search</button>
        </form>
        <Loaded read={pages}>
          {(all) => {
            const entities = all
              .flatMap(({ items }) => items)
              .map((each) => ({ ...each, id: `@${each.entityId.name}@${each.entityId.key}` }));
            return (
              <>
                {entities.length === 0 && (
                  <Quiet>
                    {pages.hasNextPage ? "None has been found so far." : "There are no such entities."}
                  </Quiet>
                )}
                <Table
                  items={entities}
                  keyOf={({ id }) => id}
                  heads={{ Updated: "Updated (UTC)" }}
                  columns={{
                    Entity: ({ id }) => <InstanceLink id={id} />,
                    State: ({ id, state }) => <Value name={`state of ${id}`} of={state} />,
                    "Locked by": ({ lockedBy }) => lockedBy !== undefined && <InstanceLink id={lockedBy} />,
                    Waiting: ({ queueSize }) => (queueSize ? number(queueSize) : undefined),
                    Updated: ({ lastOperationTime }) => <Time of={lastOperationTime} />,
                  }}
                />
                <More pages={pages} />
              </>
            );
          }}
        </Loaded>
      </section>
    </>
  );
}

export function EntityView({ parameters: { id = "" } }: { parameters: Parameters }): ReactNode {
  const { name, key } = addressOf(id);
  const state = useRead(
    ["entity", id],
    async (api) => {
      try {
        return {
          value: await api.get(`entities/${encodeURIComponent(name)}/${key === "" ? emptyKey : idInQuery}`, {
            entityKey: key || undefined,
          }),
        };
      } catch (error) {
        // An entity can be locked before it has any state.
        if (isMissing(error)) return { value: undefined };
        throw error;
      }
    },
    { every: 5 },
  );
  const diagnosis = useRead(["diagnosis", id], (api) => api.onInstance<Diagnosis>("GET", id, "/diagnosis"), {
    every: 5,
  });
  return (
    <>
      <Heading title={id} badge={diagnosis.data?.locks ? "Locked" : undefined} />
      <Card title="State">
        <Loaded read={state}>{({ value }) => <Value name="state" of={value} open />}</Loaded>
      </Card>
      <Card title="Lock">
        <Loaded read={diagnosis}>
          {({ findings, locks }) => (
            <>
              {locks?.[0] ? <LockFacts lock={locks[0]} /> : <Quiet>No instance holds its lock.</Quiet>}
              <FindingList findings={findings} />
            </>
          )}
        </Loaded>
      </Card>
    </>
  );
}
