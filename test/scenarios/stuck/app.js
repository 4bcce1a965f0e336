import * as df from "respool";
import "../engine/app.js";

function* take(context, step) {
  if (step.event) return yield context.df.waitForExternalEvent(step.event);
  if (step.timer !== undefined) {
    yield context.df.createTimer(new Date(context.df.currentUtcDateTime.getTime() + step.timer));
    return "fired";
  }
  if (step.children) {
    const calls = Object.entries(step.children).map(([id, steps]) =>
      context.df.callSubOrchestrator("steps", steps, id),
    );
    return yield context.df.Task.all(calls);
  }
  if (step.twice) {
    const task = context.df.callActivity("step", step.twice);
    return [yield context.df.Task.all([task]), yield context.df.Task.all([task])];
  }
  if (!step.attempt) return yield context.df.callActivity("step", step);
  try {
    return yield* take(context, step.attempt);
  } catch {
    return yield* take(context, step.otherwise);
  }
}

/** Does what its input lists, in order. */
df.app.orchestration("steps", function* (context) {
  const results = [];
  for (const step of context.df.getInput()) results.push(yield* take(context, step));
  return results;
});
