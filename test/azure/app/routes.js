// What the scenarios need of storage, which they can reach only through the app.
import { app } from "@azure/functions";
import { currentApp } from "../../../dist/lib/app/current.js";
import { commonPrefix } from "./names.js";
import { addRows, countRuns, createTables, openGate, removeRows } from "./tables.js";

/** `act` gets the body, whose `name` must be a run's own. */
function action(route, act) {
  app.post(`scenarios-${route}`, {
    route: `scenarios/${route}`,
    authLevel: "function",
    async handler(request) {
      const body = await request.json();
      if (!String(body.name).startsWith(commonPrefix)) {
        return { status: 400, body: `The name ${body.name} does not start with ${commonPrefix}.` };
      }
      return { jsonBody: { result: await act(body) } };
    },
  });
}

app.get("scenarios", { authLevel: "function", handler: () => ({ jsonBody: { hasScenarios: true } }) });

action("prepare", createTables);
action("runs", ({ name }) => countRuns(name));
action("open", ({ name }) => openGate(name));
action("add-rows", ({ name, rows }) =>
  addRows(rows.map((row) => ({ ...row, partitionKey: name + row.partitionKey }))),
);
action("remove-rows", ({ name }) => removeRows(name));

// As a crash between the two tables leaves it: History has ended, and Instances says Running.
action("make-stale", async ({ name }) => {
  const { instances } = (await currentApp()).hubs.own;
  const row = await instances.get(name);
  await instances.put({ ...row, runtimeStatus: "Running", output: undefined, completedTime: undefined }, row);
});
