import type { ImportPlan, ImportWarning } from "../../api/replies/exports.js";
import type { Registry } from "../../engine/registry.js";
import { versionMismatch } from "../../engine/versions.js";
import type { HistoryEvent } from "../../history/events.js";
import { Progress } from "../../history/progress.js";
import { nextRevision, pendingState, project, type InstanceState } from "../../history/projection.js";
import type { TaskHub } from "../../hub/hub.js";
import { keyOf, rowKeyOf } from "../../hub/names.js";
import { longestCellText } from "../../hub/payloads.js";
import { taskMessage } from "../../hub/queues/outgoing-messages.js";
import { layouts } from "../../hub/tables/columns.js";
import { cellOf, eventRow } from "../../hub/tables/event-rows.js";
import type { SentinelState } from "../../hub/tables/sentinel.js";
import { checkBlobName, checkKeys, checkRow } from "../../storage/checks.js";
import type { Cells } from "../../storage/ports.js";
import { forAll } from "../../util/concurrency.js";
import { conflict, invalid, RespoolError } from "../../util/errors.js";
import type { HistorySwitch, Relink } from "../planning/change.js";
import { listed } from "../planning/summaries.js";
import { statusOf, type Family } from "./document.js";
import { importedHistories, type ImportedHistory } from "./import-histories.js";

/** All that an import writes for one instance. It is stored in the journal under these names. */
export interface Arrival {
  readonly instanceId: string;
  readonly sentinel: SentinelState;
  readonly history: readonly Cells[];
  /** The text of each, by its name. */
  readonly blobs: Readonly<Record<string, string>>;
  readonly state: InstanceState;
  readonly letters: HistorySwitch["letters"];
}

export interface ImportWork {
  readonly plan: ImportPlan;
  readonly arrivals: readonly Arrival[];
  /** The children that have ended, and whose parent has yet to hear of it. */
  readonly ties: readonly Relink[];
}

export function idsInUse(hub: TaskHub, ids: readonly string[]): RespoolError {
  return conflict(
    "instance-exists",
    `Hub ${hub.alias} already has ${listed(ids.map((id) => `"${id}"`))}. Nothing was imported.`,
    "Purge what is there, with its descendants, or import into another hub.",
  );
}

/** Blobs are named now, so that every process that carries the import on writes the same ones. */
function arrivalOf(hub: TaskHub, { snapshot, start, events, timers }: ImportedHistory): Arrival {
  const { instanceId, customStatus: status } = snapshot;
  const executionId = start.instance.ExecutionId;
  const blobs: Record<string, string> = {};
  const keep = (purpose: string, text: string): string => {
    const name = hub.payloads.newName(instanceId, purpose);
    blobs[name] = text;
    return name;
  };
  const stored = events.map((event, index): HistoryEvent => {
    const large = layouts[event.type].columns.flatMap((column): [string, string][] => {
      const cell = cellOf(event, column);
      if (typeof cell !== "string" || cell.length <= longestCellText) return [];
      return [[column.name, keep(`history-${rowKeyOf(index)}-${event.type}-${column.name}`, cell)]];
    });
    return large.length > 0 ? { ...event, blobs: Object.fromEntries(large) } : event;
  });
  const customStatus = status && status.length > longestCellText ? { blob: keep("status", status) } : status;
  const revision = nextRevision(hub.runtime.now());
  const checkpoint = { length: events.length, customStatus };
  const messages = timers.map((timer) => taskMessage(hub.runtime.newId(), start, executionId, timer));
  return {
    instanceId,
    sentinel: { executionId, edition: executionId, revision, takeovers: 0, checkpoint },
    history: stored.map((event, index) => eventRow(instanceId, executionId, index, event).cells),
    blobs,
    state:
      project(Progress.of(stored), { executionId, revision, customStatus }) ?? pendingState(start, revision),
    letters: messages.map(({ message, dueAt }) => ({ message, dueAt: dueAt?.toISOString() })),
  };
}

/** Once the first row is written, a refusal by storage would come too late. */
function checkStorable(hub: TaskHub, { instanceId, history, blobs, state }: Arrival): void {
  const partitionKey = keyOf(instanceId);
  try {
    for (const cells of history) checkRow({ partitionKey, rowKey: rowKeyOf(0), cells });
    for (const name of [`${instanceId}/message`, ...Object.keys(blobs)]) checkBlobName(name);
    checkKeys({ partitionKey: keyOf(state.parentInstanceId ?? ""), rowKey: partitionKey });
    hub.instances.check(state);
  } catch (error) {
    if (!(error instanceof RespoolError)) throw error;
    const message = `The export's ${JSON.stringify(instanceId.slice(0, 256))} cannot be stored: ${error.message}`;
    throw invalid("damaged-export", message, "Export the instance again.");
  }
}

function warningsOfCode(registry: Registry, histories: readonly ImportedHistory[]): ImportWarning[] {
  const messages = histories.flatMap(({ start: { name, version, instance } }): [string, string][] => {
    const fault = registry.orchestration(name)
      ? versionMismatch(registry.versioning, version)
      : "It has no orchestrator of that name.";
    return fault === undefined
      ? []
      : [[`This app cannot replay or run "${name}". ${fault}`, instance.InstanceId]];
  });
  return Array.from(new Map(messages), ([message, instanceId]) => ({
    code: "not-runnable",
    instanceId,
    message,
  }));
}

function planOf(family: Family, registry: Registry, histories: readonly ImportedHistory[]): ImportPlan {
  const { source, instanceId, edited } = family;
  const message = "The file is marked as edited, so no checksum has been compared.";
  return {
    source,
    instances: histories.map(({ snapshot, start, events, rerun }) => ({
      instanceId: snapshot.instanceId,
      name: start.name,
      exportedStatus: statusOf(snapshot.events),
      runtimeStatus: statusOf(events),
      rows: events.length,
      rerun,
    })),
    warnings: [
      ...(edited ? [{ code: "edited", instanceId, message } as const] : []),
      ...warningsOfCode(registry, histories),
      ...histories.flatMap(({ warnings }) => warnings),
    ],
  };
}

/** Decides all that an import writes, or refuses it. It only reads storage. */
export async function planImport(hub: TaskHub, registry: Registry, family: Family): Promise<ImportWork> {
  const histories = importedHistories(family, hub.runtime);
  const arrivals = histories.map((history) => arrivalOf(hub, history));
  for (const arrival of arrivals) checkStorable(hub, arrival);
  const taken = await forAll(arrivals, async ({ instanceId }) =>
    (await hub.instances.get(instanceId)) || (await hub.histories.sentinel(instanceId)) ? [instanceId] : [],
  );
  if (taken.flat().length > 0) throw idsInUse(hub, taken.flat());
  const ties = histories.flatMap(({ snapshot: { instanceId }, start: { parent }, events, awaited }) =>
    awaited && parent && Progress.of(events).ending ? { instanceId, parent, to: parent } : [],
  );
  return { plan: planOf(family, registry, histories), arrivals, ties };
}
