import type { Rerun } from "../../api/replies/rewinds.js";
import { forAll } from "../../util/concurrency.js";
import type { Registry } from "../../engine/registry.js";
import { Replay, replayHistory, type Replayed } from "../../engine/replay/replay.js";
import type { ChildCreated, HistoryEvent, ParentInstance } from "../../history/events.js";
import { versionOf } from "../../hub/tables/histories.js";
import type { TaskHub } from "../../hub/hub.js";
import { blobsOf, longestCellText } from "../../hub/payloads.js";
import type { RewindRequest, RewindTarget } from "../../api/rewind-options.js";
import { blankToReissue, rerunOf } from "../planning/blank-rows.js";
import { movedTo, restarted, type FamilyChange } from "../planning/change.js";
import { ChangeBuilder } from "../planning/change-builder.js";
import { ancestryOf, childOf, instancesAtOnce, requireInstance } from "../planning/family.js";
import type { FoundChild, Instance } from "../planning/family.js";
import * as refuse from "../refusals.js";
import { openChildren, type HistoryTask } from "../../history/tasks.js";
import { listed, pointAt, summarize, timerRerun } from "../planning/summaries.js";
import { cutHistory, foreseenCalls, type Cut } from "./cut-history.js";
import { warningsFor } from "./warnings.js";
import { choosePoint, endOf } from "./choose-point.js";

interface Member {
  readonly instance: Instance;
  readonly to: RewindTarget;
  /** Where it reports from now on. */
  readonly parent?: ParentInstance;
}

/** Reads a family and decides what a rewind does to each of its instances. It writes nothing. */
class FamilyRewind {
  private readonly builder: ChangeBuilder;
  /** The requested instance and its ancestors, whose points are chosen before the descendants'. */
  private readonly path = new Map<string, Member>();

  constructor(
    private readonly hub: TaskHub,
    private readonly registry: Registry,
    private readonly request: RewindRequest,
  ) {
    this.builder = new ChangeBuilder(hub);
  }

  async plan(instanceId: string): Promise<FamilyChange> {
    const { hub, builder, request } = this;
    const instance = await requireInstance(hub, instanceId);
    const { expectedVersion = versionOf(instance.history), to = "failure" } = request;
    if (expectedVersion !== versionOf(instance.history)) throw refuse.movedOn(instanceId);
    this.checkVersion(instance);
    if (instance.progress.isLive && !request.force)
      throw refuse.stillRunning(instanceId, instance.progress.status);
    // Refuses a point that does not exist before any refusal that concerns the family.
    choosePoint({ ...instance, events: instance.history.events }, to);

    const top = await this.addAncestors({ instance, to });
    builder.claim(top.instance.id);
    for (let level: Member[] = [{ ...top, parent: top.instance.start.parent }]; level.length > 0;) {
      level = (await forAll(level, (member) => this.rewind(member), instancesAtOnce)).flat();
    }
    return builder.finish(instanceId, request);
  }

  private checkVersion({ id, history }: Instance): void {
    const { expectedVersions } = this.request;
    if (expectedVersions && expectedVersions[id] !== versionOf(history)) throw refuse.movedOn(id);
  }

  /** Each ancestor goes back to just before it heard from the one below. Gives the topmost. */
  private async addAncestors(requested: Member): Promise<Member> {
    const { ancestors, broken } = await ancestryOf(this.hub, requested.instance);
    let top = requested;
    this.path.set(top.instance.id, top);
    for (const { instance, task } of ancestors) {
      const { status, isLive } = instance.progress;
      // It is still waiting, and no report is on its way.
      if (isLive && !task.result && top.instance.progress.isLive) return top;
      if (status !== "Failed" && !this.request.force)
        throw refuse.ancestorSettled(requested.instance.id, instance.id, status);
      top = { instance, to: task.result ? { index: task.result.index } : "end" };
      this.path.set(instance.id, top);
    }
    if (broken) {
      const { parentId, purged } = broken;
      const fate = purged
        ? "has been purged"
        : "has since continued as new, been started anew or been rewound past it";
      const message = `Its parent "${parentId}" ${fate}, so that is not rewound and will not hear the new result.`;
      this.builder.warn(top.instance.id, purged ? "parent-missing" : "parent-moved-on", message);
    }
    return top;
  }

  /** Plans one instance, and gives the children that are rewound with it. */
  private async rewind({ instance, to, parent }: Member): Promise<Member[]> {
    const { hub, builder } = this;
    const { id, history, tasks } = instance;
    this.checkVersion(instance);
    const damaged = await this.damagedRows(history.events);
    const failsAgain = to === "failure" && damaged.size === 0 ? await this.failsAgain(instance) : undefined;
    const past = { events: history.events, tasks, entityCalls: instance.entityCalls };
    const point = choosePoint(past, to, failsAgain);
    const request = { ...past, point, options: this.request, damaged, now: builder.now };
    const cut = cutHistory({ ...request, ownRules: hub.kind === "own" });
    const { events } = cut;
    const executionId = hub.runtime.newId();
    const start = restarted(instance.start, executionId, parent);
    events[events.indexOf(instance.start)] = start;
    for (const [code, message] of warningsFor(request, cut)) builder.warn(id, code, message);

    const { members, resumed } = await this.planOpenChildren(instance, cut, executionId);
    const discardedChildren = openChildren(instance).filter((task) => task.index >= point.index);
    await builder.stop(instance, discardedChildren);
    const stuck = [...damaged].find((index) => events[index]?.blobs);
    if (stuck !== undefined) throw refuse.keepsDamage(id, stuck);

    const replayed = await this.replay(instance, events);
    const calls = replayed?.unrecorded.map(rerunOf) ?? foreseenCalls(history.events, cut);
    // A large custom status needs a blob, which the instance's next episode writes.
    const status = replayed?.customStatus;
    const customStatus = status !== undefined && status.length <= longestCellText ? status : undefined;
    const messages = builder.resumeMessages(start, cut.timers);
    builder.add(
      { instance, events, executionId, customStatus, messages, dropsLateEvents: !cut.keepsLateEvents },
      {
        point: pointAt(history.events, tasks, point.index),
        discarded: summarize(history.events, tasks, cut.discarded),
        kept: summarize(history.events, tasks, cut.kept),
        rerun: [...calls, ...resumed, ...cut.timers.map(timerRerun)].sort((a, b) => a.taskId - b.taskId),
        replayed: replayed !== undefined,
      },
    );
    return members;
  }

