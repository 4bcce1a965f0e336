// An app as a user of `durable-functions` would have written it, but for the import.
import { app } from "@azure/functions";
import * as df from "respool";
import "respool/functions";
import { marks } from "../marks.js";

const after = ({ df }, milliseconds) => new Date(df.currentUtcDateTime.getTime() + milliseconds);

class OutOfStock extends Error {
  name = "OutOfStock";
  sku = "B-7";
}
df.app.setExceptionPropertiesProvider({
  getExceptionProperties: (error) => error?.sku && { sku: error.sku },
});

/** Notes each run, and does as its input says. */
const step = df.app.activity("step", {
  async handler({ label, value = label, fails = 0, message = `${label} failed`, gate, crash }, context) {
    const runs = await marks.addRun(label, context);
    if (gate) await marks.pass(gate);
    if (crash) process.kill(process.pid, "SIGKILL");
    if (runs <= fails) throw new OutOfStock(message);
    return value;
  },
});
const echo = df.app.activity("echo", { handler: (input) => input });

const chain = df.app.orchestration("chain", function* (context) {
  const results = [];
  for (const input of context.df.getInput()) {
    results.push(yield context.df.callActivity("step", input));
    context.df.setCustomStatus({ done: results.length });
  }
  return results;
});

df.app.orchestration("echoes", function* (context) {
  return yield echo(context.df.getInput());
});

df.app.orchestration("counts", function* (context) {
  for (let count = 0; count < context.df.getInput(); count++) yield echo(count);
});

df.app.orchestration("echoesAll", function* (context) {
  return yield context.df.Task.all(Array.from({ length: context.df.getInput() }, (_, n) => echo(n)));
});

df.app.orchestration("fanOut", function* (context) {
  return yield context.df.Task.all(context.df.getInput().map((input) => step(input)));
});

df.app.orchestration("retried", function* (context) {
  const { attempts, ...input } = context.df.getInput();
  return yield context.df.callActivityWithRetry("step", new df.RetryOptions(1, attempts), input);
});

df.app.orchestration("catches", function* (context) {
  const { activity = "step", ...input } = context.df.getInput();
  try {
    return yield context.df.callActivity(activity, input);
  } catch (error) {
    const { errorType, errorMessage, properties } = error.failureDetails;
    return { isTaskFailed: error instanceof df.TaskFailedError, errorType, errorMessage, properties };
  }
});

df.app.orchestration("approval", function* (context) {
  const timer = context.df.createTimer(after(context, context.df.getInput()));
  const event = context.df.waitForExternalEvent("answer");
  context.df.setCustomStatus("waiting");
  if ((yield context.df.Task.any([timer, event])) === timer) return "timed out";
  timer.cancel();
  return event.result;
});

df.app.orchestration("collects", function* (context) {
  const items = [];
  while (items.length < context.df.getInput()) {
    items.push(yield context.df.waitForExternalEvent("item"));
    context.df.setCustomStatus(items.at(-1));
  }
  return items;
});

df.app.orchestration("parent", function* (context) {
  const { name, input, id, version, attempts } = context.df.getInput();
  try {
    return yield attempts
      ? context.df.callSubOrchestratorWithRetry(name, new df.RetryOptions(1, attempts), input, id, version)
      : context.df.callSubOrchestrator(name, input, id, version);
  } catch (error) {
    return `caught: ${error.message}`;
  }
});

df.app.orchestration("tree", function* (context) {
  const { widths, leaf } = context.df.getInput();
  const [width, ...deeper] = widths;
  const { instanceId } = context.df;
  const tasks = Array.from({ length: width }, (_, n) =>
    deeper.length > 0
      ? context.df.callSubOrchestrator("tree", { widths: deeper, leaf }, `${instanceId}.${n}`)
      : step(leaf),
  );
  return (yield context.df.Task.all(tasks)).flat();
});

df.app.orchestration("callables", function* (context) {
  const label = context.df.instanceId;
  const retry = new df.RetryOptions(1, 2);
  return [
    yield step({ label, fails: 1, value: 1 }).withRetry(retry),
    yield chain([{ label: `${label} child`, value: 2 }], `${label} child`),
    yield chain([{ label: `${label} retried`, fails: 1, value: 3 }]).withRetry(retry),
  ];
});

