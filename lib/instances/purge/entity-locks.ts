/** A purge must not leave an entity locked, or without a request that the history shows as sent. */
import { Progress } from "../../history/progress.js";
import type { TaskHub } from "../../hub/hub.js";
import { ofInstance } from "../../hub/names.js";
import { eachRow, equals, textIn } from "../../storage/rows.js";
import { releasesOfHeldLocks, sendToEntities, unsentMessages } from "../entities/unsent.js";

/** The purge may yet be refused, so an instance that is live keeps its locks for now. */
export async function sendBeforeHold(hub: TaskHub, progress: Progress): Promise<void> {
  const unsent = await unsentMessages(hub, progress);
  await sendToEntities(hub, [...unsent, ...(progress.isLive ? [] : releasesOfHeldLocks(progress))]);
}

/** The rows that send to entities, of a history that is hidden or cannot be read. */
async function sentRows(hub: TaskHub, instanceId: string): Promise<Progress> {
  const progress = new Progress();
  const where = [ofInstance(instanceId), equals("EventType", "EventSent")];
  for await (const { cells, timestamp } of eachRow(hub.histories.table, { where })) {
    const [target = "", name = "", input] = ["InstanceId", "Name", "Input"].map((cell) =>
      textIn(cells, cell),
    );
    progress.add({ type: "EventSent", timestamp, taskId: -1, instanceId: target, name, input });
  }
  return progress;
}

export async function releaseAfterHold(
  hub: TaskHub,
  instanceId: string,
  progress: Progress | undefined,
): Promise<void> {
  if (progress?.ending) return;
  await sendToEntities(
    hub,
    releasesOfHeldLocks(progress?.start ? progress : await sentRows(hub, instanceId)),
  );
}