  private async damagedRows(events: readonly HistoryEvent[]): Promise<Set<number>> {
    const blobs = events.flatMap((event, index) => blobsOf([event]).map((blob) => ({ blob, index })));
    const exists = await forAll(blobs, ({ blob }) => this.hub.payloads.container.exists(blob));
    return new Set(blobs.filter((_, n) => !exists[n]).map(({ index }) => index));
  }

  /** Whether today's code fails on the same rows. Tried only where the ending does not name its cause. */
  private async failsAgain({ start, history, progress: { ending } }: Instance): Promise<boolean | undefined> {
    if (ending?.status !== "Failed" || ending.causeTaskId !== undefined) return undefined;
    const rows = history.events.slice(0, endOf(history.events));
    const replay = Replay.of(this.registry, start, () => undefined, rows);
    if (!replay) return undefined;
    for (const event of await this.hub.payloads.loadAll(rows)) replay.feed(event, true);
    return replay.mismatch === undefined ? replay.executor.outcome?.status === "Failed" : undefined;
  }

  private async replay(
    { id, start, progress }: Instance,
    events: HistoryEvent[],
  ): Promise<Replayed | undefined> {
    const { hub, registry, builder } = this;
    const known = registry.orchestration(start.name) !== undefined;
    const replayed = known ? replayHistory(registry, await hub.payloads.loadAll(events)) : undefined;
    if (replayed?.mismatch !== undefined) throw refuse.wouldNotReplay(id, replayed.mismatch);
    if (!replayed) {
      const message = `Respool does not have the orchestrator "${start.name}", so the new history was not replayed against its code.`;
      builder.warn(id, "not-replayed", message);
    } else if (replayed.finished && replayed.unrecorded.length === 0 && !progress.isLive) {
      const message =
        "From this point the code runs to its end without calling anything. If that is not what you want, change the code or choose an earlier point.";
      builder.warn(id, "ends-again", message);
    }
    return replayed;
  }

  /** Where a child that is open at its parent's point goes back to; nowhere if it keeps its history. */
  private targetOf({ id, progress }: FoundChild): RewindTarget | undefined {
    const chosen = this.path.get(id)?.to;
    if (chosen !== undefined || progress.isLive) return chosen;
    if (this.request.children === "restart") return "start";
    return progress.status === "Completed" ? undefined : "failure";
  }

  private async planOpenChildren(
    parent: Instance,
    cut: Cut,
    executionId: string,
  ): Promise<{ members: Member[]; resumed: Rerun[] }> {
    const { hub, builder } = this;
    const find = async (task: HistoryTask<ChildCreated>): Promise<FoundChild | undefined> => {
      const child = await childOf(hub, parent, task);
      // `addAncestors` chose points from an earlier read of this child, so that read is the one to use.
      return child && { ...child, ...this.path.get(child.id)?.instance };
    };
    const found = await forAll(cut.children, find, instancesAtOnce);
    const [members, resumed, missing, finished]: [Member[], Rerun[], string[], string[]] = [[], [], [], []];
    for (const [n, { event, index }] of cut.children.entries()) {
      const child = found[n];
      if (!child || !builder.claim(child.id)) {
        cut.events[index] = blankToReissue(event);
        missing.push(event.instanceId);
        if (!child && !parent.tasks.get(event.taskId)?.result) builder.preventStart(parent, event);
        continue;
      }
      const to = this.targetOf(child);
      const pointer = movedTo(child.pointer, executionId, event.taskId);
      if (to === undefined) {
        builder.relink({ instanceId: child.id, parent: child.pointer, to: pointer });
        if (!child.progress.isLive) finished.push(child.id);
      } else {
        members.push({ instance: child, to, parent: pointer });
        resumed.push({ ...rerunOf(event), instanceId: child.id });
      }
    }
    if (missing.length > 0) {
      const message = `Purged, replaced or not yet started, and so started afresh: ${listed(missing)}.`;
      builder.warn(parent.id, "child-missing", message);
    }
    if (finished.length > 0) {
      const message = `Completed, and will report the same result again: ${listed(finished)}. To run them again, set children to "restart".`;
      builder.warn(parent.id, "child-reports-again", message);
    }
    return { members, resumed };
  }
}

export function planFamilyRewind(
  hub: TaskHub,
  registry: Registry,
  instanceId: string,
  request: RewindRequest,
): Promise<FamilyChange> {
  return new FamilyRewind(hub, registry, request).plan(instanceId);
}
