// What must hold once the hub is at rest.
import assert from "node:assert/strict";
import { hasEnded, isEntityId } from "../../../lib/history/events.js";
import type { TaskHub } from "../../../lib/hub/hub.js";
import { blobsOf } from "../../../lib/hub/payloads.js";
import { readEntity } from "../../../lib/instances/entities/read.js";
import { publishStatus } from "../../../lib/instances/status/publish.js";
import { allRows, eachBlob } from "../../../lib/storage/rows.js";
import { diaryId, type Diary } from "./programs.js";
import type { Asked, Witness } from "./witness.js";

export type Diaries = ReadonlyMap<string, Diary>;

/** Also checks that no entity is left locked, or with a request waiting. */
export async function readDiaries(hub: TaskHub, keys: readonly string[]): Promise<Diaries> {
  const diaries = new Map<string, Diary>();
  for (const key of keys) {
    const { lockedBy, queue, state } = (await readEntity(hub, diaryId(key)))?.state ?? {};
    assert.equal(lockedBy, undefined, `${key} is left locked by ${lockedBy}`);
    assert.equal(queue, undefined, `${key} is left with requests waiting`);
    diaries.set(key, state ? JSON.parse(state) : { notes: [], relayed: {} });
  }
  return diaries;
}

/** Each sender's operations ran once and in its order, and nothing came between those of a critical section. */
export function checkDiaries(diaries: Diaries, witness: Witness): void {
  for (const [from, { relayed }] of diaries) {
    for (const [to, tags] of Object.entries(relayed))
      for (const tag of tags) witness.add(diaryId(to), diaryId(from), { tag });
  }
  for (const [key, { notes }] of diaries) {
    const left = new Map<string, Asked[]>(witness.asked.get(diaryId(key)));
    const over = new Set<string | undefined>();
    let section: string | undefined;
    for (const { tag, sender } of notes) {
      const asked = left.get(sender) ?? [];
      const at = asked.findIndex((each) => each.tag === tag);
      assert(at >= 0, `${key} ran ${tag} of ${sender} once too often`);
      const skipped = asked.slice(0, at).find(({ doubtful }) => !doubtful);
      assert(!skipped || asked[at]!.doubtful, `${key} ran ${tag} of ${sender} before ${skipped?.tag}`);
      const [ran] = asked.splice(at, 1);
      if (ran!.section !== section && section !== undefined) over.add(section);
      section = ran!.section;
      assert(!over.has(section), `${key} ran another operation inside the critical section of ${tag}`);
    }
    for (const [sender, asked] of left) {
      const lost = asked.find(({ doubtful }) => !doubtful);
      assert(!lost, `${key} never ran ${lost?.tag} of ${sender}`);
    }
  }
}

/** Every orchestration has ended, each response was its own call's, and every status is right. */
export async function checkInstances(hub: TaskHub, diaries: Diaries, faultless: boolean): Promise<void> {
  for (const stored of await allRows(hub.instances.table, {})) {
    const { instanceId, runtimeStatus, output } = hub.instances.decode(stored);
    const { changed } = await publishStatus(hub, instanceId, { dryRun: true });
    assert(!changed, `The status of ${instanceId} is stale`);
    if (isEntityId(instanceId)) continue;
    assert(hasEnded(runtimeStatus), `${instanceId} is left ${runtimeStatus}`);
    const text = (await hub.payloads.read(output)) ?? "";
    // Faults can cut an activity short five times in a row, and it then fails by design.
    const lost = !faultless && text.startsWith("ActivityLostError:");
    if (runtimeStatus === "Failed" && !lost)
      assert.equal(text, "Error: on purpose", `${instanceId} failed: ${text}`);
    for (const [key, tag, place] of runtimeStatus === "Completed" ? JSON.parse(text) : [])
      assert.equal(
        diaries.get(key)!.notes[place]?.tag,
        tag,
        `${instanceId} got another's response to ${tag}`,
      );
  }
  for (const key of diaries.keys()) {
    assert.deepEqual((await hub.inbox.read(diaryId(key))).entries, [], `${key} has requests in its inbox`);
    const [history, row] = [await hub.histories.read(diaryId(key)), await hub.instances.get(diaryId(key))];
    assert.equal(row?.executionId, history?.sentinel.executionId, `${key} has no status`);
  }
}

export async function checkBlobs(hub: TaskHub, keys: readonly string[]): Promise<void> {
  for (const entityId of keys.map(diaryId)) {
    const used = new Set(blobsOf((await hub.histories.read(entityId))?.events ?? []));
    for await (const { name } of eachBlob(hub.payloads.container, `${entityId}/`))
      assert(used.has(name), `The blob ${name} is left over`);
  }
}
