import { publishStatus } from "../../instances/status/publish.js";
import { sendToEntities } from "../../instances/entities/unsent.js";
import { eventRow } from "../../hub/tables/event-rows.js";
import { packCommits } from "../../hub/tables/histories.js";
import type { TaskHub } from "../../hub/hub.js";
import { keyOf, rowKeyOf } from "../../hub/names.js";
import type { Sentinel, SentinelState } from "../../hub/tables/sentinel.js";
import type { Cells, Row, TransactionWrite } from "../../storage/ports.js";
import { unlessLost } from "../../storage/errors.js";
import type { HistorySwitch } from "../planning/change.js";
import { midCheckpoint } from "../refusals.js";
import { moveHorizons } from "./entity-horizons.js";

/** Another process is making the same writes. Left alone for a moment, it will get further. */
const giveWayMilliseconds = 500;

/**
 * Replaces one history so that nothing ever reads or runs half of it. Every write goes with the sentinel's
 * ETag, so any number of processes can repeat any step, even long after the operation has ended.
 */
export class HistorySwitcher {
  constructor(
    private readonly hub: TaskHub,
    readonly change: HistorySwitch,
    private readonly operationId: string,
  ) {}

  /** Writes that must come before the history changes, and do no harm if it never does. */
  async prepare(): Promise<void> {
    const { hub } = this;
    const { instanceId, before, sentinel, droppedSignals, entities, uploads = [] } = this.change;
    for (const [blob, text] of uploads) await hub.payloads.put(blob, text);
    await sendToEntities(hub, entities?.unsent ?? []);
    if (hub.kind === "own") return hub.receipts.keep(instanceId, droppedSignals);
    await moveHorizons(hub, entities?.horizons ?? {});
    // The official runtime drops a redelivered start only if this row names another execution.
    await this.relabel(before.sentinel.executionId, sentinel.executionId);
  }

  /**
   * Hides the history, or, if it is `alone` and one transaction can hold it, replaces it outright. False if
   * the history is no longer the one that was planned for, which can never change back.
   */
  async take(alone: boolean): Promise<boolean> {
    const { instanceId, before, sentinel } = this.change;
    const batches = alone ? packCommits(this.writes()) : [];
    const whole = batches.length === 1 ? batches[0] : undefined;
    if (whole) await this.dropLateEvents();
    const hidden = this.head().map((_, index) => upsert(this.placeholder(index)));
    if (await this.commit(whole ?? hidden, before.sentinel, whole ? sentinel : this.held(0))) return true;
    const current = await this.hub.histories.sentinel(instanceId);
    return current?.executionId === sentinel.executionId || current?.edition === sentinel.edition;
  }

  /** Writes the rows of a hidden history, and shows it with the last of them. */
  async rewrite(): Promise<void> {
    const { hub, change } = this;
    await this.dropLateEvents();
    for (;;) {
      let current = await hub.histories.sentinel(change.instanceId);
      if (!current || !this.holds(current)) return;
      let done = current.checkpoint?.length ?? 0;
      const writes = this.writes();
      for (const batch of packCommits(writes.slice(done))) {
        done += batch.length;
        current &&= await this.commit(
          batch,
          current,
          done === writes.length ? change.sentinel : this.held(done),
        );
      }
      if (current) return;
      await hub.runtime.sleep(giveWayMilliseconds);
    }
  }

  /** Writes the Instances row even if it seems right: `prepare` may have given it only the new execution id. */
  async publish(): Promise<void> {
    const { instanceId } = this.change;
    for (;;) {
      const published = await unlessLost(publishStatus(this.hub, instanceId, { always: true }));
      if (published?.midCheckpoint) throw midCheckpoint(instanceId);
      if (published) return;
    }
  }

  /** An official entity knows only who holds its lock, so once the new execution has run, a repeat could free its own. */
  async releaseLocks(): Promise<void> {
    const { hub } = this;
    const { instanceId, entities } = this.change;
    if (!entities?.releases.length) return;
    if (hub.kind === "own" || (await hub.histories.sentinel(instanceId))?.checkpoint)
      await sendToEntities(hub, entities.releases);
  }

