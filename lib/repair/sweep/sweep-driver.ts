import { forAll } from "../../basics/concurrency.js";
import { unreachable } from "../../basics/errors.js";
import type { Log } from "../../basics/runtime.js";
import { conditionsOf, keyPrefixOf, selects } from "../../engine/listing-filter.js";
import type { TaskHub } from "../../hub/hub.js";
import type { InstanceRow } from "../../hub/instances.js";
import { instanceIdOf } from "../../hub/names.js";
import type { SystemDriver } from "../../scan/drivers.js";
import type { ScanStatus } from "../../scan/types.js";
import type { Condition, StoredRow } from "../../storage/ports.js";
import { eachRow, equals } from "../../storage/rows.js";
import { Inspection } from "./inspection.js";
import type { InspectionServices, SweepResult, SweepStep } from "./inspection.js";
import type { Hubs } from "./metered-hub.js";
import { inFollowUps, sourceOf, sweepDriverName } from "./scope.js";
import type { SweepItem, SweepParameters } from "./scope.js";
import {
  contradicts,
  historyColumns,
  isQuiet,
  ownersOf,
  statusColumns,
  statusColumnsFor,
  tracesOf,
} from "./suspects.js";

const instancesAtOnce = 4;

export interface SweepDriverOptions extends InspectionServices {
  readonly hubs: Hubs;
  readonly log: Log;
}

async function quietInstances(
  { hub, cutoff }: Inspection,
  rows: readonly StoredRow[],
  step: SweepStep,
): Promise<string[]> {
  const { filter } = step.parameters;
  const quiet = rows.map((row) => hub.instances.decode(row)).filter((row) => isQuiet(row, filter, cutoff));
  const chosen = await forAll(quiet, (row) => selects(hub, filter, row), instancesAtOnce);
  return quiet.filter((_, n) => chosen[n]).map((row) => row.instanceId);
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
  const traces = tracesOf(rows);
  const last = rows.at(-1);
  if (last && !traces.get(last.partitionKey)?.sentinel) {
    const later: Condition[] = [
      equals("PartitionKey", last.partitionKey),
      { column: "RowKey", is: "gt", value: last.rowKey },
    ];
    const next = await eachRow(hub.histories.table, { where: later, select: historyColumns, top: 1 }).next();
    if (!next.done) traces.delete(last.partitionKey);
  }
  if (traces.size === 0) return [];
  const statuses = await statusesBetween(hub, [...traces.keys()]);
  return [...traces]
    .filter(([key, trace]) => contradicts(trace, statuses.get(key)))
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

/** Gives the instances that the step had no time for. */
async function inTime(
  ids: readonly string[],
  step: SweepStep,
  act: (id: string) => Promise<void>,
): Promise<string[]> {
  const left: string[] = [];
  await forAll(
    ids,
    async (id) => {
      if (step.overdue && id !== ids[0]) left.push(id);
      else await act(id);
    },
    instancesAtOnce,
  );
  return left;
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

/** Pages only pick suspects. Reading each in full is a follow-up, so that it spreads over the scan's lanes. */
export function sweepDriver(options: SweepDriverOptions): SystemDriver<SweepItem, SweepParameters> {
  const { hubs, log } = options;
  return {
    name: sweepDriverName,

    open(source, { filter }) {
      const { table, taskHub } = sourceOf(source);
      const hub = hubs.named(taskHub);
      if (table === "history") return { table: hub.histories.table, select: historyColumns };
      return { table: hub.instances.table, where: conditionsOf(filter), select: statusColumnsFor(filter) };
    },

    async segment(rows, step): Promise<void> {
      const { table, taskHub } = sourceOf(step.source);
      const inspection = new Inspection(options, hubs.named(taskHub), step);
      const suspects = await (table === "history"
        ? contradictedInstances(inspection, rows)
        : quietInstances(inspection, rows, step));
      for (const instanceIds of inFollowUps(suspects)) step.defer({ task: "examine", taskHub, instanceIds });
    },

    async followUp(item, step): Promise<void> {
      const inspection = new Inspection(options, hubs.named(item.taskHub), step);
      switch (item.task) {
        case "hub":
          return inspection.inspectHub();
        case "list-blobs":
          return listBlobs(inspection, item, step);
        case "repair":
          return inspection.repair(item.instanceId, item.results as SweepResult[]);
        case "examine":
        case "blob-owners": {
          const instanceIds = await inTime(item.instanceIds, step, async (id) => {
            if (item.task === "examine") return inspection.inspect(id);
            if (await inspection.hub.instances.get(id)) return;
            return inspection.inspect(id, ({ kind }) => kind === "orphan-blobs");
          });
          if (instanceIds.length > 0) step.defer({ ...item, instanceIds });
          return;
        }
        default:
          return unreachable(item);
      }
    },

    ended(status, parameters) {
      const troubled =
        status.state === "failed" || (status.counters.findings ?? 0) > (status.counters.repaired ?? 0);
      log[troubled ? "warn" : "info"](summary(status, parameters));
    },
  };
}
