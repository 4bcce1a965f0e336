// What a program may see and how it may end. It knows nothing of the engine, of histories or of the orchestrator.
import assert from "node:assert/strict";
import type { Program, Step, Task } from "./program.js";

export interface Rules {
  /** Hears of each event that a root took: its name, and the key in its value. Throws if it could not have. */
  takeEvent(name: string, key: unknown): void;
  /** Activities that always fail may have been mended meanwhile. */
  readonly mended?: boolean;
  /** The engine gave up on an activity that it kept losing, so any activity may have failed as "lost". */
  readonly lost?: boolean;
}

interface Prospects {
  readonly succeeds: boolean;
  /** The keys of the errors that it can end with. */
  readonly errors: readonly string[];
}

const certain: Prospects = { succeeds: true, errors: [] };

function inTurn(parts: readonly Prospects[]): Prospects {
  return parts.reduce(
    (sofar, next) => (sofar.succeeds ? { ...next, errors: [...sofar.errors, ...next.errors] } : sofar),
    certain,
  );
}

export class Interpreter {
  constructor(private readonly rules: Rules) {}

  /** Throws unless a run of the program could complete having seen this. */
  checkCompleted(program: Program, run: string, seen: unknown): void {
    assert(Array.isArray(seen) && seen.length === program.generations, `${run} saw ${JSON.stringify(seen)}`);
    seen.forEach((each: unknown[], generation) =>
      this.checkSteps(program.steps, `${run}#${generation}`, each),
    );
  }

  /** Throws unless a run of the program could fail with the error of that key. */
  checkFailed(program: Program, run: string, key: string): void {
    assert(this.ofProgram(program, run).errors.includes(key), `${run} cannot fail with ${key}`);
  }

  private ofProgram({ steps, generations }: Program, run: string): Prospects {
    return inTurn(Array.from({ length: generations }, (_, n) => this.ofSteps(steps, `${run}#${n}`)));
  }

  private ofSteps(steps: readonly Step[], place: string): Prospects {
    return inTurn(steps.map((step) => this.ofStep(step, place)));
  }

  private ofStep(step: Step, place: string): Prospects {
    if (step.kind === "status") return certain;
    if (step.kind === "throw") return { succeeds: false, errors: [`${place}/${step.label}`] };
    if (step.kind === "do") return this.ofTask(step.task, place);
    if (step.kind === "try") {
      const body = this.ofSteps(step.body, place);
      if (body.errors.length === 0) return body;
      const handler = this.ofSteps(step.handler, place);
      return {
        succeeds: body.succeeds || (handler.succeeds && !step.rethrows),
        errors: [...handler.errors, ...(handler.succeeds && step.rethrows ? body.errors : [])],
      };
    }
    const parts = step.tasks.map((task) => this.ofTask(task, place));
    const succeeds = parts[step.kind === "all" ? "every" : "some"]((part) => part.succeeds);
    return { succeeds, errors: parts.flatMap((part) => part.errors) };
  }

  private ofTask(task: Task, place: string): Prospects {
    if (task.kind === "child") return this.ofProgram(task.program, `${place}/${task.label}`);
    if (task.kind !== "activity") return certain;
    const errors = [
      ...(task.fails === "never" ? [] : [`${place}/${task.label}`]),
      ...(this.rules.lost ? ["lost"] : []),
    ];
    return { succeeds: task.fails !== "always" || this.rules.mended === true, errors };
  }

  /** With `error`, the step after the last one seen must have thrown it. */
  private checkSteps(steps: readonly Step[], place: string, seen: readonly unknown[], error?: string): void {
    if (error === undefined) assert.equal(seen.length, steps.length, `${place} skipped or repeated a step`);
    else {
      const thrower = steps[seen.length];
      assert(thrower && this.ofStep(thrower, place).errors.includes(error), `${place} cannot catch ${error}`);
    }
    seen.forEach((value, index) => this.checkStep(steps[index]!, place, value));
  }

  private checkStep(step: Step, place: string, seen: unknown): void {
    switch (step.kind) {
      case "status":
        return assert.equal(seen, "set");
      case "throw":
        return assert.fail(`${place} went on past a throw`);
      case "do":
        return this.checkTask(step.task, place, seen);
      case "all":
        assert.equal((seen as unknown[]).length, step.tasks.length);
        return step.tasks.forEach((task, index) => this.checkTask(task, place, (seen as unknown[])[index]));
      case "any": {
        const { winner, value } = seen as { winner: number; value: unknown };
        return this.checkTask(step.tasks[winner]!, place, value);
      }
      case "try": {
        const { body, error, handler } = seen as { body: unknown[]; error?: string; handler: unknown[] };
        assert(error === undefined || !step.rethrows, `${place} went on past a rethrow`);
        this.checkSteps(step.body, place, body, error);
        return this.checkSteps(error === undefined ? [] : step.handler, place, handler);
      }
    }
  }

  private checkTask(task: Task, place: string, seen: unknown): void {
    if (task.kind === "timer") return assert.equal(seen, "fired");
    if (task.kind === "event") return this.rules.takeEvent(task.label, seen);
    const key = `${place}/${task.label}`;
    if (task.kind === "child") return this.checkCompleted(task.program, key, seen);
    assert(this.ofTask(task, place).succeeds, `${key} cannot succeed`);
    assert(seen === key, `${key} got the result ${JSON.stringify(seen)}`);
  }
}
