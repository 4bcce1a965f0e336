import { setTimeout as sleep } from "node:timers/promises";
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

let stockIsUp = false;
df.app.activity("reserve", {
  async handler(n) {
    await sleep(40 + 70 * (n % 3));
    return { shelf: `A-${n}` };
  },
});
df.app.activity("price", {
  handler(id) {
    if (stockIsUp) return 12.5;
    const cause = new Error("connect ECONNREFUSED 10.0.0.7:5432");
    throw new RangeError(`The price list has no entry for ${id}.`, { cause });
  },
});
df.app.activity("mend", { handler: () => (stockIsUp = true) });
df.app.orchestration("mend", function* ({ df }) {
  yield df.callActivity("mend");
});

const twice = new df.RetryOptions(300, 2);

/** Parallel work, a child, a timer, and a step that fails after a retry. */
df.app.orchestration("checkout", function* ({ df }) {
  const reserving = [0, 1, 2].map((n) => df.callActivity("reserve", n));
  yield df.Task.all([...reserving, df.callSubOrchestrator("packing", null, `${df.instanceId}-packing`)]);
  yield df.createTimer(new Date(df.currentUtcDateTime.getTime() + 200));
  const price = yield df.callActivityWithRetry("price", twice, df.instanceId);
  return { price, ...(yield df.callActivity("reserve", 4)) };
});
df.app.orchestration("packing", function* ({ df }) {
  return yield df.callActivity("reserve", 5);
});

df.app.entity("account", ({ df }) =>
  df.setState({ balance: df.getState(() => ({ balance: 0 })).balance + df.getInput() }),
);
df.app.orchestration("transfer", function* ({ df: context }) {
  const account = new df.EntityId("account", context.getInput());
  const lock = yield context.lock(account);
  yield context.callEntity(account, "add", 5);
  yield context.waitForExternalEvent("go");
  lock.release();
});

/** Its second generation has another step in the same row. */
df.app.orchestration("generations", function* ({ df }) {
  const timeout = df.createTimer(new Date(df.currentUtcDateTime.getTime() + 600_000));
  yield df.Task.any([timeout, df.callActivity(df.getInput() ? "charge" : "reserve", 0)]);
  timeout.cancel();
  yield df.waitForExternalEvent("go");
  df.continueAsNew(1);
});
