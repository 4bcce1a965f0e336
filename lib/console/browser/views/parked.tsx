import type { ReactNode } from "react";
import type { ParkedMessage, ResendOutcome } from "../../../api/replies/poison.js";
import { ChangeButton, ChangeDialog } from "../actions/change-dialog.js";
import { usePages } from "../data/reads.js";
import { counted, Heading, InstanceLink, Quiet, Table, Time } from "../parts/basics.js";
import { Loaded, More } from "../parts/loaded.js";
import { useSelection } from "../parts/selection.js";
import { Value } from "../parts/value.js";

/** It sends only these messages, and none that has been parked since. */
function ResendDialog({ messages }: { messages: readonly ParkedMessage[] }): ReactNode {
  return (
    <ChangeDialog
      title={`Resend ${counted(messages.length, "message")}`}
      verb="Resend"
      options={{}}
      plan={() => Promise.resolve(messages)}
      show={() => (
        <>
          <p>Each goes back on its queue. Unless its cause is fixed, it is parked again.</p>
          <Table
            items={messages}
            keyOf={({ id }) => id}
            columns={{
              Queue: ({ queue }) => queue,
              Instance: ({ instanceId }) => instanceId,
              Reason: ({ reason }) => reason,
            }}
          />
        </>
      )}
      send={async (api) => {
        const { resent, more } = await api.post<ResendOutcome>("poison/resend", {
          ids: messages.map(({ id }) => id),
        });
        return { summary: `Sent again: ${resent.length} of ${messages.length}.`, failed: more };
      }}
    />
  );
}

function Messages({ messages }: { messages: readonly ParkedMessage[] }): ReactNode {
  const { ids, all, box } = useSelection(messages.map(({ id }) => id));
  if (messages.length === 0) return <Quiet>No message is parked.</Quiet>;
  return (
    <>
      <Table
        items={messages}
        keyOf={({ id }) => id}
        heads={{ Select: all, Parked: "Parked (UTC)" }}
        columns={{
          Select: ({ id, queue }) => box(id, `a message of ${queue}`),
          Message: ({ reason, body }) => (
            <>
              <p>{reason}</p>
              <Value name="message" of={body} asText />
            </>
          ),
          Instance: ({ instanceId }) => instanceId !== undefined && <InstanceLink id={instanceId} />,
          Queue: ({ queue }) => queue,
          Parked: ({ parkedTime }) => <Time of={parkedTime} />,
        }}
      />
      {ids.length > 0 && (
        <div className="selected">
          <b>{ids.length} selected</b>
          <ChangeButton
            className="primary"
            dialog={<ResendDialog messages={messages.filter(({ id }) => ids.includes(id))} />}
          >
            Resend…
          </ChangeButton>
        </div>
      )}
    </>
  );
}

export function ParkedView(): ReactNode {
  const pages = usePages(
    ["parked"],
    (api, continuationToken) => api.page("poison", "messages", { top: 100, continuationToken }),
    { every: 15 },
  );
  return (
    <>
      <Heading title="Parked messages" />
      <Quiet>Respool could not handle these messages, so it has set them aside.</Quiet>
      <section className="card" aria-label="Messages">
        <Loaded read={pages}>
          {(all) => (
            <>
              <Messages messages={all.flatMap(({ items }) => items)} />
              <More pages={pages} />
            </>
          )}
        </Loaded>
      </section>
    </>
  );
}
