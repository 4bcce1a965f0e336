// The part of the peers' language (../program.ts) that the tests run on our own engine.
import * as df from "respool";

for (const name of ["A", "B", "C"]) {
  df.app.activity(name, {
    handler: ({ input }) => (input == null ? name : `${name}(${JSON.stringify(input)})`),
  });
}
df.app.activity("Z", {
  handler({ input }) {
    throw new Error(input ?? "Z is down");
  },
});

for (const name of ["Order", "Child"]) {
  df.app.orchestration(name, function* ({ df: context }) {
    const { steps, input = null, tag = context.instanceId, generation = 0 } = context.getInput();
    const valueOf = (value = null) => (value === "$input" ? input : value);

    function taskOf(step) {
      if ("event" in step) return context.waitForExternalEvent(step.event);
      if ("timer" in step) return context.createTimer(new Date(+context.currentUtcDateTime + step.timer));
      if ("all" in step) return context.Task.all(step.all.map(taskOf));
      const argument = { tag, steps: step.steps, input: valueOf(step.input) };
      if ("child" in step) return context.callSubOrchestrator(step.child, argument, step.id);
      if (!step.retry) return context.callActivity(step.call, argument);
      return context.callActivityWithRetry(step.call, new df.RetryOptions(1, step.retry.attempts), argument);
    }

    function* run(step) {
      if (Array.isArray(step)) {
        const values = [];
        for (const each of step) values.push((yield* run(each)) ?? null);
        return values;
      }
      if ("value" in step) return valueOf(step.value);
      if ("fail" in step) throw new Error(step.fail);
      if ("status" in step) return context.setCustomStatus(valueOf(step.status));
      if ("if" in step) return yield* run(generation < step.if.generationBelow ? step.then : step.else);
      if ("continueAsNew" in step) {
        return context.continueAsNew({ tag, steps, input: step.continueAsNew, generation: generation + 1 });
      }
      if (!("try" in step)) return yield taskOf(step);
      try {
        return yield* run(step.try);
      } catch {
        return yield* run(step.catch);
      }
    }

    return yield* run(steps);
  });
}
