import type { TaskHub } from "../../hub/hub.js";
import { keyOf } from "../../hub/names.js";
import { WriteConflictError } from "../../storage/errors.js";
import type { Hold } from "./hold.js";
import { eachPage } from "../../storage/rows.js";
import { isHeldByPurge } from "../../hub/tables/sentinel.js";

/** Throws `WriteConflictError` unless the hold still stands. If it does, nothing listed before is a later start's. */
type ConfirmHold = () => Promise<void>;

/** The escaped id of "a^" is the plain id of "a^^", and ids from elsewhere can hold a slash. */
function isBlobOf(instanceId: string, prefix: string, name: string): boolean {
  const rest = name.slice(prefix.length + 1);
  return !rest.includes("/") && prefix === (rest.startsWith("message-") ? instanceId : keyOf(instanceId));
}

async function eraseBlobs(
  { payloads }: TaskHub,
  instanceId: string,
  confirmHold: ConfirmHold,
): Promise<void> {
  // History blobs are under the escaped id and message blobs under the plain one.
  for (const prefix of new Set([keyOf(instanceId), instanceId])) {
    for await (const { blobs } of eachPage((next) => payloads.container.list(`${prefix}/`, next))) {
      const own = blobs.map(({ name }) => name).filter((name) => isBlobOf(instanceId, prefix, name));
      if (own.length > 0) await confirmHold();
      await payloads.remove(own);
    }
  }
}

/** What only our own hub keeps about an instance. */
async function eraseOwnRecords(hub: TaskHub, instanceId: string, confirmHold: ConfirmHold): Promise<void> {
  const { inbox, children, purgeMarks } = hub;
  const [{ entries }, childIds, startIds] = await Promise.all([
    inbox.read(instanceId),
    children.childrenOf(instanceId),
    purgeMarks.retiredStarts(instanceId),
  ]);
  await confirmHold();
  await inbox.remove(entries);
  await children.remove(instanceId, childIds);
  await purgeMarks.mark(instanceId, startIds);
}

/** Deletes an instance that is held. Its Instances row goes after its history, so that a repeat finds what a crash leaves. */
export async function erase(hub: TaskHub, instanceId: string, hold: Hold): Promise<void> {
  const { histories } = hub;
  let held = hold.sentinel;
  const confirmHold = async (): Promise<void> => {
    held = await histories.commit(instanceId, [], held, held);
  };
  try {
    const parentId = hub.kind === "own" ? hold.row?.parentInstanceId : undefined;
    const unlist =
      parentId === undefined ? undefined : await hub.children.prepareRemoval(parentId, instanceId);
    await eraseBlobs(hub, instanceId, confirmHold);
    if (hub.kind === "own") await eraseOwnRecords(hub, instanceId, confirmHold);
    await histories.erase(instanceId, held);
    if (hold.row) await hub.instances.remove(hold.row);
    // Until now, a repeated purge of the parent needed this entry to find a child that its history has forgotten.
    await unlist?.();
  } catch (error) {
    if (!(error instanceof WriteConflictError)) throw error;
    // Another purge has taken over and may yet be cut short, so the caller must try again. With the hold
    // gone, though, this instance is gone, and whatever stands under its id is a new one.
    if (isHeldByPurge(await histories.sentinel(instanceId))) throw error;
  }
}
