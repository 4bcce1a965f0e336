import type { Registry } from "../../engine/registry.js";
import { Replay, replayHistory, type Replayed } from "../../engine/replay/replay.js";
import type { TaskRequest } from "../../engine/replay/task-requests.js";
import type { ExecutionStarted, HistoryEvent } from "../../history/events.js";
import type { TaskHub } from "../../hub/hub.js";
import { MissingBlobError } from "../../hub/payloads.js";
import type { ChangeBuilder } from "../planning/change-builder.js";
import type { Instance } from "../planning/family.js";
import * as refuse from "../refusals.js";
import { endOf } from "./choose-point.js";
import { differingCalls } from "./corrected-input.js";

/** What a rewind learns from the orchestrator's code, where this app has it. */
export class CodeChecks {
  constructor(
    private readonly hub: TaskHub,
    private readonly registry: Registry,
    private readonly builder: Pick<ChangeBuilder, "warn">,
  ) {}

  /** Whether today's code fails on the same rows. Tried only where the ending does not name its cause. */
  async failsAgain({ start, history, progress: { ending } }: Instance): Promise<boolean | undefined> {
    if (ending?.status !== "Failed" || ending.causeTaskId !== undefined) return undefined;
    const rows = history.events.slice(0, endOf(history.events));
    const replay = Replay.of(this.registry, start, () => undefined, rows);
    if (!replay) return undefined;
    for (const event of await this.hub.payloads.loadAll(rows)) replay.feed(event, true);
    return replay.mismatch === undefined ? replay.executor.outcome?.status === "Failed" : undefined;
  }

  /** Refuses a history that does not fit its corrected start. Gives the calls that would have been made otherwise. */
  async newInput(
    events: readonly HistoryEvent[],
    original: ExecutionStarted,
    corrected: ExecutionStarted,
    mayGoUnchecked: boolean,
  ): Promise<Map<number, TaskRequest> | undefined> {
    const { name, instance } = corrected;
    const withNew = await this.replay(name, events);
    if (!withNew && mayGoUnchecked) return undefined;
    if (!withNew) throw refuse.inputUnchecked(instance.InstanceId, name);
    if (withNew.mismatch !== undefined) throw refuse.historyMismatch(instance.InstanceId, withNew.mismatch);
    // The input may be corrected because its blob is lost.
    const withOld = await this.replay(name, events.with(events.indexOf(corrected), original)).catch(
      (error: unknown) => {
        if (!(error instanceof MissingBlobError)) throw error;
      },
    );
    return differingCalls(withOld?.recorded ?? new Map(), withNew.recorded);
  }

  /** An amendment is often meant to let the code run to its end. */
  async newHistory(
    { id, start, progress }: Instance,
    events: readonly HistoryEvent[],
    amended: boolean,
  ): Promise<Replayed | undefined> {
    const { builder } = this;
    const replayed = await this.replay(start.name, events);
    if (replayed?.mismatch !== undefined) throw refuse.wouldNotReplay(id, replayed.mismatch);
    const ends = replayed?.finished === true && replayed.unrecorded.length === 0;
    if (!replayed) {
      const message = `Respool does not have the orchestrator "${start.name}", so the new history was not replayed against its code.`;
      builder.warn(id, "not-replayed", message);
    } else if (ends && amended && replayed.failure) {
      builder.warn(id, "ends-again", "With this change, the code fails without calling anything.");
    } else if (ends && !amended && !progress.isLive) {
      const message =
        "From this point the code runs to its end without calling anything. If that is not what you want, change the code or choose an earlier point.";
      builder.warn(id, "ends-again", message);
    }
    return replayed;
  }

  private async replay(name: string, events: readonly HistoryEvent[]): Promise<Replayed | undefined> {
    const { hub, registry } = this;
    return registry.orchestration(name) && replayHistory(registry, await hub.payloads.loadAll(events));
  }
}
