import type { HistoryEvent } from "../../../lib/history/events.js";
import { Progress } from "../../../lib/history/progress.js";
import { project } from "../../../lib/history/projection.js";
import { eventRow } from "../../../lib/hub/tables/event-rows.js";
import type { InstanceRow } from "../../../lib/hub/tables/instances.js";
import type { Sentinel } from "../../../lib/hub/tables/sentinel.js";
import type { Evidence } from "../../../lib/repair/diagnosis/evidence/evidence.js";
import { executionId, longAgo } from "./histories.js";

export const cutoff = Date.parse("2024-06-01T00:00:00Z");
export const justNow = "2024-06-01T00:00:01.000Z";
export const nextWeek = "2024-06-08T00:00:00.000Z";

type Changes = Partial<Omit<Evidence, "row">> & {
  /** Changes to a row that agrees, or `null` for no row. */
  row?: Partial<InstanceRow> | null;
  sentinel?: Partial<Sentinel>;
  /** When storage wrote the History rows. */
  writtenAt?: string;
};

/** The evidence of instance "a" with this history. Unless changed, all is old and the row agrees. */
export function evidenceOf(
  events: HistoryEvent[],
  { row, sentinel, writtenAt = longAgo, ...rest }: Changes = {},
): Evidence {
  const progress = Progress.of(events);
  const projected = project(progress, { executionId, revision: 0 });
  return {
    instanceId: "a",
    hubKind: "own",
    cutoff,
    statusCutoff: cutoff,
    row:
      row === null ? undefined : ({ ...projected, etag: "row", writtenAt: longAgo, ...row } as InstanceRow),
    history: {
      instanceId: "a",
      events,
      rows: events.map((event, n) => ({
        ...eventRow("a", executionId, n, event),
        etag: "",
        timestamp: writtenAt,
      })),
      sentinel: { executionId, revision: 0, takeovers: 0, etag: "s", writtenAt, complete: true, ...sentinel },
    },
    progress,
    projected,
    missingBlobs: [],
    children: [],
    strayBlobs: [],
    locks: [],
    ...rest,
  };
}
