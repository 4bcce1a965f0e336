// Orchestrators whose runs go wrong. A step's label starts with the instance that its family began with.
import * as df from "respool";
import "../engine/app.js";
import { gateFileExists, marks } from "../marks.js";

/** Stands for a deployment: the code is different once the test has opened this gate. */
const deployed = (id) => gateFileExists(`${id} deployed`);

function define(name, body) {
  df.app.orchestration(name, function* (context) {
    const { id, ...input } = { id: context.df.instanceId, ...context.df.getInput() };
    const inputOf = (label, options) => ({ label: `${id} ${label}`, value: label, ...options });
    return yield* body({
      ...input,
      id,
      df: context.df,
      step: (label, options) => context.df.callActivity(options?.as ?? "step", inputOf(label, options)),
      retried: (label, attempts, options) =>
        context.df.callActivityWithRetry("step", new df.RetryOptions(1, attempts), inputOf(label, options)),
      child: (child, more, childId) => context.df.callSubOrchestrator(child, { id, ...more }, childId),
    });
  });
}

/** Gives 1, then 2, and so on. */
df.app.activity("quote", { handler: (id, context) => marks.addRun(`${id} quote`, context) });

define("retries", function* ({ step, retried }) {
  return [yield step("A"), yield retried("B", 3, { fails: 4 })];
});

define("catchBlock", function* ({ step, wraps }) {
  try {
    return [yield step("A", { fails: 1 }), yield step("Ship")];
  } catch (error) {
    yield step("Notify");
    throw wraps ? new Error("The order failed.") : error;
  }
});

define("handled", function* ({ step }) {
  const seen = [];
  try {
    seen.push(yield step("A", { fails: 1 }));
  } catch {
    seen.push(yield step("Fallback"));
  }
  return [...seen, yield step("B"), yield step("C", { fails: 1 })];
});

define("items", function* ({ df, retried, id }) {
  const options = {
    3: { fails: 2 },
    57: { fails: 2, gate: `${id} late` },
    80: { fails: 1, gate: `${id} late` },
  };
  const late = (n) => (n >= 90 ? { gate: `${id} late` } : {});
  const items = Array.from({ length: 100 }, (_, n) => retried(String(n), 2, options[n] ?? late(n)));
  return (yield df.Task.all(items)).length;
});

define("three", function* ({ df, step, id }) {
  return yield df.Task.all(["X", "Y", "Z"].map((label) => step(label, { gate: id })));
});

define("overThree", function* ({ child, id }) {
  return yield child("three", {}, `${id}-child`);
});

define("single", function* ({ step, label, ...options }) {
  return yield step(label, { fails: options.fails, gate: options.gate });
});

define("clash", function* ({ step, child, childId }) {
  try {
    yield step("A", { fails: 1 });
  } catch (error) {
    yield child("single", { label: "Cleanup" }, childId);
    throw error;
  }
  return yield child("single", { label: "Ship" }, childId);
});

define("level", function* ({ df, step, child, id, depth, siblingId }) {
  if (depth === 0) return [yield step("before"), yield step("leaf", { fails: 1 })];
  const sibling = child("single", { label: `sibling ${depth}` }, siblingId);
  return yield df.Task.all([sibling, child("level", { depth: depth - 1 }, `${id}-${depth - 1}`)]);
});

define("replaced", function* ({ step, id }) {
  yield step("A");
  return yield deployed(id) ? step("C", { gate: `${id} C` }) : step("B", { gate: `${id} B` });
});

// Like "replaced", but a new result and not new code makes it call C in place of B.
define("requoted", function* ({ df, step, id }) {
  const label = (yield df.callActivity("quote", id)) === 1 ? "B" : "C";
  return yield step(label, { gate: `${id} ${label}` });
});

define("timeout", function* ({ df, seconds }) {
  const timer = df.createTimer(new Date(df.currentUtcDateTime.getTime() + seconds * 1000));
  const approval = df.waitForExternalEvent("Approved");
  if ((yield df.Task.any([timer, approval])) === timer) throw new Error("Nobody approved in time.");
  timer.cancel();
  return approval.result;
});

define("clock", function* ({ df, step, until }) {
  yield step("A");
  const branch = df.currentUtcDateTime.getTime() < until ? "early" : "late";
  const value = `${branch} ${df.currentUtcDateTime.toISOString()} ${df.newGuid(df.instanceId)}`;
  return [yield step("B", { fails: 1, message: value, value }), value];
});

define("growing", function* ({ step, id, gate }) {
  const seen = [yield step("A"), yield step("B", { gate })];
  return deployed(id) ? [...seen, yield step("Last")] : seen;
});

define("renamed", function* ({ step, id }) {
  return [yield step("A", { as: deployed(id) ? "echo" : "step" }), yield step("B", { fails: 1 })];
});

define("quoted", function* ({ df, step, id }) {
  yield step("A");
  const quote = yield df.callActivity("quote", id);
  df.setCustomStatus({ quote });
  return { quote, approval: yield df.waitForExternalEvent("Approved") };
});

define("settled", function* ({ step, child, id }) {
  try {
    yield child("single", { label: "Pay", fails: 1 }, `${id}-child`);
  } catch {
    return yield step("Refund");
  }
  return yield step("Ship");
});

define("long", function* ({ df, step, steps, padding = 0 }) {
  for (let n = 0; n < steps; n++) yield df.callActivity("echo", "~".repeat(padding));
  df.setCustomStatus("nearly there");
  return yield step("last", { fails: 1 });
});
