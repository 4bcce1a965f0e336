import type { ScanStatus } from "../../api/replies/scans.js";
import { forAll } from "../../util/concurrency.js";
import { isTransient, unreachable } from "../../util/errors.js";
import type { Log } from "../../util/runtime.js";
import { keyPrefixOf } from "../../instances/list/filter.js";
import type { TaskHub } from "../../hub/hub.js";
import type { InstanceRow } from "../../hub/tables/instances.js";
import { instanceIdOf } from "../../hub/names.js";
import type { SystemDriver } from "../../scan/drivers/driver.js";
import { rangeConditions } from "../../scan/ranges/key-range.js";
import type { Condition, StoredRow } from "../../storage/ports.js";
import { eachRow, hasRows } from "../../storage/rows.js";
import type { RepairServices } from "../diagnosis/repairs.js";
import { Inspection, type SweepStep } from "./inspection.js";
import type { HubLookup } from "./metered-hub.js";
import { inFollowUps, sourceOf, sweepDriverName, type SweepItem, type SweepParameters } from "./scope.js";
import {
  contradicts,
  fragmentsOf,
  historyColumns,
  instancesSource,
  isCandidate,
  ownersOf,
  statusColumns,
} from "./candidates.js";

const instancesAtOnce = 4;

export interface SweepDriverOptions extends RepairServices {
  readonly hubs: HubLookup;
  readonly log: Log;
}

async function candidateInstances(
  inspection: Inspection,
  rows: readonly StoredRow[],
  step: SweepStep,
): Promise<string[]> {
  const { hub, cutoff } = inspection;
  const { filter } = step.parameters;
  const candidates = rows
    .map((row) => hub.instances.decode(row))
    .filter((row) => isCandidate(row, filter, cutoff));
  const chosen = await forAll(
    candidates,
    (row) => inspection.passesFilter({ instanceId: row.instanceId, row }),
    instancesAtOnce,
  );
  return candidates.filter((_, n) => chosen[n]).map((row) => row.instanceId);
}

async function statusesBetween(hub: TaskHub, keys: readonly string[]): Promise<Map<string, InstanceRow>> {
  const wanted = new Set(keys);
  const where: Condition[] = [
    { column: "PartitionKey", is: "ge", value: keys[0] ?? "" },
    { column: "PartitionKey", is: "le", value: keys.at(-1) ?? "" },
  ];
  const statuses = new Map<string, InstanceRow>();
  for await (const row of eachRow(hub.instances.table, { where, select: statusColumns })) {
    if (wanted.has(row.partitionKey)) statuses.set(row.partitionKey, hub.instances.decode(row));
  }
  return statuses;
}

/** An instance is judged in the page that holds its last row. */
async function contradictedInstances({ hub }: Inspection, rows: readonly StoredRow[]): Promise<string[]> {
  const fragments = fragmentsOf(rows);
  const last = rows.at(-1);
  if (last && !fragments.get(last.partitionKey)?.sentinel) {
    const later = rangeConditions({ partition: last.partitionKey, after: last.rowKey });
    const goesOn = await hasRows(hub.histories.table, { where: later, select: historyColumns });
    if (goesOn) fragments.delete(last.partitionKey);
  }
  if (fragments.size === 0) return [];
  const statuses = await statusesBetween(hub, [...fragments.keys()]);
  return [...fragments]
    .filter(([key, fragment]) => contradicts(fragment, statuses.get(key)))
    .map(([key]) => instanceIdOf(key));
}

async function listBlobs(
  { hub }: Inspection,
  item: SweepItem & { task: "list-blobs" },
  step: SweepStep,
): Promise<void> {
  const { filter } = step.parameters;
  // An id with escaped characters has blobs under two names, and they part at the first of them.
  const prefix = keyPrefixOf(filter).split("^")[0] ?? "";
  const { blobs, continuation } = await hub.payloads.container.list(prefix, item.continuation);
  const owners = ownersOf(blobs);
  for (const instanceIds of inFollowUps(owners.filter((id) => id !== item.after))) {
    step.defer({ task: "blob-owners", taskHub: item.taskHub, instanceIds });
  }
  if (continuation !== undefined) step.defer({ ...item, continuation, after: owners.at(-1) ?? item.after });
}

/** Defers what the step has no time for. An instance that throws gets its own step, so the others go on. */
async function inspectEach(
  item: Extract<SweepItem, { readonly instanceIds: readonly string[] }>,
  step: SweepStep,
  inspect: (instanceId: string) => Promise<void>,
): Promise<void> {
  const { instanceIds } = item;
  const left: string[] = [];
  async function inspectOne(id: string): Promise<void> {
    try {
      if (step.overdue && id !== instanceIds[0]) left.push(id);
      else await inspect(id);
    } catch (error) {
      if (isTransient(error) || instanceIds.length === 1) throw error;
      step.defer({ ...item, instanceIds: [id] });
    }
  }
  await forAll(instanceIds, inspectOne, instancesAtOnce);
  if (left.length > 0) step.defer({ ...item, instanceIds: left });
}

function summary(
  { id, state, rows, requests, counters, steps }: ScanStatus,
  { taskHubs }: SweepParameters,
): string {
  const counts = Object.entries({ findings: 0, repaired: 0, ...counters }).map(
    ([name, count]) => `${name} ${count}`,
  );
  const failed = steps.failed > 0 ? `, failed steps ${steps.failed}` : "";
  return `Sweep ${id} of ${taskHubs.join(", ")} ${state}: rows ${rows}, requests ${requests}, ${counts.join(", ")}${failed}.`;
}

/** Pages only pick candidates. Reading each in full is a follow-up, so that it spreads over the scan's lanes. */
export function sweepDriver(options: SweepDriverOptions): SystemDriver<SweepItem, SweepParameters> {
  const { hubs, log } = options;
  return {
    name: sweepDriverName,

    open(source, { filter }) {
      const { table, taskHub } = sourceOf(source);
      const hub = hubs.named(taskHub);
      if (table === "history") return { table: hub.histories.table, select: historyColumns };
      return instancesSource(hub, filter);
    },

    async segment(rows, step): Promise<void> {
      const { table, taskHub } = sourceOf(step.source);
      const inspection = new Inspection(options, hubs.named(taskHub), step);
      const candidates = await (table === "history"
        ? contradictedInstances(inspection, rows)
        : candidateInstances(inspection, rows, step));
      for (const instanceIds of inFollowUps(candidates))
        step.defer({ task: "examine", taskHub, instanceIds });
    },

    async followUp(item, step): Promise<void> {
      const inspection = new Inspection(options, hubs.named(item.taskHub), step);
      switch (item.task) {
        case "hub":
          return inspection.inspectHub();
        case "list-blobs":
          return listBlobs(inspection, item, step);
        case "repair":
          return inspection.repair(item.instanceId, item.results);
        case "examine":
          return inspectEach(item, step, (id) => inspection.inspect(id));
        case "blob-owners":
          return inspectEach(item, step, async (id) => {
            if (await inspection.hub.instances.get(id)) return;
            await inspection.inspect(id, ({ kind }) => kind === "orphan-blobs");
          });
        default:
          return unreachable(item);
      }
    },

    ended(status, parameters) {
      const needsAttention =
        status.state === "failed" || (status.counters.findings ?? 0) > (status.counters.repaired ?? 0);
      log[needsAttention ? "warn" : "info"](summary(status, parameters));
    },
  };
}
