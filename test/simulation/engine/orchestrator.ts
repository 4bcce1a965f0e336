// Runs programs through the real programming model, and reports all that they saw.
import { RetryOptions } from "durable-functions";
import type { OrchestrationContext, Task as DurableTask, TimerTask } from "durable-functions";
import type { Runtime } from "../../../lib/util/runtime.js";
import { Registry } from "../../../lib/engine/registry.js";
import type { Activity, Program, Programs, Step, Task } from "./program.js";

export const orchestratorName = "program";

export interface Input {
  readonly program: string;
  /** Names this start. It is in every value, so one that strays into another start or generation shows. */
  readonly run: string;
  /** What each earlier generation saw. */
  readonly seen: readonly unknown[][];
  readonly padding: string;
}

/** For each generation, one entry for each step. */
export interface Output {
  readonly seen: readonly unknown[][];
  readonly padding: string;
}

export interface ActivityInput extends Pick<Activity, "fails" | "milliseconds"> {
  /** `run#generation/label` */
  readonly key: string;
  readonly stamp?: string;
  readonly padding: string;
}

/** An event's value. */
export interface Note {
  readonly key: string;
  readonly padding: string;
}

export const pad = (length: number) => "~".repeat(length);

export function inputFor(program: Program, run: string): Input {
  return { program: program.label, run, seen: [], padding: pad(program.padding) };
}

/** The key of the activity or `throw` step that an error came from, through any number of parents. */
export function keyInError(message: string): string {
  if (message.includes("its process ended or lost the message")) return "lost";
  return /<([^<>]*)>/.exec(message)?.[1] ?? `foreign error: ${message.slice(0, 200)}`;
}

interface Started {
  readonly task: DurableTask;
  /** What the program saw, given the task's result. */
  see(result: unknown): unknown;
}

