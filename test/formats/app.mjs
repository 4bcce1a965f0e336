// Every snapshot holds instances of this code, so it may grow, but what is here must not change.
import * as df from "respool";

// A stack would put the recording machine's paths into the snapshot.
Error.stackTraceLimit = 0;

const failed = new Set();

df.app.activity("work", {
  handler(label) {
    console.log(`ran: ${label}`);
    if (process.env.FAULTY && label.endsWith("fragile") && !failed.has(label)) {
      failed.add(label);
      throw new Error("carrier is down");
    }
    return label.toUpperCase();
  },
});

const work = (context, step) => context.df.callActivity("work", `${context.df.instanceId} ${step}`);

df.app.orchestration("echo", function* (context) {
  return [context.df.getInput(), yield work(context, "only")];
});

df.app.orchestration("waiter", function* (context) {
  const before = yield work(context, "before");
  const event = yield context.df.waitForExternalEvent("go");
  return [before, event, yield work(context, "after")];
});

df.app.orchestration("sleeper", function* (context) {
  yield context.df.createTimer(
    new Date(context.df.currentUtcDateTime.getTime() + context.df.getInput() * 1000),
  );
  return yield work(context, "woke");
});

df.app.orchestration("pair", function* (context) {
  return [yield context.df.waitForExternalEvent("one"), yield context.df.waitForExternalEvent("two")];
});

df.app.orchestration("counter", function* (context) {
  const total = context.df.getInput();
  context.df.setCustomStatus({ total });
  const amount = yield context.df.waitForExternalEvent("add");
  if (amount === 0) return total;
  context.df.continueAsNew(total + amount);
});

df.app.orchestration("fragile", function* (context) {
  return [yield work(context, "sound"), yield work(context, "fragile")];
});

df.app.orchestration("parent", function* (context) {
  const id = `${context.df.instanceId}-child`;
  return { child: yield context.df.callSubOrchestrator(context.df.getInput(), "from parent", id) };
});

df.app.scanDriver("audit", {
  segment(rows, step) {
    for (const { rowKey } of rows) step.defer(rowKey, { delaySeconds: rowKey.startsWith("late") ? 600 : 0 });
  },
  followUp(key, step) {
    console.log(`ran: audit ${key}`);
    step.emit(key);
  },
});
