import * as df from "../../lib/index.js";

const dayMilliseconds = 86_400_000;

/** Waits a day for the event `approved`: a live instance to list, diagnose, suspend or terminate. */
df.app.orchestration("approval", function* (context) {
  context.df.setCustomStatus("waiting for approval");
  const deadline = context.df.createTimer(
    new Date(context.df.currentUtcDateTime.getTime() + dayMilliseconds),
  );
  const approved = context.df.waitForExternalEvent("approved");
  const first: unknown = yield context.df.Task.any([approved, deadline]);
  if (first === deadline) throw new Error("No approval came within a day.");
  deadline.cancel();
  context.df.setCustomStatus("approved");
  return approved.result;
});
