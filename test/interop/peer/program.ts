/**
 * The small language that the peers' orchestrations interpret, so that a new case needs no C#.
 *
 * An orchestration's input is a `Program`. An activity's input is `{ tag, input }`, which travels in a JSON
 * array as the Functions extension sends it. Unless a rule says otherwise, activity B returns "B", or "B(7)"
 * for input 7, and fails for an input such as `{ fail: "down" }`. An orchestration returns the value of its steps.
 */

export type Json = null | boolean | number | string | readonly Json[] | { readonly [key: string]: Json };

/** The extension peer knows these names only. The plain peer answers to any. */
export type OrchestrationName = "Order" | "Child" | "Grandchild" | "Shipping" | "Cleanup";
export type ActivityName =
  "A" | "B" | "C" | "D" | "X" | "Y" | "Z" | "Item" | "Notify" | "Fallback" | "Refund" | "Ship";

/**
 * For benchmarks. The first two take a number N and call the activity Increment N times, in turn or all at once.
 * Chain returns N, and FanOut returns 1 + 2 + ... + N. Transfer takes the keys of two counters, moves 1 between them
 * under a lock, and returns 1. Total takes `{ key, least }`, and returns that counter once it is at least that.
 */
export type WorkloadName = "Chain" | "FanOut" | "Transfer" | "Total";

/**
 * Of the entity Counter, whose state is a number or a list. "add", "set" and "get" return the state. "push" appends
 * its input and returns the length. "fail" appends its input and then throws it, in angle brackets. "pass" takes
 * `{ to, value }`, signals a push of the value to that key, and keeps the value as its own state.
 */
export type Operation = "add" | "set" | "get" | "push" | "fail" | "pass" | "delete";

/**
 * A literal, or one of "$input", "$last" (the value of the step before), "$item" (from 0), "$error" (the
 * message that was caught), "$generation" (from 0), "$guid" (a new replayable one) and "$nowMs" (the
 * orchestration's clock). In JavaScript, "$fault" is the part of "$error" that stands in angle brackets.
 */
export type Value = Json;

export interface Retry {
  attempts: number;
  /** 1 by default. */
  intervalMs?: number;
}

/** The isolated peer records both, and the JavaScript peer records the version. */
export interface Labels {
  version?: string;
  tags?: Readonly<Record<string, string>>;
}

/** `changed` holds once `peer.changeCode` has named it, on replay too. */
export type Condition = { changed: string } | { clockBeforeMs: number } | { generationBelow: number };

/** The first key names the kind. A list runs in turn; it, `all`, `fanOut` and `repeat` give a list of values. */
export type Step =
  | readonly Step[]
  | { call: ActivityName; input?: Value; retry?: Retry }
  | ({ child: OrchestrationName; steps: Step; id?: string; input?: Value; retry?: Retry } & Labels)
  /** Isolated and JavaScript only: a GET that follows a 202, and gives the last reply's text. */
  | { http: string }
  /** JavaScript only: waits for the task, and then for a `Task.all` of it, until the code "twice" is changed. */
  | { twice: Step }
  /** Waits for every branch, even after one has failed. So does `fanOut`. */
  | { all: readonly Step[] }
  | { fanOut: number; do: Step }
  | { repeat: number; do: Step }
  /** Gives `{ winner, value }` of the first to end, or its failure, and cancels the others' timers. */
  | { race: readonly Step[] }
  | { try: Step; catch: Step; rethrow?: boolean }
  | { if: Condition; then: Step; else?: Step }
  /** In milliseconds. The plain peer cannot wait past 7 days; the extension splits such a timer. */
  | { timer: number }
  | { event: string }
  | { status: Value }
  /** Runs the same steps again with this input. */
  | { continueAsNew: Value }
  /** Not on the plain peer: calls, signals or locks entities `@counter@<key>`. */
  | { counter: string; op: Operation; input?: Value }
  | { signal: string; op: Operation; input?: Value }
  | { lock: readonly string[]; do: Step }
  | { value: Value }
  | { fail: string };

export interface Program {
  steps: Step;
  input?: Json;
  /**
   * Rules, recorded calls and code changes are kept by tag, so that cases can share a peer. It is the id of
   * the root instance unless given, and children inherit it.
   */
  tag?: string;
  generation?: number;
}
