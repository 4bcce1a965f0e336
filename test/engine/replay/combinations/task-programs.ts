// Random programs that make, combine, await, read and cancel tasks in any order.
import { RetryOptions } from "durable-functions";
import type { Random } from "../../../simulation/random.js";

export const callKinds = ["activity", "retry", "child", "http", "timer", "longTimer"] as const;
export const eventNames = ["x", "x", "y"];

/** Tasks are numbered in the order of their making. */
export type Instruction =
  | { readonly op: (typeof callKinds)[number] }
  | { readonly op: "wait"; readonly name: string }
  | { readonly op: "all" | "any"; readonly parts: readonly number[] }
  | { readonly op: "await" | "read" | "cancel"; readonly task: number };

export function randomProgram(random: Random): Instruction[] {
  const program: Instruction[] = [];
  const timers: number[] = [];
  let tasks = 0;
  const make = (instruction: Instruction) => {
    program.push(instruction);
    if (/timer/i.test(instruction.op)) timers.push(tasks);
    return tasks++;
  };
  const fresh = () =>
    make(
      random.chance(0.35) ? { op: "wait", name: random.pick(eventNames) } : { op: random.pick(callKinds) },
    );
  const some = (depth: number): number => {
    if (tasks > 0 && random.chance(0.45)) return random.int(0, tasks - 1);
    if (depth === 0 || random.chance(0.25)) return fresh();
    const op = random.pick(["all", "any"] as const);
    const length = op === "all" && random.chance(0.05) ? 0 : random.int(1, 3);
    return make({ op, parts: Array.from({ length }, () => some(depth - 1)) });
  };
  for (let left = random.int(2, 10); left > 0; left--) {
    const roll = random.next();
    if (roll < 0.08 && timers.length > 0) program.push({ op: "cancel", task: random.pick(timers) });
    else program.push({ op: roll < 0.3 ? "read" : "await", task: some(random.int(0, 3)) });
  }
  return program;
}

function make(df, instruction, tasks) {
  const label = `t${tasks.length}`;
  const after = (days) => new Date(df.currentUtcDateTime.getTime() + days * 86_400_000);
  switch (instruction.op) {
    case "activity":
      return df.callActivity(label);
    case "retry":
      return df.callActivityWithRetry(label, new RetryOptions(1000, 2));
    case "child":
      return df.callSubOrchestrator(label);
    case "http":
      return df.callHttp({ method: "GET", url: `https://a.test/${label}` });
    case "timer":
      return df.createTimer(after(1));
    case "longTimer":
      return df.createTimer(after(10));
    case "wait":
      return df.waitForExternalEvent(instruction.name);
    default:
      return df.Task[instruction.op](instruction.parts.map((part) => tasks[part]));
  }
}

/** Runs a program against any `df`. It notes what it sees in `seen`, and the tasks that it makes in `tasks`. */
export function* perform(df, program: readonly Instruction[], seen: unknown[] = [], tasks = []) {
  const show = (value) => {
    if (tasks.includes(value)) return { winner: tasks.indexOf(value) };
    if (value instanceof Error) return { error: value.message };
    return Array.isArray(value) ? value.map(show) : (value?.content ?? value ?? null);
  };
  for (const instruction of program) {
    const task = "task" in instruction && tasks[instruction.task];
    if (!task) tasks.push(make(df, instruction, tasks));
    else if (instruction.op === "read") seen.push([task.isCompleted, task.isFaulted, show(task.result)]);
    else if (instruction.op === "cancel") {
      if (!task.isCompleted) task.cancel();
    } else {
      try {
        seen.push(show(yield task));
      } catch (error) {
        seen.push({ thrown: show(error) });
      }
    }
  }
  return seen;
}

/** What could reach an instance next: the result of an open task, or an event. */
export function randomInput(random: Random, open, serial: number) {
  if (open.length === 0 || random.chance(0.3))
    return { type: "EventRaised", name: random.pick(eventNames), input: `"event ${serial}"` };
  const { type, taskId, name, fireAt } = random.pick(open);
  if (type === "TimerCreated") return { type: "TimerFired", taskId, fireAt };
  const prefix = type === "TaskScheduled" ? "Task" : "SubOrchestrationInstance";
  const text = `result ${serial}`;
  if (random.chance(0.3)) return { type: `${prefix}Failed`, taskId, reason: text };
  const reply = { statusCode: random.pick([200, 202]), content: text, headers: { location: "/poll" } };
  return { type: `${prefix}Completed`, taskId, result: JSON.stringify(/Http/.test(name) ? reply : text) };
}
