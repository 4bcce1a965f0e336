import { Awaited, walk } from "./awaited.js";
import type { EventBuffer } from "./event-buffer.js";
import { isPackageTask, plainTask, type Combination, type PackageTask } from "../package-internals.js";
import { eventNameOf, type TaskRules } from "./task-rules.js";

/** A loop that keeps a finished task in its race never waits, and would hold the whole process. */
const mostWinsInARow = 10_000;

/**
 * A combination is decided by the order in which its parts finished, whenever it was made. Nothing is decided,
 * and no event is taken, but for a task that the code yields or reads, so one that it has dropped costs nothing.
 */
export class OwnRules implements TaskRules {
  /** What the code last yielded. */
  private awaited?: Awaited;
  /** The races that each task has won since the code last had to wait. */
  private readonly wins = new Map<unknown, number>();

  constructor(
    private readonly events: EventBuffer,
    private readonly start: (call: PackageTask) => void,
  ) {}

  combine(kind: Combination["kind"], parts: PackageTask[]): PackageTask {
    if (!Array.isArray(parts) || !Array.from(parts).every(isPackageTask))
      throw new TypeError(`Task.${kind} takes an array of tasks.`);
    if (kind === "any" && parts.length === 0)
      throw new RangeError("Task.any needs at least one task: a race of none would never end.");
    const task = plainTask();
    if (parts.length === 0) task.setValue(false, []);
    return task;
  }

  yielded(task: PackageTask): PackageTask {
    // Also the parts of a combination that is already decided: the code asked for them all.
    walk(task, (each) => {
      if (each.started) return false;
      each.started = true;
      if (!each.combines && eventNameOf(each) === undefined) this.start(each);
      return true;
    });
    this.awaited = new Awaited(task, this.events);
    if (task.hasResult) {
      if (task.combines?.kind === "any") this.countWin(task.result);
      return task;
    }
    if (!this.awaited.needsCancelledTimer()) {
      this.wins.clear();
      return task;
    }
    const refusal = plainTask();
    refusal.setValue(true, new Error("The orchestrator waits for a timer that it has cancelled."));
    return refusal;
  }

  read(task: PackageTask): void {
    // Straight after a race the losers read as open, as they would have if their events had come later.
    const takesEvents = (wait: PackageTask): boolean => wait.started === true && !this.awaited?.has(wait);
    new Awaited(task, this.events, takesEvents);
  }

  raised(name: string): void {
    this.awaited?.raised(name);
  }

  finished(call: PackageTask, arrival: number): void {
    call.finishedAt = arrival;
    this.awaited?.finished([call], arrival);
  }

  isVoid(timer: PackageTask): boolean {
    return timer.isCanceled === true;
  }

  outlivesCode(retry: PackageTask): boolean {
    return retry.outlivesCode === true;
  }

  onlyFillsIn(calls: readonly PackageTask[], staysOpen: (call: PackageTask) => boolean): boolean {
    return this.awaited?.onlyFillsIn(calls, staysOpen) ?? false;
  }

  awaitedEvents(): string[] {
    return this.awaited?.eventNames() ?? [];
  }

  private countWin(winner: unknown): void {
    const wins = (this.wins.get(winner) ?? 0) + 1;
    this.wins.set(winner, wins);
    if (wins < mostWinsInARow) return;
    throw new Error(
      `One finished task has won Task.any ${mostWinsInARow} times with no wait in between. ` +
        "Take each winner out of the list; isCompleted stays false for one that has failed.",
    );
  }
}
