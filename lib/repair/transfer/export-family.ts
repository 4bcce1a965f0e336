import { exportLimits } from "../../api/export-limits.js";
import type { ExportDocument, ExportedInstance } from "../../api/replies/exports.js";
import { isEntityId, type HistoryEvent } from "../../history/events.js";
import type { StoredText } from "../../history/projection.js";
import type { TaskHub } from "../../hub/hub.js";
import { MissingBlobError } from "../../hub/payloads.js";
import { Descendants } from "../../instances/descendants/descendants.js";
import { startOf } from "../../instances/start.js";
import { isEntity, unknownInstance } from "../../instances/unknown-instance.js";
import { forAll } from "../../util/concurrency.js";
import { conflict, RespoolError } from "../../util/errors.js";
import { originalOf } from "../planning/change.js";
import { instancesAtOnce, isBeingReplaced, loadInstance, type Instance } from "../planning/family.js";
import { exportTooLarge, sealed, statusOf, type Snapshot } from "./document.js";
import { exportedRow } from "./exported-rows.js";

const attempts = 3;

/** Reads instances with their large values, and stops as soon as they pass the limit. It writes nothing. */
class SnapshotReader {
  private characters = 0;

  constructor(private readonly hub: TaskHub) {}

  async named(instanceId: string): Promise<Snapshot> {
    const { hub } = this;
    if (isEntityId(instanceId)) throw isEntity(instanceId, "Read its state through its own route.");
    const instance = await loadInstance(hub, instanceId);
    if (instance && !isBeingReplaced(instance)) return this.started(instance);
    const row = instance?.row ?? (await hub.instances.get(instanceId));
    if (!row) throw unknownInstance(hub, instanceId);
    if (row.runtimeStatus === "Pending") {
      const start = await startOf(hub, row);
      return { instanceId, start, events: [start] };
    }
    // It may have begun between the two reads.
    const begun = await loadInstance(hub, instanceId);
    if (begun) return this.started(begun);
    const message = `Instance "${instanceId}" is ${row.runtimeStatus}, but its history is gone or was never written.`;
    throw conflict("no-history", message, "Its diagnosis says more.");
  }

  /** Nothing if it has not started, has been purged, or its id is now another's. */
  async child(instanceId: string, parentId: string): Promise<Snapshot | undefined> {
    const instance = await loadInstance(this.hub, instanceId);
    const isChild = instance?.start.parent?.OrchestrationInstance.InstanceId === parentId;
    return isChild ? this.started(instance) : undefined;
  }

  private async started(instance: Instance): Promise<Snapshot> {
    const { id: instanceId, history } = instance;
    const events = [...history.events];
    const large = [...events.entries()].filter(([, event]) => event.blobs);
    this.count(events);
    try {
      await forAll(
        large,
        async ([index, event]) => (events[index] = await this.load(event)),
        instancesAtOnce,
      );
      const customStatus = await this.read(originalOf(instance).customStatus);
      const start = events.find((event) => event.type === "ExecutionStarted") ?? instance.start;
      return { instanceId, start, events, customStatus };
    } catch (error) {
      // A blob also goes when the instance continues as new, or sets another status.
      if (!(error instanceof MissingBlobError)) throw error;
      const moved = (await this.hub.histories.sentinel(instanceId))?.etag !== history.sentinel.etag;
      throw moved ? keptMoving(instanceId) : error;
    }
  }

  private async load(event: HistoryEvent): Promise<HistoryEvent> {
    this.count("");
    return this.count({ ...(await this.hub.payloads.load(event)), blobs: undefined });
  }

  private async read(value: StoredText | undefined): Promise<string | undefined> {
    const text = await this.hub.payloads.read(value);
    return text && this.count(text);
  }

  private count<T extends object | string>(value: T): T {
    this.characters += JSON.stringify(value).length;
    if (this.characters > exportLimits.bytes) throw exportTooLarge("bytes");
    return value;
  }
}

function keptMoving(instanceId: string): RespoolError {
  const message = `The history of "${instanceId}" was replaced while it was read.`;
  return new RespoolError(
    "unavailable",
    "history-moving",
    message,
    "Try again, or suspend the instance first.",
  );
}

async function withRetries<T>(read: () => Promise<T>): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await read();
    } catch (error) {
      if (!(error instanceof RespoolError) || error.code !== "history-moving" || attempt === attempts)
        throw error;
    }
  }
}

/** One instance, as an export without descendants would hold it. */
export function readSnapshot(hub: TaskHub, instanceId: string): Promise<Snapshot> {
  return withRetries(() => new SnapshotReader(hub).named(instanceId));
}

/** Each child is read after its parent, so it can be ahead of what the parent knows, and never behind. */
async function readFamily(
  hub: TaskHub,
  instanceId: string,
): Promise<{ members: Snapshot[]; gaps: string[] }> {
  const reader = new SnapshotReader(hub);
  const descendants = new Descendants(hub);
  const root = await reader.named(instanceId);
  const members = new Map([[instanceId, root]]);
  // The children under a Pending instance's id are those of an earlier start.
  for (let level = statusOf(root.events) === "Pending" ? [] : [root]; level.length > 0;) {
    const called = await forAll(level, async ({ instanceId: parentId }) =>
      (await descendants.childrenOf(parentId)).map((child) => ({ parentId, id: child.instanceId })),
    );
    const fresh = called.flat().filter(({ id }) => !members.has(id));
    if (members.size + fresh.length > exportLimits.instances) throw exportTooLarge("instances");
    const found = await forAll(fresh, ({ id, parentId }) => reader.child(id, parentId), instancesAtOnce);
    await forAll(new Set(fresh.map(({ parentId }) => parentId)), async (id) => {
      const sentinel = await hub.histories.sentinel(id);
      if (sentinel?.executionId !== members.get(id)?.start.instance.ExecutionId) throw keptMoving(id);
    });
    level = found.filter((child) => child !== undefined);
    for (const child of level) members.set(child.instanceId, child);
  }
  const gaps = descendants.mayRemain.map(
    ({ instanceId: id }) => `The hub is too large to search for children that "${id}" no longer names.`,
  );
  return { members: [...members.values()], gaps };
}

function exported({ instanceId, events, customStatus }: Snapshot): ExportedInstance {
  return { instanceId, runtimeStatus: statusOf(events), customStatus, history: events.map(exportedRow) };
}

export async function exportFamily(
  hub: TaskHub,
  instanceId: string,
  { descendants = true }: { readonly descendants?: boolean } = {},
): Promise<ExportDocument> {
  const { members, gaps } = descendants
    ? await withRetries(() => readFamily(hub, instanceId))
    : { members: [await readSnapshot(hub, instanceId)], gaps: [] };
  const parentId = members[0]?.start.parent?.OrchestrationInstance.InstanceId;
  const above = `"${instanceId}" is a child of "${parentId ?? ""}", which is not in the file. Export that to get the whole family.`;
  const document = sealed({
    taskHub: hub.alias,
    instanceId,
    exportedTime: hub.runtime.now().toISOString(),
    warnings: parentId === undefined ? gaps : [above, ...gaps],
    instances: members.map(exported),
  });
  if (Buffer.byteLength(JSON.stringify(document)) > exportLimits.bytes) throw exportTooLarge("bytes");
  return document;
}
