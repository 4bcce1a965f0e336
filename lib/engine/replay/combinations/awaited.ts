import { append, type EventBuffer } from "./event-buffer.js";
import type { PackageTask } from "../package-internals.js";
import { eventNameOf, parse } from "./task-rules.js";

/** Visits `root` and, where `visit` says so, its parts in their order. It loops, since nesting has no bound. */
export function walk(root: PackageTask, visit: (task: PackageTask) => boolean): void {
  const stack = [root];
  for (let task = stack.pop(); task; task = stack.pop()) {
    if (visit(task) && task.combines) for (const part of task.combines.parts.toReversed()) stack.push(part);
  }
}

const isOpen = (task: PackageTask): boolean => !task.hasResult;
const arrivalOf = (task: PackageTask): number => task.finishedAt ?? 0;
const serialOf = (task: PackageTask): number => task.combines?.serial ?? 0;

/** Of those that finished together, the first in the list. */
function firstToFinish(tasks: readonly PackageTask[]): PackageTask {
  return tasks.reduce((first, task) => (arrivalOf(task) < arrivalOf(first) ? task : first));
}

/**
 * One task, and all that is open under it. It goes through the results and events that have come, in their
 * order, until the task is decided. So it makes no difference whether they came before the code asked, or after.
 */
export class Awaited {
  /** The open combinations that each task is part of, once for each place that it has in their lists. */
  private readonly wholes = new Map<PackageTask, PackageTask[]>();
  /** For each open combination, how many of its parts have yet to succeed. */
  private readonly missing = new Map<PackageTask, number>();
  /** By name, with the next to be served at the end. */
  private readonly waits = new Map<string, PackageTask[]>();
  private readonly cancelled: PackageTask[] = [];

  constructor(
    private readonly root: PackageTask,
    private readonly events: EventBuffer,
    takesEvents: (wait: PackageTask) => boolean = () => true,
  ) {
    const finished = new Map<number, PackageTask[]>();
    const seen = new Set<PackageTask>();
    walk(root, (task) => {
      if (seen.has(task)) return false;
      seen.add(task);
      const name = eventNameOf(task);
      if (task.hasResult) append(finished, arrivalOf(task), task);
      else if (task.isCanceled) this.cancelled.push(task);
      else if (name !== undefined && takesEvents(task)) append(this.waits, name, task);
      else if (task.combines) {
        this.missing.set(task, task.combines.parts.length);
        for (const part of task.combines.parts) append(this.wholes, part, task);
      }
      return isOpen(task);
    });
    const past: [arrival: number, what: PackageTask[] | string][] = [...finished];
    for (const [name, waits] of this.waits) {
      waits.reverse();
      for (const { arrival } of events.oldest(name, waits.length)) past.push([arrival, name]);
    }
    for (const [arrival, what] of past.sort(([a], [b]) => a - b)) {
      if (root.hasResult) break;
      if (typeof what === "string") this.raised(what);
      else this.finished(what, arrival);
    }
  }

  has(task: PackageTask): boolean {
    return task === this.root || this.wholes.has(task);
  }

  /** Gives the oldest event of this name to the first wait that still matters. */
  raised(name: string): void {
    const waits = this.waits.get(name) ?? [];
    let wait = waits.pop();
    while (wait && !this.matters(wait)) wait = waits.pop();
    const taken = wait && this.events.takeOldest(name);
    if (!wait || !taken) return;
    wait.setValue(false, parse(taken.event.input));
    wait.finishedAt = taken.arrival;
    this.finished([wait], taken.arrival);
  }

  /** Decides the combinations that these tasks settle. */
  finished(tasks: readonly PackageTask[], arrival: number): void {
    const due = new Set<PackageTask>();
    const tell = (part: PackageTask): void => {
      for (const whole of this.wholes.get(part)?.filter(isOpen) ?? []) {
        const missing = (this.missing.get(whole) ?? 0) - 1;
        this.missing.set(whole, missing);
        if (missing === 0 || part.isFaulted || whole.combines?.kind === "any") due.add(whole);
      }
    };
    tasks.forEach(tell);
    while (due.size > 0) {
      // Parts are older than their wholes, so each is decided knowing all that finishes with it.
      const whole = [...due].reduce((oldest, each) => (serialOf(each) < serialOf(oldest) ? each : oldest));
      due.delete(whole);
      decide(whole, arrival);
      tell(whole);
    }
  }

  /** Whether it cannot succeed without a timer that was cancelled. */
  needsCancelledTimer(): boolean {
    const hopeless = new Set(this.cancelled);
    const lost = new Map<PackageTask, number>();
    for (const part of hopeless) {
      for (const whole of this.wholes.get(part)?.filter(isOpen) ?? []) {
        lost.set(whole, (lost.get(whole) ?? 0) + 1);
        if (whole.combines?.kind === "all" || lost.get(whole) === this.missing.get(whole))
          hopeless.add(whole);
      }
    }
    return hopeless.has(this.root);
  }

  onlyFillsIn(calls: readonly PackageTask[], staysOpen: (call: PackageTask) => boolean): boolean {
    const wholes = new Set(calls.flatMap((call) => this.wholes.get(call) ?? []));
    // From the end, since results tend to come in order.
    const waitsOn = ({ combines }: PackageTask): boolean =>
      combines?.kind === "all" && combines.parts.findLast(staysOpen) !== undefined;
    return !calls.includes(this.root) && [...wholes].every(waitsOn);
  }

  eventNames(): string[] {
    return [...this.waits].filter(([, waits]) => waits.some((w) => this.matters(w))).map(([name]) => name);
  }

  /** Whether open combinations lead from it to the root. A wait that has lost its race takes no event. */
  private matters(wait: PackageTask): boolean {
    const reached = new Set([wait]);
    for (const task of reached) {
      if (task === this.root) return true;
      for (const whole of this.wholes.get(task) ?? []) if (isOpen(whole)) reached.add(whole);
    }
    return false;
  }
}

function markOutliving(task: PackageTask): boolean {
  if (task.hasResult || task.outlivesCode) return false;
  task.outlivesCode = true;
  return true;
}

function decide(whole: PackageTask, arrival: number): void {
  const { kind, parts = [] } = whole.combines ?? {};
  const finished = parts.filter((part) => part.hasResult);
  const failed = finished.filter((part) => part.isFaulted);
  if (kind === "any") whole.setValue(false, firstToFinish(finished));
  else if (failed.length > 0) {
    walk(whole, markOutliving);
    whole.setValue(true, firstToFinish(failed).result);
  } else {
    const results = parts.map((part) => part.result);
    whole.setValue(false, results);
  }
  whole.finishedAt = arrival;
}
