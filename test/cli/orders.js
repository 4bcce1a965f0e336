import { app } from "@azure/functions";
import * as df from "respool";
import "../../dist/functions/samples/index.js";

const fixed = new Set();
app.post("fix", { route: "fix/{id}", handler: (request) => void fixed.add(request.params.id) });

/** Fails until its own id is fixed, so that tests need not take turns. */
df.app.orchestration("parcel", function* (context) {
  yield context.df.callActivity("pack");
  return yield context.df.callActivity("post", { id: context.df.instanceId, error: context.df.getInput() });
});
df.app.activity("pack", { handler: () => "packed" });
df.app.activity("post", {
  handler({ id, error }) {
    if (!fixed.has(id)) throw new Error(error ?? "No postman.");
    return "posted";
  },
});

df.app.scanDriver("fussy", {
  segment: async (_rows, step) => step.defer("once"),
  async followUp() {
    if (!fixed.has("fussy")) throw new Error("Not today.");
  },
});
