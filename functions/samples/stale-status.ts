import { app } from "@azure/functions";
import { currentApp } from "../../lib/app/current.js";

/** Leaves an instance as a crash between the two tables would: History has ended, and Instances says Running. */
app.http("sample-stale-status", {
  methods: ["POST"],
  route: "samples/stale-status/{instanceId}",
  authLevel: "function",
  async handler(request) {
    const { instances } = (await currentApp()).hubs.own;
    const row = await instances.get(request.params.instanceId ?? "");
    if (!row) {
      const error = {
        code: "unknown-instance",
        message: "There is no such instance.",
        remedy: "Start it first.",
      };
      return { status: 404, jsonBody: { error } };
    }
    await instances.put(
      { ...row, runtimeStatus: "Running", output: undefined, completedTime: undefined },
      row,
    );
    return { jsonBody: { instanceId: row.instanceId, runtimeStatus: "Running" } };
  },
});
