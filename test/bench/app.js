import { app } from "@azure/functions";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import * as df from "respool";

// The peer has the same workloads in test/interop/dotnet/Shared/Workloads.cs.
df.app.activity("Increment", { handler: (value) => value + 1 });

df.app.orchestration("Chain", function* ({ df: context }) {
  const steps = context.getInput();
  let value = 0;
  for (let step = 0; step < steps; step++) value = yield context.callActivity("Increment", value);
  return value;
});

df.app.orchestration("FanOut", function* ({ df: context }) {
  const calls = Array.from({ length: context.getInput() }, (_, n) => context.callActivity("Increment", n));
  return (yield context.Task.all(calls)).reduce((sum, value) => sum + value, 0);
});

df.app.orchestration("Waiter", function* ({ df: context }) {
  return context.getInput() + (yield context.waitForExternalEvent("Go"));
});

app.get("benchHeap", () => {
  setFlagsFromString("--expose-gc");
  runInNewContext("gc")();
  return { jsonBody: process.memoryUsage() };
});
