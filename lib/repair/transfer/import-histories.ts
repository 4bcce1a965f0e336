/** What each exported history becomes on the hub that imports it. There is no I/O here. */
import type { ImportWarning } from "../../api/replies/exports.js";
import type { Rerun } from "../../api/replies/rewinds.js";
import { isForEntity } from "../../history/entities/messages.js";
import { isSignal } from "../../history/events.js";
import type { EventSent, ExecutionStarted, HistoryEvent, ParentInstance } from "../../history/events.js";
import type { TaskEvent, TimerCreated } from "../../history/events.js";
import { Progress } from "../../history/progress.js";
import { isAwaitedChild, isTimer, tasksOf } from "../../history/tasks.js";
import type { Runtime } from "../../util/runtime.js";
import { blank, blankToReissue, rerunOf } from "../planning/blank-rows.js";
import { movedTo } from "../planning/change.js";
import { listed } from "../planning/summaries.js";
import { importedReason } from "../planning/suspensions.js";
import { statusOf, type Family, type Snapshot } from "./document.js";

export interface ImportedHistory {
  readonly snapshot: Snapshot;
  readonly start: ExecutionStarted;
  readonly events: readonly HistoryEvent[];
  /** They keep their rows and their deadlines. One that fires before the resume waits for it, as on any hub. */
  readonly timers: readonly TimerCreated[];
  readonly rerun: readonly Rerun[];
  /** Its parent is in the file, and has yet to hear how it ended. */
  readonly awaited: boolean;
  readonly warnings: readonly ImportWarning[];
}

/** Whether `child` is the instance that answers this open task. A rewind may not have relinked it yet. */
function answersTask(child: Snapshot | undefined, parent: Snapshot, task: TaskEvent): boolean {
  const pointer = child?.start.parent;
  if (pointer?.OrchestrationInstance.InstanceId !== parent.instanceId) return false;
  return (
    pointer.TaskScheduleId === task.taskId &&
    (pointer.OrchestrationInstance.ExecutionId === parent.start.instance.ExecutionId ||
      Date.parse(child?.start.timestamp ?? "") >= Date.parse(task.timestamp))
  );
}

class FamilyImport {
  private readonly members: ReadonlyMap<string, Snapshot>;
  private readonly executionIds = new Map<string, string>();
  private readonly awaited = new Set<string>();
  private readonly timestamp: string;

  constructor(
    private readonly family: Family,
    private readonly runtime: Pick<Runtime, "now" | "newId">,
  ) {
    this.members = new Map(family.members.map((member) => [member.instanceId, member]));
    this.timestamp = runtime.now().toISOString();
  }

  /** Its parent must have come first. */
  historyOf(snapshot: Snapshot): ImportedHistory {
    const { instanceId } = snapshot;
    const warnings: ImportWarning[] = [];
    const warn = (code: ImportWarning["code"], message: string): void =>
      void warnings.push({ code, instanceId, message });
    const start = this.startOf(snapshot);
    const parentId = start.parent?.OrchestrationInstance.InstanceId;
    if (parentId !== undefined && instanceId === this.family.instanceId)
      warn("parent-missing", `The parent "${parentId}" is not in the file, and will hear no result.`);

    const events = snapshot.events.map((event): HistoryEvent => {
      if (event === snapshot.start) return start;
      // Without this row the code continues as new once more, and this time the next execution begins.
      if (event.type === "ContinueAsNew") return blank(event);
      return isSignal(event) ? { ...event, signalId: undefined } : event;
    });
    const isPending = statusOf(events) === "Pending";
    if (isPending && start.scheduledStartTime !== undefined)
      warn("start-time-ignored", `"${instanceId}" starts when it is resumed, and not at its scheduled time.`);
    const progress = Progress.of(events);
    this.warnOfEntities(snapshot, progress, warn);
    const open = progress.isLive ? this.reopen(snapshot, events, progress, warn) : { timers: [], rerun: [] };
    const { timestamp } = this;
    const suspension: HistoryEvent[] = [
      { type: "OrchestratorStarted", timestamp, ownRules: true },
      ...(isPending ? events : []),
      { type: "ExecutionSuspended", timestamp, reason: importedReason },
      { type: "OrchestratorCompleted", timestamp },
    ];
    const rows = isPending ? suspension : progress.status === "Running" ? [...events, ...suspension] : events;
    return { snapshot, start, events: rows, ...open, awaited: this.awaited.has(instanceId), warnings };
  }

