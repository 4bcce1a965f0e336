import { forAll } from "../../util/concurrency.js";
import { isTask, type ChildCreated } from "../../history/events.js";
import type { OpenTask, Progress } from "../../history/progress.js";
import type { TaskHub } from "../../hub/hub.js";
import type { OutgoingMessage } from "../../hub/queues/hub-queues.js";
import { MissingBlobError } from "../../hub/payloads.js";
import { reportMessage, taskMessage, wakeUp } from "../../hub/queues/outgoing-messages.js";
import { recheckMilliseconds } from "../../hub/tables/purge-marks.js";
import type { CachedInstance } from "./cached-instance.js";
import { hasStarted } from "./decisions.js";
import type { Delivery } from "./deliveries.js";

/** The open tasks of the episodes that have one of these source messages. */
export function tasksFromSources(progress: Progress, sourceIds: ReadonlySet<string>): OpenTask[] {
  if (sourceIds.size === 0) return [];
  return [...progress.open.values()].filter((task) => task.sourceIds.some((id) => sourceIds.has(id)));
}

/** The open tasks among the rows from `from` on. */
export function openFrom({ events, progress }: CachedInstance, from: number): OpenTask[] {
  return events.slice(from).flatMap((event) => (isTask(event) && progress.open.get(event.taskId)) || []);
}

async function taskMessages(
  hub: TaskHub,
  cached: CachedInstance,
  tasks: readonly OpenTask[],
): Promise<OutgoingMessage[]> {
  const { start } = cached.progress;
  if (!start) return [];
  await cached.load(tasks.map(({ index }) => index));
  return tasks.map(({ index }) =>
    taskMessage(hub.runtime.newId(), start, cached.executionId, cached.events[index] as OpenTask["event"]),
  );
}

/** A child that starts only to be terminated needs its input for a rewind, but a lost blob must not save it. */
async function withInput(hub: TaskHub, child: ChildCreated): Promise<ChildCreated> {
  try {
    return await hub.payloads.load(child);
  } catch (error) {
    if (error instanceof MissingBlobError) return child;
    throw error;
  }
}

/** An ended execution reports to its parent, and passes a recursive terminate on to its children. */
export async function endingMessages(hub: TaskHub, cached: CachedInstance): Promise<OutgoingMessage[]> {
  const { start, ending, termination, open } = cached.progress;
  if (!start || !ending) return [];
  const { runtime, payloads } = hub;
  const report = start.parent && reportMessage(runtime.newId(), start, await payloads.load(ending));
  const { executionId } = cached;
  const children = Array.from(termination?.recursive ? open.values() : [], ({ event }) => event).filter(
    (event) => event.type === "SubOrchestrationInstanceCreated",
  );
  // A large reason stays with the parent.
  const own = termination?.blobs ? undefined : termination?.reason;
  const reason = own || `Its parent "${cached.instanceId}" was terminated.`;
  const terminations = await forAll(children, async (child) => {
    // The child's start comes along, since that may still be on its way, or may never have been sent.
    const { message } = taskMessage(runtime.newId(), start, executionId, await withInput(hub, child));
    return { message: { ...message, notes: { terminate: reason } } };
  });
  return report ? [report, ...terminations] : terminations;
}

/**
 * For a child's start or an inbox's wake-up that is dropped on a second try. The first try may yet commit, and only
 * a message with its id can then send that episode's outbox. Without such a commit, this wake-up is dropped too.
 */
export function lateCommitWakeUps(
  { message, redelivered }: Delivery,
  progress: Progress,
  now: Date,
): OutgoingMessage[] {
  const { id, instanceId, event, notes } = message;
  const dueAt = new Date(now.getTime() + recheckMilliseconds);
  // It names no real execution and no inbox, so that it wakes nothing else and leads to no further copy.
  if (notes?.inbox && redelivered) return [{ ...wakeUp(id, instanceId, id, now), dueAt }];
  const triedBefore = redelivered || notes?.deferrals !== undefined;
  if (event.type !== "ExecutionStarted" || !event.parent || !triedBefore || hasStarted(progress, event))
    return [];
  return [{ ...wakeUp(id, instanceId, event.instance.ExecutionId, now), dueAt }];
}

/** The messages for these tasks, and for the ending if one of these source messages led to it. */
export async function outboxOf(
  hub: TaskHub,
  cached: CachedInstance,
  tasks: readonly OpenTask[],
  sourceIds: ReadonlySet<string>,
): Promise<OutgoingMessage[]> {
  const { ending, termination, lastEpisode } = cached.progress;
  if (!ending) return taskMessages(hub, cached, tasks);
  // A child outlives a parent that ends alone, so its start must still be sent.
  const children = tasks.filter(({ event }) => event.type === "SubOrchestrationInstanceCreated");
  const starts = termination?.recursive ? [] : await taskMessages(hub, cached, children);
  const ledToEnding = lastEpisode.sourceIds.some((id) => sourceIds.has(id));
  return ledToEnding ? [...starts, ...(await endingMessages(hub, cached))] : starts;
}
