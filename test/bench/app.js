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

const counter = (key) => new df.EntityId("Counter", key);

df.app.entity("Counter", ({ df: context }) => {
  const { operationName } = context;
  if (operationName === "add") context.setState(context.getState(() => 0) + context.getInput());
  if (operationName === "set") context.setState(context.getInput());
  context.return(context.getState(() => 0));
});

df.app.orchestration("Transfer", function* ({ df: context }) {
  const [from, to] = context.getInput().map(counter);
  const lock = yield context.lock(from, to);
  const [has, gets] = yield context.Task.all([from, to].map((each) => context.callEntity(each, "get")));
  yield context.Task.all([context.callEntity(from, "set", has - 1), context.callEntity(to, "set", gets + 1)]);
  lock.release();
  return 1;
});

df.app.orchestration("Total", function* ({ df: context }) {
  const { key, least } = context.getInput();
  for (;;) {
    const total = yield context.callEntity(counter(key), "get");
    if (total >= least) return total;
  }
});

df.app.orchestration("Waiter", function* ({ df: context }) {
  return context.getInput() + (yield context.waitForExternalEvent("Go"));
});

app.get("benchHeap", () => {
  setFlagsFromString("--expose-gc");
  runInNewContext("gc")();
  return { jsonBody: process.memoryUsage() };
});