  /** Gives the history back as it was. One not yet taken gets a new ETag, so that a late `take` fails. */
  async release(): Promise<void> {
    const { instanceId, before } = this.change;
    for (;;) {
      const current = await this.hub.histories.sentinel(instanceId);
      const held = current && this.holds(current);
      if (!current || (!held && current.etag !== before.sentinel.etag)) break;
      const head = held ? this.head().map((cells, index) => upsert(this.row(index, cells))) : [];
      if (await this.commit(head, current, before.sentinel)) break;
    }
    if (this.hub.kind === "attached")
      await this.relabel(this.change.sentinel.executionId, before.sentinel.executionId);
  }

  /**
   * The official runtime knows no hold. It runs no history that lacks its start, but would delete the events that
   * come meanwhile. A row that names a missing blob makes it keep them, and load the history again every 5 seconds.
   */
  private placeholder(index: number): Row {
    const { hub, operationId } = this;
    const { instanceId, sentinel } = this.change;
    const timestamp = hub.runtime.now().toISOString();
    const event = { type: "GenericEvent", timestamp, data: `Held by ${operationId}` } as const;
    const { cells } = eventRow(instanceId, sentinel.executionId, index, event);
    const missing = `${keyOf(instanceId)}/held-by-${operationId}`;
    return this.row(index, hub.kind === "attached" ? { ...cells, InputBlobName: missing } : cells);
  }

  private async relabel(from: string, to: string): Promise<void> {
    const { instances } = this.hub;
    const { instanceId } = this.change;
    const found = await instances.get(instanceId);
    // A Pending row that names another execution would pass for a new start.
    if (found?.executionId !== from || found.runtimeStatus === "Pending") return;
    const row = { partitionKey: keyOf(instanceId), rowKey: "", cells: { ExecutionId: to } };
    await instances.table.write({ kind: "merge", row, etag: found.etag });
  }

  /** This cannot be taken back, so it comes just before the new history shows. */
  private async dropLateEvents(): Promise<void> {
    const { instanceId, droppedLateEvents } = this.change;
    if (droppedLateEvents) await this.hub.receipts.keep(instanceId, droppedLateEvents);
  }

  private holds({ executionId, checkpoint }: Sentinel): boolean {
    return checkpoint?.heldBy === this.operationId && executionId === this.change.sentinel.executionId;
  }

  /** While a history is held its length counts the writes made, so another process can go on from there. */
  private held(done: number): SentinelState {
    return { ...this.change.sentinel, checkpoint: { length: done, heldBy: this.operationId } };
  }

  /** The original rows up to the start. */
  private head(): readonly Cells[] {
    const { rows } = this.change.before;
    return rows.slice(0, rows.findIndex((cells) => cells.EventType === "ExecutionStarted") + 1);
  }

  private row(index: number, cells: Cells): Row {
    return { partitionKey: keyOf(this.change.instanceId), rowKey: rowKeyOf(index), cells };
  }

  /** The start comes last, since it makes the history runnable. */
  private writes(): TransactionWrite[] {
    const { rows, before, sentinel } = this.change;
    const stamp = { ExecutionId: sentinel.executionId };
    const writes = rows.map((cells, index): TransactionWrite =>
      cells ? upsert(this.row(index, cells)) : { kind: "upsertMerge", row: this.row(index, stamp) },
    );
    for (let index = rows.length; index < before.rows.length; index++) {
      const { partitionKey, rowKey } = this.row(index, {});
      writes.push({ kind: "delete", row: { partitionKey, rowKey } });
    }
    const { length } = this.head();
    return [...writes.slice(length), ...writes.slice(0, length)];
  }

  private commit(
    writes: readonly TransactionWrite[],
    previous: Sentinel,
    next: SentinelState,
  ): Promise<Sentinel | undefined> {
    return unlessLost(this.hub.histories.commit(this.change.instanceId, writes, previous, next));
  }
}

function upsert(row: Row): TransactionWrite {
  return { kind: "upsert", row };
}
