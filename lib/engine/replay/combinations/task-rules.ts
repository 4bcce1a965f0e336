import type { Combination, Task } from "../package-internals.js";

/**
 * What `Task.all`, `Task.any` and waits for events mean. A call is any other task that the code can hold: an
 * activity, a child, a timer or an HTTP call, with the attempts, hops or polls that it is made of.
 */
export interface TaskRules {
  /** `byPackage` makes the combination as `durable-functions` does. */
  combine(kind: Combination["kind"], parts: Task[], byPackage: () => Task): Task;
  /** Starts what the code has yielded, and gives the task whose ending resumes it. */
  yielded(task: Task): Task;
  /** The code is about to read the state of this open wait or combination. */
  read(task: Task): void;
  /** An event of this name is now in the buffer. */
  raised(name: string): void;
  finished(call: Task, arrival: number): void;
  /** Whether a timer's firing is ignored. */
  isVoid(timer: Task): boolean;
  /** When `Task.all` throws, its other retries run on, so that a rewind need not redo them. */
  outlivesCode(retry: Task): boolean;
  /** Whether the success of these calls is sure to run no code. */
  onlyFillsIn(calls: readonly Task[], staysOpen: (call: Task) => boolean): boolean;
  awaitedEvents(): string[];
}

export function eventNameOf({ id }: Task): string | undefined {
  return typeof id === "string" ? id : undefined;
}

export function parse(json: string | undefined): unknown {
  return json ? JSON.parse(json) : undefined;
}
