import type { FindingKind } from "../../../lib/api/finding-kinds.js";
import type { HistoryEvent } from "../../../lib/history/events.js";
import { Progress } from "../../../lib/history/progress.js";
import { pendingState, project, type InstanceState } from "../../../lib/history/projection.js";
import { packCommits } from "../../../lib/hub/tables/histories.js";
import { eventRow } from "../../../lib/hub/tables/event-rows.js";
import type { TaskHub } from "../../../lib/hub/hub.js";
import { purgeHold } from "../../../lib/hub/tables/sentinel.js";
import {
  activity,
  child,
  childOf,
  ended,
  episode,
  executionId,
  result,
  started,
  timer,
} from "../../repair/diagnosis/histories.js";
import type { Api } from "../../support/api.js";

export const stuckApp = "test/scenarios/stuck/app.js";

interface Changes {
  /** Changes to the right row, or `null` for none. */
  row?: Partial<InstanceState> | null;
  heldBy?: string;
}

/** Writes an instance straight into the tables, with no message in any queue. */
export async function plant(hub: TaskHub, id: string, events: HistoryEvent[], { row, heldBy }: Changes = {}) {
  const writes = events.map(
    (event, n) => ({ kind: "insert", row: eventRow(id, executionId, n, event) }) as const,
  );
  const checkpoint = hub.kind === "own" || heldBy ? { length: events.length, heldBy } : undefined;
  const state = { executionId, revision: 1, takeovers: 0, checkpoint };
  let sentinel;
  for (const batch of writes.length > 0 ? packCommits(writes) : [[]])
    sentinel = await hub.histories.commit(id, batch, sentinel, state);
  const truth = project(Progress.of(events), { executionId, revision: 1 })!;
  if (row !== null) await hub.instances.put({ ...truth, ...row }, undefined);
}

export const startWith = (id: string, ...steps: object[]) => started(id, { input: JSON.stringify(steps) });
export const completedHistory = (id: string) => episode(started(id), ended());
export const waitingHistory = (id: string) => episode(startWith(id, { event: "Go" }));

type InstanceKind = Exclude<FindingKind, "queue-backlog" | "partition-unowned">;

/** Each plants one fault of its kind, in an instance of the orchestrator `steps`. */
export const faults: Record<InstanceKind, (hub: TaskHub, id: string) => Promise<unknown>> = {
  "stale-status": (hub, id) =>
    plant(hub, id, completedHistory(id), {
      row: { runtimeStatus: "Running", output: undefined, completedTime: undefined },
    }),
  "missing-status": (hub, id) => plant(hub, id, waitingHistory(id), { row: null }),
  "lost-start": (hub, id) => hub.instances.put(pendingState(started(id), 1), undefined),
  "lost-task": (hub, id) =>
    plant(
      hub,
      id,
      episode(startWith(id, { label: id }), activity(0, "step", JSON.stringify([{ label: id }]))),
    ),
  "overdue-timer": (hub, id) => plant(hub, id, episode(startWith(id, { timer: 0 }), timer(0))),
  async "lost-child-result"(hub, id) {
    const kid = `${id}-kid`;
    await plant(hub, kid, episode(started(kid, childOf(id)), ended()));
    await plant(hub, id, episode(startWith(id, { children: { [kid]: [] } }), child(0, kid)));
  },
  "half-written": (hub, id) => plant(hub, id, episode(startWith(id, { label: id })).slice(0, -1)),
  "waits-for-nothing": (hub, id) =>
    plant(hub, id, [...episode(startWith(id, { twice: { label: id } }), activity(0)), ...episode(result(0))]),
  "missing-blob": (hub, id) =>
    plant(hub, id, [
      ...episode(startWith(id, { label: id }, { event: "Go" }), activity(0)),
      ...episode({ ...result(0), blobs: { Result: `${id}/history-gone.json.gz` } }),
    ]),
  "orphan-history": (hub, id) => plant(hub, id, completedHistory(id), { heldBy: purgeHold }),
  "orphan-blobs": (hub, id) => hub.payloads.put(`${id}/history-left.json.gz`, "1"),
};

/** A sweep that must complete, with no grace unless one is given. */
export async function sweep(api: Api, fields: object = {}) {
  const scan = await api.job("sweeps", { graceSeconds: 0, ...fields });
  if (scan.state !== "completed") throw new Error(JSON.stringify(scan));
  const results = await api.results(scan.id);
  return { scan, results, found: namesOf(results) };
}

export function namesOf(findings: { instanceId?: string; kind: string }[]): string[] {
  return findings.map(({ instanceId = "hub", kind }) => `${instanceId} ${kind}`).sort();
}
