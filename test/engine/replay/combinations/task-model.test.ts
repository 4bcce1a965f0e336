import assert from "node:assert/strict";
import { expect, test } from "vitest";
import { quietEpisode } from "../../../../lib/engine/episodes/episode.js";
import { replayHistory } from "../../../../lib/engine/replay/replay.js";
import { isTask } from "../../../../lib/history/events.js";
import { Random } from "../../../simulation/random.js";
import { registryOf, Run } from "../../run.js";
import { Model } from "./task-model.js";
import { perform, randomInput, randomProgram } from "./task-programs.js";

const seeds = Number(process.env.TASK_SEEDS ?? 1000);
const names = (list: readonly string[]) => [...new Set(list)].sort();

/** Gives one input. An episode that the engine would record without the code must be what the code makes. */
function give(run: Run, input): void {
  if (input.fireAt) run.now = Math.max(run.now, Date.parse(input.fireAt));
  const now = new Date(run.now);
  const inputs = [{ timestamp: now.toISOString(), ...input }];
  const quiet = quietEpisode({ progress: run.progress, replay: run.replay, inputs, sourceIds: ["m"], now });
  const from = run.events.length;
  run.give(input);
  if (quiet) assert.deepEqual(run.events.slice(from), quiet);
}

function check(seed: number): void {
  const random = new Random(seed);
  const program = randomProgram(random);
  const model = new Model(program);
  const [seen, tasks] = [[], []];
  const run = new Run(({ df }) => perform(df, program, seen, tasks));

  for (let serial = 1; !run.progress.ending; serial++) {
    assert.deepEqual(seen, model.seen);
    assert.deepEqual(names(run.replay.executor.awaitedEvents()), names(model.awaitedEvents));
    const open = Array.from(run.progress.open.values(), ({ event }) => event);
    assert(open.length + model.awaitedEvents.length > 0 && serial < 1000, "It waits for nothing");

    // The model is told when a call has ended, after however many attempts, hops or polls.
    const calls = tasks.filter((task, n) => model.tasks[n]!.kind === "call" && !task.hasResult);
    const input = randomInput(random, open, serial);
    give(run, input);
    const ended = calls.find((task) => task.hasResult);
    if (input.type === "EventRaised") model.raise(input.name, JSON.parse(input.input));
    else if (ended) model.finish(tasks.indexOf(ended), ended.isFaulted, ended.result);
  }
  assert(model.done, "It ends too soon");
  assert.deepEqual(run.output, model.seen);

  const untaken = run.replay.unconsumedEvents().map(({ input }) => JSON.parse(input!));
  assert.deepEqual(
    untaken,
    Array.from(model.events.values(), ({ value }) => value),
  );
  const made = program.filter((instruction) => !("task" in instruction));
  const started = made.flatMap(({ op }, n) =>
    /activity|retry|child/.test(op) && model.tasks[n]!.started ? `t${n}` : [],
  );
  const asked = run.events
    .filter(isTask)
    .flatMap((task) => (task.retryOf === undefined && task.name?.match(/^t\d+$/)) || []);
  assert.deepEqual(asked.sort(), started.sort());

  const seenAfresh = [];
  const replayed = replayHistory(
    registryOf(({ df }) => perform(df, program, seenAfresh)),
    run.events,
  );
  assert.deepEqual([replayed!.mismatch, seenAfresh], [undefined, model.seen]);
}

test("random programs see what the model sees, fed live and replayed afresh", () => {
  const failures = [];
  for (let seed = 0; seed < seeds && failures.length < 3; seed++) {
    try {
      check(seed);
    } catch (error) {
      failures.push(`Seed ${seed}: ${error.message}`);
    }
  }
  expect(failures).toEqual([]);
});
