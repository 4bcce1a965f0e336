import pLimit from "p-limit";
import { agrees, awaitsStart, type InstanceState } from "../../history/projection.js";
import type { TaskHub } from "../../hub/hub.js";
import type { InstanceRow } from "../../hub/tables/instances.js";
import { WriteConflictError } from "../../storage/errors.js";
import { publishStatus, putProjection } from "../../instances/status/publish.js";

const attempts = 8;
const quietMilliseconds = 10_000;

/** Whether a commit changed what a reader of the row sees. Otherwise only its time is renewed, now and then. */
export function needsProjection(before: InstanceState | undefined, after: InstanceState): boolean {
  // Counted from the start, so that a short instance never pays for a renewal.
  const period = ({ createdTime, lastUpdatedTime }: InstanceState): number =>
    Math.floor((Date.parse(lastUpdatedTime) - Date.parse(createdTime)) / quietMilliseconds);
  return !before || !agrees(before, after) || period(before) !== period(after);
}

/** Writes one instance's row, in order. The row last seen saves a read; its ETag keeps a stale one harmless. */
export class StatusWriter {
  row?: InstanceRow;
  private readonly inTurn = pLimit(1);

  constructor(private readonly hub: TaskHub) {}

  /** For a state that this process has just committed. */
  write(projected: InstanceState): Promise<void> {
    return this.inTurn(async () => {
      for (let attempt = 1; ; attempt++) {
        const row = this.row ?? (await this.hub.instances.get(projected.instanceId));
        this.row = undefined;
        if (row && row.revision > projected.revision) return;
        try {
          this.row = await putProjection(this.hub, projected, row);
          return;
        } catch (error) {
          if (!(error instanceof WriteConflictError) || attempt === attempts) throw error;
        }
      }
    });
  }

  /** For a state that an earlier commit should have projected. */
  check(projected: InstanceState): Promise<void> {
    return this.inTurn(async () => {
      this.row = await this.hub.instances.get(projected.instanceId);
      if (this.row && (agrees(this.row, projected) || awaitsStart(this.row, projected))) return;
      this.row = undefined;
      await publishStatus(this.hub, projected.instanceId);
    });
  }
}
