import { isDeepStrictEqual } from "node:util";
import type { ScanStatus } from "../../api/replies/scans.js";
import type { EveryRewindField, RewindFields, RewindRequest, UndoRequest } from "../../api/rewind-options.js";
import { conflict, invalid } from "../../util/errors.js";
import { keyPrefixOf, type InstanceFilter } from "../../instances/list/filter.js";
import type { TaskHub } from "../../hub/hub.js";
import { scanRunning, type Scans } from "../../scan/scans.js";
import { tuningOf, type ScanTuning, type SystemScanRequest } from "../../scan/types.js";
import type { Origin } from "../operations/operation.js";
import { rewindDriver, rewindDriverName, type BulkServices, type RewindParameters } from "./rewind-driver.js";
import { undoDriver, undoDriverName, type UndoItem, type UndoParameters } from "./undo-driver.js";

/** Each rewind sends work to the services that have only just come back. */
const defaultPerSecond = 20;
/** Steps that were running at a cancel finish, and each may still begin one rewind. */
const afterCancelMs = 10_000;
const defaultFields: RewindFields = {
  to: "failure",
  keepResults: true,
  timers: "restart",
  children: "resume",
  force: false,
  sendersStopped: false,
  suspended: false,
};

interface BulkRequest extends ScanTuning {
  readonly dryRun?: boolean;
  readonly perSecond?: number;
}

export interface BulkRewindRequest
  extends BulkRequest, Omit<RewindRequest, "expectedVersion" | "expectedVersions"> {
  /** One of these two. */
  readonly filter?: InstanceFilter;
  readonly fromScan?: string;
  /** A family counts as one. */
  readonly maxInstances?: number;
}

/** Only the fields that were given, and as they come back from storage. */
function fieldsOf(request: BulkRewindRequest): RewindFields {
  const { to, force, sendersStopped, keepResults, keepEvents, timers, children } = request;
  const { result, error, input, suspended } = request;
  const fields = {
    ...{ to, force, sendersStopped, keepResults, keepEvents, timers, children },
    ...{ result, error, input, suspended },
  };
  return JSON.parse(JSON.stringify(fields satisfies EveryRewindField)) as RewindFields;
}

function checkNarrows(filter: InstanceFilter): void {
  const values: unknown[] = Object.values(filter);
  const isEmpty = (value: unknown): boolean => value === "" || (Array.isArray(value) && value.length === 0);
  if (values.some((value) => value !== undefined) && !values.some(isEmpty)) return;
  const remedy = 'Say which instances are meant, such as {"runtimeStatus": ["Failed"]}.';
  throw invalid("empty-filter", "The filter, or one of its fields, is empty.", remedy);
}

/** Rewinds many instances as a scan, and takes that back. Making one registers its drivers. */
export class BulkRewinds {
  constructor(private readonly options: BulkServices & { readonly scans: Scans }) {
    options.scans.register(rewindDriver(options));
    options.scans.register(undoDriver(options));
  }

  async rewind(hub: TaskHub, request: BulkRewindRequest, { id, caller }: Origin = {}): Promise<ScanStatus> {
    const { filter, fromScan, reason, dryRun = false, maxInstances, perSecond = defaultPerSecond } = request;
    if ((filter === undefined) === (fromScan === undefined)) {
      const message = "A bulk rewind takes either filter or fromScan.";
      throw invalid("filter-or-scan", message, "Make a dry run with a filter, then pass its id as fromScan.");
    }
    if (filter) checkNarrows(filter);
    const planned = fromScan === undefined ? undefined : await this.planned(hub, fromScan, fieldsOf(request));
    const fields = planned?.fields ?? fieldsOf(request);
    const parameters: RewindParameters = {
      ...{ fields, reason, caller, dryRun, maxInstances, perSecond },
      taskHub: hub.alias,
      filter: filter ?? planned?.filter ?? {},
    };
    const source: Partial<SystemScanRequest> = !filter
      ? { resultsOf: fromScan }
      : filter.instanceIds
        ? { followUps: Array.from(new Set(filter.instanceIds), (instanceId) => ({ instanceId })) }
        : { tables: [{ source: "instances", prefix: keyPrefixOf(filter) }] };
    const labels = { taskHub: hub.alias, dryRun };
    const scan = { ...tuningOf(request), ...source, driver: rewindDriverName, parameters, labels };
    return this.options.scans.startSystem(scan, { id, sameAs: [hub.alias, request] });
  }

  /** The hub that an undo of this scan would change. */
  async hubOf(scanId: string): Promise<TaskHub> {
    return this.options.hubs.named((await this.bulkRewind(scanId)).parameters.taskHub);
  }

  async undo(
    scanId: string,
    request: BulkRequest & UndoRequest = {},
    { id, caller }: Origin = {},
  ): Promise<ScanStatus> {
    const { status, parameters: rewound } = await this.bulkRewind(scanId);
    if (rewound.dryRun) {
      throw conflict(
        "nothing-to-undo",
        `Scan ${scanId} was a dry run, and changed nothing.`,
        "Name the real run.",
      );
    }
    if (status.endedTime === undefined) throw scanRunning(scanId);
    const { force, sendersStopped, reason, dryRun = false, perSecond = defaultPerSecond } = request;
    const { taskHub } = rewound;
    const settledAt = Date.parse(status.endedTime) + (status.state === "cancelled" ? afterCancelMs : 0);
    const parameters: UndoParameters = {
      taskHub,
      scanId,
      settledAt,
      force,
      sendersStopped,
      reason,
      caller,
      dryRun,
      perSecond,
    };
    const followUps: UndoItem[] = [{ task: "list" }];
    const labels = { taskHub, dryRun, undoes: scanId };
    const scan = { ...tuningOf(request), driver: undoDriverName, parameters, followUps, labels };
    return this.options.scans.startSystem(scan, { id, sameAs: [scanId, request] });
  }

  private async bulkRewind(scanId: string): Promise<{ status: ScanStatus; parameters: RewindParameters }> {
    const { scans } = this.options;
    const status = await scans.status(scanId);
    // A user's driver may have the same name, but its scan names no hub.
    if (status.driver !== rewindDriverName || status.taskHub === undefined) {
      throw conflict(
        "not-a-bulk-rewind",
        `Scan ${scanId} is not a bulk rewind.`,
        "Name a scan that POST rewinds made.",
      );
    }
    return { status, parameters: (await scans.parametersOf(scanId)) as RewindParameters };
  }

  /** The real run must do what the dry run showed, so it may repeat its fields and not change them. */
  private async planned(hub: TaskHub, scanId: string, given: RewindFields): Promise<RewindParameters> {
    const { parameters } = await this.bulkRewind(scanId);
    const { dryRun, taskHub, fields } = parameters;
    if (!dryRun)
      throw conflict("not-a-dry-run", `Scan ${scanId} was not a dry run.`, "Make a dry run, and name that.");
    if (taskHub !== hub.alias) {
      throw conflict("other-hub", `Scan ${scanId} planned for hub ${taskHub}.`, `Pass taskHub=${taskHub}.`);
    }
    const planned: Readonly<Record<string, unknown>> = { ...defaultFields, ...fields };
    const changed = Object.entries(given).find(([name, value]) => !isDeepStrictEqual(value, planned[name]));
    if (!changed) return parameters;
    const message = `"${changed[0]}" differs from that of the dry run ${scanId}.`;
    throw conflict("differs-from-dry-run", message, "Leave it out, or make a new dry run with it.");
  }
}
