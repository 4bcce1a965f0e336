import { append, type EventBuffer } from "./event-buffer.js";
import { RetryableTask, type Combination, type PackageTask } from "../package-internals.js";
import { eventNameOf, parse, type TaskRules } from "./task-rules.js";

function* ancestorsOf(task: PackageTask): Generator<PackageTask> {
  for (let parent = task.parent; parent; parent = parent.parent) yield parent;
}

/**
 * The rules of `durable-functions` itself, for the episodes that were recorded under them. A task tells only
 * the last combination that was made of it, and only at the moment that it finishes. An event goes to the
 * newest wait of its name, even one that the code has left behind.
 */
export class PackageRules implements TaskRules {
  private readonly combinations: PackageTask[] = [];
  private readonly waits = new Map<string, PackageTask[]>();

  constructor(
    private readonly events: EventBuffer,
    private readonly start: (call: PackageTask) => void,
  ) {}

  combine(_kind: Combination["kind"], _parts: PackageTask[], byPackage: () => PackageTask): PackageTask {
    const task = byPackage();
    this.combinations.push(task);
    return task;
  }

  yielded(task: PackageTask): PackageTask {
    const name = eventNameOf(task);
    if (task.hasResult) return task;
    if (task.combines) for (const child of task.children ?? []) this.yielded(child);
    else if (name === undefined) this.start(task);
    else if (!this.give(name, task)) {
      // A wait that is yielded again becomes the newest, and still takes only one event.
      const earlier = this.waits.get(name)?.lastIndexOf(task) ?? -1;
      if (earlier >= 0) this.waits.get(name)?.splice(earlier, 1);
      append(this.waits, name, task);
    }
    return task;
  }

  read(): void {
    // Every task is already as finished as these rules make it.
  }

  raised(name: string): void {
    const wait = this.waits.get(name)?.pop();
    if (wait) this.give(name, wait);
  }

  finished(task: PackageTask, arrival: number): void {
    for (const each of [task, ...ancestorsOf(task)]) if (each.hasResult) each.finishedAt ??= arrival;
  }

  isVoid(): boolean {
    return false;
  }

  outlivesCode(retry: PackageTask): boolean {
    return [...ancestorsOf(retry)].some((whole) => whole.combines?.kind === "all" && whole.isFaulted);
  }

  onlyFillsIn(): boolean {
    return false;
  }

  awaitedEvents(): string[] {
    const matters = (wait: PackageTask): boolean => ![...ancestorsOf(wait)].some((whole) => whole.hasResult);
    return [...this.waits].filter(([, waits]) => waits.some(matters)).map(([name]) => name);
  }

  /** Leaves the tasks to other rules: what has finished stays so, and the package decides nothing more. */
  handOver(): void {
    const parts = this.combinations.flatMap((task) => task.combines?.parts ?? []);
    for (const part of parts) if (part instanceof RetryableTask) part.outlivesCode = this.outlivesCode(part);
    for (const part of parts) part.parent = undefined;
    for (const wait of [...this.waits.values()].flat()) wait.started = true;
  }

  private give(name: string, wait: PackageTask): boolean {
    const taken = this.events.takeOldest(name);
    if (!taken) return false;
    wait.setValue(false, parse(taken.event.input));
    this.finished(wait, taken.arrival);
    return true;
  }
}
