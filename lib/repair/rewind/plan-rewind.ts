import type { Rerun, RowSummary } from "../../api/replies/rewinds.js";
import { forAll } from "../../util/concurrency.js";
import type { Registry } from "../../engine/registry.js";
import type { TaskRequest } from "../../engine/replay/task-requests.js";
import { isFailure, isTask, type EventSent, type TaskEvent } from "../../history/events.js";
import type { ChildCreated, HistoryEvent, ParentInstance } from "../../history/events.js";
import { Progress } from "../../history/progress.js";
import { versionOf } from "../../hub/tables/histories.js";
import type { TaskHub } from "../../hub/hub.js";
import { blobsOf, longestCellText } from "../../hub/payloads.js";
import type { RewindRequest, RewindTarget } from "../../api/rewind-options.js";
import { episodeAfter } from "../planning/added-episode.js";
import { blankToReissue, rerunOf } from "../planning/blank-rows.js";
import { movedTo, restarted, type FamilyChange, type Rewrite } from "../planning/change.js";
import { ChangeBuilder } from "../planning/change-builder.js";
import { ancestryOf, childOf, instancesAtOnce, requireInstance } from "../planning/family.js";
import type { FoundChild, Instance } from "../planning/family.js";
import * as refuse from "../refusals.js";
import { isChild, openChildren, type HistoryTask } from "../../history/tasks.js";
import { listed, pointAt, summarize, timerRerun } from "../planning/summaries.js";
import { cutHistory, foreseenCalls, type Cut, type CutRequest } from "./cut-history.js";
import { warningsFor } from "./warnings.js";
import { choosePoint } from "./choose-point.js";
import { CodeChecks } from "./code-checks.js";
import { withInput } from "./corrected-input.js";
import { outcomeFor, pointToSupply, suppliesOutcome, type SuppliedOutcome } from "./supplied-outcome.js";
import { suspensionFor } from "../planning/suspensions.js";
import type { InstanceState } from "../../history/projection.js";

export interface FamilyRewindRequest extends RewindRequest {
  /**
   * For a bulk rewind, whose filter can match a failed child along with its parent. `result` or `error` then goes to
   * the task that failed in each child that matches, and not to the parent's call of it.
   */
  readonly matches?: (state: InstanceState) => Promise<boolean>;
}

interface Member {
  readonly instance: Instance;
  readonly to: RewindTarget;
  /** Where it reports from now on. */
  readonly parent?: ParentInstance;
  /** Whether the request's result or error is for the task at its point. */
  readonly supplies?: boolean;
  /** As JSON, if it is corrected. */
  readonly input?: string;
}

/** By task id: the calls that a corrected input would have made otherwise. */
type Calls = Map<number, TaskRequest>;

function amendmentsInWords(made: {
  supplied?: SuppliedOutcome;
  correctsInput: boolean;
  suspends: boolean;
}): string[] {
  const { supplied, correctsInput, suspends } = made;
  const outcome = supplied && isFailure(supplied.event) ? "error" : "result";
  return [
    supplied && `${supplied.task.event.name} gets the supplied ${outcome}, and does not run`,
    correctsInput && "the input is corrected",
    suspends && "it waits until it is resumed",
  ].filter((words) => typeof words === "string");
}

/** Reads a family and decides what a rewind does to each of its instances. It writes nothing. */
class FamilyRewind {
  private readonly builder: ChangeBuilder;
  private readonly checks: CodeChecks;
  /** The requested instance and its ancestors, whose points are chosen before the descendants'. */
  private readonly path = new Map<string, Member>();

