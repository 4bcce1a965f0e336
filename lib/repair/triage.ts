/** A triage is a scan. Each step counts its own failures by cause, and those counts are added up when they are read. */
import type { ScanStatus } from "../api/replies/scans.js";
import type { FailureGroup } from "../api/replies/triage.js";
import type { TaskHub } from "../hub/hub.js";
import type { InstanceRow } from "../hub/tables/instances.js";
import { FailureGroups } from "../instances/failures/groups.js";
import { rootCauseOf } from "../instances/failures/root-cause.js";
import { keyPrefixOf, selects, type InstanceFilter } from "../instances/list/filter.js";
import type { SystemDriver, SystemStep } from "../scan/drivers/driver.js";
import type { Scans } from "../scan/scans.js";
import { tuningOf, type ScanTuning } from "../scan/types.js";
import { forAll } from "../util/concurrency.js";
import { invalid } from "../util/errors.js";
import { instancesSource } from "./sweep/candidates.js";
import { MeteredHub, type HubLookup } from "./sweep/metered-hub.js";

const driverName = "triage";
const historiesAtOnce = 4;
const rowsInTurn = 100;

interface TriageParameters {
  readonly taskHub: string;
  readonly filter: InstanceFilter;
}

/** A follow-up is some of the ids that the filter names. */
type DriverStep = SystemStep<readonly string[], TriageParameters>;

export interface TriageRequest extends ScanTuning {
  readonly filter?: InstanceFilter;
}

async function tally(
  hub: TaskHub,
  rows: readonly InstanceRow[],
  step: DriverStep,
  groups: FailureGroups,
): Promise<void> {
  const countOne = async (row: InstanceRow): Promise<void> => {
    if (!(await selects(hub, step.parameters.filter, row))) return;
    const cause = await rootCauseOf(hub, row);
    const time = new Date(row.completedTime ?? row.createdTime).toISOString();
    const seen = { count: 1, firstTime: time, lastTime: time, examples: [row.instanceId] };
    groups.add({ ...cause, ...seen });
    step.count("failures");
  };
  await forAll(rows, countOne, historiesAtOnce);
}

function triageDriver(hubs: HubLookup): SystemDriver<readonly string[], TriageParameters> {
  const hubOf = (step: DriverStep): TaskHub => new MeteredHub(hubs.named(step.parameters.taskHub), step);
  return {
    name: driverName,

    open: (_, { taskHub, filter }) => instancesSource(hubs.named(taskHub), filter, ["Output"]),

    async segment(rows, step): Promise<number> {
      const [hub, groups] = [hubOf(step), new FailureGroups()];
      let handled = 0;
      do {
        const few = rows.slice(handled, handled + rowsInTurn).map((row) => hub.instances.decode(row));
        await tally(hub, few, step, groups);
        handled += few.length;
      } while (handled < rows.length && !step.overdue);
      for (const group of groups.all()) step.emit(group);
      return handled;
    },

    async followUp(ids, step): Promise<void> {
      const [hub, groups] = [hubOf(step), new FailureGroups()];
      const rows = await forAll(ids, (id) => hub.instances.get(id));
      await tally(
        hub,
        rows.filter((row) => row !== undefined),
        step,
        groups,
      );
      for (const group of groups.all()) step.emit(group);
    },

    async combine(results): Promise<FailureGroup[]> {
      const groups = new FailureGroups();
      for await (const result of results) groups.add(result as FailureGroup);
      return groups.all();
    },
  };
}

/** Groups a hub's failures by their cause. Making one registers its driver. */
export class Triage {
  constructor(private readonly options: { readonly scans: Scans; readonly hubs: HubLookup }) {
    options.scans.register(triageDriver(options.hubs));
  }

  async start(hub: TaskHub, request: TriageRequest, id?: string): Promise<ScanStatus> {
    const { instanceIds, runtimeStatus = ["Failed"], ...rest } = request.filter ?? {};
    if (runtimeStatus.length === 0 || runtimeStatus.some((status) => status !== "Failed"))
      throw invalid("invalid-value", "A triage groups only Failed instances.", "Leave the status out.");
    const filter = { ...rest, runtimeStatus };
    const ids = [...new Set(instanceIds)];
    const source = instanceIds
      ? {
          followUps: Array.from({ length: Math.ceil(ids.length / rowsInTurn) }, (_, n) =>
            ids.slice(n * rowsInTurn, (n + 1) * rowsInTurn),
          ),
        }
      : { tables: [{ source: "instances", prefix: keyPrefixOf(filter) }] };
    const partial =
      instanceIds !== undefined || Object.values<unknown>(rest).some((each) => each !== undefined);
    return this.options.scans.startSystem(
      {
        ...tuningOf(request),
        ...source,
        driver: driverName,
        parameters: { taskHub: hub.alias, filter } satisfies TriageParameters,
        labels: { taskHub: hub.alias, partial },
      },
      { id, sameAs: [hub.alias, request] },
    );
  }
}
