import * as df from "respool";
import "respool/functions";

const appVersion = process.env.AzureFunctionsJobHost__extensions__durableTask__defaultVersion;

df.app.activity("where", { handler: () => appVersion });

/** Its own version, and that of the app that runs its activity. */
df.app.orchestration("versioned", function* ({ df }) {
  if (df.getInput() === "waits") yield df.waitForExternalEvent("go");
  if (df.getInput() === "again") return df.continueAsNew(null);
  return [df.version, yield df.callActivity("where")];
});

df.app.orchestration("parent", function* ({ df }) {
  const usual = yield df.callSubOrchestrator("versioned");
  return [usual, yield df.callSubOrchestrator("versioned", null, undefined, "0.5")];
});

df.app.client.http("starter", {
  handler: async (_request, client) => ({ jsonBody: await client.startNew("versioned") }),
});
