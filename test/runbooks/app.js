import * as df from "respool";

const failed = new Set();

/** Fails once for each instance, with its input as the message. */
df.app.activity("ship", {
  handler(message, { triggerMetadata: { instanceId } }) {
    if (failed.has(instanceId)) return "shipped";
    failed.add(instanceId);
    throw new Error(message);
  },
});

df.app.orchestration("order", function* ({ df }) {
  return yield df.callActivity("ship", df.getInput());
});

df.app.scanDriver("refuses", {
  segment(rows, { parameters }) {
    throw new Error(`It refuses ${parameters.since}.`);
  },
});

df.app.scanDriver("idle", { segment() {} });
