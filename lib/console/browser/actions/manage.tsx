/** The changes that are one request for each instance: signals, restarts and purges. */
import { useState, type ReactNode } from "react";
import type { ApiRequest } from "../../../api/client.js";
import type { Missed } from "../../../api/replies/instances.js";
import { hasEnded, type RuntimeStatus } from "../../../history/events.js";
import { forAll } from "../../../util/concurrency.js";
import type { Outcome } from "../data/changes.js";
import { isRefusal, type ConsoleClient } from "../data/client.js";
import { Badge, counted, Notice, Table } from "../parts/basics.js";
import { CheckField, JsonField, jsonFault, TextField } from "../parts/fields.js";
import { inWords } from "../parts/loaded.js";
import { ChangeDialog } from "./change-dialog.js";
import { Below, hasLiveMember, targetOf, type Target } from "./targets.js";

const atOnce = 4;

interface Action {
  readonly verb: string;
  readonly effect: string;
  readonly applies: (status: RuntimeStatus) => boolean;
  readonly danger?: true;
  readonly asksReason?: true;
}

const isLive = (status: RuntimeStatus): boolean => !hasEnded(status);

export const actions = {
  raiseEvent: {
    verb: "Raise an event",
    effect:
      "The event is added to the history. If the code is not waiting for it, it is kept until the code does.",
    applies: isLive,
  },
  suspend: {
    verb: "Suspend",
    effect: "No new work starts. Results and events wait until you resume.",
    applies: (status) => isLive(status) && status !== "Suspended",
    asksReason: true,
  },
  resume: {
    verb: "Resume",
    effect: "Work carries on, also in any instances that the same rewind or import left suspended.",
    applies: (status) => status === "Suspended" || status === "Pending",
    asksReason: true,
  },
  terminate: {
    verb: "Terminate",
    effect: "No more of the orchestrator's code runs. Activities that have begun still finish.",
    applies: isLive,
    danger: true,
    asksReason: true,
  },
  restart: {
    verb: "Restart",
    effect: "A new instance starts with the same input, under a new id. Every step runs again.",
    applies: hasEnded,
  },
  purge: {
    verb: "Purge",
    effect: "The history, the values and the journal are deleted for good. This cannot be undone.",
    applies: () => true,
    danger: true,
  },
} satisfies Record<string, Action>;
export type ActionName = keyof typeof actions;

type Reply = (Missed & { readonly id?: string }) | undefined;

/** One instance's refusal is thrown, for its dialog to show. Of many, each is reported and the rest go on. */
async function sendAll(
  targets: readonly Target[],
  selected: number,
  sendOne: (target: Target, n: number) => Promise<Reply>,
): Promise<Outcome> {
  const refused: string[] = [];
  const replies = await forAll(
    targets.entries(),
    ([n, target]) =>
      sendOne(target, n).catch((error: unknown) => {
        if (targets.length === 1 || !isRefusal(error)) throw error;
        refused.push(`${target.instanceId}: ${inWords(error)}`);
      }),
    atOnce,
  );
  const missed = replies.flatMap((reply) => reply?.mayRemain?.map(({ message }) => message) ?? []);
  const started = targets.flatMap(({ instanceId }, n) =>
    replies[n]?.id ? { from: instanceId, id: replies[n].id } : [],
  );
  const left = selected > targets.length ? `, and ${selected - targets.length} left out` : "";
  return {
    failed: refused.length > 0,
    summary: selected > 1 ? `${targets.length - refused.length} of ${selected} accepted${left}.` : undefined,
    lines: [...refused, ...missed].slice(0, 20),
    started,
  };
}

export function ManageDialog({
  action,
  ids,
  event = "",
}: {
  action: ActionName;
  ids: readonly string[];
  event?: string;
}): ReactNode {
  const { verb, effect, applies, danger, asksReason }: Action = actions[action];
  const [form, setForm] = useState({ name: event, data: "null", recursive: false, anyVersion: false });
  const set = (change: Partial<typeof form>): void => setForm({ ...form, ...change });
  const raises = action === "raiseEvent";
  const reachesDescendants = action === "terminate" || action === "purge";
  const isChanged = ({ status }: Target): boolean => status !== undefined && applies(status);

  function sendOne(api: ConsoleClient, { instanceId, version }: Target, reason: string): Promise<Reply> {
    const query = {
      expectedVersion: form.anyVersion ? undefined : version,
      recursive: form.recursive || undefined,
    };
    if (action === "purge") return api.onInstance("DELETE", instanceId, "", { query });
    const request: ApiRequest = raises
      ? { query, payload: form.data }
      : { query, body: asksReason && { reason } };
    return api.onInstance(
      "POST",
      instanceId,
      raises ? `/raiseEvent/${encodeURIComponent(form.name)}` : `/${action}`,
      request,
    );
  }

  return (
    <ChangeDialog<readonly Target[]>
      title={`${verb}${raises ? " on" : ""} ${ids.length === 1 ? (ids[0] ?? "") : counted(ids.length, "instance")}`}
      verb={verb}
      danger={danger}
      asksReason={asksReason}
      options={{ recursive: form.recursive }}
      form={({ refusal }) => (
        <>
          {raises && (
            <TextField label="Event name" required value={form.name} onChange={(name) => set({ name })} />
          )}
          {raises && <JsonField label="Data, as JSON" value={form.data} onChange={(data) => set({ data })} />}
          {reachesDescendants && (
            <CheckField
              label="Also every descendant"
              value={form.recursive}
              onChange={(recursive) => set({ recursive })}
            />
          )}
          {(form.anyVersion || refusal === "version-mismatch") && action !== "purge" && (
            <CheckField
              label="It keeps moving, so do this even if it moves on again"
              value={form.anyVersion}
              onChange={(anyVersion) => set({ anyVersion })}
            />
          )}
        </>
      )}
      plan={(api) => forAll(ids, (id) => targetOf(api, id, form.recursive), atOnce)}
      show={(targets) => (
        <>
          <p>{effect}</p>
          {action === "purge" && targets.some(hasLiveMember) && (
            <Notice>
              This purges work that has not ended. Its locks are released, and a parent that waits for it gets
              a failure.
            </Notice>
          )}
          {/suspend|resume/.test(action) && targets.some(({ status }) => status === "Pending") && (
            <Notice>
              An instance that has not started stays Pending. It gets its suspends and resumes, in order, when
              it starts.
            </Notice>
          )}
          <Table
            items={targets}
            keyOf={({ instanceId }) => instanceId}
            columns={{
              Instance: ({ instanceId }) => <span className="id">{instanceId}</span>,
              Status: ({ status }) => <Badge>{status ?? "Gone"}</Badge>,
              Plan: (target) =>
                isChanged(target) ? (
                  <>
                    <b>{verb}</b>
                    {target.below && <Below list={target.below} />}
                  </>
                ) : (
                  "Leave as it is"
                ),
            }}
          />
        </>
      )}
      canSend={(targets) => targets.some(isChanged) && !jsonFault(form.data)}
      send={(api, targets, reason) =>
        sendAll(targets.filter(isChanged), targets.length, (target, n) =>
          sendOne(api.part(n), target, reason),
        )
      }
    />
  );
}
