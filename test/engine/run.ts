import type { OrchestrationHandler } from "durable-functions";
import { runEpisode } from "../../lib/engine/episodes/episode.js";
import { failedEvent, plainFailure } from "../../lib/history/failures.js";
import { Registry } from "../../lib/engine/registry.js";
import { Replay } from "../../lib/engine/replay/replay.js";
import { isTask, type HistoryEvent } from "../../lib/history/events.js";
import { Progress } from "../../lib/history/progress.js";

export const startTime = Date.parse("2030-01-01T00:00:00Z");

export function registryOf(handler: OrchestrationHandler): Registry {
  const registry = new Registry();
  registry.addOrchestration("flow", handler);
  return registry;
}

/** One execution, moved on by hand, with no storage. Each step gives the tasks that its episode recorded. */
export class Run {
  now = startTime;
  readonly events: HistoryEvent[] = [];
  readonly progress = new Progress();
  readonly replay: Replay;
  readonly first;

  constructor(handler: OrchestrationHandler, input?: unknown) {
    this.replay = Replay.of(
      registryOf(handler),
      { name: "flow", instance: { InstanceId: "i1", ExecutionId: "e1" } },
      () => undefined,
    )!;
    const instance = { InstanceId: "one", ExecutionId: "e1" };
    this.first = this.give({
      type: "ExecutionStarted",
      name: "flow",
      version: "2",
      instance,
      input: JSON.stringify(input),
    });
  }

  get output(): unknown {
    return JSON.parse(this.progress.ending!.result!);
  }

  give(...inputs: object[]) {
    const now = new Date(this.now);
    const stamped = inputs.map((input) => ({ timestamp: now.toISOString(), ...input }) as HistoryEvent);
    const events = runEpisode({
      progress: this.progress,
      replay: this.replay,
      inputs: stamped,
      sourceIds: ["m"],
      now,
    });
    for (const event of events) this.events.push(event);
    return events.filter(isTask);
  }

  complete(taskId: number, value?: unknown) {
    return this.give({ type: "TaskCompleted", taskId, result: JSON.stringify(value ?? null) });
  }

  fail(taskId: number, message = "down") {
    return this.give(
      failedEvent("TaskFailed", taskId, plainFailure("Error", message), new Date(this.now).toISOString()),
    );
  }

  /** Moves the clock to the timer's time, and fires it. */
  fire(taskId: number) {
    const { fireAt } = this.progress.open.get(taskId)!.event as { fireAt: string };
    this.now = Date.parse(fireAt);
    return this.give({ type: "TimerFired", taskId, fireAt });
  }

  raise(name: string, value?: unknown) {
    return this.give({ type: "EventRaised", name, input: JSON.stringify(value) });
  }
}
