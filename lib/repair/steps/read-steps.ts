import type { RewindPlan } from "../../api/replies/rewinds.js";
import type { HistoryChange, Step, Steps } from "../../api/replies/steps.js";
import { isEntityId, type HistoryEvent } from "../../history/events.js";
import type { TaskHub } from "../../hub/hub.js";
import { keyOf, rowKeyOf } from "../../hub/names.js";
import { eventOf } from "../../hub/tables/event-rows.js";
import { versionOf } from "../../hub/tables/histories.js";
import { shownHistory } from "../../instances/status/history-page.js";
import { pastOf } from "../../instances/status/read-past.js";
import { isEntity } from "../../instances/unknown-instance.js";
import type { PastChange } from "../operations/operation.js";
import type { Operations } from "../operations/operations.js";
import { inOrder, stepsOf } from "./steps.js";

/** Each costs a read of the history that it replaced. */
const mostOperations = 20;

/** A rewind keeps these three of every row that it keeps. */
const identityOf = ({ type, timestamp }: HistoryEvent, index: number): string =>
  `${index} ${type} ${timestamp}`;
const startTimeOf = (events: readonly HistoryEvent[]): string | undefined =>
  events.find(({ type }) => type === "ExecutionStarted")?.timestamp;

function describe({ operation }: PastChange, instanceId: string): HistoryChange {
  const { id, kind, reason, caller, createdTime, plan } = operation;
  const own = (plan as Partial<RewindPlan> | undefined)?.instances?.find(
    (each) => each.instanceId === instanceId,
  );
  return { id, kind, reason, caller, createdTime, amendments: own?.amendments };
}

/** The steps of the current generation, with those that operations have discarded from it. */
export async function readSteps(hub: TaskHub, operations: Operations, instanceId: string): Promise<Steps> {
  if (isEntityId(instanceId)) throw isEntity(instanceId, "It has no steps. Read its state, or diagnose it.");
  const { executionId, history } = await shownHistory(hub, instanceId);
  if (!history) return { executionId, version: "none", steps: [], operations: [], unexplainedRows: 0 };
  const { events, sentinel } = history;
  const changes =
    sentinel.edition === undefined ? [] : await operations.changesTo(hub, instanceId, mostOperations);

  const seen = new Set(events.map(identityOf));
  const explained = new Set<number>();
  const discarded: Step[][] = [];
  const shown: HistoryChange[] = [];
  // Newest first, so a row that was discarded, restored and discarded again goes to the last operation.
  for (const past of changes) {
    const before = past.change.before.rows.map((cells, index) =>
      eventOf({ partitionKey: keyOf(instanceId), rowKey: rowKeyOf(index), cells }),
    );
    if (startTimeOf(before) !== startTimeOf(events)) continue;
    const gone = before.map((event, index) => !seen.has(identityOf(event, index)));
    const shows = (index: number): boolean => gone[index] ?? false;
    discarded.unshift(stepsOf({ ...(await pastOf(hub, before)), shows, discardedBy: past.operation.id }));
    shown.unshift(describe(past, instanceId));
    for (const [index, event] of before.entries()) {
      seen.add(identityOf(event, index));
      if (event.type !== "GenericEvent") explained.add(index);
    }
  }
  const isBlanked = (event: HistoryEvent): boolean =>
    event.type === "GenericEvent" && /^Rewound/.test(event.data ?? "");
  return {
    executionId,
    version: versionOf(history),
    steps: inOrder([...discarded.flat(), ...stepsOf({ ...(await pastOf(hub, events)), shows: () => true })]),
    operations: shown,
    unexplainedRows: events.filter((event, index) => isBlanked(event) && !explained.has(index)).length,
  };
}
