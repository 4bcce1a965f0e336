// The standard template's starter with a check of its own, under the name, the route and the order that a test sets.
/* eslint-disable @typescript-eslint/no-require-imports */
const { app } = require("@azure/functions");
const { NAME, ROUTE, WHEN } = process.env;

function register() {
  app.http(NAME, {
    route: ROUTE,
    async handler(request, context) {
      console.log(`own function: ${request.method} ${new URL(request.url).pathname}`);
      if (request.query.get("ticket") !== "valid") return { jsonBody: { refusedBy: NAME } };
      const client = require("respool").getClient(context);
      return client.createCheckStatusResponse(
        request,
        await client.startNew(request.params.orchestratorName),
      );
    },
  });
}

if (WHEN === "before any import") register();
const df = require("respool");
if (WHEN === "between the imports") register();
require("respool/functions");
if (WHEN === "after the imports") register();
if (WHEN === "in a start-up hook") app.hook.appStart(register);

df.app.orchestration("hello", function* () {
  return "hi";
});
