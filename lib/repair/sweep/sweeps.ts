import type { FindingKind } from "../../api/finding-kinds.js";
import type { ScanStatus } from "../../api/replies/scans.js";
import type { Settings } from "../../settings/settings.js";
import type { TaskHub } from "../../hub/hub.js";
import type { Scans } from "../../scan/scans.js";
import type { ScanTuning } from "../../scan/types.js";
import type { Origin } from "../operations/operation.js";
import { kindsOf, sweepScan, type SweepParameters } from "./scope.js";
import { sweepDriver, type SweepDriverOptions } from "./sweep-driver.js";

/** Nobody watches the timed sweep, and the hub's own work comes first. */
const timedTuning: ScanTuning = { maxParallelism: 8, maxRequestsPerSecond: 200 };
/** A scan waits for ever for a hub that cannot be reached, which must not stop the sweeps of the other hubs. */
const givenUpAfterMs = 30 * 60_000;

export interface SweepRequest
  extends ScanTuning, Partial<Omit<SweepParameters, "taskHubs" | "timed" | "caller">> {
  /** By default, every kind that needs no pass over all of History or all blobs. */
  readonly kinds?: readonly FindingKind[];
}

export interface SweepsOptions extends SweepDriverOptions {
  readonly scans: Scans;
  readonly settings: Pick<Settings, "sweepFix" | "sweepGraceSeconds" | "sweepMaxRepairs">;
}

/** Diagnoses, and repairs, a whole hub as a scan. Making one registers its driver. */
export class Sweeps {
  constructor(private readonly options: SweepsOptions) {
    options.scans.register(sweepDriver(options));
  }

  async start(hub: TaskHub, request: SweepRequest = {}, { id, caller }: Origin = {}): Promise<ScanStatus> {
    const { scans, settings } = this.options;
    const {
      kinds,
      filter = {},
      fix = [],
      dryRun = false,
      graceSeconds,
      maxRepairs,
      reason = "Sweep",
      ...tuning
    } = request;
    const scan = sweepScan({
      ...{ filter, fix, dryRun, maxRepairs, reason, caller },
      taskHubs: [hub.alias],
      kinds: kindsOf(kinds, fix, filter),
      graceSeconds: graceSeconds ?? settings.sweepGraceSeconds,
      timed: false,
    });
    return scans.startSystem({ ...tuning, ...scan }, { id, sameAs: [hub.alias, request] });
  }

  /** For the timer trigger. One scan covers every hub, and none starts while the last is going. */
  async startTimed(): Promise<void> {
    const { scans, settings, hubs, log } = this.options;
    const request = sweepScan({
      taskHubs: hubs.all.map((hub) => hub.alias),
      kinds: kindsOf(undefined, settings.sweepFix, {}),
      fix: settings.sweepFix,
      filter: {},
      dryRun: false,
      graceSeconds: settings.sweepGraceSeconds,
      maxRepairs: settings.sweepMaxRepairs,
      timed: true,
      reason: "Timed sweep",
    });
    const start = (): ReturnType<Scans["startExclusive"]> =>
      scans.startExclusive("timed-sweep", { ...timedTuning, ...request });
    const { started, scan } = await start();
    if (started) return;
    if (hubs.own.runtime.now().getTime() - Date.parse(scan.lastProgressTime) < givenUpAfterMs) {
      log.warn(`Sweep ${scan.id}, from ${scan.createdTime}, is still going, so no other was started.`);
      return;
    }
    log.warn(
      `Sweep ${scan.id} has made no progress since ${scan.lastProgressTime}, and gives way to a new one.`,
    );
    await scans.cancel(scan.id);
    await start();
  }
}
