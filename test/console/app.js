import * as df from "respool";
import "../../dist/functions/samples/index.js";

df.app.orchestration("basket", function* ({ df }) {
  return yield df.callSubOrchestrator("order", df.getInput(), `${df.instanceId}-order`);
});

df.app.orchestration("hostile", function* ({ df }) {
  df.setCustomStatus(df.getInput());
  yield df.callActivity(df.getInput(), df.getInput());
});

df.app.orchestration("waits", function* ({ df }) {
  yield df.waitForExternalEvent("go");
});

let release;
const released = new Promise((resolve) => (release = resolve));
df.app.activity("release", { handler: () => release() });
df.app.orchestration("release", function* ({ df }) {
  yield df.callActivity("release");
});

/** Stays open until "release" has run. */
df.app.scanDriver("patient", {
  segment: (rows, step) => step.defer({ rows: rows.length }),
  followUp: () => released,
});
