import * as df from "respool";
import "../bench/app.js";

df.app.activity("ExecutionId", { handler: (_, context) => context.triggerMetadata.executionId });

df.app.activity("FailIn", {
  handler(executionId, context) {
    if (executionId === context.triggerMetadata.executionId) throw new Error("Not before a rewind.");
  },
});

// A rewind keeps the first result and gives the instance a new execution id. Only then can it go on.
df.app.orchestration("NeedsRewind", function* ({ df: context }) {
  const first = yield context.callActivity("ExecutionId");
  yield context.callActivityWithRetry("FailIn", new df.RetryOptions(500, 2), first);
  return yield context.callActivity("Increment", context.getInput());
});

df.app.orchestration("Parent", function* ({ df: context }) {
  const calls = context.getInput().map(([name, input]) => context.callSubOrchestrator(name, input));
  return yield context.Task.all(calls);
});

df.app.orchestration("Collects", function* ({ df: context }) {
  const values = [];
  while (values.length < context.getInput()) values.push(yield context.waitForExternalEvent("Value"));
  return values;
});