function start({ df }: OrchestrationContext, place: string, run: string, task: Task): Started {
  const retry = "attempts" in task && task.attempts > 1 ? new RetryOptions(1000, task.attempts) : undefined;
  switch (task.kind) {
    case "timer": {
      const fireAt = new Date(df.currentUtcDateTime.getTime() + 1000 * task.seconds);
      return { task: df.createTimer(fireAt), see: () => "fired" };
    }
    case "event":
      return { task: df.waitForExternalEvent(task.label), see: (note) => (note as Note).key };
    case "child": {
      const input = inputFor(task.program, `${place}/${task.label}`);
      const id = task.named ? `${run}-${task.label}`.replace(/[/#]/g, ".") : undefined;
      return {
        task: retry
          ? df.callSubOrchestratorWithRetry(orchestratorName, retry, input, id)
          : df.callSubOrchestrator(orchestratorName, input, id),
        see: (output) => ((output as Output).padding === input.padding ? (output as Output).seen : "damaged"),
      };
    }
    case "activity": {
      const { fails, milliseconds } = task;
      const stamp = task.stamped
        ? `${df.currentUtcDateTime.getTime()} ${df.newGuid(df.instanceId)}`
        : undefined;
      const input: ActivityInput = {
        key: `${place}/${task.label}`,
        fails,
        milliseconds,
        stamp,
        padding: pad(task.padding),
      };
      // Two names, so that a result or a row in the wrong place also shows as a mismatch.
      const name = `work${Number(task.label.slice(1)) % 2}`;
      return {
        task: retry ? df.callActivityWithRetry(name, retry, input) : df.callActivity(name, input),
        see(result) {
          const echo = result as ActivityInput;
          return echo.stamp === stamp && echo.padding === input.padding ? echo.key : `damaged ${echo.key}`;
        },
      };
    }
  }
}

function* resultsOf(
  { df }: OrchestrationContext,
  { way }: Step & { kind: "all" },
  tasks: DurableTask[],
): Generator<DurableTask, unknown[], unknown> {
  if (way === "nested") {
    const singles = tasks.map((task) => df.Task.all([task, task]));
    const [, results] = (yield df.Task.all([df.Task.all([]), df.Task.all(tasks), ...singles])) as unknown[][];
    return results!;
  }
  if (way === "twice") yield df.Task.all(tasks);
  if (way === "after a race") yield df.Task.any(tasks);
  for (let left = way === "as they finish" ? tasks : []; left.length > 0;) {
    const winner = (yield df.Task.any(left)) as DurableTask;
    yield winner;
    left = left.filter((task) => task !== winner);
  }
  return (yield df.Task.all(tasks)) as unknown[];
}

function* winnerOf(
  { df }: OrchestrationContext,
  step: Step & { kind: "any" },
  tasks: DurableTask[],
): Generator<DurableTask, number, unknown> {
  const entries = step.way === "nested" ? tasks.map((task) => df.Task.all([task])) : tasks;
  // A combination that is never awaited must not take the tasks from the one that is.
  if (step.way === "nested") df.Task.any(tasks);
  const winner = entries.indexOf((yield df.Task.any(entries)) as DurableTask);
  if (step.way === "twice" && (yield df.Task.any(tasks.toReversed())) !== tasks[winner])
    throw new Error("A second race had another winner.");
  for (const [index, task] of step.way === "then the lost events" ? step.tasks.entries() : [])
    if (task.kind === "event" && index !== winner) yield df.waitForExternalEvent(task.label);
  return winner;
}

function* perform(
  context: OrchestrationContext,
  { run, seen: { length: generation } }: Input,
  steps: readonly Step[],
  seen: unknown[],
): Generator<DurableTask, void, unknown> {
  const { df } = context;
  const place = `${run}#${generation}`;
  const begin = (task: Task) => start(context, place, run, task);
  for (const step of steps) {
    if (step.kind === "do") {
      const { task, see } = begin(step.task);
      seen.push(see(yield task));
    } else if (step.kind === "try") {
      seen.push(yield* attempt(context, df.getInput<Input>(), step));
    } else if (step.kind === "status") {
      df.setCustomStatus(`${place}/${step.label}${pad(step.padding)}`);
      seen.push("set");
    } else if (step.kind === "throw") {
      throw new Error(`<${place}/${step.label}>`);
    } else {
      const started = step.tasks.map(begin);
      const tasks = started.map(({ task }) => task);
      if (step.kind === "all") {
        seen.push((yield* resultsOf(context, step, tasks)).map((result, i) => started[i]!.see(result)));
        continue;
      }
      const winner = yield* winnerOf(context, step, tasks);
      tasks.forEach((task, i) => {
        if (step.tasks[i]!.kind === "timer" && !task.isCompleted) (task as TimerTask).cancel();
      });
      if (tasks[winner]!.isFaulted) throw tasks[winner]!.result;
      seen.push({ winner, value: started[winner]!.see(tasks[winner]!.result) });
    }
  }
}

function* attempt(context: OrchestrationContext, input: Input, step: Step & { kind: "try" }) {
  const seen = { body: [], error: undefined as string | undefined, handler: [] };
  try {
    yield* perform(context, input, step.body, seen.body);
  } catch (error) {
    seen.error = keyInError((error as Error).message);
    yield* perform(context, input, step.handler, seen.handler);
    if (step.rethrows) throw error;
  }
  return seen;
}

export interface Behaviour {
  /** Hears of each run of an activity, and may overrule whether it fails. */
  onActivity?(input: ActivityInput): "succeeds" | "fails" | undefined;
}

/** The app's code, for one process. */
export function programRegistry(programs: Programs, runtime: Runtime, behaviour: Behaviour = {}): Registry {
  const registry = new Registry();
  registry.addOrchestration(orchestratorName, function* (context: OrchestrationContext) {
    const input = context.df.getInput<Input>();
    const program = programs.byLabel.get(input.program)!;
    const now: unknown[] = [];
    yield* perform(context, input, program.steps, now);
    const seen = [...input.seen, now];
    if (seen.length < program.generations) return context.df.continueAsNew({ ...input, seen });
    return { seen, padding: input.padding } satisfies Output;
  });
  for (const name of ["work0", "work1"]) {
    registry.addActivity(name, async (input: ActivityInput) => {
      const verdict = behaviour.onActivity?.(input);
      if (input.milliseconds > 0) await runtime.sleep(input.milliseconds);
      const fails = input.fails === "always" || (input.fails === "sometimes" && runtime.random() < 0.5);
      if (verdict ? verdict === "fails" : fails) throw new Error(`<${input.key}>${input.padding}`);
      return input;
    });
  }
  return registry;
}