  constructor(
    private readonly hub: TaskHub,
    registry: Registry,
    private readonly request: FamilyRewindRequest,
  ) {
    this.builder = new ChangeBuilder(hub);
    this.checks = new CodeChecks(hub, registry, this.builder);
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

    const top = await this.addAncestors({
      instance,
      to,
      input: request.input,
      supplies: suppliesOutcome(request),
    });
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
  private async rewind(member: Member): Promise<Member[]> {
    const { hub, builder, checks } = this;
    const { instance, parent, input } = member;
    const { id, history, tasks } = instance;
    this.checkVersion(instance);
    const request = await this.cutRequest(member);
    const { point, damaged, supplied, ownRules } = request;
    const cut = cutHistory(request);
    const { events } = cut;
    const executionId = hub.runtime.newId();
    const original = restarted(instance.start, executionId, parent);
    const start = input === undefined ? original : withInput(original, input);
    events[events.indexOf(instance.start)] = start;
    for (const [code, message] of warningsFor(request, cut)) builder.warn(id, code, message);
    const stuck = [...damaged].find((index) => events[index]?.blobs);
    if (stuck !== undefined) throw refuse.keepsDamage(id, stuck);

    const mayGoUnchecked = this.request.force === true || member.to === "start";
    const differing =
      start === original ? undefined : await checks.newInput(events, original, start, mayGoUnchecked);
    const { members, resumed } = await this.planOpenChildren(instance, cut, executionId, differing);
    const isDiscarded = (task: HistoryTask): boolean => task.index >= point.index || task === supplied?.task;
    await builder.stop(instance, openChildren(instance).filter(isDiscarded));

    const replayed = await checks.newHistory(instance, events, supplied !== undefined || start !== original);
    const calls = replayed?.unrecorded.map(rerunOf) ?? foreseenCalls(history.events, cut);
    const suspends = this.request.suspended === true && !Progress.of(events).suspension;
    if (suspends)
      events.push(...episodeAfter(events, [suspensionFor(this.request.reason, builder.now)], ownRules));
    // A large custom status needs a blob, which the instance's next episode writes.
    const status = replayed?.customStatus;
    const customStatus = status !== undefined && status.length <= longestCellText ? status : undefined;
    const messages = builder.resumeMessages(start, cut.timers);
    const uploads = this.moveOut(id, events, [start === original ? undefined : start, supplied?.event]);
    const amendments = amendmentsInWords({ supplied, correctsInput: start !== original, suspends });
    builder.add(
      {
        instance,
        events,
        executionId,
        customStatus,
        messages,
        uploads,
        dropsLateEvents: !cut.keepsLateEvents,
      },
      {
        point: pointAt(history.events, tasks, point.index),
        discarded: summarize(history.events, tasks, cut.discarded),
        kept: summarize(history.events, tasks, cut.kept),
        rerun: [...calls, ...resumed, ...cut.timers.map(timerRerun)].sort((a, b) => a.taskId - b.taskId),
        replayed: replayed !== undefined,
        amendments: amendments.length > 0 ? amendments : undefined,
        inputDiffers: differing && this.keptDespite(instance, events, differing),
      },
    );
    return members;
  }

  private async cutRequest({ instance, to, supplies }: Member): Promise<CutRequest> {
    const { hub, builder, request: options } = this;
    const { history, tasks, entityCalls } = instance;
    const damaged = await this.damagedRows(history.events);
    const failsAgain =
      to === "failure" && damaged.size === 0 ? await this.checks.failsAgain(instance) : undefined;
    const past = { events: history.events, tasks, entityCalls };
    const request = { ...past, options, damaged, now: builder.now, ownRules: hub.kind === "own" };
    const open = supplies ? pointToSupply(past, to, options, failsAgain) : undefined;
    if (!open || (isChild(open.task) && (await this.isMatch(await childOf(hub, instance, open.task)))))
      return { ...request, point: choosePoint(past, to, failsAgain) };
    return {
      ...request,
      point: open.point,
      supplied: outcomeFor(open.task, options, builder.now, request.ownRules),
    };
  }

  /** Whether a bulk rewind's supplied outcome is meant for the task that failed in this child. */
  private async isMatch(child: Instance | undefined): Promise<boolean> {
    const { matches } = this.request;
    if (!matches || !suppliesOutcome(this.request) || child?.progress.status !== "Failed") return false;
    return this.request.children !== "restart" && child.row !== undefined && matches(child.row);
  }

  /** Gives these of the events the names of blobs for their large values, and says what those must hold. */
  private moveOut(
    instanceId: string,
    events: HistoryEvent[],
    amended: readonly (HistoryEvent | undefined)[],
  ): Rewrite["uploads"] {
    return amended.flatMap((event) => {
      if (!event) return [];
      const index = events.indexOf(event);
      const { moved, texts } = this.hub.payloads.planMoveOut(instanceId, index, event);
      events[index] = moved;
      return texts;
    });
  }

  private keptDespite(
    { id, tasks }: Instance,
    events: readonly HistoryEvent[],
    differing: Calls,
  ): RowSummary[] {
    const isKept = (event: HistoryEvent): boolean =>
      (isTask(event) || event.type === "EventSent") && differing.has(event.taskId);
    const indexes = events.flatMap((event, index) => (isKept(event) ? index : []));
    const names = events.filter(isKept).map((event) => rerunOf(event as TaskEvent | EventSent).name);
    const message = `Already called with values from the old input, and kept: ${listed(names)}. To call them again, choose an earlier point.`;
    if (names.length > 0) this.builder.warn(id, "input-differs", message);
    return summarize(events, tasks, indexes);
  }

  private async damagedRows(events: readonly HistoryEvent[]): Promise<Set<number>> {
    const blobs = events.flatMap((event, index) => blobsOf([event]).map((blob) => ({ blob, index })));
    const exists = await forAll(blobs, ({ blob }) => this.hub.payloads.container.exists(blob));
    return new Set(blobs.filter((_, n) => !exists[n]).map(({ index }) => index));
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
    differing: Calls | undefined,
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
        // A child that runs on would otherwise fail again on the value that it had from the old input.
        const call = child.start.generation ? undefined : differing?.get(event.taskId);
        const input = call?.type === event.type && call.input !== child.start.input ? call.input : undefined;
        if (input !== undefined) differing?.delete(event.taskId);
        const supplies = to === "failure" && (await this.isMatch(child));
        members.push({ input, supplies, ...this.path.get(child.id), instance: child, to, parent: pointer });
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
  request: FamilyRewindRequest,
): Promise<FamilyChange> {
  return new FamilyRewind(hub, registry, request).plan(instanceId);
}
