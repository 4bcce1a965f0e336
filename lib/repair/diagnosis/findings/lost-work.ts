/** Findings about messages that should have arrived by now. */
import { dueTimeOf } from "../../../history/events.js";
import type { OpenTask } from "../../../history/progress.js";
import type { InstanceRow } from "../../../hub/tables/instances.js";
import {
  awaitedTasks,
  isPastGrace,
  waitsForVersion,
  writtenAt,
  type Evidence,
  type OpenChild,
} from "../evidence/evidence.js";
import { waitOf } from "../waiting.js";
import { andMore, fault, mostListed, type Fault } from "./finding.js";

function listed(tasks: readonly OpenTask[]): Record<string, unknown> {
  const first = tasks.slice(0, mostListed).map((task) => ({ ...waitOf(task), index: task.index }));
  return { count: tasks.length, tasks: first };
}

const idsOf = (tasks: readonly OpenTask[]): number[] => tasks.map(({ event }) => event.taskId);

export function lostStart(evidence: Evidence, row: InstanceRow): Fault[] {
  const { instanceId, name, executionId, createdTime, scheduledStartTime } = row;
  if (!isPastGrace(evidence, row.writtenAt, scheduledStartTime)) return [];
  return [
    fault({
      kind: "lost-start",
      instanceId,
      certainty: "suspected",
      message: `Orchestrator "${name}" was due to start at ${scheduledStartTime ?? createdTime}, and has not.`,
      evidence: { name, executionId, createdTime, scheduledStartTime },
      remedy: "Repair it: the start is sent again from the Instances row. A duplicate is ignored.",
      fix: { action: "send-start" },
      mayWaitIn: { controlQueuesOf: [instanceId] },
    }),
  ];
}

export function lostWork(evidence: Evidence): Fault[] {
  const { history, progress, children } = evidence;
  const old = awaitedTasks(progress).filter((task) => isPastGrace(evidence, writtenAt(history, task)));
  const activities = old.filter(({ event }) => event.type === "TaskScheduled");
  const timers = old.filter(
    ({ event }) => event.type === "TimerCreated" && isPastGrace(evidence, dueTimeOf(event)),
  );
  const silent = children.filter(
    (child) => isOurs(evidence, child) && child.found?.ending && isPastGrace(evidence, child.found.writtenAt),
  );
  const unstarted = children.filter(
    (child) => !isOurs(evidence, child) && !waitsForVersion(evidence, child.task.event),
  );
  return [
    lostTasks(evidence, activities),
    overdueTimers(evidence, timers),
    lostChildResults(evidence, silent),
    lostChildStarts(evidence, unstarted),
  ].filter((found) => found !== undefined);
}

function namesThisExecution({ history }: Evidence, { found }: OpenChild): boolean {
  return found?.start.parent?.OrchestrationInstance.ExecutionId === history?.sentinel.executionId;
}

/** A child that was kept by a rewind may still name the old execution, but it started after its task did. */
function isOurs(evidence: Evidence, child: OpenChild): boolean {
  const { start } = child.found ?? {};
  const { event } = child.task;
  return (
    start?.parent?.OrchestrationInstance.InstanceId === evidence.instanceId &&
    start.parent.TaskScheduleId === event.taskId &&
    (namesThisExecution(evidence, child) || Date.parse(start.timestamp) >= Date.parse(event.timestamp))
  );
}

function lostTasks({ instanceId, hubKind }: Evidence, tasks: readonly OpenTask[]): Fault | undefined {
  if (!tasks[0]) return undefined;
  const { name = "", since = "" } = waitOf(tasks[0]);
  const activities = [...new Set(tasks.map((task) => waitOf(task).name ?? ""))];
  return fault({
    kind: "lost-task",
    instanceId,
    certainty: "suspected",
    message: `Activity "${name}"${andMore(tasks)} was scheduled at ${since}, and has no result.`,
    evidence: listed(tasks),
    remedy: "Make sure that it is not just slow, then repair it: the activity runs again.",
    fix: { action: hubKind === "own" ? "send-tasks" : "reschedule", taskIds: idsOf(tasks) },
    mayWaitIn: { controlQueuesOf: [instanceId], activityQueue: true, activities },
  });
}

function overdueTimers({ instanceId }: Evidence, tasks: readonly OpenTask[]): Fault | undefined {
  if (!tasks[0]) return undefined;
  return fault({
    kind: "overdue-timer",
    instanceId,
    certainty: "certain",
    message: `A timer${andMore(tasks)} was due at ${waitOf(tasks[0]).dueTime ?? ""}, and has not fired.`,
    evidence: listed(tasks),
    remedy: "Repair it: the timer fires at once. A duplicate is ignored.",
    fix: { action: "send-tasks", taskIds: idsOf(tasks) },
    mayWaitIn: { controlQueuesOf: [instanceId] },
  });
}

function lostChildResults(evidence: Evidence, children: readonly OpenChild[]): Fault | undefined {
  const [first] = children;
  if (!first?.found?.ending) return undefined;
  const { instanceId } = evidence;
  const { status, timestamp } = first.found.ending;
  const tasks = children.map((child) => child.task);
  return fault({
    kind: "lost-child-result",
    instanceId,
    certainty: children.every((child) => namesThisExecution(evidence, child)) ? "certain" : "suspected",
    message: `Child "${first.task.event.instanceId}"${andMore(tasks)} ended ${status} at ${timestamp}, and its parent has not heard.`,
    evidence: listed(tasks),
    remedy: "Repair it: the child's stored result is sent to the parent, and the child does not run again.",
    fix: { action: "send-child-results", taskIds: idsOf(tasks) },
    mayWaitIn: { controlQueuesOf: [instanceId] },
  });
}

function lostChildStarts(
  { instanceId, hubKind }: Evidence,
  children: readonly OpenChild[],
): Fault | undefined {
  const [first] = children;
  if (!first) return undefined;
  const tasks = children.map((child) => child.task);
  // The official runtime would overwrite a live instance with the child's start.
  const free = children.filter(({ found }) => !found || found.ending).map((child) => child.task);
  const action = hubKind === "own" ? "send-tasks" : "reschedule";
  return fault({
    kind: "lost-start",
    instanceId,
    certainty: "suspected",
    message: `Child "${first.task.event.instanceId}"${andMore(tasks)} was created at ${first.task.event.timestamp}, and has not started, or has been purged.`,
    evidence: listed(tasks),
    remedy:
      free.length > 0
        ? "Repair it: the child's start is sent again. If the child was purged, rewind this instance instead."
        : "Another live instance has the child's id. Repair this one when that has ended.",
    fix: free.length > 0 ? { action, taskIds: idsOf(free) } : undefined,
    mayWaitIn: { controlQueuesOf: tasks.map(({ event }) => event.instanceId) },
  });
}
