import type { Combination, PackageTask } from "../package-internals.js";

/**
 * What `Task.all`, `Task.any` and waits for events mean. A call is any other task that the code can hold: an
 * activity, a child, a timer or an HTTP call, with the attempts, hops or polls that it is made of.
 */
export interface TaskRules {
  /** `byPackage` makes the combination as `durable-functions` does. */
  combine(kind: Combination["kind"], parts: PackageTask[], byPackage: () => PackageTask): PackageTask;
  /** Starts what the code has yielded, and gives the task whose ending resumes it. */
  yielded(task: PackageTask): PackageTask;
  /** The code is about to read the state of this open wait or combination. */
  read(task: PackageTask): void;
  /** An event of this name is now in the buffer. */
  raised(name: string): void;
  finished(call: PackageTask, arrival: number): void;
  /** Whether a timer's firing is ignored. */
  isVoid(timer: PackageTask): boolean;
  /** When `Task.all` throws, its other retries run on, so that a rewind need not redo them. */
  outlivesCode(retry: PackageTask): boolean;
  /** Whether the success of these calls is sure to run no code. */
  onlyFillsIn(calls: readonly PackageTask[], staysOpen: (call: PackageTask) => boolean): boolean;
  awaitedEvents(): string[];
}

export function eventNameOf({ id }: PackageTask): string | undefined {
  return typeof id === "string" ? id : undefined;
}

export function parse(json: string | undefined): unknown {
  return json ? JSON.parse(json) : undefined;
}