  /** Receipts and purge marks go by start id, and messages by execution id, so an import takes a new one for both. */
  private startOf({ instanceId, start }: Snapshot): ExecutionStarted {
    const startId = this.runtime.newId();
    const parent = start.parent && this.parentOf(instanceId, start.parent);
    this.executionIds.set(instanceId, startId);
    const instance = { ...start.instance, ExecutionId: startId };
    return { ...start, instance, parent, startId, childrenIndexed: true };
  }

  /** Any other link names an execution that no hub has, so that no instance takes this child's report by mistake. */
  private parentOf(childId: string, pointer: ParentInstance): ParentInstance {
    const { InstanceId, ExecutionId } = pointer.OrchestrationInstance;
    const isCurrent =
      this.awaited.has(childId) || this.members.get(InstanceId)?.start.instance.ExecutionId === ExecutionId;
    const executionId = isCurrent ? this.executionIds.get(InstanceId) : undefined;
    return movedTo(pointer, executionId ?? this.runtime.newId(), pointer.TaskScheduleId);
  }

  /** No message came with the file. Each open call loses its row, so that the code makes it again with its input. */
  private reopen(
    snapshot: Snapshot,
    events: HistoryEvent[],
    progress: Progress,
    warn: Warn,
  ): Pick<ImportedHistory, "timers" | "rerun"> {
    const timers: TimerCreated[] = [];
    const calls: { index: number; event: TaskEvent | EventSent }[] = [...progress.entities.awaited.values()];
    const missing: string[] = [];
    for (const task of tasksOf(events, "linked").values()) {
      if (task.result) continue;
      if (isTimer(task)) timers.push(task.event);
      else if (task.event.type === "TaskScheduled") calls.push(task);
      else if (isAwaitedChild(task)) {
        const childId = task.event.instanceId;
        if (answersTask(this.members.get(childId), snapshot, task.event)) this.awaited.add(childId);
        else {
          calls.push(task);
          missing.push(childId);
        }
      }
    }
    if (missing.length > 0)
      warn("child-missing", `Not in the file, and so started afresh: ${listed(missing)}.`);
    for (const { index, event } of calls) events[index] = blankToReissue(event);
    return { timers, rerun: calls.sort((a, b) => a.index - b.index).map(({ event }) => rerunOf(event)) };
  }

  private warnOfEntities({ instanceId, events }: Snapshot, { entities, isLive }: Progress, warn: Warn): void {
    const used = new Set(events.flatMap((event) => (isForEntity(event) ? event.instanceId : [])));
    if (used.size > 0) {
      const message = `"${instanceId}" uses entities, whose state is not in the file. Its calls go to this hub's: ${listed([...used])}.`;
      warn("entities-missing", message);
    }
    if (isLive && [...entities.locks.keys()].some((id) => entities.answered.has(id))) {
      const message = `"${instanceId}" is inside a lock that it does not hold on this hub. To take the lock again, rewind it.`;
      warn("lock-not-held", message);
    }
  }
}

type Warn = (code: ImportWarning["code"], message: string) => void;

export function importedHistories(
  family: Family,
  runtime: Pick<Runtime, "now" | "newId">,
): ImportedHistory[] {
  const planner = new FamilyImport(family, runtime);
  return family.members.map((member) => planner.historyOf(member));
}