df.app.orchestration("knowsItself", {
  *handler({ df }) {
    const first = { guid: df.newGuid("a"), time: df.currentUtcDateTime.toISOString() };
    const recorded = yield echo(first);
    if (df.getInput() === "wait") yield df.waitForExternalEvent("go");
    const { version, parentInstanceId, isReplaying } = df;
    return { first, recorded, second: df.newGuid("a"), version, parentInstanceId, isReplaying };
  },
});

df.app.orchestration("replays", function* ({ df }) {
  yield echo(1);
  const before = df.isReplaying;
  df.setCustomStatus("waiting");
  yield df.waitForExternalEvent("go");
  return { before, after: df.isReplaying };
});

df.app.orchestration("eternal", function* (context) {
  const { left, state } = context.df.getInput();
  const next = yield echo(state);
  if (left === 0) return next.length;
  context.df.continueAsNew({ left: left - 1, state: next });
});

df.app.orchestration("counter", function* (context) {
  const seen = context.df.getInput() ?? [];
  const item = yield context.df.waitForExternalEvent("item");
  if (item === "stop") return seen;
  context.df.continueAsNew([...seen, item]);
});

// Task 0 is a timer in both generations, so the old one's firing would fit the new one.
df.app.orchestration("generations", function* (context) {
  const second = context.df.getInput() === "second";
  const timer = context.df.createTimer(after(context, second ? 86_400_000 : 600_000));
  const work = step({ label: `${context.df.instanceId} ${second}`, gate: second && context.df.instanceId });
  const winner = yield context.df.Task.any([timer, work]);
  if (winner === timer) return "timer";
  timer.cancel();
  if (second) return "activity";
  context.df.continueAsNew("second");
});

df.app.orchestration("calls", function* (context) {
  const { statusCode, content } = yield context.df.callHttp(context.df.getInput());
  return { statusCode, content };
});

df.app.orchestration("throws", function* (context) {
  throw new Error(yield context.df.callActivity("echo", "on purpose"));
});

df.app.orchestration("usesEntity", function* (context) {
  return yield context.df.callEntity(new df.EntityId("counter", "a"), "add", 1);
});

// A deployment with a breaking change, or without the orchestrator.
df.app.activity("renamed", { handler: ({ label }) => label });
if (process.env.SCENARIO_CODE !== "deleted") {
  df.app.orchestration("changes", function* (context) {
    const name = process.env.SCENARIO_CODE === "changed" ? "renamed" : "step";
    const result = yield context.df.callActivity(name, { label: context.df.instanceId });
    context.df.setCustomStatus("waiting");
    yield context.df.waitForExternalEvent("go");
    return result;
  });
}

df.app.activity("startsAnother", {
  extraInputs: [df.input.durableClient()],
  handler: ({ id }, context) =>
    df.getClient(context).startNew("echoes", { instanceId: id, input: "from an activity" }),
});

app.http("classicStart", {
  route: "classic/{name}/{id?}",
  authLevel: "function",
  extraInputs: [df.input.durableClient()],
  async handler(request, context) {
    const client = df.getClient(context);
    const options = { instanceId: request.params.id, input: await request.json() };
    const id = await client.startNew(request.params.name, options);
    const timeoutInMilliseconds = Number(request.query.get("milliseconds"));
    if (!timeoutInMilliseconds) return client.createCheckStatusResponse(request, id);
    const waiting = { timeoutInMilliseconds, retryIntervalInMilliseconds: 100 };
    return client.waitForCompletionOrCreateCheckStatusResponse(request, id, waiting);
  },
});

df.app.client.http("callClient", {
  route: "client/{method}",
  authLevel: "function",
  async handler(request, client) {
    const dates = (key, value) => (key.startsWith("createdTime") ? new Date(value) : value);
    try {
      const result = await client[request.params.method](...JSON.parse(await request.text(), dates));
      return { jsonBody: { result, hasDates: [result].flat()[0]?.createdTime instanceof Date } };
    } catch (error) {
      return { jsonBody: { error: error.message } };
    }
  },
});

// Each generation calls a child.
df.app.orchestration("dynasty", function* (context) {
  const { left, child } = context.df.getInput();
  yield context.df.callSubOrchestrator(child.name, child.input);
  if (left > 1) context.df.continueAsNew({ left: left - 1, child });
});

df.app.orchestration("forgiving", function* (context) {
  const child = context.df.getInput();
  if (!child) {
    context.df.setCustomStatus("moved on");
    return yield context.df.waitForExternalEvent("never");
  }
  try {
    yield context.df.callSubOrchestrator(child.name, child.input);
  } catch {
    context.df.continueAsNew(null);
  }
});
