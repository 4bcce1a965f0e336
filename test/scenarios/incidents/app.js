import * as df from "respool";
import "respool/functions";
import { gateFileExists, marks } from "../marks.js";

/** Throws its `error` until the gate of that name is open. */
for (const name of ["charge", "ship"]) {
  df.app.activity(name, {
    async handler({ id, error, fixedBy, value }) {
      await marks.addRun(`${id} ${name}`);
      if (error && !gateFileExists(fixedBy ?? id)) throw new Error(error);
      return value ?? name;
    },
  });
}

df.app.orchestration("order", function* ({ df }) {
  const { at, waits, throws, child, loose, ...input } = df.getInput() ?? {};
  const id = df.instanceId;
  df.setCustomStatus(input.value ?? "begun");
  if (waits === "first") yield df.waitForExternalEvent("go");
  if (loose)
    yield df.Task.any([df.callSubOrchestrator("order", loose, `${id}-loose`), df.waitForExternalEvent("go")]);
  const paid = yield df.callActivity(
    "charge",
    at === "charge" ? { id, ...input } : { id, value: input.value },
  );
  if (waits === "between") yield df.waitForExternalEvent("go");
  if (throws) throw new TypeError(throws);
  if (child) return yield df.callSubOrchestrator("delivery", child, `${id}-child`);
  return [paid, yield df.callActivity("ship", { id, ...input })];
});

df.app.orchestration("delivery", function* ({ df }) {
  const { waits, ...input } = df.getInput();
  if (waits) yield df.waitForExternalEvent("go");
  return yield df.callActivity("ship", { id: df.instanceId, ...input });
});

df.app.orchestration("eternal", function* ({ df }) {
  if (df.getInput()) return yield df.waitForExternalEvent("go");
  yield df.callSubOrchestrator("delivery", {}, `${df.instanceId}-child`);
  df.continueAsNew(1);
});
