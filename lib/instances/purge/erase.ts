import type { TaskHub } from "../../hub/hub.js";
import { blobFoldersOf, sharesBlobFolder } from "../../hub/blob-folders.js";
import { keyOf, ofInstance } from "../../hub/names.js";
import { blobsIn } from "../../hub/payloads.js";
import { blobSuffix } from "../../hub/tables/event-rows.js";
import { WriteConflictError } from "../../storage/errors.js";
import type { Hold } from "./hold.js";
import { blobNameOnAzure } from "../../storage/limits.js";
import { eachPage, eachRow } from "../../storage/rows.js";
import { isHeldByPurge } from "../../hub/tables/sentinel.js";

/** Throws `WriteConflictError` unless the hold still stands. If it does, nothing listed before is a later start's. */
type ConfirmHold = () => Promise<void>;

/** The escaped id of "a^" is the plain id of "a^^", and ids from elsewhere can hold a slash. */
function isBlobOf(instanceId: string, folder: string, name: string): boolean {
  const rest = name.slice(folder.length + 1);
  const written = rest.startsWith("message-") ? instanceId : keyOf(instanceId);
  return !rest.includes("/") && blobNameOnAzure(folder) === blobNameOnAzure(written);
}

/** The blobs that the instance's rows name, in Azure's spelling. The rows need not make a readable history. */
async function namedBlobs(hub: TaskHub, instanceId: string, { row }: Hold): Promise<Set<string>> {
  const names = blobsIn(row?.input, row?.output, row?.customStatus);
  for await (const { cells } of eachRow(hub.histories.table, { where: [ofInstance(instanceId)] })) {
    for (const [column, cell] of Object.entries(cells)) {
      if (column.endsWith(blobSuffix) && typeof cell === "string") names.push(cell);
    }
  }
  return new Set(names.map(blobNameOnAzure));
}

async function eraseBlobs(
  hub: TaskHub,
  instanceId: string,
  hold: Hold,
  confirmHold: ConfirmHold,
): Promise<void> {
  const { payloads } = hub;
  for (const folder of blobFoldersOf(instanceId)) {
    for await (const { blobs } of eachPage((next) => payloads.container.list(`${folder}/`, next))) {
      let own = blobs.map(({ name }) => name).filter((name) => isBlobOf(instanceId, folder, name));
      if (own.length > 0 && (await sharesBlobFolder(hub, instanceId))) {
        // The rest go with the last instance of the folder.
        const named = await namedBlobs(hub, instanceId, hold);
        own = own.filter((name) => named.has(blobNameOnAzure(name)));
      }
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
    await eraseBlobs(hub, instanceId, hold, confirmHold);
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
