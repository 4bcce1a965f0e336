import type { TaskHub } from "../../hub/hub.js";
import { removeLateWrites } from "../../instances/purge/late-writes.js";
import { unlessLost } from "../../storage/errors.js";
import { forAll } from "../../util/concurrency.js";
import type { Arrival } from "../transfer/plan-import.js";
import { HistorySwitcher } from "./switch-history.js";

const blobsAtOnce = 4;

/**
 * Brings one instance into our own hub. Its first writes are inserts, which a stalled process can make at any later
 * time. So an import that gives its ids back marks their starts as purged, and such writes then go as after a purge.
 */
export class HistoryImporter {
  constructor(
    private readonly hub: TaskHub,
    readonly arrival: Arrival,
    private readonly operationId: string,
  ) {}

  /** Claims the id in both tables, with the history held. False if another instance has it. */
  async take(): Promise<boolean> {
    const { histories, purgeMarks } = this.hub;
    const { instanceId, sentinel, state } = this.arrival;
    const hold = { ...sentinel, checkpoint: { length: 0, heldBy: this.operationId } };
    const current =
      (await unlessLost(histories.commit(instanceId, [], undefined, hold))) ??
      (await histories.sentinel(instanceId));
    if (current?.executionId !== sentinel.executionId) return false;
    const claimed = current.checkpoint?.heldBy !== this.operationId || (await this.claimRow());
    if (!(await purgeMarks.has(instanceId, state.startId))) return claimed;
    await this.release();
    return false;
  }

  /** Writes the rows, and shows the history with the last of them. */
  async write(): Promise<void> {
    const { hub, operationId } = this;
    const { instanceId, sentinel, history: rows, state } = this.arrival;
    const held = await hub.histories.sentinel(instanceId);
    if (held?.checkpoint?.heldBy !== operationId) return;
    if (state.parentInstanceId !== undefined)
      await hub.children.add(state.parentInstanceId, instanceId, state.startId);
    const before = { sentinel: held, rows: [], blobs: [] };
    const change = { instanceId, before, sentinel, rows, droppedSignals: [], letters: [] };
    await new HistorySwitcher(hub, change, operationId).rewrite();
  }

  /** Removes what `take` has written, and leaves alone another instance under the id. */
  async release(): Promise<void> {
    const { hub } = this;
    const { instanceId, state, blobs } = this.arrival;
    await hub.purgeMarks.mark(instanceId, [state.startId]);
    while (await removeLateWrites(hub, instanceId));
    await hub.payloads.remove(Object.keys(blobs));
  }

  /** A client's start looks only for this row. It names blobs, so those go first. */
  private async claimRow(): Promise<boolean> {
    const { instances, payloads } = this.hub;
    const { instanceId, state, blobs } = this.arrival;
    await forAll(Object.entries(blobs), ([name, text]) => payloads.put(name, text), blobsAtOnce);
    const row = (await unlessLost(instances.put(state, undefined))) ?? (await instances.get(instanceId));
    return row?.startId === state.startId;
  }
}
