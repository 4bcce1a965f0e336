import { forAll } from "../basics/concurrency.js";
import { isTask } from "../history/events.js";
import type { ChildCreated, ExecutionStarted } from "../history/events.js";
import type { OpenTask, Progress } from "../history/progress.js";
import type { TaskHub } from "../hub/hub.js";
import type { Letter } from "../hub/mail.js";
import { MissingBlobError } from "../hub/payloads.js";
import { reportLetter, taskLetter } from "./letters.js";
import type { Session } from "./session.js";

/** The open tasks of the episodes that these messages carried. */
export function carriedBy(progress: Progress, carriers: ReadonlySet<string>): OpenTask[] {
  if (carriers.size === 0) return [];
  return [...progress.open.values()].filter((task) => task.carriers.some((id) => carriers.has(id)));
}

/** The open tasks among the rows from `from` on. */
export function openFrom({ events, progress }: Session, from: number): OpenTask[] {
  return events.slice(from).flatMap((event) => (isTask(event) && progress.open.get(event.taskId)) || []);
}

async function taskLetters(hub: TaskHub, session: Session, tasks: readonly OpenTask[]): Promise<Letter[]> {
  const { start } = session.progress;
  const executionId = session.sentinel?.executionId ?? "";
  if (!start) return [];
  await session.load(tasks.map(({ index }) => index));
  return tasks.map(({ index }) =>
    taskLetter(hub.runtime.newId(), start, executionId, session.events[index] as OpenTask["event"]),
  );
}

// The child's start comes along, since that may still be on its way, or may never have been sent.
function terminationLetter(
  id: string,
  start: ExecutionStarted,
  executionId: string,
  child: ChildCreated,
  reason: string,
): Letter {
  const { message } = taskLetter(id, start, executionId, child);
  return { message: { ...message, notes: { terminate: reason } } };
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

/** What an ended execution owes: its report to the parent, and a recursive termination to its children. */
export async function endingLetters(hub: TaskHub, session: Session): Promise<Letter[]> {
  const { start, ending, termination, open } = session.progress;
  if (!start || !ending) return [];
  const { runtime, payloads } = hub;
  const report = start.parent && reportLetter(runtime.newId(), start, await payloads.load(ending));
  const executionId = session.sentinel?.executionId ?? "";
  const children = Array.from(termination?.recursive ? open.values() : [], ({ event }) => event).filter(
    (event) => event.type === "SubOrchestrationInstanceCreated",
  );
  // A large reason stays with the parent.
  const own = termination?.blobs ? undefined : termination?.reason;
  const reason = own || `Its parent "${session.instanceId}" was terminated.`;
  const terminations = await forAll(children, async (child) =>
    terminationLetter(runtime.newId(), start, executionId, await withInput(hub, child), reason),
  );
  return report ? [report, ...terminations] : terminations;
}

/** What the carriers must send for these tasks, and for the ending if they carried that. */
export async function owedLetters(
  hub: TaskHub,
  session: Session,
  tasks: readonly OpenTask[],
  carriers: ReadonlySet<string>,
): Promise<Letter[]> {
  const { ending, termination, lastEpisode } = session.progress;
  if (!ending) return taskLetters(hub, session, tasks);
  // A child outlives a parent that ends alone, so its start is still owed.
  const children = tasks.filter(({ event }) => event.type === "SubOrchestrationInstanceCreated");
  const starts = termination?.recursive ? [] : await taskLetters(hub, session, children);
  const carriedEnding = lastEpisode.carriers.some((id) => carriers.has(id));
  return carriedEnding ? [...starts, ...(await endingLetters(hub, session))] : starts;
}
