// Random orchestrators as plain data. Labels are unique within a set of programs.
import type { Random } from "../random.js";

export interface Activity {
  readonly kind: "activity";
  readonly label: string;
  readonly fails: "never" | "sometimes" | "always";
  /** More than one means a retry policy. */
  readonly attempts: number;
  readonly milliseconds: number;
  /** Its input holds the replay-safe clock and a new GUID, which its result must give back. */
  readonly stamped: boolean;
  /** Characters added to its input and to its result or error. */
  readonly padding: number;
}

export interface Child {
  readonly kind: "child";
  readonly label: string;
  readonly program: Program;
  readonly attempts: number;
  /** Then every attempt and generation uses one instance id. */
  readonly named: boolean;
}

export type Task =
  | Activity
  | Child
  | { readonly kind: "timer"; readonly seconds: number }
  /** Only in a root. It takes at most one event of that name in each generation. */
  | { readonly kind: "event"; readonly label: string };

/** Ways to get the result of every task, and to get that of the first. Each must give what the plain one does. */
const waysToAll = ["plain", "plain", "twice", "nested", "after a race", "as they finish"] as const;
const waysToAny = ["plain", "plain", "twice", "nested", "then the lost events"] as const;

export type Step =
  | { readonly kind: "do"; readonly task: Task }
  | { readonly kind: "all"; readonly way: (typeof waysToAll)[number]; readonly tasks: readonly Task[] }
  | { readonly kind: "any"; readonly way: (typeof waysToAny)[number]; readonly tasks: readonly Task[] }
  | {
      readonly kind: "try";
      readonly body: readonly Step[];
      readonly handler: readonly Step[];
      readonly rethrows: boolean;
    }
  | { readonly kind: "status"; readonly label: string; readonly padding: number }
  | { readonly kind: "throw"; readonly label: string };

export interface Program {
  readonly label: string;
  readonly steps: readonly Step[];
  /** It runs its steps this many times, continuing as new in between. */
  readonly generations: number;
  /** Characters added to its input and its output. */
  readonly padding: number;
}

/** Chances, each from 0 to 1. */
export interface Mix {
  /** That an activity can fail. */
  readonly failure: number;
  readonly event: number;
  readonly child: number;
  readonly continueAsNew: number;
  readonly largeValue: number;
  /** That a fan-out is too wide for one transaction. */
  readonly wideFanOut: number;
  /** That a timer takes hours or days. */
  readonly longTimer: number;
}

const usualMix: Mix = {
  failure: 0.25,
  event: 0.15,
  child: 0.17,
  continueAsNew: 0.2,
  largeValue: 0.02,
  wideFanOut: 0.01,
  longTimer: 0.1,
};

/** Makes programs, and remembers them by label for the orchestrator. */
export class Programs {
  readonly byLabel = new Map<string, Program>();
  private readonly mix: Mix;
  private labels = 0;

  constructor(
    private readonly random: Random,
    mix: Partial<Mix> = {},
  ) {
    this.mix = { ...usualMix, ...mix };
  }

  make(depth = 0): Program {
    const { random } = this;
    const label = this.label("p");
    const steps = this.steps(depth, random.int(1, depth === 0 ? 4 : 2), 0);
    const program = {
      label,
      steps,
      generations: random.chance(this.mix.continueAsNew / (1 + depth)) ? this.generations(steps) : 1,
      padding: this.padding(),
    };
    this.byLabel.set(program.label, program);
    return program;
  }

  /** Just too large for a row, or too large for a message too. */
  padding(): number {
    return this.random.chance(this.mix.largeValue) ? this.random.pick([31_000, 47_000]) : 0;
  }

  /** Generations that wait for no task follow each other within one delivery, up to a limit. */
  private generations(steps: readonly Step[]): number {
    const instant = tasksIn(steps).every(({ kind }) => kind === "event");
    return this.random.pick(instant ? [2, 3, 13] : [2, 2, 3]);
  }

  private label(prefix: string): string {
    return `${prefix}${++this.labels}`;
  }

  private steps(depth: number, count: number, nesting: number): Step[] {
    return Array.from({ length: count }, () => this.step(depth, nesting));
  }

  private step(depth: number, nesting: number): Step {
    const { random } = this;
    const roll = random.next();
    const tasks = () => Array.from({ length: random.int(2, 3) }, () => this.task(depth));
    if (roll < 0.16) {
      const way = random.pick(waysToAll);
      if (!random.chance(this.mix.wideFanOut)) return { kind: "all", way, tasks: tasks() };
      const failure = random.pick([0, 0.02]);
      const wide = Array.from({ length: random.int(95, 110) }, () => ({
        ...this.activity(failure, 0),
        milliseconds: random.pick([0, 30, 2000]),
      }));
      return { kind: "all", way, tasks: wide };
    }
    if (roll < 0.3) return { kind: "any", way: random.pick(waysToAny), tasks: tasks() };
    if (roll < 0.44 && nesting < 2) {
      const body = this.steps(depth, random.int(1, 2), nesting + 1);
      const handler = this.steps(depth, random.int(0, 1), nesting + 1);
      return { kind: "try", body, handler, rethrows: random.chance(0.3) };
    }
    if (roll < 0.52) return { kind: "status", label: this.label("s"), padding: this.padding() };
    if (roll < 0.52 + this.mix.failure / 12) return { kind: "throw", label: this.label("t") };
    return { kind: "do", task: this.task(depth) };
  }

  private task(depth: number): Task {
    const { random, mix } = this;
    if (depth === 0 && random.chance(mix.event)) return { kind: "event", label: this.label("e") };
    if (random.chance(0.15)) {
      const long = random.chance(mix.longTimer);
      return { kind: "timer", seconds: random.pick(long ? [3600, 8 * 86_400] : [0, 1, 5, 120]) };
    }
    if (depth < 2 && random.chance(mix.child)) {
      const [label, program] = [this.label("c"), this.make(depth + 1)];
      return { kind: "child", label, program, attempts: random.pick([1, 1, 2]), named: random.chance(0.4) };
    }
    return this.activity(mix.failure, this.padding());
  }

  private activity(failure: number, padding: number): Activity {
    const { random } = this;
    const fails = random.chance(failure) ? random.pick(["sometimes", "always"] as const) : "never";
    return {
      kind: "activity",
      label: this.label("a"),
      fails,
      attempts: random.pick(fails === "never" ? [1, 1, 1, 2] : [1, 2, 3]),
      milliseconds: random.pick([0, 0, 0, 30, 30, 2000, 90_000]),
      stamped: random.chance(0.2),
      padding,
    };
  }
}

/** Every task of these steps, without those of children. */
export function tasksIn(steps: readonly Step[]): Task[] {
  return steps.flatMap((step) => {
    if (step.kind === "try") return tasksIn([...step.body, ...step.handler]);
    return "tasks" in step ? step.tasks : step.kind === "do" ? [step.task] : [];
  });
}

/** A root never waits for ever once it has been sent each of these. */
export function eventsFor(program: Program): string[] {
  const names = tasksIn(program.steps).flatMap((task) => (task.kind === "event" ? [task.label] : []));
  return names.flatMap((name) => Array<string>(program.generations).fill(name));
}
