/**
 * An official worker loads one history for all the messages that it holds for an instance. If one of them
 * answers a replaced execution, it loads nothing, and deletes the events, terminates, suspends and resumes among
 * them. So on an attached hub an execution is replaced only when no answer can come for it any more.
 */
import { forAll } from "../../util/concurrency.js";
import { dueTimeOf } from "../../history/events.js";
import type { TaskHub } from "../../hub/hub.js";
import { peekedMessages, waitingSince } from "../diagnosis/findings/hub-health.js";
import { eventsAtRisk } from "../refusals.js";
import { entityOwing } from "./entities.js";
import { childOf, instancesAtOnce, type Instance } from "./family.js";
import { isAwaitedChild, isTimer, nameOf, type HistoryTask } from "../../history/tasks.js";

/** Past the visibility timeout, after which a message that a dead worker held has come back. */
export const deliveryMilliseconds = 360_000;
/** Nothing records the result of an activity whose instance has ended, so it is given this long. */
const activityMilliseconds = 86_400_000;
/** A worker that reads the pages of a longer history across the switch loads nothing either. */
const pageRows = 1000;

/** An answer that the history lacks, and the time by which a working hub has delivered it. */
interface Answer {
  readonly what: string;
  readonly by: number;
}

/** A worker sends an episode's tasks before it commits, so they are answered even if the switch defeats it. */
function checkNotRunning({ id, progress }: Instance): void {
  if (progress.status !== "Running") return;
  const first = `Suspend "${id}" first, and wait until it is Suspended and its activities have finished`;
  throw eventsAtRisk(id, "is Running", first);
}

async function answerTo(hub: TaskHub, instance: Instance, task: HistoryTask): Promise<Answer | undefined> {
  const scheduled = Date.parse(task.event.timestamp);
  if (isTimer(task)) return { what: "a timer", by: dueTimeOf(task.event).getTime() + deliveryMilliseconds };
  if (task.event.type === "TaskScheduled")
    return { what: `the activity ${nameOf(task.event)}`, by: scheduled + activityMilliseconds };
  if (!isAwaitedChild(task)) return undefined;
  const child = await childOf(hub, instance, task);
  if (child) checkNotRunning(child);
  if (child?.progress.isLive) return undefined;
  const ended = child?.progress.ending ? Date.parse(child.progress.ending.timestamp) : scheduled;
  return { what: `the child "${task.event.instanceId}"`, by: ended + deliveryMilliseconds };
}

async function checkAnswered(hub: TaskHub, instance: Instance): Promise<void> {
  const { id, tasks } = instance;
  const open = [...tasks.values()].filter(({ result }) => !result);
  const answers = await forAll(open, (task) => answerTo(hub, instance, task), instancesAtOnce);
  const awaited = [...instance.progress.entities.awaited.values()];
  // A request can wait behind a lock for as long as an activity can run.
  const responses = awaited.map(({ event }) => ({
    what: `the entity "${event.instanceId}"`,
    by: Date.parse(event.timestamp) + activityMilliseconds,
  }));
  const [last] = [...answers, ...responses]
    .filter((answer) => answer !== undefined)
    .sort((a, b) => b.by - a.by);
  if (!last) return;
  const isRecent = responses.some(({ by }) => by > hub.runtime.now().getTime());
  const owing = await entityOwing(hub, id, awaited, isRecent);
  if (owing !== undefined) {
    const first = `Wait until "${owing}" has answered. Its diagnosis shows whether a lock holds it up`;
    throw eventsAtRisk(id, `may still get a message from the entity "${owing}"`, first);
  }
  const control = await hub.queues.controlQueueOf(id);
  const why = `may still get a message from ${last.what}`;
  if (last.by > hub.runtime.now().getTime()) {
    // In this order, since an activity's result is sent before its own message is deleted.
    const activities = await hub.storage.queue(hub.names.activities).approximateCount();
    if (activities === 0 && (await control.approximateCount()) === 0) return;
    const recorded = instance.progress.isLive ? "its history has that answer, or until " : "";
    throw eventsAtRisk(id, why, `Wait until ${recorded}${new Date(last.by).toISOString()}`);
  }
  if ((await control.peek(peekedMessages)).some((message) => waitingSince(message) <= last.by))
    throw eventsAtRisk(id, why, `Wait until the hub's workers have caught up with the queue ${control.name}`);
}

/** Refuses unless these executions can be replaced with no signal lost. */
export async function checkNothingInFlight(hub: TaskHub, instances: readonly Instance[]): Promise<void> {
  for (const instance of instances) {
    checkNotRunning(instance);
    if (instance.progress.isLive && instance.history.events.length >= pageRows) {
      const why = `has not ended, and its history takes a worker more than one request to read`;
      throw eventsAtRisk(instance.id, why, "Terminate it first");
    }
  }
  await forAll(instances, (instance) => checkAnswered(hub, instance), instancesAtOnce);
}
