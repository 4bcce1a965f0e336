import { app } from "@azure/functions";
import * as df from "respool";

df.app.orchestration("waits", function* ({ df }) {
  yield df.waitForExternalEvent("go");
});

/** Continues as new before it has read "go", so the engine carries that event over. */
df.app.orchestration("twice", function* ({ df }) {
  yield df.waitForExternalEvent(df.getInput() ? "go" : "again");
  if (!df.getInput()) df.continueAsNew(true);
});

df.app.scanDriver("echo", {
  segment(rows, step) {
    const { huge, zero } = step.parameters;
    for (const { Id, When, Ratio } of rows) step.emit([Id, When, Ratio, String(huge), Object.is(zero, -0)]);
  },
});

app.get("answer", {
  route: "answer/{id}",
  handler: (request, context) =>
    df.getClient(context).waitForCompletionOrCreateCheckStatusResponse(request, request.params.id),
});

app.get("kinds", {
  route: "kinds/{id}",
  async handler({ params }, context) {
    const client = df.getClient(context);
    const one = await client.getStatus(params.id, { showHistory: true, showHistoryOutput: true });
    const listed = (await client.getStatusAll()).find(({ instanceId }) => instanceId === params.id);
    const { Result } = one.history.find(({ EventType }) => EventType === "TaskCompleted");
    const { FailureDetails } = one.history.find(({ EventType }) => EventType === "TaskFailed");
    const values = [one.input, one.output, one.customStatus, listed.input, Result, FailureDetails.Properties];
    return { jsonBody: values.map(({ price }) => typeof price) };
  },
});

df.app.orchestration("catches", function* ({ df }) {
  try {
    yield df.callActivity("fails");
  } catch (error) {
    yield df.waitForExternalEvent("go");
    return typeof error.failureDetails.properties.price;
  }
});

df.app.activity("fails", {
  handler() {
    throw new Error("No.");
  },
});
